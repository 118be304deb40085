"""Which column of a file holds which signal, and what is absent or left out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from tisim.core.errors import InputError
from tisim.core.trace import AXIS_FAMILIES, MAX_AXES, QUANTITIES, STREAMS, axis_groups
from tisim.formats.headings import plain_name
from tisim.traces.mapping import mapped_columns
from tisim.traces.names import (
    GENERATED,
    TIME_COLUMNS,
    VECTORS,
    Signal,
    guess_signals,
    is_bookkeeping,
    our_names,
    read_signal,
    some,
    sounds_like_signal,
    typed,
    unique,
    without_unit,
)
from tisim.traces.readers.base import Columns
from tisim.traces.reading import ReadingSettings
from tisim.traces.times import TimeColumn, find_time

_OTHER_SIDE = {"human": "robot", "robot": "human"}
_QUANTITY_WORDS = dict(zip(QUANTITIES, ("position", "velocity", "force"), strict=True))


@dataclass(frozen=True)
class Selection:
    signals: dict[str, int]
    """Our names, such as "human_pos_x", each with the index of its column."""
    time: TimeColumn
    generated: int | None
    notes: tuple[str, ...]
    empty: tuple[int, ...] = ()
    """Columns that were chosen, but proved to hold no value."""


def select_columns(file: Columns, reading: ReadingSettings) -> Selection:
    """`read.columns` outranks the header, and our own names outrank a guess from a rig's."""
    mapped = mapped_columns(reading.columns or {}, file.names, file.width)
    free = {index: name for index, name in enumerate(file.names) if index not in mapped.values()}
    signals = {name: index for name, index in mapped.items() if name not in TIME_COLUMNS}
    recognised = {index: read_signal(name) for index, name in free.items()}
    signals = _by_our_name(recognised, file.names, skip=signals) | signals
    notes: list[str] = []
    if not signals:
        signals, notes = _guessed(free, file.names, reading.swap_sides)
    if reading.swap_sides:
        signals = {_OTHER_SIDE[name[:5]] + name[5:]: index for name, index in signals.items()}
    if reading.axes:
        signals = _renamed(signals, reading.axes)
    time = find_time(file, mapped, free, rate_stated=reading.rate is not None)
    generated = next((index for index, name in free.items() if plain_name(name) == GENERATED), None)
    return Selection(signals, time, generated, tuple(notes))


def _by_our_name(
    signals: Mapping[int, Signal | None], names: Sequence[str], skip: Mapping[str, int]
) -> dict[str, int]:
    """A column with literally our name outranks another spelling, such as human_pos_x_mm."""
    known = {index: signal for index, signal in signals.items() if signal}
    ours = dict(zip(known, our_names(list(known.values())), strict=True))
    literal = {index for index, name in ours.items() if plain_name(without_unit(names[index])) == name}
    taken = {*skip, *(ours[index] for index in literal)}
    chosen = [index for index, name in ours.items() if name not in (skip if index in literal else taken)]
    return unique([(ours[index], index) for index in chosen], names)


def _guessed(
    free: Mapping[int, str], names: Sequence[str], swapped: bool
) -> tuple[dict[str, int], list[str]]:
    """For a file with none of our names: axes that are words, or other words for sides and quantities."""
    worded = {index: read_signal(name, free_axes=True) for index, name in free.items()}
    if found := _by_our_name(worded, names, skip={}):
        return found, [f"The axes are taken to be {some(trace_axes(found), 16)}."]
    guesses = guess_signals(free)
    if not guesses:
        seen = f"its columns are {some(names)}" if names else "it has no header"
        raise InputError(
            f"no column is named like human_pos_x or robot_force_x ({seen}); "
            "map them by name or number, as in read.columns={time_s:1,human_pos_x:2}"
        )
    sided = {index: signal for index, signal in guesses.items() if signal.stream}
    taken = sided or {index: signal._replace(stream="human") for index, signal in guesses.items()}
    found = _by_our_name(taken, names, skip={})
    bare = [names[index] for index in found.values() if len(plain_name(without_unit(names[index]))) == 1]
    notes = [f"The position is taken from {some(bare)}."] if bare else []
    if not sided:
        side = "the robot's" if swapped else "the human's; read.swap_sides=true makes them the robot's"
        return found, [*notes, f"The columns name no side, and are taken to be {side}."]
    examples = {signal.stream: names[index] for index, signal in reversed(sided.items())}
    meanings = (
        f"{name!r} is the {_OTHER_SIDE[side] if swapped else side}'s" for side, name in examples.items()
    )
    return found, [f"The sides are told from the columns' names: {' and '.join(meanings)}."]


def _renamed(signals: dict[str, int], axes: Sequence[str]) -> dict[str, int]:
    old = trace_axes(signals)
    if len(old) != len(axes):
        raise InputError(f"read.axes names {len(axes)} axes, but there are {len(old)}: {some(old, 16)}")
    new = dict(zip(old, axes, strict=True))
    return {name.removesuffix(_axis(name)) + new[_axis(name)]: index for name, index in signals.items()}


def _axis(name: str) -> str:
    return name.split("_", 2)[2]


def trace_axes(signals: Mapping[str, int]) -> tuple[str, ...]:
    """Translations, rotations, then the others by their numbers and names, whatever the columns' order."""
    found = set(map(_axis, signals))
    known = [axis for family in AXIS_FAMILIES for axis in family if axis in found]
    others = sorted(found.difference(known), key=lambda axis: re.sub(r"\d+", lambda n: n[0].zfill(9), axis))
    if len(found) > MAX_AXES:
        raise InputError(f"{len(found)} axes are more than the limit of {MAX_AXES}; choose in read.columns")
    return (*known, *others)


def absent_notes(signals: Mapping[str, int], names: Sequence[str], partial: bool) -> list[str]:
    """Say what the recording lacks. A vector that lacks only some of its axes must be asked for."""
    axes = trace_axes(signals)
    groups = [[axes[index] for index in group] for group in axis_groups(axes)]
    missing, lacking = [], []
    for vector in VECTORS:
        stream, quantity = vector.split("_")
        words = f"the {stream}'s {_QUANTITY_WORDS[quantity]}"
        unrecorded = []
        for group in groups:
            absent = [f"{vector}_{axis}" for axis in group if f"{vector}_{axis}" not in signals]
            if len(absent) < len(group):
                missing += absent
            else:
                unrecorded += group
        if unrecorded and any(name.startswith(stream) for name in signals):
            lacking.append(words if len(unrecorded) == len(axes) else f"{words} in {some(unrecorded, 4)}")
    if missing and not partial:
        raise InputError(
            f"missing column{'s' * (len(missing) > 1)} {some(missing)}; {_fix(missing, signals, names)}"
        )
    streams = [stream for stream in STREAMS if any(name.startswith(stream) for name in signals)]
    notes = [f"Only the {streams[0]}'s side was recorded, so only it is replayed."] * (len(streams) == 1)
    if lacking or missing:
        notes.append(f"Absent from the recording, and so not scored: {'; '.join([*lacking, *missing])}.")
    return notes


def _fix(missing: Sequence[str], signals: Mapping[str, int], names: Sequence[str]) -> str:
    spare = [name for index, name in enumerate(names) if index not in signals.values()]
    if near := get_close_matches(missing[0], spare, n=1, cutoff=0.7):
        column = typed(names, names.index(near[0]))
        return f"if {near[0]!r} is meant, set read.columns={{{missing[0]}:{column}}}"
    return "read.partial=true replays what there is"


def left_out(file: Columns, selection: Selection) -> list[str]:
    """The unused columns that look like signals, by their names or by their values."""
    used = {*selection.signals.values(), *selection.empty, *selection.time.columns, selection.generated}
    labels = {index: file.label(index) for index in range(file.width) if index not in used}
    candidates = {index: label for index, label in labels.items() if not is_bookkeeping(label)}
    signal_like = file.signal_like() if candidates else set()
    return [label for index, label in candidates.items() if index in signal_like or sounds_like_signal(label)]
