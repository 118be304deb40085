"""The paper's views of offline scores: by forecast length W, by channel, and by slide within a period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tisim.metrics.scores import Errors, accuracy, ratio
from tisim.paper.candidates import Candidate
from tisim.predictors.base import Predictor
from tisim.simulation.offline import PERIOD, Clip, clip_scores, forecast_errors, joined, outcomes

LENGTHS = (1, 5, 10, 25, 50, 100)
"""The paper's W."""
SLIDE = 5
SLIDES = PERIOD // SLIDE
INTERVALS = (100, 90, 40)
"""Samples between mode updates."""


@dataclass(frozen=True)
class Scores:
    """Of one candidate on one set of clips."""

    by_length: pd.DataFrame
    """The rows of `clip_scores`, with the accuracy of each channel where W is at most `SLIDE`."""
    squares: list[np.ndarray]
    """Per clip, the mean squared error of each period by W, (periods, len(LENGTHS))."""
    through_outage: pd.DataFrame
    """Per `stream` and `slide`, the `accuracy` of a forecast from a period's start."""
    devices: set[str]


class ClipScorer:
    """Scores candidates on one set of clips."""

    def __init__(self, clips: Sequence[Clip], device: str) -> None:
        self.clips, self.device = clips, device

    def __call__(self, candidate: Candidate) -> Scores:
        tables, squares, slides, devices = [], [], [], set()
        for clip in self.clips:
            predictor = clip.open(candidate.config, self.device)
            errors, early = _errors(predictor, clip)
            tables.append(clip_scores(clip, errors, LENGTHS).join(_by_channel(clip, early), on="length"))
            by_period = errors.square.reshape(len(clip.starts), -1, PERIOD).mean(axis=1)
            squares.append(np.stack([by_period[:, :w].mean(axis=1) for w in LENGTHS], axis=1))
            slides.append(errors.absolute[:: len(clip.offsets)])
            devices.add(predictor.device_used())
        return Scores(pd.concat(tables, ignore_index=True), squares, self._by_slide(slides), devices)

    def returning(self, candidate: Candidate, interval: int) -> pd.DataFrame:
        """As `Scores.through_outage`, when the true samples return between calls."""
        slides = []
        for clip in self.clips:
            dense = replace(clip, offsets=tuple(range(0, PERIOD, SLIDE)))
            errors = forecast_errors(dense.open(candidate.config, self.device), dense, interval)
            slides.append(errors.absolute[:, :SLIDE])
        return self._by_slide(slides)

    def _by_slide(self, errors: Sequence[np.ndarray]) -> pd.DataFrame:
        """`errors` holds each clip's absolute errors, period after period."""
        tables, slides = [], range(1, SLIDES + 1)
        for clip, own in zip(self.clips, errors, strict=True):
            means = own.reshape(-1, SLIDES, SLIDE).mean(axis=(0, 2))
            tables.append(pd.DataFrame({"stream": clip.stream, "slide": slides, "accuracy": accuracy(means)}))
        return pd.concat(tables).groupby(["stream", "slide"]).mean().reset_index()


def _errors(predictor: Predictor, clip: Clip) -> tuple[Errors, np.ndarray]:
    """Those of every forecast, and each channel's mean error in the first steps, (SLIDE, 3, axes)."""
    parts, early = [], np.zeros((SLIDE, *clip.signal.shape[1:]))
    for truth, forecasts in outcomes(predictor, clip):
        parts.append(clip.scorer.errors(truth, forecasts))
        early += np.abs(truth[:, :SLIDE] - forecasts[:, :SLIDE]).sum(axis=0)
    return joined(parts), early / len(clip.anchors)


def _by_channel(clip: Clip, early: np.ndarray) -> pd.DataFrame:
    """By W up to `SLIDE`, the accuracy of each channel that changes, over its own range."""
    shares = ratio(early, clip.scorer.channel_ranges).reshape(SLIDE, -1)
    by_step = pd.DataFrame(accuracy(shares), range(1, SLIDE + 1), list(clip.trace.channels))
    return by_step.expanding().mean().dropna(axis=1)


def long_table(scores: dict[Candidate, Scores]) -> pd.DataFrame:
    """Every candidate's rows, under its keys."""
    return pd.concat(
        [own.by_length.assign(**candidate.key) for candidate, own in scores.items()], ignore_index=True
    )
