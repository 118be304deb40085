"""Values in order of merit, and the sentences that say who wins and who ties."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain, combinations

import pandas as pd

from tisim.metrics.metric import Metric
from tisim.report.difference import NEAR_DB, Difference
from tisim.report.labels import listing
from tisim.report.summary import Summary
from tisim.statistics import REPLICATES, compare, estimates

MOST_NAMED = 4
NEAR_SHARE = 0.1
"""As `NEAR_DB`, for scores in other units."""

Pair = tuple[str, str]

STEPS = (("dmd", "baseline"), ("dmd_smv", "baseline"), ("dmd_smv", "dmd"))
"""Each of the paper's methods, and one that differs from it only by lacking a step."""


@dataclass(frozen=True)
class Ranking:
    measure: Metric
    means: Mapping[str, Mapping[str, float]]
    """Per value and column. Where two values score the same, the one that comes first here ranks higher."""
    differences: Callable[[Metric, str, str], Difference | None]
    """Of a metric, for a value minus its rival."""
    called: Callable[[str], str] = str
    """How a sentence names a value."""

    @cached_property
    def order(self) -> list[str]:
        """The best first."""
        better, name = self.measure.better, self.measure.name
        return sorted(self.means, key=lambda value: -round(better * self.means[value][name], 9))

    @cached_property
    def leaders(self) -> list[str]:
        """The best, and all that it does not beat."""
        best, *others = self.order
        return [best, *(value for value in others if not self.gap(value, best).is_settled)]

    @property
    def winner(self) -> str | None:
        """The value that beats every other, if there is one."""
        return self.order[0] if len(self.leaders) == 1 < len(self.order) else None

    @property
    def is_tied(self) -> bool:
        """Whether several lead with about the same score. Far apart, they only lack the runs to tell."""
        best, *others = self.leaders
        near = NEAR_DB if self.measure.unit == "dB" else NEAR_SHARE * abs(self.means[best][self.measure.name])
        gaps = [self.gap(value, best) for value in others]
        return bool(gaps) and all(gap.is_tie and abs(gap.mean) <= near for gap in gaps)

    def gap(self, value: str, rival: str) -> Difference:
        difference = self.differences(self.measure, value, rival)
        assert difference  # Only runs in which every value has a score are ranked.
        return difference

    def score(self, value: str) -> str:
        return self.measure.quantity(self.means[value][self.measure.name])

    def against(self, value: str, rivals: Iterable[str]) -> str:
        """Such as "1.00 dB ahead of ar and 3.00 dB ahead of hold"."""
        return listing([self.gap(value, rival).against(self.called(rival)) for rival in rivals])

    def clauses(self, pairs: Iterable[Pair]) -> list[str]:
        """Such as "dmd is within 0.1 dB of baseline"."""
        return [f"{self.called(value)} is {self.against(value, [rival])}" for value, rival in pairs]

    def ties(self, values: Sequence[str]) -> list[Pair]:
        """The pairs of `values` in which neither wins, the later value first."""
        listed = [value for value in self.means if value in values]
        return [(b, a) for a, b in combinations(listed, 2) if not self.gap(b, a).is_settled]

    def verdict(self, measure: str, rivals: Iterable[str] = (), averaged: str = "") -> tuple[str, list[Pair]]:
        """Who wins or ties, as a sentence without its full stop, and the pairs that it tells of.

        A winner is set against the runner-up and `rivals`. `averaged` follows the score.
        """
        best, leaders = self.order[0], self.leaders
        top = f"the {'best' if self.measure.better > 0 else 'lowest'} {measure}"
        score = self.score(best) + averaged
        gaps = [self.gap(value, best) for value in leaders[1:]]
        if not self.is_tied:
            close = leaders[1:MOST_NAMED] or self.order[1:2]
            named = [value for value in dict.fromkeys([*close, *rivals]) if value in self.order[1:]]
            doubt = "there is no clear winner yet, though " if gaps else ""
            sentence = f"{doubt}{self.called(best)} has {top}, {score}: {self.against(best, named)}"
            return sentence.removesuffix(": "), [(best, rival) for rival in named]
        listed = [value for value in self.means if value in leaders]
        names = self.names(listed if len(leaders) <= MOST_NAMED else leaders)
        if all(gap.is_level for gap in gaps):
            return f"{names} tie for {top}, with the same {score}", list(combinations(leaders, 2))
        pairs = self.ties(leaders) if len(leaders) < MOST_NAMED else self._widest_tie()
        return f"{names} tie for {top}, about {score}: {listing(self.clauses(pairs))}", pairs

    def _widest_tie(self) -> list[Pair]:
        """Each leader against the best; of many, those with the widest bounds."""
        best, *others = self.leaders
        widest = sorted(others, key=lambda value: -self.gap(value, best).bound)
        return [(value, best) for value in widest[: MOST_NAMED - 1]]

    def names(self, values: Sequence[str]) -> str:
        """Such as "a, b and c", or "a, b, c and 9 more"."""
        names = list(map(self.called, values))
        if len(names) > MOST_NAMED:
            names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1} more"]
        return listing(names)


def worth_telling(summary: Summary, values: Iterable[str], most: int) -> list[str]:
    """The first `most` of `values` other than the reference, and any of the paper's methods that follow."""
    others = [value for value in dict.fromkeys(values) if value != summary.reference]
    return [value for place, value in enumerate(others) if place < most or value in chain(*STEPS)]


def rankings(
    summary: Summary, measure: str, by: Sequence[str], also: Sequence[str] = ()
) -> dict[tuple[str, ...], Ranking]:
    """The compared values in each group of `by`, with the means of the columns in `also`.

    A predictor is not ranked against others on a clip that it was trained on. In closed loop, a value is
    not ranked in a group where all its runs are unstable.
    """
    rows = summary.runs(measure)
    rows = rows[~rows["trained_on"]] if summary.compare == "predictor" else rows
    if "stable" in rows and measure != "stable":
        is_unstable = (
            rows["stable"].eq(0).groupby([rows[name] for name in (*by, summary.compare)], observed=True)
        )
        rows = rows[~is_unstable.transform("all")]
    order = list(dict.fromkeys([summary.reference, *summary.compared.values]))
    rows = rows.assign(**{summary.compare: rows[summary.compare].cat.reorder_categories(order)})
    return rank(rows, summary.compare, summary.metric(measure), by, also, summary.called)


def rank(
    rows: pd.DataFrame,
    key: str,
    measure: Metric,
    by: Sequence[str],
    also: Sequence[str],
    called: Callable[[str], str],
) -> dict[tuple[str, ...], Ranking]:
    """The values of `key` in each group of `by`, on the runs in which all of them have a score."""
    rows = rows[rows[measure.name].notna()]
    if rows.empty:
        return {}
    in_run = rows.groupby(list(dict.fromkeys([*by, "stream", *REPLICATES])), observed=True)[key]
    in_group = rows.groupby(list(by) or (lambda _: 0), observed=True)[key]
    rows = rows[in_run.transform("nunique") == in_group.transform("nunique")]
    if rows.empty:
        return {}

    @cache
    def against(metric: Metric, rival: str) -> dict[tuple[str, ...], Difference]:
        table = compare(rows, rival, metric, by, ["stream"], key)
        labels = table[[*by, key]].itertuples(index=False, name=None)
        differences = (Difference.of(metric, row) for row in table.itertuples())
        return dict(zip(labels, differences, strict=True))

    def difference(group: tuple[str, ...], metric: Metric, value: str, rival: str) -> Difference | None:
        return against(metric, rival).get((*group, value))

    table = estimates(rows, [*by, key], [measure, *(name for name in also if name in rows)], over=())
    means: dict[tuple[str, ...], dict[str, dict[str, float]]] = {}
    for *group, value, column, mean in table[[*by, key, "metric", "mean"]].itertuples(index=False):
        means.setdefault(tuple(group), {}).setdefault(value, {})[column] = mean
    return {group: Ranking(measure, own, partial(difference, group), called) for group, own in means.items()}
