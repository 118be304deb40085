"""The paper's protocol: forecasts of W samples that slide over periods of 100, with no link in between."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tisim.core.errors import InputError
from tisim.core.trace import STREAMS, Stream, Trace
from tisim.endpoints.history import fill_windows
from tisim.metrics.scores import accuracy, psnr_db
from tisim.predictors.base import HORIZON, WINDOW, Predictor, by_channel, empty_windows

PERIOD, SLIDE = 100, 5
OFFSETS = np.arange(0, PERIOD, SLIDE)
"""Where in a period forecasts start. W = 1 is scored at these starts too, not at all hundred."""
WINDOWS = (1, 5, 10, 25, 50, 100)
INTERVALS = (100, 90, 40, SLIDE)
"""Samples between mode updates. The last gives every forecast a fresh fit."""


@dataclass(frozen=True)
class Clip:
    """One stream of a trace, with the newest known sample of each period that is scored."""

    trace: Trace
    stream: Stream
    starts: np.ndarray

    @property
    def signal(self) -> np.ndarray:
        return self.trace.signals[self.stream]

    @property
    def ranges(self) -> np.ndarray:
        return np.ptp(self.signal, axis=0).ravel()


def clips_of(traces: Sequence[Trace], periods: int) -> list[Clip]:
    """Periods are thinned evenly to about `periods` per stream. None reaches into a hole."""
    stride = PERIOD * -(-sum(map(len, traces)) // (PERIOD * periods))
    clips = []
    for trace in traces:
        starts = np.arange(min(WINDOW, len(trace) // 2) - 1, len(trace) - PERIOD - HORIZON, stride)
        starts = np.array(
            [start for start in starts if trace.recorded[start : start + PERIOD + HORIZON].all()]
        )
        clips += [Clip(trace, stream, starts) for stream in STREAMS if len(starts)]
    if not (clips := [clip for clip in clips if clip.ranges.any()]):
        raise InputError(
            f"{traces[0].name}: too short to evaluate: it needs over 400 samples of changing signal"
        )
    return clips


def mean_errors(predictor: Predictor, clip: Clip, interval: int) -> np.ndarray:
    """Mean absolute and squared error in shares of range, (2, offsets, steps, varying channels)."""
    signal, ranges = clip.signal, clip.ranges
    flat, arrival = signal.reshape(len(signal), -1), np.zeros(len(signal), np.int64)
    windows = empty_windows(len(OFFSETS), predictor.window, signal.shape[2])
    updated, varying = (OFFSETS - OFFSETS % interval) // SLIDE, ranges > 0
    total = np.zeros((2, len(OFFSETS), HORIZON, varying.sum()))
    for start in clip.starts:
        ends = start + OFFSETS
        fill_windows(flat, arrival, ends.astype(np.int32), np.zeros_like(ends), by_channel(windows))
        fits = {index: predictor.fit(windows[index]) for index in set(updated)}
        forecast = predictor.predict(windows, [fits[index] for index in updated])
        error = forecast - signal[ends[:, None] + np.arange(1, HORIZON + 1)]
        error = np.abs(error.reshape(len(ends), HORIZON, -1)[..., varying] / ranges[varying])
        total += error, error * error
    return total / len(clip.starts)


def _scores(errors: np.ndarray) -> dict[str, Any]:
    return {"accuracy": float(accuracy(errors[0].mean())), "psnr_db": float(psnr_db(errors[1].mean()))}


def _rows(errors: np.ndarray, channels: Sequence[str]) -> Iterator[dict[str, Any]]:
    for window in WINDOWS:
        calls = errors[:, :: max(1, window // SLIDE), :window]
        yield {"view": "window", "window": window} | _scores(calls)
        for index, channel in enumerate(channels if window <= SLIDE else ()):
            yield {"view": "channel", "window": window, "channel": channel} | _scores(calls[..., index])
    for slide, offset in enumerate(OFFSETS):
        yield {"view": "returning", "slide": slide + 1} | _scores(errors[:, slide, :SLIDE])
        yield {"view": "outage", "slide": slide + 1} | _scores(errors[:, 0, offset : offset + SLIDE])
    yield {"view": "horizon"} | _scores(errors)


def score(predictor: Predictor, clips: Sequence[Clip], interval: int = PERIOD) -> pd.DataFrame:
    """Accuracy and PSNR per stream, averaged over clips, in several views:

    window: by W. channel: by W and channel. returning: by slide of W = 5, with true samples returning
    between calls. outage: by slide, with none returning. horizon: all 100 steps from every start.
    """
    rows = []
    for clip in clips:
        channels = np.array(clip.trace.channels)[clip.ranges > 0]
        errors = mean_errors(predictor, clip, interval)
        rows += [row | {"stream": clip.stream} for row in _rows(errors, channels.tolist())]
    keys = ["view", "stream", "window", "channel", "slide"]
    return (
        pd.DataFrame(rows)
        .groupby(keys, dropna=False, sort=False)
        .mean()
        .reset_index()
        .assign(interval=interval)
    )
