"""`ar`: one Burg model per channel."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from tisim.core.jit import exact
from tisim.predictors.base import WINDOW, UpdateOptions, by_channel, by_sample
from tisim.predictors.classical.burg import (
    BACKTEST,
    bounded,
    burg,
    continuation,
    mean,
    replace_if_outdated,
    squares_about,
)
from tisim.predictors.stages import StagedPredictor

Models = tuple[np.ndarray, np.ndarray]
"""Each channel's weights, and their worst errors on the fitted window."""


class AutoregressiveOptions(UpdateOptions):
    order: int = Field(128, ge=1, le=WINDOW // 2)


class Autoregressive(StagedPredictor):
    Options = AutoregressiveOptions

    def __init__(self, options: AutoregressiveOptions) -> None:
        self.order, self.update_interval = options.order, options.update_interval

    def fit(self, window: np.ndarray) -> Models:
        channels = by_channel(window).reshape(-1, self.window)
        weights = np.empty((len(channels), self.order))
        return weights, np.array(
            [burg(channel, row)[1] for channel, row in zip(channels, weights, strict=True)]
        )

    def predict(self, windows: np.ndarray, fits: Sequence[Models]) -> np.ndarray:
        channels = by_channel(windows)
        future = np.empty((*channels.shape[:-1], self.horizon))
        for window, models, ahead in zip(channels, fits, future, strict=True):
            _continue(window.reshape(-1, self.window), *models, ahead.reshape(-1, self.horizon))
        return by_sample(future)


@exact
def _continue(channels: np.ndarray, weights: np.ndarray, worst: np.ndarray, future: np.ndarray) -> None:
    centres, recent = np.empty(len(channels)), np.empty((len(channels), weights.shape[1] + BACKTEST + 1))
    for c in range(len(channels)):
        centres[c] = mean(channels[c])
        for i in range(recent.shape[1]):
            recent[c, i] = channels[c, i - recent.shape[1]] - centres[c]
    continuation(recent, weights, future)
    for c in range(len(channels)):
        replace_if_outdated(recent[c], weights[c], worst[c], future[c])
        deviation = np.sqrt(squares_about(channels[c], centres[c]) / channels.shape[1])
        for step in range(future.shape[1]):
            future[c, step] = centres[c] + bounded(future[c, step], recent[c, -1], deviation)
