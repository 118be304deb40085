"""Times at which a link is down."""

from dataclasses import dataclass

import numpy as np

_BATCH = 256


@dataclass(frozen=True)
class Recurring:
    """Outages of `duration` whose starts are `every` apart, exactly or on average."""

    duration: int
    every: int
    random: bool
    shared: bool
    """Whether both directions draw the same times."""


class RecurringOutages:
    """One run of recurring outages. The link is down for `duration / every` of the time."""

    def __init__(self, pattern: Recurring, phase: float, rng: np.random.Generator) -> None:
        """`phase`, from 0 to 1, places regular outages, and `rng` random ones."""
        self._pattern, self._rng = pattern, rng
        self._uptime = max(pattern.every - pattern.duration, 0)
        self._first = int(phase * self._uptime)
        self._stops = np.zeros(1, np.int64)

    def between(self, begin: int, end: int) -> np.ndarray:
        """Half-open intervals (outages, 2), with all that meet these times. Calls must move on in time."""
        duration, every = self._pattern.duration, self._pattern.every
        if self._pattern.random and self._uptime:
            starts = self._random_stops(begin, end) - duration
        else:
            starts = np.arange(begin - (begin - self._first) % every, end, every)
        return np.stack([starts, starts + duration], axis=1)

    def _random_stops(self, begin: int, end: int) -> np.ndarray:
        batches = [self._stops]
        while batches[-1][-1] <= end:
            uptimes = self._rng.exponential(self._uptime, _BATCH).astype(np.int64)
            batches.append(batches[-1][-1] + np.cumsum(uptimes + self._pattern.duration))
        stops = np.concatenate(batches)
        self._stops = stops[stops > begin]
        return self._stops
