"""How far each channel of a signal moves, by a measure that a glitch does not set."""

from typing import NamedTuple

import numpy as np

from tisim.core.jit import exact
from tisim.core.medians import median_of_five

_REACH = 2
"""The running median takes this many samples on either side: five in all."""
_BLOCK = 64
"""Ticks whose channels are taken as one long row, so that the loop over it uses SIMD."""


class Extent(NamedTuple):
    """Each field has a value per channel."""

    low: np.ndarray
    high: np.ndarray
    """Of the running median."""
    least: np.ndarray
    most: np.ndarray
    """Of the samples themselves."""


def extent(samples: np.ndarray) -> Extent:
    """The extremes of `samples` (ticks, channels). The median mirrors the signal at both ends."""
    ticks, channels = samples.shape
    bounds = np.empty((4, _BLOCK * channels))
    bounds[0::2], bounds[1::2] = np.inf, -np.inf
    _widen(samples.reshape(-1), channels, bounds)
    period = max(2 * ticks - 2, 1)
    for start in (-_REACH, ticks - 2 * _REACH):
        unfolded = np.arange(start, start + 3 * _REACH) % period
        _widen(samples[np.minimum(unfolded, period - unfolded)].reshape(-1), channels, bounds)
    low, high, least, most = bounds.reshape(4, _BLOCK, channels)
    return Extent(low.min(axis=0), high.max(axis=0), least.min(axis=0), most.max(axis=0))


@exact
def _widen(flat: np.ndarray, channels: int, bounds: np.ndarray) -> None:
    """Widen the four rows of `bounds` by each whole window of five ticks in `flat`."""
    low, high, least, most = bounds[0], bounds[1], bounds[2], bounds[3]
    centres = len(flat) - 4 * channels
    for start in range(0, centres, len(low)):
        a, b, centre = flat[start:], flat[start + channels :], flat[start + 2 * channels :]
        c, d = flat[start + 3 * channels :], flat[start + 4 * channels :]
        for i in range(min(len(low), centres - start)):
            median = median_of_five(a[i], b[i], c[i], d[i], centre[i])
            low[i], high[i] = min(low[i], median), max(high[i], median)
            least[i], most[i] = min(least[i], centre[i]), max(most[i], centre[i])
