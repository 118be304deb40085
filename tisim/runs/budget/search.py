"""The search for the value of an impairment at which a metric first misses its target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tisim.runs.budget.settings import Goal
from tisim.statistics import REPLICATES, estimate

FOUND, NONE, BEYOND, EMPTY = "found", "none tolerated", "beyond the range searched", "metric always empty"
INTERPOLATED_STEPS = 3
"""Then bisection takes over, which needs no smoothness."""


@dataclass(frozen=True)
class Probe:
    """The metric at one value of the impairment, on the side that does worse. NaN if it is empty."""

    mean: float
    margin: float
    stream: str
    runs: pd.Series
    """Each run's value, by clip and seed."""

    @classmethod
    def of(cls, rows: pd.DataFrame, goal: Goal) -> "Probe":
        """From rows with `clip`, `seed`, `stream` and the goal's metric."""
        rows = rows.assign(value=rows[goal.metric].astype(float)).dropna(subset="value")
        if rows.empty:
            return cls(np.nan, np.nan, "", rows["value"])
        sides = estimate(rows, ["stream"])
        worse = sides.iloc[(goal.sign * sides["mean"]).argmin()]
        runs = rows[rows["stream"] == worse["stream"]].set_index(list(REPLICATES))["value"]
        tied = len(sides) > 1 and sides["mean"].nunique() == 1
        margin = np.nan if goal.metric == "stable" else worse["margin"]
        return cls(worse["mean"], margin, "both" if tied else worse["stream"], runs)


@dataclass(frozen=True)
class Limit:
    verdict: str
    passed: float = np.nan
    """The last value tried before the first failure."""
    failed: float = np.nan
    """The next value, which missed the target."""
    stream: str = ""
    shifts: pd.Series | None = None
    """By clip and seed, about how far each run's own limit lies from this one, in natural logarithms."""


class Search:
    """Quality need not fall steadily, so the search climbs from the mildest value and stops at a failure.

    It climbs by a factor `step`, then narrows the last step. An empty metric passes: nothing was missed.
    """

    def __init__(
        self, values: Sequence[float], goal: Goal, step: float, measure: Callable[[float], Probe]
    ) -> None:
        self.values, self.goal, self.step, self.measure = np.array(values, float), goal, step, measure
        self.probes: dict[int, Probe] = {}
        """By index into `values`."""

    def run(self) -> Limit:
        rungs = self._climb()
        passed, failed = self._narrow(*rungs)
        if all(np.isnan(probe.mean) for probe in self.probes.values()):
            return Limit(EMPTY)
        if failed == len(self.values):
            return Limit(BEYOND, self.values[passed])
        if passed < 0:
            return Limit(NONE, np.nan, self.values[failed], self.probes[failed].stream)
        shifts = self._shifts(self.probes[failed], *rungs)
        return Limit(FOUND, self.values[passed], self.values[failed], self.probes[failed].stream, shifts)

    def _passes(self, index: int) -> bool:
        probe = self.probes[index] = self.measure(float(self.values[index]))
        return not self.goal.sign * (probe.mean - self.goal.target) < -1e-12

    def _climb(self) -> tuple[int, int]:
        """The last rung that passes and the first that fails; either may lie just outside `values`."""
        passed, index = -1, 0
        while index < len(self.values) and self._passes(index):
            rung = int(np.searchsorted(self.values, self.values[index] * self.step, side="right")) - 1
            passed, index = index, max(rung, index + 1)
        return passed, index

    def _narrow(self, passed: int, failed: int) -> tuple[int, int]:
        steps = 0
        while failed - passed > 1:
            guess, slope = (passed + failed) // 2, self._slope(passed, failed)
            if steps < INTERPOLATED_STEPS and np.isfinite(slope):
                distance = self._level(self.goal.target) - self._level(self.probes[passed].mean)
                guess = int(np.abs(self.values - self.values[passed] * np.exp(distance / slope)).argmin())
            guess, steps = min(max(guess, passed + 1), failed - 1), steps + 1
            passed, failed = (guess, failed) if self._passes(guess) else (passed, guess)
        return passed, failed

    def _level(self, mean: float) -> float:
        """The scale on which the metric is nearest to linear: errors and rates grow like powers."""
        if self.goal.sign > 0:
            return mean
        return np.log(mean) if mean > 0 and self.goal.target > 0 else np.nan

    def _slope(self, passed: int, failed: int) -> float:
        """Of the level against the logarithm of the value; NaN for an outcome that only jumps."""
        if self.goal.metric == "stable":
            return np.nan
        rise = self._level(self.probes[failed].mean) - self._level(self.probes[passed].mean)
        return rise / np.log(self.values[failed] / self.values[passed])

    def _shifts(self, at_limit: Probe, passed: int, failed: int) -> pd.Series | None:
        """Each run's distance from the mean, over the slope between rungs, which noise barely tilts."""
        tried = (self._slope(index, failed) for index in sorted(self.probes) if passed <= index < failed)
        slopes = [slope for slope in tried if self.goal.sign * slope < 0]
        if not slopes or np.isnan(at_limit.margin):
            return None
        relative = 1 if self.goal.sign > 0 else at_limit.mean
        return (at_limit.mean - at_limit.runs) / relative / slopes[0]
