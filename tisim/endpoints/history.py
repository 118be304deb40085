"""The samples that have reached a receiver, with their arrival times. It knows nothing else of the sender."""

import numpy as np

from tisim.clock import NEVER
from tisim.core.jit import inlined, lean

TICK, ARRIVAL, PREVIOUS = range(3)
"""The columns of the log. PREVIOUS is the tick of the sample that was sent before."""
_LEAST_ROOM = 256


class History:
    """Samples in order of their ticks. A block of packets may bring some before their arrival time, so every
    reader names the time at which it looks. The oldest sample counts as always known, and pads the past.
    """

    def __init__(self, axes: int, first: np.ndarray | None) -> None:
        """`first` is sample 0, where it is known before any packet."""
        self.axes, self.count = axes, 0
        self.log = np.empty((_LEAST_ROOM, 3), np.int64)
        self.values = np.empty((_LEAST_ROOM, 3 * axes))
        """Only the first `count` rows of the two arrays are in use."""
        if first is not None:
            self.log[0], self.values[0], self.count = (0, NEVER, -1), first.ravel(), 1

    def has_room(self, samples: int) -> bool:
        return self.count + samples <= len(self.log)

    def make_room(self, samples: int, tick: int, time: int) -> None:
        """Drop all that lies before the newest sample up to `tick` that had arrived at `time`, and grow."""
        first = newest_before(self.log, self.count, tick + 1, time) if self.count else 0
        kept = slice(first, self.count)
        log, values, self.count = self.log[kept], self.values[kept], self.count - first
        rows = self.count + samples + self.count // 4 + _LEAST_ROOM
        if rows > len(self.log):
            rows += samples // 4
            self.log, self.values = np.empty((rows, 3), np.int64), np.empty((rows, values.shape[1]))
        self.log[: self.count], self.values[: self.count] = log, values

    def add(self, ticks: np.ndarray, previous: np.ndarray, payloads: np.ndarray, times: np.ndarray) -> None:
        """Enter packets in any order, but for those lost. Of two with one tick, the earlier counts."""
        self.count = _add(self.log, self.values, self.count, ticks, previous, payloads, times)

    def anchor(self, tick: int, time: int) -> int:
        """The newest sample before `tick` that had arrived at `time`, or else the oldest."""
        return self.log.item(newest_before(self.log, self.count, tick, time), TICK)

    def windows(self, ends: np.ndarray, times: np.ndarray, samples: int) -> np.ndarray:
        """(len(ends), axes, 3, samples) up to the ticks `ends`, from what had arrived at `times`."""
        windows = np.empty((len(ends), self.axes, 3, samples))
        _fill_windows(self.log, self.values, self.count, ends, times, windows)
        return windows

    def between(self, start: int, stop: int, time: int) -> np.ndarray:
        """(samples, 3, axes): those of the ticks `start` to `stop - 1` that had arrived at `time`."""
        first, last = place_of(self.log, self.count, start), place_of(self.log, self.count, stop)
        known = self.log[first:last, ARRIVAL] <= time
        known[: int(first == 0)] = True
        return self.values[first:last][known].reshape(-1, 3, self.axes)


@lean
def place_of(log: np.ndarray, count: int, tick: int) -> int:
    """The first row whose tick is `tick` or later."""
    low, high = 0, count
    while low < high:
        middle = (low + high) // 2
        if log[middle, TICK] < tick:
            low = middle + 1
        else:
            high = middle
    return low


@lean
def newest_before(log: np.ndarray, count: int, tick: int, time: int) -> int:
    """The row of the newest sample before `tick` that had arrived at `time`, or else row 0."""
    row = max(place_of(log, count, tick) - 1, 0)
    while row and log[row, ARRIVAL] > time:
        row -= 1
    return row


@inlined
def copy_row(source: np.ndarray, row: int, target: np.ndarray, place: int) -> None:
    for column in range(np.uint64(source.shape[1])):  # unsigned indices need no check for being negative
        target[np.uint64(place), column] = source[np.uint64(row), column]


@lean
def _add(
    log: np.ndarray,
    values: np.ndarray,
    count: int,
    ticks: np.ndarray,
    previous: np.ndarray,
    payloads: np.ndarray,
    times: np.ndarray,
) -> int:
    for packet in range(len(ticks)):
        tick, time, row = ticks[packet], times[packet], count
        if time >= NEVER:
            continue
        if count and log[count - 1, TICK] >= tick:
            row = place_of(log, count, tick)
            if log[row, TICK] == tick:
                log[row, ARRIVAL] = min(log[row, ARRIVAL], time)
                continue
            for moved in range(count, row, -1):
                copy_row(log, moved - 1, log, moved)
                copy_row(values, moved - 1, values, moved)
        log[row, TICK], log[row, ARRIVAL], log[row, PREVIOUS] = tick, time, previous[packet]
        copy_row(payloads, packet, values, row)
        count += 1
    return count


@lean
def _fill_windows(
    log: np.ndarray, values: np.ndarray, count: int, ends: np.ndarray, times: np.ndarray, windows: np.ndarray
) -> None:
    """Walks back from each end: copies a run of consecutive samples, then bridges the hole before it."""
    length = windows.shape[3]
    for b in range(len(ends)):
        window, first = windows[b], ends[b] - length + 1
        row = place_of(log, count, ends[b])
        while True:
            newest = row
            while row and log[row, TICK] > first and _joins(log, row, times[b]):
                row -= 1
            place = log[row, TICK] - first
            _copy_run(values[row : newest + 1], window, place)
            if place == 0:
                break
            later, row = row, max(row - 1, 0)
            while row and log[row, ARRIVAL] > times[b]:
                row -= 1
            span = log[later, TICK] - log[row, TICK]
            _bridge(values[row], values[later], window, place, span or place + 1)
            if span == 0 or span > place:
                break


@inlined
def _joins(log: np.ndarray, row: int, time: int) -> bool:
    """Whether the sample one tick before this row's had arrived."""
    return log[row - 1, TICK] + 1 == log[row, TICK] and log[row - 1, ARRIVAL] <= time


@inlined
def _copy_run(run: np.ndarray, window: np.ndarray, place: int) -> None:
    axes, start = np.uint64(window.shape[0]), np.uint64(place)
    for axis in range(axes):
        for i in range(np.uint64(len(run))):
            window[axis, 0, start + i] = run[i, axis]
            window[axis, 1, start + i] = run[i, axes + axis]
            window[axis, 2, start + i] = run[i, axes + axes + axis]


@inlined
def _bridge(earlier: np.ndarray, later: np.ndarray, window: np.ndarray, place: int, span: int) -> None:
    """Draw the line between `later`, which stands at `place`, and `earlier`, `span` ticks before it."""
    axes = window.shape[0]
    for axis in range(axes):
        for quantity in range(3):
            left, right = earlier[quantity * axes + axis], later[quantity * axes + axis]
            for i in range(max(place - span + 1, 0), place):
                window[axis, quantity, np.uint64(i)] = left + (i - place + span) / span * (right - left)
