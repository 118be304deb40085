"""`ar`: one Burg model per channel."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from tisim.jit import exact
from tisim.predictors.base import WINDOW, StagedPredictor, UpdateOptions, by_channel, by_sample
from tisim.predictors.burg import continuation, fit_continuation, mean


class AutoregressiveOptions(UpdateOptions):
    order: int = Field(128, ge=1, le=WINDOW // 2)


class Autoregressive(StagedPredictor):
    Options = AutoregressiveOptions
    batch = 16

    def __init__(self, options: AutoregressiveOptions) -> None:
        self.order, self.update_interval = options.order, options.update_interval

    def fit(self, window: np.ndarray) -> np.ndarray:
        channels = by_channel(window).reshape(-1, self.window)
        matrices = np.empty((len(channels), self.horizon, self.order))
        steps = np.arange(1, self.horizon + 1)
        for channel, matrix in zip(channels, matrices, strict=True):
            fit_continuation(channel, steps, matrix)
        return matrices

    def predict(self, windows: np.ndarray, fits: Sequence[np.ndarray]) -> np.ndarray:
        channels = by_channel(windows)
        future = np.empty((*channels.shape[:-1], self.horizon))
        for window, matrices, ahead in zip(channels, fits, future, strict=True):
            _continue_all(window.reshape(-1, self.window), matrices, ahead.reshape(-1, self.horizon))
        return by_sample(future)


@exact
def _continue_all(channels: np.ndarray, matrices: np.ndarray, future: np.ndarray) -> None:
    for c in range(len(channels)):
        continuation(channels[c], mean(channels[c]), matrices[c], future[c])
