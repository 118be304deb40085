"""`kalman`: a steady-state Kalman filter per channel, on a level with a decaying slope."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from tisim.predictors.base import UpdateOptions, by_channel, by_sample
from tisim.predictors.classical.burg import BOUND
from tisim.predictors.stages import StagedPredictor

MEMORY = 128
"""Samples that a filter runs over; its start is forgotten well within them."""
NOISE_RATIOS = 10.0 ** np.arange(-4, 3)
"""Candidates for the variance of the slope's noise over that of the measurement."""
TRIAL_STEPS = 3
"""A fit picks the candidate that forecast the window best this far ahead."""

ChosenFilters = tuple[np.ndarray, np.ndarray]
"""Per channel, a filter's weights (axes, 3, 2, MEMORY) and its worst distance from a sample (axes, 3, 1)."""


class KalmanOptions(UpdateOptions):
    damping: float = Field(0.95, ge=0, le=1)


def _filter_weights(ratio: float, damping: float) -> np.ndarray:
    """The settled filter as weights (2, MEMORY) from samples to level and slope."""
    transition = np.array([[1.0, damping], [0.0, damping]])
    covariance, weights = np.eye(2), np.zeros((2, MEMORY))
    for sample in range(-MEMORY, MEMORY):
        covariance = transition @ covariance @ transition.T + ratio
        gain = covariance[0] / (covariance[0, 0] + 1.0)
        covariance -= np.outer(gain, covariance[0])
        if sample >= 0:
            weights = transition @ weights
            weights += np.outer(gain, (np.arange(MEMORY) == sample) - weights[0])
    return weights


class Kalman(StagedPredictor):
    Options = KalmanOptions

    def __init__(self, options: KalmanOptions) -> None:
        self.update_interval = options.update_interval
        self._filters = np.stack([_filter_weights(ratio, options.damping) for ratio in NOISE_RATIOS])
        self._travel = np.cumsum(options.damping ** np.arange(1, self.horizon + 1))

    def fit(self, window: np.ndarray) -> ChosenFilters:
        spans = sliding_window_view(by_channel(window), MEMORY + TRIAL_STEPS, axis=-1)[..., ::-8, :]
        spans = spans - spans[..., MEMORY - 1 : MEMORY]
        trial = self._filters[:, 0] + self._travel[TRIAL_STEPS - 1] * self._filters[:, 1]
        errors = spans[..., :MEMORY] @ trial.T - spans[..., -1:]
        weights = self._filters[np.square(errors).sum(axis=-2).argmin(axis=-1)]
        return weights, np.abs(spans[..., :MEMORY] @ weights[..., 0, :, None]).max(axis=-2)

    def predict(self, windows: np.ndarray, fits: Sequence[ChosenFilters]) -> np.ndarray:
        recent = by_channel(windows[:, -MEMORY:])
        newest = recent[..., -1:]
        weights, worst = map(np.stack, zip(*fits, strict=True))
        state = (weights * (recent - newest)[..., None, :]).sum(axis=-1)
        state *= np.abs(state[..., :1]) <= 2 * worst  # hold, if it lags a change that its fit missed
        reach = BOUND * recent.std(axis=-1, keepdims=True)
        return by_sample(newest + np.clip(state[..., :1] + state[..., 1:] * self._travel, -reach, reach))
