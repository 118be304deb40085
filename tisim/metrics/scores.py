"""How far the rendered signal is from the true one, in shares of each channel's range."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tisim.core.jit import exact
from tisim.core.record import PACKET
from tisim.core.settings import Settings
from tisim.core.trace import POS
from tisim.core.units import Probability

PSNR_CAP_DB = 100.0
OLDEST_AGE = 200
"""Older forecasts are pooled with this age."""


class Perception(Settings):
    """A force or velocity error is perceptible when it passes both thresholds."""

    weber: Probability = 0.1
    """As a share of the true vector's length."""
    floor: Probability = 0.02
    """As a share of the widest axis's range."""


def accuracy(mean_absolute: np.ndarray) -> np.ndarray:
    return 100 * (1 - mean_absolute)


def psnr_db(mean_square: np.ndarray) -> np.ndarray:
    return -10 * np.log10(np.maximum(mean_square, 10 ** (-PSNR_CAP_DB / 10)))


def ratio(total: ArrayLike, count: ArrayLike) -> np.ndarray:
    """`total / count`, and NaN where the count is 0."""
    return np.asarray(total) / np.where(count, count, np.nan)


@dataclass(frozen=True)
class Errors:
    """Sums over one stream. The axis of length 2 is absolute, then squared error."""

    ranges: np.ndarray
    """(channels,), 0 for a constant channel."""
    missed: np.ndarray
    """(2, channels), over the missed ticks."""
    withheld: np.ndarray
    """(2, channels), over the withheld ticks. All other ticks are exact."""
    by_age: np.ndarray
    """(3, OLDEST_AGE + 1): as `missed`, but summed over channels; then the number of ticks."""
    perceptible: int


def sum_errors(
    truth: np.ndarray,
    rendered: np.ndarray,
    source: np.ndarray,
    anchor: np.ndarray,
    withheld: np.ndarray,
    recorded: np.ndarray,
    perception: Perception,
) -> Errors:
    """`truth` and `rendered` are (ticks, 3, axes); the other arrays are (ticks,)."""
    truth, rendered = truth.reshape(len(truth), -1), rendered.reshape(len(truth), -1)
    ranges = channel_ranges(truth, recorded)
    sums, by_age = np.zeros((2, 2, len(ranges))), np.zeros((3, OLDEST_AGE + 1))
    ticks = np.flatnonzero((source != PACKET) & recorded)
    floors = perception.floor * ranges.reshape(3, -1).max(axis=1)
    scales = 1 / np.where(ranges, ranges, np.inf)
    perceptible = _sum(
        ticks, truth, rendered, anchor, withheld, scales, perception.weber, floors, sums, by_age
    )
    return Errors(ranges, sums[0], sums[1], by_age, perceptible)


@exact
def channel_ranges(truth: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    """Maximum minus minimum of each column of `truth` (ticks, channels), over the recorded ticks."""
    low, high = truth[0].copy(), truth[0].copy()
    for n in range(len(truth)):
        if recorded[n]:
            for c in range(len(low)):
                low[c], high[c] = min(low[c], truth[n, c]), max(high[c], truth[n, c])
    for c in range(len(low)):
        high[c] -= low[c]
    return high


@exact
def _sum(
    ticks: np.ndarray,
    truth: np.ndarray,
    rendered: np.ndarray,
    anchor: np.ndarray,
    withheld: np.ndarray,
    scales: np.ndarray,
    weber: float,
    floors: np.ndarray,
    sums: np.ndarray,
    by_age: np.ndarray,
) -> int:
    axes, perceptible = truth.shape[1] // 3, 0
    for n in ticks:
        kind, felt, absolute, square = int(withheld[n]), False, 0.0, 0.0
        for quantity in range(3):
            distance = length = 0.0
            for c in range(quantity * axes, (quantity + 1) * axes):
                error = rendered[n, c] - truth[n, c] if scales[c] else 0.0
                distance, length = distance + error * error, length + truth[n, c] * truth[n, c]
                share = abs(error) * scales[c]
                sums[kind, 0, c] += share
                sums[kind, 1, c] += share * share
                absolute, square = absolute + share, square + share * share
            if quantity != POS and distance > weber * weber * length:
                felt |= distance > floors[quantity] * floors[quantity]
        perceptible += felt
        if not withheld[n]:
            age = min(n - anchor[n], OLDEST_AGE)
            by_age[0, age] += absolute
            by_age[1, age] += square
            by_age[2, age] += 1
    return perceptible
