"""Times at which a link is down."""

from collections.abc import Iterable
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


def covered(sent_ns: np.ndarray, intervals: Iterable[tuple[int, int]]) -> np.ndarray:
    """Which of the ascending times lie in any of the half-open (start, stop) intervals."""
    down = np.zeros(len(sent_ns), bool)
    for first, last in np.searchsorted(sent_ns, list(intervals)):
        down[first:last] = True
    return down


class RecurringOutages:
    """One run of recurring outages. The link is down for `duration / every` of the time."""

    def __init__(self, pattern: Recurring, rng: np.random.Generator) -> None:
        self._pattern, self._rng = pattern, rng
        self._uptime = max(pattern.every - pattern.duration, 0)
        self._phase = int(rng.random() * self._uptime)
        self._stops = np.zeros(1, np.int64)

    def down(self, sent_ns: np.ndarray) -> np.ndarray:
        """Which of these times, ascending from call to call, lie in an outage."""
        if not (self._pattern.random and self._uptime):
            return (sent_ns - self._phase) % self._pattern.every < self._pattern.duration
        batches = [self._stops]
        while batches[-1][-1] <= sent_ns[-1]:
            uptimes = self._rng.exponential(self._uptime, _BATCH).astype(np.int64)
            batches.append(batches[-1][-1] + np.cumsum(uptimes + self._pattern.duration))
        stops = np.concatenate(batches)
        ahead = np.searchsorted(stops, sent_ns, side="right")
        self._stops = stops[ahead[-1] :]
        return sent_ns >= stops[ahead] - self._pattern.duration
