"""Running a predictor that counts in samples on a stream that is faster than it was made for."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from tisim.core.jit import exact
from tisim.predictors.base import (
    HORIZON,
    RATE_TOLERANCE,
    Predictor,
    StreamInfo,
    by_channel,
    by_sample,
    checked_history,
)


def reduction(rate: float, fastest: float) -> int:
    """The least whole factor that brings `rate` down to `fastest`."""
    return max(ceil(rate / fastest - RATE_TOLERANCE), 1)


def reduced(samples: np.ndarray, factor: int) -> np.ndarray:
    """The means of each `factor` of `samples` (..., n, 3, axes), where `factor` divides n."""
    channels = by_channel(samples)
    means = np.empty((*channels.shape[:-1], channels.shape[-1] // factor))
    _means(channels.reshape(-1, factor), means.reshape(-1))
    return by_sample(means)


@exact
def _means(runs: np.ndarray, means: np.ndarray) -> None:
    """Exact for a constant, since it sums differences from a run's first value."""
    for run in range(len(runs)):
        total = 0.0
        for i in range(runs.shape[1]):
            total += runs[run, i] - runs[run, 0]
        means[run] = runs[run, 0] + total / runs.shape[1]


class Reduced(Predictor):
    """Shows `inner` the means of each `factor` samples, and draws lines through what it forecasts.

    So its window, its memory, its horizon and the time between its fits all keep their length in seconds.
    """

    def __init__(self, inner: Predictor, info: StreamInfo, factor: int) -> None:
        self.inner, self.info, self._factor = inner, info, factor
        inner.info = replace(info, rate=info.rate / factor)
        inner.open(inner.info)
        for shared in ("name", "digest", "card", "compute_time", "stored_compute_time", "uses_later_samples"):
            setattr(self, shared, getattr(inner, shared))
        for length in ("window", "horizon", "memory", "near_window"):
            setattr(self, length, factor * getattr(inner, length))
        self.near_horizon = max(factor * inner.near_horizon - factor // 2, 0)
        self.update_interval = inner.update_interval and factor * inner.update_interval
        self.batch = max(inner.batch // factor, min(inner.batch, 8))
        self._left_over: np.ndarray | None = None
        self._next = 0

    def __getattr__(self, name: str) -> Any:
        """What else the inner predictor offers, such as a trained one's `folder`."""
        if name.startswith("_") or name == "inner":
            raise AttributeError(name)
        return getattr(self.inner, name)

    @property
    def unwrapped(self) -> Predictor:
        return self.inner

    def device_used(self) -> str:
        return self.inner.device_used()

    def remember(self, samples: np.ndarray, first: int) -> None:
        is_next, self._next = first == self._next, first + len(samples)
        if is_next and self._left_over is not None:
            samples, first = np.concatenate([self._left_over, samples]), first - len(self._left_over)
        count = len(samples) // self._factor
        self._left_over = samples[count * self._factor :].copy()
        if count:
            self.inner.remember(reduced(samples[: count * self._factor], self._factor), first // self._factor)

    def fit(self, window: np.ndarray) -> Any:
        return self.inner.fit(reduced(window, self._factor))

    def predict(self, windows: np.ndarray, fits: Sequence[Any]) -> np.ndarray:
        return self._restored(windows, self.inner.predict(reduced(windows, self._factor), fits), self.horizon)

    def predict_near(self, windows: np.ndarray, fits: Sequence[Any]) -> np.ndarray:
        means = self.inner.predict_near(reduced(windows, self._factor), fits)
        return self._restored(windows, means, self.near_horizon)

    def forecast(self, history: np.ndarray, steps: int = HORIZON) -> np.ndarray:
        history = checked_history(history, steps)[..., -max(self.window, self.memory) :, :, :]
        padding = np.repeat(history[..., :1, :, :], -history.shape[-3] % self._factor, axis=-3)
        means = reduced(np.concatenate([padding, history], axis=-3), self._factor)
        return self._restored(history, self.inner.forecast(means, steps // self._factor + 2), steps)

    def _restored(self, past: np.ndarray, means: np.ndarray, steps: int) -> np.ndarray:
        """Lines from the newest sample through the forecast `means`, each at the middle of its samples."""
        knots = by_channel(np.concatenate([past[..., -1:, :, :], means], axis=-3))
        ages = np.r_[0, np.arange(1, knots.shape[-1]) * self._factor - (self._factor - 1) / 2]
        place = np.interp(np.arange(1, steps + 1), ages, np.arange(len(ages)))
        before = np.minimum(place.astype(int), len(ages) - 2)
        return by_sample(knots[..., before] + (place - before) * np.diff(knots)[..., before])
