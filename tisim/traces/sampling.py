"""From rows, some of which have blanks, to a sample for each tick.

Blanks are of two kinds. In a log of interleaved topics most rows have some, and each column holds its latest
value. In any other log they are dropouts, and become holes.
"""

from dataclasses import replace

import numpy as np

from tisim.core.errors import InputError
from tisim.traces.grid import TimeGrid, merge_holes
from tisim.traces.notes import grid_notes
from tisim.traces.reading import ReadingSettings
from tisim.traces.rows import Rows, Samples, read_stamps
from tisim.traces.topics import are_interleaved, find_topics, hold_latest


def sample(rows: Rows, reading: ReadingSettings) -> Samples:
    if not any(np.isnan(array.max()) for array in (rows.times, *rows.signals)):
        return _complete(rows, reading)
    topics = find_topics(rows)
    filled = np.array([topic.filled for topic in topics])
    if are_interleaved(filled[:, filled.any(axis=0)]):
        samples = hold_latest(rows, topics, reading)
    else:
        samples = _with_dropouts(rows, filled, reading)
    if len(samples.signals[0]) - np.diff(samples.holes).sum() < 2:
        raise InputError(f"{rows.file.path}: the blank cells leave no two samples outside the holes")
    if untimed := np.count_nonzero(np.isnan(rows.times)):
        samples.notes.append(f"Rows without a time are not used: {untimed:,}.")
    return samples


def _complete(rows: Rows, reading: ReadingSettings) -> Samples:
    stamps = read_stamps(rows.file, rows.times, rows.unit_s)
    notes = []
    if len(copies := _copies(rows)):
        signals = [np.delete(signal, copies, axis=0) for signal in rows.signals]
        rows = replace(rows, signals=signals, times=np.delete(rows.times, copies))
        stamps = read_stamps(rows.file, rows.times, rows.unit_s)
        notes.append(f"Rows that copy the one before, time and all, are left out: {len(copies):,}.")
    grid = rows.grid(stamps, reading.rate, reading.max_gap)
    signals = [resample(signal, grid, grid.length) for signal in rows.signals]
    notes += grid_notes("The", stamps, grid, grid.length)
    return Samples(signals, grid.rate, grid.holes(grid.length), notes)


def _copies(rows: Rows) -> np.ndarray:
    """Rows that repeat the one before, time and all, because the logger polled faster than its device.

    If rows with the same time often differ, the clock is coarse instead, and no row is a copy.
    """
    same_time = rows.times[1:] == rows.times[:-1]
    if not same_time.any():
        return np.empty(0, int)
    changed = np.any([(signal[1:] != signal[:-1]).any(axis=1) for signal in rows.signals], axis=0)
    is_polled = 50 * np.count_nonzero(changed & same_time) < np.count_nonzero(changed)
    return np.flatnonzero(same_time & ~changed & is_polled) + 1


def resample(signal: np.ndarray, grid: TimeGrid, length: int) -> np.ndarray:
    unchanged = len(signal) == length and np.array_equal(grid.ticks, np.arange(length))
    return signal if unchanged else signal[grid.rows(length)]


def blank_holes(blank: np.ndarray) -> np.ndarray:
    """The stretches of ticks that are marked in `blank`."""
    return np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2)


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
