"""The predictive sender: it sends only what the receiver's own forecast would get perceptibly wrong."""

from typing import NamedTuple

import numpy as np

from tisim.core.jit import exact, lean
from tisim.core.medians import median_of_five
from tisim.core.trace import POS
from tisim.endpoints.gaps import Span
from tisim.endpoints.receiver import Receiver
from tisim.endpoints.sender import Sender, membership

MARGIN = 0.999
"""Of each threshold, so that rounding cannot carry an error past it."""
_MEDIAN = 5
"""Ranges are those of a running median of this many samples, as in the metrics."""


class Tolerance(NamedTuple):
    """An error is tolerated up to `weber` times its vector's length, or `floor` times its range."""

    weber: float = 0.1
    floor: float = 0.02
    ranges: np.ndarray | None = None
    """(3, groups), where they are fixed; NaN or None where the range so far is to be used."""
    caps_position: bool = True
    """A position's length depends on where zero lies, so it counts for no more than the position's range."""

    def times(self, factor: float) -> "Tolerance":
        return self._replace(weber=factor * self.weber, floor=factor * self.floor)


class Predictive(Sender):
    """Gives each sample that it sends to a `twin` of the receiver, and so knows what that will render."""

    def __init__(self, twin: Receiver, groups: list[np.ndarray], tolerance: Tolerance) -> None:
        self._twin, self._tolerance, self._members = twin, tolerance, membership(groups)
        self._fixed = np.full((3, len(groups)), np.nan) if tolerance.ranges is None else tolerance.ranges
        axes, heartbeat = twin.history.axes, twin.timing.heartbeat
        self._recent = np.empty((_MEDIAN, 3, axes))
        self._extremes = np.full((2, 3, axes), [[[np.inf]], [[-np.inf]]])
        self._scratch = Span.of(heartbeat, axes)
        self._taken, self._last = 0, -heartbeat
        self._packet = np.empty((3, 1), np.int64)

    def select(self, samples: np.ndarray) -> np.ndarray:
        samples = np.ascontiguousarray(samples, float)
        first, self._taken = self._taken, self._taken + len(samples)
        weber, floor, _, caps_position = self._tolerance
        rule = self._members, self._fixed, weber, floor, caps_position
        limits = _limits(samples, first, self._recent, self._extremes, *rule)
        selected, done = np.zeros(len(samples), bool), 0
        while done < len(samples):
            count = min(self._ticks_to_check(first + done), len(samples) - done)
            fine = self._tolerated(first + done, samples[done : done + count], limits[done:]) if count else 0
            done += fine
            if fine < count or not count:
                self._send(first + done, samples[done])
                selected[done] = True
                done += 1
        return selected

    def _ticks_to_check(self, tick: int) -> int:
        """From `tick` to the heartbeat, or to the next tick that would start a forecast, and so a fit."""
        age, near_horizon = tick - self._last, self._twin.predictor.near_horizon
        until_heartbeat = self._twin.timing.heartbeat - age
        return min(until_heartbeat, near_horizon + 1 - age) if age <= near_horizon else until_heartbeat

    def _tolerated(self, tick: int, samples: np.ndarray, limits: np.ndarray) -> int:
        """How many of `samples`, from `tick` on, the receiver would render well enough."""
        room, rows = self._scratch, slice(len(samples))
        self._twin.render(Span(tick, room.rendered[rows], room.source[rows], room.anchor[rows]))
        return _first_wrong(samples, room.rendered, limits, self._members)

    def _send(self, tick: int, sample: np.ndarray) -> None:
        twin, packet = self._twin, self._packet
        packet[:, 0] = tick, self._last, twin.timing.ready(tick)
        self._last = tick
        twin.resume_at(tick)
        twin.accept(packet[0], packet[1], sample.reshape(1, -1), packet[2])


@exact
def _limits(
    samples: np.ndarray,
    first: int,
    recent: np.ndarray,
    extremes: np.ndarray,
    members: np.ndarray,
    fixed: np.ndarray,
    weber: float,
    floor: float,
    caps_position: bool,
) -> np.ndarray:
    """(samples, 3, groups): the greatest squared error tolerated. `recent` and `extremes` are kept up."""
    limits = np.empty((len(samples), 3, len(members)))
    for i in range(len(samples)):
        _widen(samples[i], first + i, recent, extremes)
        for quantity in range(3):
            for group in range(len(members)):
                span = square = 0.0
                for axis in range(samples.shape[2]):
                    if members[group, axis]:
                        span = max(span, extremes[1, quantity, axis] - extremes[0, quantity, axis])
                        square += samples[i, quantity, axis] ** 2
                span = span if np.isnan(fixed[quantity, group]) else fixed[quantity, group]
                length = min(np.sqrt(square), span) if caps_position and quantity == POS else np.sqrt(square)
                limits[i, quantity, group] = (MARGIN * max(weber * length, floor * span)) ** 2
    return limits


@lean
def _widen(sample: np.ndarray, tick: int, recent: np.ndarray, extremes: np.ndarray) -> None:
    """Take the median of the latest samples into each channel's least and greatest."""
    for quantity in range(3):
        for axis in range(sample.shape[1]):
            window = recent[:, quantity, axis]
            window[tick % _MEDIAN] = sample[quantity, axis]
            if tick >= _MEDIAN - 1:
                median = median_of_five(window[0], window[1], window[2], window[3], window[4])
                extremes[0, quantity, axis] = min(extremes[0, quantity, axis], median)
                extremes[1, quantity, axis] = max(extremes[1, quantity, axis], median)


@lean
def _first_wrong(samples: np.ndarray, rendered: np.ndarray, limits: np.ndarray, members: np.ndarray) -> int:
    axes = samples.shape[2]
    for i in range(len(samples)):
        for quantity in range(3):
            for group in range(len(members)):
                square = 0.0
                for axis in range(axes):
                    if members[group, axis]:
                        square += (rendered[i, quantity * axes + axis] - samples[i, quantity, axis]) ** 2
                if square > limits[i, quantity, group]:
                    return i
    return len(samples)
