"""The difference in PSNR between two predictors that made the same forecasts, with its 95% interval."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from tisim.metrics.scores import psnr_db, ratio
from tisim.simulation.offline import Clip

FEWEST_RECORDINGS = 5
STRETCHES = 3
"""Per recording. With more, simulated intervals cover too seldom: an operator's style lasts a while."""
SHORTEST_STRETCH = 1.0
"""Seconds. A recording that is too short to cut is one unit."""

Squares = Sequence[np.ndarray]
"""A predictor's `Scores.squares`."""


class Pairing:
    """A jackknife that leaves out one unit at a time, on both streams at once.

    The units are the recordings. Where those are too few, they are stretches of time, and the interval
    speaks only of more of the same recordings.
    """

    def __init__(self, clips: Sequence[Clip]) -> None:
        traces = list(dict.fromkeys(clip.trace for clip in clips))
        self.by_recording = len(traces) >= FEWEST_RECORDINGS
        order = {trace: index for index, trace in enumerate(traces)}
        labels = [STRETCHES * order[clip.trace] + self._stretch_of_period(clip) for clip in clips]
        distinct = np.unique(np.concatenate(labels))
        self.units = len(distinct)
        self._unit_of_period = [distinct.searchsorted(own) for own in labels]

    def _stretch_of_period(self, clip: Clip) -> np.ndarray:
        since = clip.starts - clip.starts[0]
        span = since[-1] + clip.ages[-1]
        if self.by_recording or span < STRETCHES * SHORTEST_STRETCH * clip.trace.rate:
            return np.zeros_like(since)
        return STRETCHES * since // span

    @property
    def description(self) -> str:
        if self.units < STRETCHES:
            return "The recordings are too short for an interval."
        units = (
            "recordings" if self.by_recording else "stretches of time, and so speaks of no other recording"
        )
        return f"± is a paired 95% interval over {self.units} {units}."

    def difference(self, ours: Squares, theirs: Squares) -> tuple[np.ndarray, np.ndarray]:
        """In dB, and its margin, each (lengths,)."""
        without = self._without_each_unit(ours) - self._without_each_unit(theirs)
        return _mean_psnr(ours) - _mean_psnr(theirs), self._margin(without)

    def overall(self, runs: Sequence[tuple[Squares, Squares]]) -> tuple[float, float]:
        """The difference over all lengths and training runs. Its margin allows for the runs' spread too."""
        gains = [np.mean(_mean_psnr(ours) - _mean_psnr(theirs)) for ours, theirs in runs]
        without = [self._without_each_unit(ours) - self._without_each_unit(theirs) for ours, theirs in runs]
        of_runs = 0.0
        if len(runs) > 1:
            of_runs = stdtrit(len(runs) - 1, 0.975) * np.std(gains, ddof=1) / np.sqrt(len(runs))
        return float(np.mean(gains)), float(np.hypot(self._margin(np.mean(without, axis=(0, 2))), of_runs))

    def _margin(self, without_each_unit: np.ndarray) -> np.ndarray:
        standard_error = np.sqrt((self.units - 1) * without_each_unit.var(axis=0))
        return standard_error * (stdtrit(self.units - 1, 0.975) if self.units >= STRETCHES else np.nan)

    def _without_each_unit(self, squares: Squares) -> np.ndarray:
        """The mean PSNR of the clips, (units, lengths)."""
        total, clips = np.zeros((self.units, squares[0].shape[1])), np.zeros((self.units, 1))
        for own, unit_of_period in zip(squares, self._unit_of_period, strict=True):
            kept = np.arange(self.units)[:, None] != unit_of_period
            periods = kept.sum(axis=1, keepdims=True)
            total += np.nan_to_num(psnr_db(ratio(kept @ own, periods)))
            clips += periods > 0
        return ratio(total, clips)


def _mean_psnr(squares: Squares) -> np.ndarray:
    return np.mean([psnr_db(own.mean(axis=0)) for own in squares], axis=0)
