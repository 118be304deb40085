"""The search that goes up from the least value. It serves every parameter but the number of users."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
import pandas as pd

from tisim.runs.budget.probe import Probe
from tisim.runs.budget.search import Search, Spread
from tisim.runs.budget.settings import Goal

INTERPOLATED_TRIES = 3
"""Then bisection takes over, which needs no smoothness."""
PAST_THE_PEAK_DB = 6.0
"""The scan for a peak ends this far below the best so far."""
TIE_DB = 0.01
"""Of values that score this nearly alike, the largest is the best: a longer deadline misses less."""

RowsAt = Callable[[float], pd.DataFrame]
"""The rows of metrics.csv at a value."""


class Scan(Search):
    """Quality need not change steadily, so it goes up by a factor `step` until it first crosses the limit."""

    def __init__(
        self,
        values: Sequence[float],
        more_is_worse: bool,
        goal: Goal,
        step: float,
        all_seeds: RowsAt,
        first_seed: RowsAt,
    ) -> None:
        super().__init__([float(value) for value in values], more_is_worse)
        self._goal, self._step, self._first_seed = goal, step, first_seed
        self.rows = cache(lambda index: all_seeds(float(self.values[index])))
        self.first_seed_probes: dict[int, Probe] = {}

    def measure(self, index: int) -> Probe:
        return Probe.of(self.rows(index), self._goal)

    def bracket(self) -> tuple[int, int]:
        steps = [-1, *sorted({*self._steps(), *self.probes}), len(self.values)]
        top = 1
        while top < len(steps) - 1 and (
            self._passes_by_far(steps[top]) or not self.is_above_limit(steps[top])
        ):
            top += 1
        while top > 1 and self.is_above_limit(steps[top - 1]):  # The value below the limit gets every seed.
            top -= 1
        return steps[top - 1], steps[top]

    def next_index(self, below: int, above: int, tries: int) -> int:
        slope = self._slope(below, above)
        if tries >= INTERPOLATED_TRIES or not np.isfinite(slope):
            return super().next_index(below, above, tries)
        distance = self._level(self._goal.target) - self._level(self.probes[below].mean)
        return int(np.abs(np.log(self.values / self.values[below]) - distance / slope).argmin())

    def spread(self, passed: int, failed: int, bracket: tuple[int, int]) -> Spread:
        """The metric's spread over the slope. That is taken across the bracket, where noise matters least."""
        (below, above), failure = bracket, self.probes[failed]
        tried = sorted(index for index in self.probes if below <= index <= above)
        pairs = [(index, above) for index in tried[:-1]] + [(below, index) for index in tried[:0:-1]]
        slope = next((slope for pair in pairs if np.isfinite(slope := self._slope(*pair))), np.nan)
        if np.isnan(slope) or np.isnan(failure.margin):
            return np.nan, None
        slope *= 1 if self._goal.sign > 0 else failure.mean
        return abs(failure.margin / slope), (failure.mean - failure.runs()) / slope

    def peak(self, metric: str) -> tuple[float, float]:
        """The value at which `metric`, in dB, is highest, and that score. NaN if it cannot be measured."""
        scores: dict[int, float] = {}

        def best_with(index: int) -> int:
            scores[index] = self.score(index, metric)
            return max(tried for tried in scores if not scores[tried] < max(scores.values()) - TIE_DB)

        for index in self._steps():
            best = best_with(index)
            if np.isnan(scores[index]):
                return np.nan, np.nan
            if scores[index] < scores[best] - PAST_THE_PEAK_DB:
                break
        while True:
            before = max((index for index in scores if index < best), default=best)
            after = min((index for index in scores if index > best), default=best)
            farther = after if after - best >= best - before else before
            if abs(farther - best) <= 1:
                return self.values[best], scores[best]
            best = best_with((best + farther) // 2)

    def score(self, index: int, metric: str) -> float:
        """Another metric at a value, on the side that does worse in it."""
        self.probe(index)
        return Probe.of(self.rows(index), Goal(metric, np.nan)).mean

    def _steps(self) -> Iterator[int]:
        index = 0
        while index < len(self.values):
            yield index
            reached = int(np.searchsorted(self.values, self.values[index] * self._step, side="right")) - 1
            index = max(reached, index + 1)

    def _passes_by_far(self, index: int) -> bool:
        """With the first seed alone. Once a value has needed every seed, all later ones get them too."""
        if self.probes or not self.more_is_worse:
            return False
        self.first_seed_probes[index] = Probe.of(self._first_seed(float(self.values[index])), self._goal)
        return self.first_seed_probes[index].passes_by_far

    def _level(self, mean: float) -> float:
        """The scale on which the metric is nearest to linear: errors and rates grow like powers."""
        if self._goal.sign > 0:
            return mean
        return np.log(mean) if mean > 0 and self._goal.target > 0 else np.nan

    def _slope(self, below: int, above: int) -> float:
        """Of the level against the logarithm of the value. NaN if it only jumps, or runs the wrong way."""
        if self._goal.metric == "stable":
            return np.nan
        rise = self._level(self.probes[above].mean) - self._level(self.probes[below].mean)
        if not self._goal.sign * (-rise if self.more_is_worse else rise) > 0:
            return np.nan
        return rise / np.log(self.values[above] / self.values[below])
