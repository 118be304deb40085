"""`read.columns`: which column holds what, as the user states it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from tisim.core.errors import InputError
from tisim.core.trace import default_axes
from tisim.formats.headings import plain_name
from tisim.traces.names import (
    TIME_COLUMNS,
    Signal,
    our_names,
    read_axis,
    read_signal,
    some,
    spellings,
    without_unit,
)

Column = str | int
"""A name, or a number from 1."""


def check_entry(target: str, source: object) -> None:
    """Refuse a key that is none of our names, and a value that names no column."""
    signal = read_signal(target)
    if target not in TIME_COLUMNS and not signal:
        raise ValueError(
            f"{target!r} is not one of tisim's columns, such as time_s, human_pos_x or robot_force; "
            "those are the keys, and the file's columns are the values"
        )
    is_list = isinstance(source, list | tuple) and source and signal and not signal.axis
    for column in source if is_list else [source]:  # type: ignore[attr-defined]
        if not (isinstance(column, str) or (type(column) is int and column >= 1)):
            raise ValueError(f"{target} needs a column's name or its number from 1, not {column!r}")


def mapped_columns(
    mapping: Mapping[str, Column | Sequence[Column]], names: Sequence[str], width: int
) -> dict[str, int]:
    """Our names, each with the index of its column."""
    found: dict[str, int] = {}
    for target, source in mapping.items():
        signal = read_signal(target)
        if signal and not signal.axis:
            axes = _vector(target, source, names, width)
            ours = our_names([Signal(signal.stream, signal.quantity, axis, signal.rotates) for axis in axes])
            found |= zip(ours, axes.values(), strict=True)
        else:
            assert isinstance(source, Column)
            found[signal.name() if signal else target] = _column(target, source, names, width)
    return found


def _vector(
    target: str, source: Column | Sequence[Column], names: Sequence[str], width: int
) -> dict[str, int]:
    """The column of each axis. `source` is a list, one column, a pattern with *, or a shared prefix."""
    if not isinstance(source, Column):
        columns = [_column(target, each, names, width) for each in source]
        return dict(zip(default_axes(len(columns)), columns, strict=True))
    if isinstance(source, str) and _find(source, names) is None:
        axes = _matching(source, names) if "*" in source else _following(source, names)
        group, _, quantity = source.rpartition("/")
        joints = _matching(f"{group}/*/{quantity}", names)  # As in /joint_states/elbow/position.
        if found := _by_axis(source, axes) or _by_axis(source, joints):
            return found
    return {"x": _column(target, source, names, width)}


def _matching(pattern: str, names: Sequence[str]) -> Iterable[tuple[str, int]]:
    before, _, after = pattern.partition("*")
    for index, name in enumerate(names):
        if match := re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}", without_unit(name)):
            yield read_axis(plain_name(match[1])) or plain_name(match[1]), index


def _following(stem: str, names: Sequence[str]) -> Iterable[tuple[str, int]]:
    pattern = re.compile("_?".join(map(re.escape, _squeeze(stem))) + "_?(.+)")
    for index, name in enumerate(names):
        matches = (pattern.fullmatch(plain_name(spelling)) for spelling in spellings(without_unit(name)))
        axes = (read_axis(match[1]) for match in matches if match)
        if axis := next(filter(None, axes), None):
            yield axis, index


def _by_axis(source: str, axes: Iterable[tuple[str, int]]) -> dict[str, int]:
    found: dict[str, int] = {}
    for axis, index in axes:
        if found.setdefault(axis, index) != index:
            raise InputError(
                f"columns {found[axis] + 1} and {index + 1} are both the {axis} of {source!r}; "
                "give more of the name in read.columns"
            )
    return found


def _column(target: str, source: Column, names: Sequence[str], width: int) -> int:
    if isinstance(source, int):
        if source > width:
            raise InputError(f"read.columns.{target} is column {source}, but there are only {width}")
        return source - 1
    index = _find(source, names)
    if index is None:
        near = get_close_matches(source, names, n=1) if len(names) > 8 else []
        hint = f"; did you mean {near[0]!r}?" if near else ""
        raise InputError(
            f"read.columns.{target} is {source!r}, but the columns are {some(names) or 'unnamed'}{hint}"
        )
    return index


def _find(wanted: str, names: Sequence[str]) -> int | None:
    """The column of exactly this name, or else the one that differs only in case, spacing or a unit."""
    matches = [index for index, name in enumerate(names) if name == wanted]
    if not matches and "*" not in wanted:
        matches = [
            index
            for index, name in enumerate(names)
            if _squeeze(wanted) in map(_squeeze, [*spellings(name), *spellings(without_unit(name))])
        ]
    if len(matches) > 1:
        numbers = " and ".join(str(index + 1) for index in matches)
        raise InputError(f"columns {numbers} all match {wanted!r}; give the number in read.columns")
    return matches[0] if matches else None


def _squeeze(name: str) -> str:
    return plain_name(name).replace("_", "")
