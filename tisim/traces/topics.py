"""Logs whose columns have their values in different rows, as the topics of ROS do."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tisim.core.errors import InputError
from tisim.formats.opening import naming
from tisim.traces.grid import find_grid, merge_holes
from tisim.traces.notes import grid_notes
from tisim.traces.reading import ReadingSettings
from tisim.traces.rows import Rows, Samples, check_length, check_values


class Topic(NamedTuple):
    """Channels that have their values in the same rows."""

    filled: np.ndarray
    channels: list[tuple[int, int]]
    """Which array, and which of its columns."""


def find_topics(rows: Rows) -> list[Topic]:
    timed = ~np.isnan(rows.times)
    topics: dict[bytes, Topic] = {}
    for side, (signal, columns) in enumerate(zip(rows.signals, rows.columns, strict=True)):
        for index, column in enumerate(columns):
            if column is not None:
                filled = timed & ~np.isnan(signal[:, index])
                topic = topics.setdefault(np.packbits(filled).tobytes(), Topic(filled, []))
                topic.channels.append((side, index))
    return list(topics.values())


def are_interleaved(filled: np.ndarray) -> bool:
    """Whether few rows are complete, and some column's values are scattered rather than in long stretches."""
    complete = filled.all(axis=0).mean() if filled.size else 1.0
    stretches = (filled[:, 1:] & ~filled[:, :-1]).sum(axis=1)
    return complete == 0 or (complete < 0.6 and bool((4 * stretches > filled.sum(axis=1)).any()))


def hold_latest(rows: Rows, topics: Sequence[Topic], reading: ReadingSettings) -> Samples:
    """The busiest topic sets the ticks, over the time in which every topic has a value."""
    owned, lead = _own_rows(rows, topics)
    stamps = [rows.stamps(own) for own in owned]
    rate = reading.rate or rows.grid(stamps[lead], None, reading.max_gap).rate
    grids = []
    with naming(rows.file.path):
        for each in stamps:
            origin_s = round((stamps[lead].start - each.start) * rows.unit_s, 9)
            grids.append(find_grid(each, rate, reading.max_gap, origin_s))
        length = min(grids[lead].length, *(_held_until(grid.ticks) for grid in grids))
        check_length(length)
        check_values(length, len(rows.columns[0]))
    signals = [np.zeros((length, signal.shape[1])) for signal in rows.signals]
    for topic, own, grid in zip(topics, owned, grids, strict=True):
        taken = own[grid.rows(length)]
        for side, index in topic.channels:
            signals[side][:, index] = rows.signals[side][taken, index]
    notes = [f"The columns were logged at different times, so at {rate:g} Hz each holds its latest value."]
    notes += grid_notes("The busiest column's", stamps[lead], grids[lead], length)
    kept_s = length / rate
    span_s = (np.nanmax(rows.times) - np.nanmin(rows.times)) * rows.unit_s
    if kept_s < 0.98 * span_s:
        notes.append(f"Of {span_s:.4g} s, the {kept_s:.4g} s in which every column has a value are kept.")
    return Samples(signals, rate, merge_holes([grid.holes(length) for grid in grids]), notes)


def _own_rows(rows: Rows, topics: Sequence[Topic]) -> tuple[list[np.ndarray], int]:
    """Each topic's rows, and the busiest topic's index. Its rows before every topic has begun are cut."""
    owned = [np.flatnonzero(topic.filled) for topic in topics]
    for topic, own in zip(topics, owned, strict=True):
        if len(own) < 2:
            side, index = topic.channels[0]
            label = rows.file.label(rows.columns[side][index] or 0)
            raise InputError(f"{rows.file.path}: column {label!r} has only one value")
    times = [rows.times[own] for own in owned]
    start = max(each[0] for each in times)
    end = min(each[-1] for each in times)
    if start >= end:
        raise InputError(f"{rows.file.path}: there is no time at which every chosen column has a value")
    counts = [np.count_nonzero((start <= each) & (each <= end)) for each in times]
    busiest = [index for index, count in enumerate(counts) if count >= max(counts) - 1]
    lead = max(busiest, key=lambda index: times[index][0])
    owned[lead] = owned[lead][np.argmax(times[lead] >= start) :]
    return owned, lead


def _held_until(ticks: np.ndarray) -> int:
    """A topic's last value holds for as long as its others usually do."""
    return int(ticks[-1] + max(np.median(np.diff(ticks)), 1))
