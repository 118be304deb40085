"""Predictors in order of merit, on the runs that all of them made and that none had been trained on."""

from functools import cached_property
from typing import Any

import pandas as pd

from tisim.report.labels import METRICS
from tisim.report.summary import Summary
from tisim.statistics import REPLICATES, estimate, within_noise


class Ranking:
    def __init__(self, summary: Summary, measure: str) -> None:
        self.summary, self.measure, self.metric = summary, measure, METRICS[measure]
        rows = summary.runs(measure)
        rows = rows[~rows["trained_on"] & rows[measure].notna()]
        run = [*summary.names, "stream", *REPLICATES]
        entrants = rows.groupby(run, observed=True)["predictor"].transform("nunique")
        self.rows = rows[entrants == rows["predictor"].nunique()]
        self._gaps: dict[tuple[str, str], pd.DataFrame] = {}

    @cached_property
    def order(self) -> list[str]:
        """The best first. Among equals, the reference comes first."""
        merits = (self.means(self.measure) * self.metric.better).round(9)
        return sorted(merits.index, key=lambda name: (-merits[name], name != self.summary.reference))

    def means(self, metric: str) -> pd.Series:
        """Per predictor, over all conditions and both directions."""
        table = estimate(self.rows, ["predictor"], metric, over=())
        return pd.Series(table["mean"].to_numpy(), table["predictor"].astype(str))

    def gap(self, name: str, rival: str, metric: str | None = None) -> Any:
        """The `mean`, `margin`, `runs`, `higher` and `lower` of `name` minus `rival`; None if it is empty."""
        key = rival, metric or self.measure
        if key not in self._gaps:
            self._gaps[key] = self.summary.differences(key[1], rival, rows=self.rows)
        return next((row for row in self._gaps[key].itertuples() if row.predictor == name), None)

    def wins(self, name: str) -> tuple[int, int]:
        """In how many conditions and directions `name` is best, and how many there are."""
        cases = [*self.summary.names, "stream"]
        table = estimate(self.rows, [*cases, "predictor"], self.measure, over=())
        merits = table["mean"] * self.metric.better
        top = merits.groupby([table[column] for column in cases], observed=True).transform("max")
        own = table["predictor"] == name
        return int((merits >= top - 1e-9)[own].sum()), int(own.sum())


def verdict(gap: Any, better: int) -> str:
    """A row of `Summary.differences` in a word or two. Without an interval, the runs are counted."""
    if not gap.higher and not gap.lower:
        return "equal"
    word = "better" if gap.mean * better > 0 else "worse"
    if pd.isna(gap.margin):
        return "one run only" if gap.runs == 1 else f"{word} in {agreeing(gap)} of {gap.runs}"
    return "within noise" if within_noise(gap.mean, gap.margin) else word


def agreeing(gap: Any) -> int:
    """The pairs of runs whose difference has the sign of the mean."""
    return int(gap.higher if gap.mean > 0 else gap.lower)
