"""Which column of a file holds the time, and in which unit."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.formats.headings import epoch_unit, stem_and_unit
from tisim.traces.names import TIME_COLUMNS, is_unitless_time, read_time, typed, unique
from tisim.traces.readers.base import Columns

_OTHER_STEMS = re.compile(
    r"|(header_)?stamp|elapsed(_time)?|time_elapsed|(sim|simulation|ros|system|unix|rel|relative|run)_?time"
    r"|zeit|temps|tiempo|tempo|\u0432\u0440\u0435\u043c\u044f|时间|時間"
)
"""Other names for a time column, as they stand before its unit."""


class TimeColumn(NamedTuple):
    column: int | None = None
    unit_s: float = 1.0
    fraction: tuple[int, float] | None = None
    """The column that holds the rest of whole seconds, as ROS's nanosec does, and its unit in seconds."""

    @property
    def columns(self) -> list[int | None]:
        return [self.column, self.fraction[0]] if self.fraction else [self.column]

    def of(self, values: np.ndarray) -> np.ndarray:
        """Each row's time, from the values of `columns`."""
        if not self.fraction:
            return values[:, 0]
        return values[:, 0] - np.nanmin(values[:, 0]) + values[:, 1] * self.fraction[1]


def find_time(
    file: Columns, mapped: Mapping[str, int], free: Mapping[int, str], rate_stated: bool
) -> TimeColumn:
    """The time column, which must have a unit. If a rate is stated, its name must also say time."""
    times = {name: index for name, index in mapped.items() if name in TIME_COLUMNS}
    if not times and file.clock:
        return TimeColumn(*file.clock)
    if not times:
        times = unique([(time, i) for i, name in free.items() if (time := read_time(name))], file.names)
    for name, index in times.items():
        return _with_unit(file, index, TIME_COLUMNS[name], free)
    unitless = [index for index, name in free.items() if is_unitless_time(name)]
    dated = [index for index in unitless if index in file.dated]
    if not dated and not rate_stated:
        dated = sorted(file.dated)
    if dated:
        return TimeColumn(dated[0])
    if unitless:
        return TimeColumn(unitless[0], _unit_of_epoch_times(file, unitless[0]))
    for index, name in free.items():
        stem, unit = stem_and_unit(name)
        if unit and unit <= SECOND and len(name) > 1 and _OTHER_STEMS.fullmatch(stem) and not rate_stated:
            return _with_unit(file, index, unit / SECOND, free)
    return TimeColumn()


def _with_unit(file: Columns, column: int, unit_s: float, free: Mapping[int, str]) -> TimeColumn:
    """Whole seconds may have their fraction in the next column, as time_sec has in time_nsec."""
    if column in file.dated:
        return TimeColumn(column)
    stem, unit = stem_and_unit(free.get(column + 1, ""))
    if unit_s == 1 and unit and unit < SECOND and stem == stem_and_unit(file.names[column])[0]:
        seconds, rest = _top(file, column), _top(file, column + 1) * unit / SECOND
        if not (seconds % 1).any() and (rest < 1).all():
            return TimeColumn(column, 1.0, (column + 1, unit / SECOND))
    return TimeColumn(column, unit_s)


def _unit_of_epoch_times(file: Columns, column: int) -> float:
    stamps = _top(file, column)
    if unit := len(stamps) and epoch_unit(stamps[0]):
        return unit / SECOND
    raise InputError(
        f"column {file.names[column]!r} has no unit; name it time_s, time_ms or time_us, "
        f"or say which it is, as in read.columns={{time_s:{typed(file.names, column)}}}"
    )


def _top(file: Columns, column: int) -> np.ndarray:
    """A column's first numbers."""
    values = next(file.blocks([column]), {column: np.empty(0)})[column]
    return values[~np.isnan(values)]
