"""Which column of a file holds which signal."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import product

from tisim.core.errors import InputError
from tisim.core.trace import AXES, QUANTITIES, STREAMS
from tisim.formats.tables import plain_name

TIME_COLUMNS = {"time_s": 1.0, "time_ms": 1e-3, "time_us": 1e-6, "time_ns": 1e-9}
"""With their units in seconds."""
GROUPS = tuple(f"{stream}_{quantity}" for stream, quantity in product(STREAMS, QUANTITIES))
SIGNALS = tuple(f"{group}_{axis}" for group, axis in product(GROUPS, AXES))
GENERATED = "generated"
"""A column that is 1 where the trace came from the generator."""

_SIGNAL = re.compile(r"(human|robot)(pos|vel|force)(?:ition|ocity)?([xyz]?)")
_TIME = re.compile(r"(?:time_?stamps?|time|t)_?(?:in_)?(m|u|n|milli|micro|nano|)(?:s|secs?|seconds?)")
_UNITLESS_TIMES = ("t", "ts", "tout", "time", "times", "timestamp", "timestamps", "time_stamp")
_BRACKETS = re.compile(r"\s*[\[(](.*)[\])]\s*$")


def check_target(name: str) -> None:
    """Refuse a key of `columns` that is none of our names."""
    if name not in (*TIME_COLUMNS, *GROUPS, *SIGNALS):
        raise ValueError(
            f"{name!r} is not one of tisim's columns, such as time_s, human_pos_x or robot_force; "
            "those are the keys, and the file's columns are the values"
        )


def match_columns(names: Sequence[str], width: int, mapping: Mapping[str, str | int]) -> dict[str, int]:
    """Our names for the columns that have one, each with its index. `mapping` outranks the header."""
    mapped: dict[str, int] = {}
    for target, source in mapping.items():
        mapped |= _mapped(target, source, names, width)
    timed = any(name in TIME_COLUMNS for name in mapped)
    found: dict[str, int] = {}
    for index, name in enumerate(names):
        ours = None if index in mapped.values() else _recognise(name)
        if ours is None or ours in mapped or (timed and ours in TIME_COLUMNS):
            continue
        if ours in found:
            raise InputError(
                f"columns {found[ours] + 1} ({names[found[ours]]!r}) and {index + 1} ({name!r}) are both "
                f"{ours}; choose one with read.columns={{{ours}:{index + 1}}}"
            )
        found[ours] = index
    return found | mapped


def time_column(found: Mapping[str, int], names: Sequence[str]) -> str | None:
    """The first of our time columns that the file has. A time column without a unit is refused."""
    if times := [name for name in found if name in TIME_COLUMNS]:
        return times[0]
    for name in names:
        if plain_name(name.rpartition(".")[2]) in _UNITLESS_TIMES:
            raise InputError(
                f"column {name!r} has no unit; name it time_s, time_ms or time_us, "
                f"or say which it is, as in read.columns={{time_s:{name}}}"
            )
    return None


def signal_axes(found: Mapping[str, int], names: Sequence[str], partial: bool) -> tuple[str, ...]:
    """The trace's axes, once it is clear that no column is missing."""
    axes = tuple(axis for axis in AXES if any(f"{group}_{axis}" in found for group in GROUPS))
    if not axes:
        seen = f"its columns are {_some(names)}" if names else "it has no header"
        raise InputError(
            f"no column is named like human_pos_x or robot_force_x ({seen}); "
            "map them by name or number, as in read.columns={time_s:1,human_pos_x:2}"
        )
    recorded = [group for group in GROUPS if any(name.startswith(group) for name in found)]
    missing = [f"{group}_{axis}" for group in recorded for axis in axes if f"{group}_{axis}" not in found]
    if missing and not partial:
        spare = [name for index, name in enumerate(names) if index not in found.values()]
        if near := get_close_matches(missing[0], spare, n=1, cutoff=0.7):
            fix = f"if {near[0]!r} is meant, set read.columns={{{missing[0]}:{near[0]}}}"
        else:
            fix = "read.partial=true replays what there is"
        raise InputError(f"missing column{'s' * (len(missing) > 1)} {_some(missing)}; {fix}")
    return axes


def _squeeze(name: str) -> str:
    return plain_name(name).replace("_", "")


def _spellings(name: str) -> list[str]:
    """A name in full, and without each enclosing struct: "log.human.pos" is also "human.pos"."""
    parts = name.split(".")
    return [".".join(parts[start:]) for start in range(len(parts))]


def _recognise(name: str) -> str | None:
    for spelling in _spellings(name):
        bare = _BRACKETS.sub("", spelling)
        if signal := _SIGNAL.fullmatch(_squeeze(spelling)) or _SIGNAL.fullmatch(_squeeze(bare)):
            return f"{signal[1]}_{signal[2]}_{signal[3] or 'x'}"
        if time := _time_name(spelling) or _time_name(bare):
            unit = _BRACKETS.search(spelling)
            if unit and _time_name(f"time {unit[1]}") not in (None, time):
                raise InputError(f"column {name!r} gives two different units")
            return time
    return GENERATED if _squeeze(name) == GENERATED else None


def _time_name(name: str) -> str | None:
    plain = plain_name(name)
    match = None if plain in _UNITLESS_TIMES else _TIME.fullmatch(plain)
    return f"time_{'u' if match[1] == 'micro' else match[1][:1]}s" if match else None


def _mapped(target: str, source: str | int, names: Sequence[str], width: int) -> dict[str, int]:
    """One entry of the mapping. A group such as human_pos takes a matrix, or columns ending in x, y, z."""
    single = f"{target}_x" if target in GROUPS else target
    if isinstance(source, int):
        if source > width:
            raise InputError(f"read.columns.{target} is column {source}, but there are only {width}")
        return {single: source - 1}
    if (index := _find(source, names)) is not None:
        return {single: index}
    parts = {f"{target}_{axis}": _find(f"{source}_{axis}", names) for axis in AXES if target in GROUPS}
    if found := {name: index for name, index in parts.items() if index is not None}:
        return found
    raise InputError(f"read.columns.{target} is {source!r}, but the columns are {_some(names) or 'unnamed'}")


def _find(wanted: str, names: Sequence[str]) -> int | None:
    """The column of exactly this name, or else the one that differs only in case, spacing or a unit."""
    exact = [index for index, name in enumerate(names) if name == wanted]
    close = [
        index
        for index, name in enumerate(names)
        if _squeeze(wanted) in map(_squeeze, [*_spellings(name), *_spellings(_BRACKETS.sub("", name))])
    ]
    matches = exact or close
    if len(matches) > 1:
        numbers = " and ".join(str(index + 1) for index in matches)
        raise InputError(f"columns {numbers} all match {wanted!r}; give the number in read.columns")
    return matches[0] if matches else None


def _some(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(name[:40] for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
