"""The peer's clock against this end's, from the times at which beats left one and came to the other."""

from collections import deque
from math import inf, nan
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tisim.clock import SECOND

STRETCHES = 300
"""Of a second each. Older ones are forgotten, as a crystal's drift changes with its temperature."""
LEAST_FOR_DRIFT = 4
FIRST_STRETCHES, FIRST_STRETCH = 8, SECOND // 4
"""These are shorter, so that a drift is known before it has added up."""


class ClockEstimate(NamedTuple):
    """Times are in nanoseconds."""

    time: float = 0.0
    """Of this end's clock, at which the offset holds."""
    offset: float = 0.0
    """The peer's clock less this end's."""
    uncertainty: float = inf
    """Half the shortest round trip, as no exchange can tell how that splits, plus the fit's 95% interval."""
    drift: float = nan
    """What the offset gains in a unit of time; NaN until about two seconds have been measured."""
    drift_uncertainty: float = nan
    """Half the width of its 95% interval."""

    def offset_at(self, time: int) -> int:
        """A drift that cannot be told from none is left out."""
        drift = self.drift if abs(self.drift) > self.drift_uncertainty else 0.0
        return round(self.offset + drift * (time - self.time))


class PeerClock:
    """No datagram arrives before it left, so each bounds the offset from one side.

    The tightest bounds of each second give a point, and a line through the points gives the drift.
    """

    def __init__(self) -> None:
        self.estimate, self.exchanges = ClockEstimate(), 0
        self.round_trip = 0
        """The shortest of the latest stretch."""
        self.largest_correction = 0
        """The most by which a new estimate has moved the offset, and so by which an earlier one was off."""
        self._points: deque[tuple[float, float, float]] = deque(maxlen=STRETCHES)
        self._began: int | None = None
        self._upper = self._lower = (0, 0)

    def observe(self, left: int, came_there: int, left_there: int, came: int) -> None:
        """Take the times of a datagram to the peer and of one back, each by the clock where it was."""
        upper, lower = (came_there - left, left), (left_there - came, came)
        if self._began is None:
            self._began, self._upper, self._lower = came, upper, lower
        self._upper, self._lower = min(self._upper, upper), max(self._lower, lower)
        self.exchanges += 1
        if came - self._began >= (FIRST_STRETCH if len(self._points) < FIRST_STRETCHES else SECOND):
            self.settle()

    def settle(self) -> None:
        """End the present stretch, and estimate anew."""
        if self._began is None:
            return
        (upper, left), (lower, came) = self._upper, self._lower
        self._began, self.round_trip = None, max(upper - lower, 0)
        self._points.append(((left + came) / 2, (upper + lower) / 2, self.round_trip / 2))
        earlier, self.estimate = self.estimate, _fitted(*np.array(self._points).T)
        if len(self._points) > 1:
            correction = abs(self.estimate.offset_at(came) - earlier.offset_at(came))
            self.largest_correction = max(self.largest_correction, correction)


def _fitted(times: np.ndarray, offsets: np.ndarray, bounds: np.ndarray) -> ClockEstimate:
    """Weighted least squares. A point counts less the longer its datagrams waited in queues."""
    waited = bounds - bounds.min()
    weights = 1 / (waited + np.sort(waited)[len(waited) // 2] + 1000) ** 2
    weights /= weights.sum()
    time, offset = weights @ times, weights @ offsets
    elapsed, change = times - time, offsets - offset
    if len(times) < LEAST_FOR_DRIFT:
        return ClockEstimate(time, offset, bounds.min() + weights @ np.abs(change))
    spread, freedom = weights @ elapsed**2, len(times) - 2
    drift = weights @ (elapsed * change) / spread
    margin = stdtrit(freedom, 0.975) * np.sqrt(weights @ (change - drift * elapsed) ** 2 / freedom)
    drift_margin = margin / np.sqrt(spread)
    uncertainty = bounds.min() + np.hypot(margin, drift_margin * np.abs(elapsed).max())
    return ClockEstimate(time, offset, uncertainty, drift, drift_margin)
