"""Scoring forecasts on a recording itself, with no link: every sample before a forecast has arrived."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tisim.core.errors import InputError
from tisim.core.trace import Stream, Trace
from tisim.metrics.scores import Errors, Scorer, accuracy, psnr_db
from tisim.predictors.base import RATE_TOLERANCE, Predictor, empty_windows, own_side_refusal
from tisim.predictors.load import PredictorSpec, load_predictor
from tisim.predictors.stages import Stages

PERIOD = 100
"""Steps. A period begins with a fit, and the forecasts that start in it cover as many."""
OFFSETS = (0, 25, 50, 75)
"""Where in a period forecasts start, so that their fits have every age."""
LEAD_IN = 1024
"""Steps before the first period, or half of a shorter clip."""


def step_of(trace: Trace) -> int:
    """The samples in a step: one, or at 2 kHz and above as many as fit into a millisecond."""
    return max(int(trace.rate / 1000 + RATE_TOLERANCE), 1)


@dataclass(frozen=True, eq=False)
class Clip:
    """One stream of a trace, and where it is scored."""

    trace: Trace
    stream: Stream
    scorer: Scorer
    starts: np.ndarray
    """The newest known sample at the start of each period."""
    offsets: tuple[int, ...] = OFFSETS

    @property
    def signal(self) -> np.ndarray:
        return self.trace.signals[self.stream]

    @property
    def ages(self) -> np.ndarray:
        """The samples from an anchor to each step of its forecast, (PERIOD,)."""
        return step_of(self.trace) * np.arange(1, PERIOD + 1)

    @cached_property
    def anchors(self) -> np.ndarray:
        """The newest known sample of each forecast, (periods * offsets,)."""
        return (self.starts[:, None] + step_of(self.trace) * np.array(self.offsets)).ravel()

    def open(self, predictor: PredictorSpec, device: str = "auto") -> Predictor:
        """An instance for one pass over this clip."""
        opened = load_predictor(
            predictor, self.stream, self.trace.rate, device, present=self.trace.present(self.stream)
        )
        if opened.reads_own_side:
            raise own_side_refusal(opened)
        return opened

    def truth(self, anchors: np.ndarray) -> np.ndarray:
        """What follows each anchor, (anchors, PERIOD, 3, axes)."""
        return self.signal[anchors[:, None] + self.ages]

    def windows(self, anchors: np.ndarray, samples: int) -> np.ndarray:
        """What ends at each anchor, (anchors, samples, 3, axes). Sample 0 pads it, as in a receiver."""
        windows = empty_windows(len(anchors), samples, self.signal.shape[2])
        for window, anchor in zip(windows, anchors.tolist(), strict=True):
            missing = max(samples - anchor - 1, 0)
            window[:missing] = self.signal[0]
            window[missing:] = self.signal[anchor + 1 - samples + missing : anchor + 1]
        return windows


def clips_of(
    traces: Sequence[Trace], periods: int | None = None, offsets: Sequence[int] = OFFSETS
) -> list[Clip]:
    """Each stream that changes, with at most about `periods` periods per side in all, evenly spread.

    No forecast reaches into a hole, or a glitch of the recording.
    """
    available = sum(len(trace) / step_of(trace) for trace in traces) / PERIOD
    thinning = ceil(available / periods) if periods else 1
    clips = []
    for trace in traces:
        period = PERIOD * step_of(trace)
        first = min(LEAD_IN * step_of(trace), len(trace) // 2) - 1
        starts = np.arange(first, len(trace) - 2 * period, thinning * period)
        for stream in trace.streams:
            scorer = Scorer.of(trace, stream)
            faults = np.union1d(np.flatnonzero(~trace.recorded), scorer.glitches(trace.signals[stream]))
            clean = starts[faults.searchsorted(starts) == faults.searchsorted(starts + 2 * period)]
            if scorer.scores and len(clean):
                clips.append(Clip(trace, stream, scorer, clean, tuple(offsets)))
    if not clips:
        raise InputError(f"{traces[0].name}: too short to score: it needs 400 samples and 0.4 s that change")
    return clips


def sampled(clips: Sequence[Clip], count: int, seed: int = 0) -> list[Clip]:
    """About `count` forecasts drawn at random, as many from each clip, and each with a fresh fit."""
    rng = np.random.default_rng(seed)
    shares = np.bincount(rng.permutation(len(clips))[np.arange(count) % len(clips)], minlength=len(clips))
    return [
        replace(clip, starts=np.sort(rng.permutation(clip.anchors)[:share]), offsets=(0,))
        for clip, share in zip(clips, shares, strict=True)
        if share
    ]


class ForecastCall(NamedTuple):
    """Forecasts that one call makes."""

    anchors: np.ndarray
    fits: list[Any]


def batches(predictor: Predictor, clip: Clip, interval: int | None = None) -> Iterator[ForecastCall]:
    """Fit at each period's start, and again after `interval` steps, by default the predictor's own."""
    step = step_of(clip.trace)
    between_fits = step * interval if interval else predictor.update_interval
    ages = step * np.array(clip.offsets) % (between_fits or 1)
    updates = clip.anchors - np.tile(ages, len(clip.starts))
    stages, latest, fit = Stages(predictor), -1, None
    for first in range(0, len(updates), predictor.batch):
        chosen, fits = slice(first, first + predictor.batch), []
        for update in updates[chosen].tolist():
            if predictor.update_interval and update != latest:
                samples = clip.windows(np.array([update]), stages.samples_to_fit(update + 1))[0]
                latest, fit = update, stages.prepare_fit(samples, update + 1)()
            fits.append(fit)
        yield ForecastCall(clip.anchors[chosen], fits)


def forecast(predictor: Predictor, clip: Clip, batch: ForecastCall) -> np.ndarray:
    """(forecasts, PERIOD, 3, axes). Past its horizon, a forecast stays at its last value."""
    stages = Stages(predictor)
    return stages.forecast(clip.windows(batch.anchors, max(stages.windows)), batch.fits, clip.ages)


def outcomes(
    predictor: Predictor, clip: Clip, interval: int | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The truth and the forecasts, a batch at a time. `predictor` comes from `clip.open`."""
    for batch in batches(predictor, clip, interval):
        yield clip.truth(batch.anchors), forecast(predictor, clip, batch)


def forecast_errors(predictor: Predictor, clip: Clip, interval: int | None = None) -> Errors:
    """Each field is (forecasts, PERIOD)."""
    return joined([clip.scorer.errors(*outcome) for outcome in outcomes(predictor, clip, interval)])


def joined(parts: Sequence[Errors]) -> Errors:
    return Errors(*map(np.concatenate, zip(*parts, strict=True)))


def clip_scores(clip: Clip, errors: Errors, lengths: Sequence[int]) -> pd.DataFrame:
    """A row per forecast length, with the scores of that many steps of every forecast."""
    last = np.asarray(lengths) - 1
    absolute, square, perceptible = (field.mean(axis=0).cumsum()[last] / lengths for field in errors)
    return pd.DataFrame(
        {
            "clip": clip.trace.name,
            "stream": clip.stream,
            "length": lengths,
            "accuracy": accuracy(absolute),
            "psnr_db": psnr_db(square),
            "perceptible": perceptible if clip.scorer.perceives else np.nan,
        }
    )


def score(
    predictor: PredictorSpec,
    clips: Sequence[Clip],
    lengths: Sequence[int] = (1, 10, PERIOD),
    device: str = "auto",
) -> pd.DataFrame:
    """By forecast length: `accuracy`, `psnr_db` and the `perceptible` share, averaged over the clips."""
    tables = [
        clip_scores(clip, forecast_errors(clip.open(predictor, device), clip), lengths) for clip in clips
    ]
    return pd.concat(tables).groupby("length").mean(numeric_only=True)
