"""The paper's views of offline scores: by forecast length W, by quantity, and by slide within a period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tisim.core.trace import QUANTITIES
from tisim.metrics.scores import Scorer, accuracy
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
    """The rows of `clip_scores`, with the accuracy of each quantity where W is at most `SLIDE`."""
    squares: list[np.ndarray]
    """Per clip, the mean squared error of each period by W, (periods, len(LENGTHS))."""
    through_outage: np.ndarray
    """The accuracy of each slide of a forecast from a period's start, (SLIDES,)."""
    devices: set[str]


class ClipScorer:
    """Scores candidates on one set of clips."""

    def __init__(self, clips: Sequence[Clip], device: str) -> None:
        self.clips, self.device = clips, device
        self._quantities = [_quantity_scorers(clip) for clip in clips]

    def __call__(self, candidate: Candidate) -> Scores:
        tables, squares, outages, devices = [], [], [], set()
        for clip, quantities in zip(self.clips, self._quantities, strict=True):
            predictor = clip.open(candidate.config, self.device)
            table, square, outage = _score_clip(predictor, clip, quantities)
            tables.append(table)
            squares.append(square)
            outages.append(outage)
            devices.add(predictor.device_used())
        return Scores(pd.concat(tables, ignore_index=True), squares, np.mean(outages, axis=0), devices)

    def returning(self, candidate: Candidate, interval: int) -> np.ndarray:
        """The accuracy of each slide, (SLIDES,), when the true samples return between calls."""
        slides = []
        for clip in self.clips:
            dense = replace(clip, offsets=tuple(range(0, PERIOD, SLIDE)))
            errors = forecast_errors(dense.open(candidate.config, self.device), dense, interval)
            slides.append(errors.absolute[:, :SLIDE].reshape(-1, SLIDES, SLIDE).mean(axis=(0, 2)))
        return accuracy(np.mean(slides, axis=0))


def _quantity_scorers(clip: Clip) -> dict[str, Scorer]:
    trace, scorers = clip.trace, {}
    for index, quantity in enumerate(QUANTITIES):
        if clip.scorer.ranges[index].any():
            alone = trace.present(clip.stream) & (np.arange(3) == index)[:, None]
            scorers[quantity] = Scorer(clip.signal[trace.recorded], trace.groups, alone)
    return scorers


def _score_clip(
    predictor: Predictor, clip: Clip, quantities: dict[str, Scorer]
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    parts, early = [], {quantity: np.zeros(SLIDE) for quantity in quantities}
    for truth, forecasts in outcomes(predictor, clip):
        parts.append(clip.scorer.errors(truth, forecasts))
        for quantity, scorer in quantities.items():
            early[quantity] += scorer.errors(truth[:, :SLIDE], forecasts[:, :SLIDE]).absolute.sum(axis=0)
    errors = joined(parts)
    table = clip_scores(clip, errors, LENGTHS)
    for quantity, total in early.items():
        by_step = total / len(clip.anchors)
        table[quantity] = [float(accuracy(by_step[:w].mean())) if w <= SLIDE else np.nan for w in LENGTHS]
    by_period = errors.square.reshape(len(clip.starts), -1, PERIOD).mean(axis=1)
    squares = np.stack([by_period[:, :w].mean(axis=1) for w in LENGTHS], axis=1)
    from_start = errors.absolute[:: len(clip.offsets)]
    return table, squares, accuracy(from_start.reshape(-1, SLIDES, SLIDE).mean(axis=(0, 2)))


def long_table(scores: dict[Candidate, Scores]) -> pd.DataFrame:
    """Every candidate's rows, under its keys."""
    return pd.concat(
        [own.by_length.assign(**candidate.key) for candidate, own in scores.items()], ignore_index=True
    )
