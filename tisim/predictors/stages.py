"""Remember, fit, predict: the one place that calls a predictor's stages, and checks what they return."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tisim.core.errors import InputError
from tisim.predictors.base import (
    HORIZON,
    LEAST_HORIZON_S,
    WINDOW,
    Predictor,
    checked_history,
    empty_windows,
)

NEAR, FULL = range(2)
"""The two forecasts: that of `predict_near`, and that of `predict`."""

PreparedFit = Callable[[], Any]
"""A fit whose input has been gathered, so that it can run later or on another thread."""


class Stages:
    """Takes one predictor through one stream. Unless it `remembers`, its memory is never fed."""

    def __init__(self, predictor: Predictor, remembers: bool = True) -> None:
        self.predictor, self.memory = predictor, predictor.memory if remembers else 0
        self.windows = predictor.near_window, predictor.window
        """For NEAR and FULL, the samples that the forecast reads."""
        self.horizons = predictor.near_horizon, predictor.horizon
        """For NEAR and FULL, the samples that it covers."""
        self._blame, self._remembered = predictor.blame, 0

    def samples_to_fit(self, stop: int) -> int:
        """How many samples before tick `stop` the next fit reads."""
        return max(min(stop - self._remembered, self.memory), self.predictor.window)

    def prepare_fit(self, samples: np.ndarray, stop: int) -> PreparedFit:
        """`samples` (samples_to_fit(stop), 3, axes) end before tick `stop`. Run each fit once, in order."""
        predictor, new = self.predictor, min(stop - self._remembered, self.memory)
        self._remembered = stop

        def fit() -> Any:
            with self._blame:
                if new > 0:
                    predictor.remember(samples[-new:], stop - new)
                return predictor.fit(samples[-predictor.window :])

        return fit

    def predict(self, kind: int, windows: np.ndarray, fits: Sequence[Any]) -> np.ndarray:
        """The NEAR or FULL forecasts (batch, steps, 3, axes) from `windows` (batch, samples, 3, axes)."""
        predict = self.predictor.predict_near if kind == NEAR else self.predictor.predict
        with self._blame:
            forecasts = predict(windows, fits)
        return self._blame.array(forecasts, (len(fits), self.horizons[kind], *windows.shape[2:]), "forecast")

    def forecast(self, histories: np.ndarray, fits: Sequence[Any], ages: np.ndarray) -> np.ndarray:
        """What a receiver renders at these rising `ages` of a gap, (batch, ages, 3, axes).

        That is the near forecast as far as it reaches, then the full one, and then that one's last value.
        """
        future = np.repeat(histories[:, -1:], len(ages), axis=1)
        if horizon := self.horizons[FULL]:
            full = self.predict(FULL, histories[:, -self.windows[FULL] :], fits)
            future = full[:, np.minimum(ages, horizon) - 1]
        if horizon := self.horizons[NEAR]:
            covered = ages[ages <= horizon]
            near = self.predict(NEAR, histories[:, -self.windows[NEAR] :], fits)
            future[:, : len(covered)] = near[:, covered - 1]
        return future


class StagedPredictor(Predictor):
    """A predictor that implements `fit` and `predict`; `forecast` is both, at the end of the history."""

    horizon = HORIZON
    fastest_rate: float | None = HORIZON / LEAST_HORIZON_S
    batch = 64  # few enough to stay in the processor's cache

    def predict(self, windows: np.ndarray, fits: Sequence[Any]) -> np.ndarray:
        raise NotImplementedError(f"{type(self).__name__} must implement predict(windows, fits)")

    def fit_alone(self, history: np.ndarray) -> Any:
        """The fit at the end of `history` (samples, 3, axes), which stands in for what was remembered."""
        return self.fit(history)

    def forecast(self, history: np.ndarray, steps: int = HORIZON) -> np.ndarray:
        """It neither uses nor changes what was remembered."""
        history = checked_history(history, steps)
        length = max(self.window, min(history.shape[-3], self.memory))
        recent = history[..., -length:, :, :]
        recent = recent.reshape(-1, *recent.shape[-3:])
        future = np.empty((len(recent), steps, *recent.shape[2:]))
        stages, ages = Stages(self), np.arange(1, steps + 1)
        batch = max(self.batch * WINDOW // max(length, WINDOW), 1)
        for start in range(0, len(recent), batch):
            histories = _padded(recent[start : start + batch], length)
            fits = [self.fit_alone(each) for each in histories]
            future[start : start + batch] = stages.forecast(histories, fits, ages)
        return future.reshape(*history.shape[:-3], *future.shape[1:])


def _padded(recent: np.ndarray, length: int) -> np.ndarray:
    """With its first sample repeated in front, as a receiver pads a short history."""
    if not np.isfinite(recent).all():
        raise InputError("history: holds a NaN or an infinite value")
    histories = empty_windows(len(recent), length, recent.shape[-1])
    missing = length - recent.shape[1]
    histories[:, :missing], histories[:, missing:] = recent[:, :1], recent
    return histories
