"""`ar`: one Burg model per channel."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from tisim.jit import exact
from tisim.predictors.base import WINDOW, StagedPredictor, UpdateOptions, by_channel, by_sample
from tisim.predictors.burg import burg, continuation, mean


class AutoregressiveOptions(UpdateOptions):
    order: int = Field(128, ge=1, le=WINDOW // 2)


class Autoregressive(StagedPredictor):
    Options = AutoregressiveOptions

    def __init__(self, options: AutoregressiveOptions) -> None:
        self.order, self.update_interval = options.order, options.update_interval

    def fit(self, window: np.ndarray) -> np.ndarray:
        channels = by_channel(window).reshape(-1, self.window)
        weights = np.empty((len(channels), self.order))
        for channel, row in zip(channels, weights, strict=True):
            burg(channel, row)
        return weights

    def predict(self, windows: np.ndarray, fits: Sequence[np.ndarray]) -> np.ndarray:
        channels = by_channel(windows)
        future = np.empty((*channels.shape[:-1], self.horizon))
        for window, weights, ahead in zip(channels, fits, future, strict=True):
            _continue(window.reshape(-1, self.window), weights, ahead.reshape(-1, self.horizon))
        return by_sample(future)


@exact
def _continue(channels: np.ndarray, weights: np.ndarray, future: np.ndarray) -> None:
    centres, recent = np.empty(len(channels)), np.empty(weights.shape)
    for c in range(len(channels)):
        centres[c] = mean(channels[c])
        for i in range(weights.shape[1]):
            recent[c, i] = channels[c, i - weights.shape[1]] - centres[c]
    continuation(recent, weights, future)
    for c, step in np.ndindex(future.shape):
        future[c, step] += centres[c]
