"""How a run is laid out in memory. A moment is the mean of GRAIN samples."""

from typing import NamedTuple

import numpy as np

from tisim.predictors.base import HORIZON

SPAN = 20_480
"""The samples that are searched."""
GRAIN = 4
PAST = 128
"""The moments that describe a situation, counting its own."""
AHEAD = HORIZON // GRAIN + 1
"""The moments that must have followed one before it is of use: a horizon, and room to shift it."""


class Remembered(NamedTuple):
    """The run as it stood at one fit. Later samples are written past `stop`, so this never changes.

    Each array starts with (axes, 3) unless it says otherwise. Levels are measured from `origin`.
    """

    origin: np.ndarray
    samples: np.ndarray
    """(capacity,), float32"""
    moments: np.ndarray
    """(capacity / GRAIN,), float32"""
    doubt: np.ndarray
    """(axes, capacity / GRAIN): 1 where what followed a moment was received, more where it was drawn in."""
    start: int
    stop: int
    """Moments `start` to `stop - 1` have a whole past and a whole future in `moments`."""
    extent: np.ndarray
    """(3,): the lowest and the highest level, and the standard deviation."""
    weights: np.ndarray
    """(axes, terms, 3 * targets): the regression of the future on the past."""
    usual: np.ndarray
    """(axes, 2, terms): the mean and the variance of each of its terms."""
    misfit: np.ndarray
    """(3,): the regression's relative error early and late in a forecast, and the typical late change."""
