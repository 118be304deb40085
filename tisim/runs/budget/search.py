"""The search for the value at which a metric crosses its target, and for the value at which one peaks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from tisim.runs.budget.probe import Probe
from tisim.runs.budget.settings import Goal
from tisim.runs.budget.verdicts import BEYOND, FOUND, NONE, UNMEASURED, UNMEASURED_BEYOND

INTERPOLATED_STEPS = 3
"""Then bisection takes over, which needs no smoothness."""
PAST_THE_PEAK_DB = 6.0
"""The climb towards a peak ends this far below the best so far."""
TIE_DB = 0.01
"""Of values that score this nearly alike, the largest is the best: a longer deadline misses less."""


@dataclass(frozen=True)
class Limit:
    verdict: str
    passed: float = np.nan
    """The last value that passes, seen from the mild end."""
    failed: float = np.nan
    """The next value, which does not."""
    stream: str = ""
    margin: float = np.nan
    """Half the width of the limit's 95% interval, in natural logarithms."""
    shifts: pd.Series | None = None
    """By clip and seed, about how far each run's own limit lies from this one, in natural logarithms."""


class Search:
    """Quality need not change steadily, so the search climbs from the least value to the first change.

    It climbs by a factor `step`, then narrows the last step. The change is to failing if `more_is_worse`,
    and to passing if not.
    """

    def __init__(
        self,
        values: Sequence[float],
        goal: Goal,
        step: float,
        measure: Callable[[float], pd.DataFrame],
        more_is_worse: bool = True,
        glance: Callable[[float], pd.DataFrame] | None = None,
    ) -> None:
        """`measure` gives the rows of metrics.csv at a value, and `glance` those of its first seed alone."""
        self.values, self.goal, self.step = np.array(values, float), goal, step
        self.more_is_worse, self._glance = more_is_worse, glance
        self.rows = cache(lambda index: measure(float(self.values[index])))
        self.probes: dict[int, Probe] = {}
        """Every value tried with all runs, by its index."""
        self.glances: dict[int, Probe] = {}
        """Those tried with one seed."""

    def limit(self) -> Limit:
        rungs = self._climb()
        below, above = self._narrow(*rungs)
        passed, failed = (below, above) if self.more_is_worse else (above, below)
        if failed not in self.probes:
            return Limit(BEYOND, self.values[passed])
        failure = self.probes[failed]
        stream = failure.stream if failure.misses else failure.unmeasured
        if passed not in self.probes:
            return Limit(NONE if failure.misses else UNMEASURED, np.nan, self.values[failed], stream)
        if not failure.misses:
            return Limit(UNMEASURED_BEYOND, self.values[passed], self.values[failed], stream)
        return Limit(FOUND, self.values[passed], self.values[failed], stream, *self._spread(failure, *rungs))

    def peak(self, metric: str) -> tuple[float, float]:
        """The value at which `metric`, in dB, is highest, and that score. NaN if it cannot be measured."""
        scores: dict[int, float] = {}

        def best_with(index: int) -> int:
            scores[index] = self.score(index, metric)
            return max(tried for tried in scores if not scores[tried] < max(scores.values()) - TIE_DB)

        for index in self._rungs():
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
        self._probe(index)
        return Probe.of(self.rows(index), Goal(metric, np.nan)).mean

    def _probe(self, index: int) -> Probe:
        if index not in self.probes:
            self.probes[index] = Probe.of(self.rows(index), self.goal)
        return self.probes[index]

    def _changed(self, index: int) -> bool:
        return self._probe(index).passes != self.more_is_worse

    def _rungs(self) -> Iterator[int]:
        index = 0
        while index < len(self.values):
            yield index
            rung = int(np.searchsorted(self.values, self.values[index] * self.step, side="right")) - 1
            index = max(rung, index + 1)

    def _climb(self) -> tuple[int, int]:
        """The values tried on both sides of the first change; either may lie just outside `values`."""
        rungs = [-1, *sorted({*self._rungs(), *self.probes}), len(self.values)]
        top = 1
        while top < len(rungs) - 1 and (self._far_inside(rungs[top]) or not self._changed(rungs[top])):
            top += 1
        while top > 1 and self._changed(rungs[top - 1]):  # A glance is never the last word on a limit.
            top -= 1
        return rungs[top - 1], rungs[top]

    def _far_inside(self, index: int) -> bool:
        """Whether one seed shows that the climb may go on. Once near the limit, it is not asked again."""
        if not (self._glance and self.more_is_worse) or self.probes:
            return False
        self.glances[index] = Probe.of(self._glance(float(self.values[index])), self.goal)
        return self.glances[index].far_inside

    def _narrow(self, below: int, above: int) -> tuple[int, int]:
        steps = 0
        while above - below > 1:
            guess, slope = (below + above) // 2, self._slope(below, above)
            if steps < INTERPOLATED_STEPS and np.isfinite(slope):
                distance = self._level(self.goal.target) - self._level(self.probes[below].mean)
                guess = int(np.abs(np.log(self.values / self.values[below]) - distance / slope).argmin())
            guess = min(max(guess, below + 1), above - 1)
            below, above = (below, guess) if self._changed(guess) else (guess, above)
            steps += 1
        return below, above

    def _level(self, mean: float) -> float:
        """The scale on which the metric is nearest to linear: errors and rates grow like powers."""
        if self.goal.sign > 0:
            return mean
        return np.log(mean) if mean > 0 and self.goal.target > 0 else np.nan

    def _slope(self, below: int, above: int) -> float:
        """Of the level against the logarithm of the value. NaN if it only jumps, or runs the wrong way."""
        if self.goal.metric == "stable":
            return np.nan
        rise = self._level(self.probes[above].mean) - self._level(self.probes[below].mean)
        if not self.goal.sign * (-rise if self.more_is_worse else rise) > 0:
            return np.nan
        return rise / np.log(self.values[above] / self.values[below])

    def _spread(self, at_limit: Probe, below: int, above: int) -> tuple[float, pd.Series | None]:
        """The margin and the runs at the limit, over the slope between rungs, which noise barely tilts."""
        tried = sorted(index for index in self.probes if below <= index <= above)
        pairs = [(index, above) for index in tried[:-1]] + [(below, index) for index in tried[:0:-1]]
        slope = next((slope for pair in pairs if np.isfinite(slope := self._slope(*pair))), np.nan)
        if np.isnan(slope) or np.isnan(at_limit.margin):
            return np.nan, None
        slope *= 1 if self.goal.sign > 0 else at_limit.mean
        return abs(at_limit.margin / slope), (at_limit.mean - at_limit.runs()) / slope
