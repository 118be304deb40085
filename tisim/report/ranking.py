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
        """The row of `compare` for `name` minus `rival`; None if it is empty."""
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
    """A row of `Summary.differences` in a few words."""
    if is_level(gap):
        return "equal"
    if gap.draws == 1:
        return "one run only"
    word = "better" if gap.mean * better > 0 else "worse"
    if by_count(gap):
        return f"unclear: {word} {tally(gap)}" if is_unclear(gap) else f"{word} {tally(gap)}"
    return word if gap.clear else "within noise"


def is_level(gap: Any) -> bool:
    return not gap.higher and not gap.lower


def is_unclear(gap: Any) -> bool:
    """Whether the interval includes zero or the draws disagree, and neither test settles the sign."""
    return not gap.clear and (pd.notna(gap.margin) or gap.agreeing < gap.draws)


def by_count(gap: Any) -> bool:
    """Whether the verdict rests on the draws that agree, and not on an interval."""
    return gap.draws > 1 and (pd.isna(gap.margin) or (gap.clear and within_noise(gap.mean, gap.margin)))


def tally(gap: Any) -> str:
    return f"in {'all' if gap.agreeing == gap.draws else f'{gap.agreeing} of'} {gap.draws} runs"
