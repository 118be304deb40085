"""What a column's name says that it holds."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from tisim.core.errors import InputError
from tisim.core.trace import AXES, QUANTITIES, STREAMS
from tisim.formats.headings import plain_name

TIME_COLUMNS = {"time_s": 1.0, "time_ms": 1e-3, "time_us": 1e-6, "time_ns": 1e-9}
"""With their units in seconds."""
VECTORS = tuple(f"{stream}_{quantity}" for stream, quantity in product(STREAMS, QUANTITIES))
GENERATED = "generated"
"""A column that is 1 where the trace came from the generator."""

_SIDES = {"human": r"human|leader|master|operator|mtm[lr]?", "robot": r"robot|follower|slave|psm\d?"}
_WORDS = {
    # (quantity, whether x, y and z then name rotations): its words
    ("vel", True): r"ang(?:ular)?_?vel(?:ocity)?|(?:twist|cmd_vel)_angular|omega",
    ("pos", True): r"rot(?:ation)?|(?:pose_)?ori(?:entation)?|angles?|quat(?:ernion)?",
    ("force", True): r"torques?|moment",
    ("pos", False): r"(?:pose_)?pos(?:e|itions?)?|translation|displacement|q(?=_?\d)",
    ("vel", False): r"(?:lin(?:ear)?_?)?vel(?:ocity|ocities)?|(?:twist|cmd_vel)_linear|dq(?=_?\d)",
    ("force", False): r"forces?|efforts?|tau(?:_j)?(?=_?\d)",
}
_JOINT = r"(?:j|joint|q|a|axis)?_?\d{1,3}"
_AXIS = rf"[xyzw]|[rtmw]_?[xyz]|q_?[xyzw]|roll|pitch|yaw|gripper|{_JOINT}"
_UNIT = r"(?:_(?:[mcu]?m|rad|deg|n|n_?m)(?:_?(?:p|per)?_?s)?)?"
_TIME = re.compile(r"(?:time_?stamps?|time|t)_?(?:in_)?(m|u|n|milli|micro|nano|)(?:s|secs?|seconds?)")
_UNITLESS_TIMES = ("t", "ts", "tout", "time", "times", "timestamp", "timestamps", "time_stamp", "datetime")
_BRACKETS = re.compile(r"\s*[\[(](?!\d+[\])])([^\[(]*)[\])]\s*$")
_SIGNAL_WORDS = [*_SIDES.values(), *_WORDS.values(), "wrench|joint|gripper|roll|pitch|yaw|[fvtm]?[xyz]"]
_SIGNAL_LIKE = re.compile(rf"(^|_)({'|'.join(_SIGNAL_WORDS)})\d*(_|$)")
_BOOKKEEPING = re.compile(r"(^|_)(time|timestamp|stamp|header|seq|index|id|name|rate)\d*(_|$)")
_ABOUT_A_SIGNAL = re.compile(r"(^|_)(covariance|stamp|(time|timestamp|seq|id|name)_?\d*$)")
_SHORT_NAMES = {
    r"p?_?([xyz])": r"pos_\1",
    r"v_?([xyz])": r"vel_\1",
    r"q_?([xyzw])": r"quat_\1",
    r"(roll|pitch|yaw|gripper|(?:j|joint)_?\d+)": r"pos_\1",
}
"""Short column names and what they stand for. A column with the full name takes precedence."""
_MEASURED = "actual|measured|meas|current|panda|fr3|iiwa"
_TIP = "ee|eef|tcp|tool|tip|hand|end_effector"
_PART = re.compile(rf"^(?:(?:{_MEASURED})_)*(?:(?:{_TIP})_(?!.*\d))?")
"""Prefixes that say only where a quantity was measured. "ee" stays in ee_pos_1, which is not a joint."""


class Signal(NamedTuple):
    stream: str
    quantity: str
    axis: str
    """Empty if the name gives none."""
    rotates: bool

    def name(self, axis: str | None = None) -> str:
        """tisim's name for it, such as "robot_force_rx" for the x of a torque."""
        axis = axis or self.axis or "x"
        if re.fullmatch("[tmw][xyz]", axis):  # A torque, a moment or an angular velocity; or a translation.
            axis = axis[1] if self.quantity == "pos" else f"r{axis[1]}"
        return f"{self.stream}_{self.quantity}_{'r' * (self.rotates and axis in AXES)}{axis}"


def without_unit(name: str) -> str:
    return _BRACKETS.sub("", name)


def spellings(name: str) -> list[str]:
    """A name in full, and without each enclosing struct or group: "log.human.pos" is also "human.pos"."""
    return [name, *(name[match.end() :] for match in re.finditer(r"[./]", without_unit(name)))]


def read_axis(text: str) -> str | None:
    """The axis that `text` names, in our spelling: "r_x" gives "rx"."""
    return text.replace("_", "") if re.fullmatch(_AXIS, text) else None


@lru_cache(maxsize=4096)
def read_signal(name: str, free_axes: bool = False) -> Signal | None:
    """A name such as "Human Position X [mm]". With `free_axes`, any word may follow the quantity."""
    for spelling in spellings(without_unit(name)):
        sided = re.fullmatch(r"(human|robot)_?(.+)", plain_name(spelling))
        if sided and (signal := _read_quantity(sided[1], sided[2], free_axes)):
            return signal
    return None


def guess_signals(names: Mapping[int, str]) -> dict[int, Signal]:
    """Names in a rig's own words, such as "/follower/wrench/force/x". A signal's stream may be empty."""
    has_forces = any(re.search(r"(^|_)f_?[xyz]($|_)", _words(name)) for name in names.values())
    sided = {index: found for index, name in names.items() if (found := _side_and_steps(name))}
    full = {index: _guess(side, steps, has_forces) for index, (side, steps) in sided.items()}
    guesses = {index: signal for index, signal in full.items() if signal}
    taken = set(our_names(list(guesses.values())))
    translates = not has_forces and any(_words(name) == "ty" for name in names.values())
    short = {index: _guess_short(*sided[index], translates) for index in sided if index not in guesses}
    spare = {index: signal for index, signal in short.items() if signal}
    for (index, signal), ours in zip(spare.items(), our_names(list(spare.values())), strict=True):
        if ours not in taken:
            guesses[index] = signal
    return dict(sorted(guesses.items()))


def _side_and_steps(name: str) -> tuple[str, list[str]] | None:
    """The side that a name gives, wherever it stands, and the steps of its path without it."""
    steps = [plain_name(step) for step in re.split(r"[./]", without_unit(name))]
    sides = [side for side, words in _SIDES.items() if re.search(rf"(^|_)({words})", "_".join(steps))]
    if len(sides) > 1:
        return None
    side_word = rf"(^|_)({'|'.join(_SIDES.values())})_?"
    steps = [re.sub(side_word, r"\1", step).strip("_") for step in steps]
    return "".join(sides), [step for step in steps if step]


def _guess(side: str, steps: list[str], has_forces: bool) -> Signal | None:
    """The signal that a path names. Tx is a torque only beside Fx, as it can also be a translation."""
    for start in range(len(steps)):
        rest = _PART.sub("", "_".join(steps[start:]))
        rest = re.sub(r"^f_?(?=[xyz]$)", "force_", rest)
        if has_forces:
            rest = re.sub(r"^[tm]_?(?=[xyz]$)", "torque_", rest)
        if signal := _read_quantity(side, rest, free_axes=False):
            if not signal.axis and start and re.search(r"(joint_states?|^joint)_.", "_".join(steps[:start])):
                return signal._replace(axis=steps[start - 1])
            return signal
    return None


def _guess_short(side: str, steps: list[str], translates: bool) -> Signal | None:
    """The signal of a name such as "x" or "vx". At the end of a longer path, these are too vague."""
    rest = _PART.sub("", "_".join(steps))
    if translates:
        rest = re.sub(r"^t(?=[xyz]$)", "", rest)
    for pattern, spelled in _SHORT_NAMES.items():
        if match := re.fullmatch(pattern + _UNIT, rest):
            return _read_quantity(side, match.expand(spelled), free_axes=False)
    return None


def _read_quantity(stream: str, text: str, free_axes: bool) -> Signal | None:
    for (quantity, rotates), words in _WORDS.items():
        after = re.fullmatch(rf"(?:joint_?)?(?:{words})(?:_?({_AXIS}))?{_UNIT}", text)
        before = re.fullmatch(rf"({_AXIS})_?(?:{words}){_UNIT}", text)
        if match := after or before:
            return Signal(stream, quantity, read_axis(match[1] or "") or "", rotates)
        if free_axes and (match := re.fullmatch(rf"(?:{words})_(?![xyz]_)(\w+)", text)):
            return Signal(stream, quantity, match[1], rotates)
    return None


def our_names(signals: Sequence[Signal]) -> list[str]:
    """An orientation's x, y and z are those of a quaternion if it has a w as well."""
    quaternions = {signal[:2] for signal in signals if signal.rotates and signal.axis == "w"}
    return [
        signal.name(f"q{signal.axis}")
        if signal.rotates and signal[:2] in quaternions and signal.axis in (*AXES, "w")
        else signal.name()
        for signal in signals
    ]


def read_time(name: str) -> str | None:
    """The one of `TIME_COLUMNS` that a name such as "Time (ms)" means."""
    for spelling in spellings(name):
        if time := _time_name(spelling) or _time_name(without_unit(spelling)):
            unit = _BRACKETS.search(spelling)
            if unit and _time_name(f"time {unit[1]}") not in (None, time):
                raise InputError(f"column {name!r} gives two different units")
            return time
    return None


def _time_name(name: str) -> str | None:
    plain = plain_name(name)
    match = None if plain in _UNITLESS_TIMES else _TIME.fullmatch(plain)
    return f"time_{'u' if match[1] == 'micro' else match[1][:1]}s" if match else None


def is_unitless_time(name: str) -> bool:
    return plain_name(spellings(name)[-1]) in _UNITLESS_TIMES


def is_bookkeeping(name: str) -> bool:
    """Whether the column holds times, counters or labels."""
    if is_unitless_time(name) or _time_name(name) or _ABOUT_A_SIGNAL.search(_words(name)):
        return True
    return _BOOKKEEPING.search(_words(name)) is not None and not sounds_like_signal(name)


def sounds_like_signal(name: str) -> bool:
    return _SIGNAL_LIKE.search(_words(name)) is not None


def _words(name: str) -> str:
    return plain_name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", without_unit(name)))


def some(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(name[:60] for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def unique(pairs: Sequence[tuple[str, int]], names: Sequence[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for ours, index in pairs:
        first = found.setdefault(ours, index)
        if first != index:
            raise InputError(
                f"columns {first + 1} ({names[first]!r}) and {index + 1} ({names[index]!r}) are both "
                f"{ours}; choose one with read.columns={{{ours}:{index + 1}}}"
            )
    return found


def typed(names: Sequence[str], index: int) -> str:
    """A column as it can be typed in `read.columns` with no quotes."""
    return names[index] if re.fullmatch(r"[A-Za-z_/][\w./]*", names[index], re.ASCII) else str(index + 1)
