"""From a file's rows to samples on a grid, with notes on what that took."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tisim.core.errors import InputError
from tisim.formats.tables import Table
from tisim.traces.formats import Columns
from tisim.traces.grid import Grid, Stamps


@contextmanager
def naming(path: Path, remark: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}{remark}") from None


def gather(path: Path, file: Columns, groups: Sequence[Sequence[int | None]]) -> list[np.ndarray]:
    """An array (rows, columns) per group, with zeros for None. Growing in place halves peak memory."""
    columns = sorted({column for group in groups for column in group if column is not None})
    arrays = [np.empty((0, len(group))) for group in groups]
    rows = 0
    for block in _blocks(file, columns):
        start, rows = rows, rows + len(block)
        for array, group in zip(arrays, groups, strict=True):
            array.resize((rows, len(group)), refcheck=False)
            filled = [index for index, column in enumerate(group) if column is not None]
            array[start:, filled] = block[:, [columns.index(c) for c in group if c is not None]]
    with naming(path):
        check_length(rows)
    return arrays


def read_stamps(path: Path, file: Columns, times: np.ndarray, unit_s: float) -> Stamps:
    backwards = np.flatnonzero(times[1:] < times[:-1])
    if len(backwards):
        before, after = times[backwards[0] : backwards[0] + 2]
        where = file.place(int(backwards[0]) + 1)
        raise InputError(f"{path}, {where}: time runs backwards, from {before:.16g} to {after:.16g}")
    if times[0] == times[-1]:
        raise InputError(f"{path}: time stands still at {times[0]:.16g}; save it with more digits")
    return Stamps.of(times, unit_s)


def check_length(samples: int) -> None:
    if samples < 2:
        raise InputError(f"{'only one sample' if samples else 'no samples'}; a trace needs at least two")


def resample(signal: np.ndarray, grid: Grid, length: int) -> np.ndarray:
    unchanged = len(signal) == length and np.array_equal(grid.ticks, np.arange(length))
    return signal if unchanged else signal[grid.rows(length)]


def grid_notes(owner: str, stamps: Stamps, grid: Grid, length: int) -> list[str]:
    advances = np.diff(grid.ticks.clip(-1, length))
    advances[grid.resumes - 1] = 1
    inside = (grid.ticks[1:] >= 0) & (grid.ticks[:-1] < length)
    held, skipped = int((advances[advances > 1] - 1).sum()), int(np.sum(inside & (advances == 0)))
    notes = []
    if held or skipped or not grid.steady:
        notes.append(
            f"{owner} rows are not evenly spaced at {grid.rate:g} Hz, so each tick takes the latest row at "
            f"or before it (ticks that repeat a row: {held:,}; rows passed over: {skipped:,})."
        )
    elif stamps.resolution * grid.rate > 1.01 and not np.diff(stamps.seconds).all():
        notes.append(f"{owner} timestamps repeat; the rows are taken as evenly spaced at {grid.rate:g} Hz.")
    if grid.rate < 20:
        notes.append(f"{grid.rate:g} Hz is slow for a haptic trace; check the time column's unit.")
    return notes


def hole_notes(holes: np.ndarray, rate: float) -> list[str]:
    if not len(holes):
        return []
    lengths = (holes[:, 1] - holes[:, 0]) / rate
    longest = f"{lengths.max():g} s from {holes[lengths.argmax(), 0] / rate:g} s on"
    if len(holes) == 1:
        return [f"The recording has a hole of {longest}, which is not scored."]
    total = f"{len(holes):,} holes, {lengths.sum():g} s in all"
    return [f"The recording has {total}, which are not scored; the longest is {longest}."]


def _blocks(file: Columns, columns: Sequence[int]) -> Iterator[np.ndarray]:
    if not isinstance(file, Table):
        return file.blocks(columns)
    return (np.array([block[c] for c in columns]).T for block in file.blocks(columns, blanks=()))
