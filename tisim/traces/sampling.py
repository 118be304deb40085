"""From rows, some of which have blanks, to a sample for each tick.

Blanks are of two kinds. In a log of interleaved topics most rows have some, and each column holds its latest
value. In any other log they are dropouts, and become holes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tisim.core.errors import InputError
from tisim.traces.grid import Grid, Stamps, find_grid, merge_holes
from tisim.traces.notes import grid_notes
from tisim.traces.readers.base import Columns
from tisim.traces.reading import ReadingSettings
from tisim.traces.rows import check_length, check_values, naming, read_stamps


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

    def grid(self, stamps: Stamps, rate: float | None, max_gap: int | None, origin_s: float = 0.0) -> Grid:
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


class _Topic(NamedTuple):
    """Channels that have their values in the same rows."""

    filled: np.ndarray
    channels: list[tuple[int, int]]
    """Which array, and which of its columns."""


def sample(rows: Rows, reading: ReadingSettings) -> Samples:
    if not any(np.isnan(array.max()) for array in (rows.times, *rows.signals)):
        stamps = read_stamps(rows.file, rows.times, rows.unit_s)
        grid = rows.grid(stamps, reading.rate, reading.max_gap)
        signals = [resample(signal, grid, grid.length) for signal in rows.signals]
        return Samples(
            signals, grid.rate, grid.holes(grid.length), grid_notes("The", stamps, grid, grid.length)
        )
    topics = _topics(rows)
    filled = np.array([topic.filled for topic in topics])
    if _are_interleaved(filled[:, filled.any(axis=0)]):
        return _hold_latest(rows, topics, reading)
    return _with_dropouts(rows, filled, reading)


def resample(signal: np.ndarray, grid: Grid, length: int) -> np.ndarray:
    unchanged = len(signal) == length and np.array_equal(grid.ticks, np.arange(length))
    return signal if unchanged else signal[grid.rows(length)]


def blank_holes(blank: np.ndarray) -> np.ndarray:
    """The stretches of ticks that are marked in `blank`."""
    return np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2)


def _topics(rows: Rows) -> list[_Topic]:
    timed = ~np.isnan(rows.times)
    topics: dict[bytes, _Topic] = {}
    for side, (signal, columns) in enumerate(zip(rows.signals, rows.columns, strict=True)):
        for index, column in enumerate(columns):
            if column is not None:
                filled = timed & ~np.isnan(signal[:, index])
                topic = topics.setdefault(np.packbits(filled).tobytes(), _Topic(filled, []))
                topic.channels.append((side, index))
    return list(topics.values())


def _are_interleaved(filled: np.ndarray) -> bool:
    """Whether few rows are complete, and some column's values are scattered rather than in long stretches."""
    complete = filled.all(axis=0).mean() if filled.size else 1.0
    stretches = (filled[:, 1:] & ~filled[:, :-1]).sum(axis=1)
    return complete == 0 or (complete < 0.6 and bool((4 * stretches > filled.sum(axis=1)).any()))


def _with_dropouts(rows: Rows, filled: np.ndarray, reading: ReadingSettings) -> Samples:
    """A row with a blank is in a hole. Before the first complete row and after the last, it is left out."""
    complete = np.flatnonzero(filled.all(axis=0))
    rows.stamps(complete)
    some_filled = np.asarray(filled.any(axis=0))
    used = np.flatnonzero(some_filled | _are_missed_ticks(rows.times, some_filled))
    inside = used[(complete[0] <= used) & (used <= complete[-1])]
    times = rows.times[inside]
    untimed = np.isnan(times)
    times[untimed] = np.interp(inside[untimed], complete, rows.times[complete])
    stamps = read_stamps(rows.file, times, rows.unit_s, inside)
    grid = rows.grid(stamps, reading.rate, reading.max_gap)
    taken = inside[grid.rows(grid.length)]
    latest = complete[np.searchsorted(complete, taken, side="right") - 1]
    holes = merge_holes([grid.holes(grid.length), blank_holes(latest != taken)])
    notes = grid_notes("The", stamps, grid, grid.length)
    if blank := np.setdiff1d(inside, complete).tolist():
        notes.append(
            f"Rows with a blank or NaN cell make holes: {len(blank):,}, from {rows.file.place(blank[0])} on."
        )
    if ends := len(used) - len(inside):
        notes.append(f"Incomplete rows at the start and the end are left out: {ends:,}.")
    return Samples([signal[latest] for signal in rows.signals], grid.rate, holes, notes)


def _are_missed_ticks(times: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """Which rows without any signal lie where a sample is missing. The others belong to unused topics."""
    own = np.flatnonzero(filled)
    steps = np.diff(times[own])
    gaps = np.concatenate([[False], steps > 1.5 * np.median(steps), [False]])
    gaps[1:-1] &= np.mean(np.diff(own) > 1) < 0.25
    return gaps[np.searchsorted(own, np.arange(len(times)))]


def _hold_latest(rows: Rows, topics: Sequence[_Topic], reading: ReadingSettings) -> Samples:
    """The busiest topic sets the ticks, over the time in which every topic has a value."""
    owned = [np.flatnonzero(topic.filled) for topic in topics]
    for topic, own in zip(topics, owned, strict=True):
        if len(own) < 2:
            raise InputError(f"{rows.file.path}: {_label(rows, topic)} has only one value")
    start, end = max(rows.times[own[0]] for own in owned), min(rows.times[own[-1]] for own in owned)
    if start >= end:
        raise InputError(f"{rows.file.path}: there is no time at which every chosen column has a value")
    counts = [np.count_nonzero((start <= rows.times[own]) & (rows.times[own] <= end)) for own in owned]
    busiest = [index for index, count in enumerate(counts) if count >= max(counts) - 1]
    lead = max(busiest, key=lambda index: rows.times[owned[index][0]])
    owned[lead] = owned[lead][np.argmax(rows.times[owned[lead]] >= start) :]
    stamps = [rows.stamps(own) for own in owned]
    rate = reading.rate or rows.grid(stamps[lead], None, reading.max_gap).rate
    origins = [round((stamps[lead].start - each.start) * rows.unit_s, 9) for each in stamps]
    with naming(rows.file.path):
        grids = [
            find_grid(each, rate, reading.max_gap, origin)
            for each, origin in zip(stamps, origins, strict=True)
        ]
        ends = [int(grid.ticks[-1] + max(np.median(np.diff(grid.ticks)), 1)) for grid in grids]
        length = min(grids[lead].length, *ends)
        check_length(length)
        check_values(length, len(rows.columns[0]))
    signals = [np.zeros((length, signal.shape[1])) for signal in rows.signals]
    for topic, own, grid in zip(topics, owned, grids, strict=True):
        taken = own[grid.rows(length)]
        for side, index in topic.channels:
            signals[side][:, index] = rows.signals[side][taken, index]
    notes = [f"The columns were logged at different times, so at {rate:g} Hz each holds its latest value."]
    notes += grid_notes("The busiest column's", stamps[lead], grids[lead], length)
    span = (np.nanmax(rows.times) - np.nanmin(rows.times)) * rows.unit_s
    if length / rate < 0.98 * span:
        notes.append(
            f"Of {span:.4g} s, the {length / rate:.4g} s in which every column has a value are kept."
        )
    return Samples(signals, rate, merge_holes([grid.holes(length) for grid in grids]), notes)


def _label(rows: Rows, topic: _Topic) -> str:
    side, index = topic.channels[0]
    return f"column {rows.file.label(rows.columns[side][index] or 0)!r}"
