"""One value of a search: its runs, and whether together they meet the target."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tisim.metrics.metric import Metric
from tisim.runs.budget.settings import Goal
from tisim.statistics import DECIBELS, MISS_RATES, REPLICATES, estimate, pooled

FAR_DB, FAR_FACTOR = 15.0, 10.0


@dataclass(frozen=True)
class Probe:
    """A metric over all runs at one value, on the side that does worse."""

    goal: Goal
    mean: float = np.nan
    margin: float = np.nan
    stream: str = ""
    unmeasured: str = ""
    """The sides with a run in which the metric cannot be measured: one, "both" or none."""
    run_count: int = 1
    rows: pd.DataFrame | None = None
    """The runs of that side."""

    @classmethod
    def of(cls, rows: pd.DataFrame, goal: Goal) -> "Probe":
        """From rows of metrics.csv, with `clip`."""
        count = len(set(zip(rows["clip"], rows["seed"], strict=True)))
        streams = rows["stream"].unique()
        lacking = rows["stream"][_unmeasured(rows, goal.record)].unique()
        unmeasured = "both" if len(lacking) > 1 else "".join(lacking)
        sides = estimate(rows, ["stream"], goal.record).dropna(subset="mean")
        if sides.empty:
            return cls(goal, unmeasured=unmeasured, run_count=count)
        worse = sides.iloc[(goal.sign * sides["mean"]).argmin()]
        tied = len(sides) == len(streams) > 1 and sides["mean"].nunique() == 1
        margin = np.nan if goal.metric == "stable" else worse["margin"]
        own = rows[rows["stream"] == worse["stream"]]
        return cls(goal, worse["mean"], margin, "both" if tied else worse["stream"], unmeasured, count, own)

    @property
    def misses(self) -> bool:
        """Whether what was measured is worse than the target."""
        return bool(self.goal.sign * (self.mean - self.goal.target) < -1e-12)

    @property
    def passes(self) -> bool:
        return not (self.misses or self.unmeasured)

    @property
    def merit(self) -> float:
        """Higher is better. A metric that is empty because no tick was missed is the best of all."""
        if self.unmeasured:
            return -np.inf
        return np.inf if np.isnan(self.mean) else self.goal.sign * self.mean

    @property
    def passes_by_far(self) -> bool:
        """Whether a PSNR or a rate passes by so much that more seeds would hardly change that."""
        if self.unmeasured:
            return False
        if self.goal.metric in DECIBELS:
            return self.mean > self.goal.target + FAR_DB
        return self.goal.metric in MISS_RATES and self.mean < self.goal.target / FAR_FACTOR

    def row(self, value: float) -> dict[str, object]:
        """For budget_probes.csv."""
        row = {"value": value, "mean": self.mean, "margin": self.margin}
        return row | {"stream": self.stream, "runs": self.run_count}

    def runs(self) -> pd.Series:
        """By clip and seed, each run's part in the mean, which is their plain average."""
        assert self.rows is not None
        parts = self.rows[list(REPLICATES)].assign(part=pooled(self.rows, self.goal.record))
        return parts.groupby(list(REPLICATES))["part"].mean().dropna()


def measurable_clips(rows: pd.DataFrame, metric: Metric) -> Collection[int]:
    """The clips in which `metric` can be measured, such as those with contact. All of them if none is."""
    clips = set(rows["clip"])
    return clips - set(rows["clip"][_unmeasured(rows, metric)]) or clips


def _unmeasured(rows: pd.DataFrame, metric: Metric) -> pd.Series:
    empty = rows[metric.name].isna()
    return empty & (rows["deadline_miss_rate"] > 0) if metric.over_missed_ticks else empty
