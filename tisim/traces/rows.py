"""A file's rows as arrays and timestamps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tisim.core.errors import InputError
from tisim.core.limits import MAX_SAMPLES
from tisim.formats.opening import naming
from tisim.traces.grid import Stamps, TimeGrid, find_grid
from tisim.traces.readers.base import Columns

MAX_VALUES = 9 * MAX_SAMPLES
"""Per stream: as many as the longest trace of three axes has."""


@dataclass(frozen=True)
class Rows:
    """A file's rows as they were read."""

    file: Columns
    signals: Sequence[np.ndarray]
    """Arrays of shape (rows, channels), with NaN for a blank."""
    columns: Sequence[Sequence[int | None]]
    """The file's column of each channel, or None where that is absent."""
    times: np.ndarray
    unit_s: float

    def stamps(self, rows: np.ndarray) -> Stamps:
        with naming(self.file.path):
            check_length(len(rows))
        return read_stamps(self.file, self.times[rows], self.unit_s, rows)

    def grid(
        self, stamps: Stamps, rate: float | None, max_gap: int | None, origin_s: float = 0.0
    ) -> TimeGrid:
        with naming(self.file.path):
            grid = find_grid(stamps, rate, max_gap, origin_s)
            check_length(grid.length)
            check_values(grid.length, len(self.columns[0]))
        return grid


class Samples(NamedTuple):
    signals: Sequence[np.ndarray]
    rate: float
    holes: np.ndarray
    notes: list[str]


def gather(file: Columns, groups: Sequence[Sequence[int | None]]) -> list[np.ndarray]:
    """An array (rows, columns) per group, with zeros for None and NaN for a blank."""
    columns = sorted({column for group in groups for column in group if column is not None})
    arrays: list[np.ndarray] = []
    rows = 0
    for block in file.blocks(columns):
        start, rows = rows, rows + len(block[columns[0]])
        capacity = max(rows, file.expected_rows)
        with naming(file.path):
            check_values(capacity, max(map(len, groups)))
        arrays = arrays or [np.zeros((capacity, len(group))) for group in groups]
        for array, group in zip(arrays, groups, strict=True):
            if rows > len(array):
                array.resize((rows, len(group)), refcheck=False)
            for index, column in enumerate(group):
                if column is not None:
                    array[start:rows, index] = block[column]
    with naming(file.path):
        check_length(rows)
    return [array[:rows] for array in arrays]


def read_stamps(file: Columns, times: np.ndarray, unit_s: float, rows: np.ndarray | None = None) -> Stamps:
    """`rows` says which of the file's rows the times are from, if not from all."""
    backwards = np.flatnonzero(times[1:] < times[:-1])
    if len(backwards):
        index = int(backwards[0]) + 1
        where = file.place(index if rows is None else int(rows[index]))
        before, after = times[index - 1 : index + 1]
        raise InputError(f"{file.path}, {where}: time runs backwards, from {before:.16g} to {after:.16g}")
    if times[0] == times[-1]:
        raise InputError(
            f"{file.path}: time stands still at {times[0]:.16g}; save it with more digits, or set read.rate"
        )
    return Stamps.of(times, unit_s)


def check_length(samples: int) -> None:
    if samples < 2:
        raise InputError(f"{'only one sample' if samples > 0 else 'no samples'}; a trace needs at least two")


def check_values(samples: int, channels: int) -> None:
    if samples * channels > MAX_VALUES * 1.001:
        limit = MAX_VALUES // channels
        raise InputError(f"more than the limit of {limit:,} samples for {channels // 3} axes; split it")
