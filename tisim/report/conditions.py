"""Sentences on a sweep's conditions: in how many each value wins, and which condition is best."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from tisim.core.wording import significant
from tisim.metrics.catalog import METRICS
from tisim.report.costs import MISSES, PACKETS, cheapest, costs, differ
from tisim.report.difference import Difference
from tisim.report.labels import listing, measure_words
from tisim.report.ranking import MOST_NAMED, STEPS, Ranking, rank, worth_telling
from tisim.report.summary import Summary


def tally(summary: Summary, ranked: list[Ranking]) -> Iterator[str]:
    """How often each value wins, and the range of its gain over the reference."""
    outcomes: dict[tuple[frozenset[str], bool], list[Ranking]] = {}
    for ranking in ranked:
        outcomes.setdefault((frozenset(ranking.leaders), ranking.is_tied), []).append(ranking)
    common = sorted(outcomes.values(), key=len, reverse=True)[:MOST_NAMED]
    counts = [_outcome(summary, alike) for alike in common]
    if rest := len(ranked) - sum(map(len, common)):
        counts.append(f"others lead in {rest}")
    yield f"Of {len(ranked)} ranked conditions, by {measure_words(ranked[0].measure)}, {'; '.join(counts)}."
    leaders = [alike[0].order[0] for alike in common]
    values = worth_telling(summary, [*summary.own, *leaders, *summary.compared.values], MOST_NAMED)
    steps = [pair for pair in STEPS if summary.reference not in pair]
    for value, rival in [*((value, summary.reference) for value in values), *steps]:
        if both := [ranking for ranking in ranked if {value, rival} <= set(ranking.means)]:
            yield _record(summary, value, rival, both)


def _outcome(summary: Summary, alike: list[Ranking]) -> str:
    """Such as "ar is best in 4", from the conditions that have the same leaders, tied or not."""
    names = alike[0].names([value for value in summary.compared.values if value in alike[0].leaders])
    gaps = [ranking.gap(value, ranking.order[0]) for ranking in alike for value in ranking.leaders[1:]]
    if not gaps:
        return f"{names} is best in {len(alike)}"
    if not alike[0].is_tied:
        return f"it is open between {names} in {len(alike)}"
    return f"{names} tie in {len(alike)} ({_sizes(gaps)})"


def _record(summary: Summary, value: str, rival: str, ranked: list[Ranking]) -> str:
    """Such as "Against hold, ar wins in 4 (by 1.00 dB to 3.00 dB) and ties in 2 (within 0.1 dB)"."""
    outcomes: dict[str, list[Difference]] = {"wins": [], "ties": [], "loses": [], "is undecided": []}
    for gap in (ranking.gap(value, rival) for ranking in ranked):
        unsettled = "ties" if gap.is_tie else "is undecided"
        outcomes["wins" if gap.is_win else "loses" if gap.is_settled else unsettled].append(gap)
    counts = [f"{verb} in {len(gaps)} ({_sizes(gaps)})" for verb, gaps in outcomes.items() if gaps]
    paid = Counter(cost for ranking in ranked for cost, _ in costs(ranking, value, rival))
    prices = f"; it {listing([f'{cost} in {count}' for cost, count in paid.items()])}" if paid else ""
    return f"Against {summary.called(rival)}, {summary.called(value)} {listing(counts)}{prices}."


def _sizes(gaps: list[Difference]) -> str:
    """Of differences with one outcome. An undecided one keeps its sign, since no verb gives it."""
    shown = gaps[0].metric.difference
    if gaps[0].is_tie:
        widest = max(gaps, key=lambda gap: gap.bound)
        return "level" if widest.is_level else widest.within
    if gaps[0].is_settled:
        return f"by {shown.span([abs(gap.mean) for gap in gaps])}"
    return f"so far a difference of {shown.span([gap.mean for gap in gaps])}"


def best_and_worst(summary: Summary, values: list[str]) -> str:
    """The best and the worst condition, for the first of the compared `values` to which they differ."""
    if summary.lead is None:
        return ""
    table = summary.select(summary.lead)
    levels = table.groupby([summary.compare, "stream"], observed=True)["mean"].transform("nunique")
    varying = set(table.loc[levels > 1, summary.compare])
    value = next((value for value in values if value in varying), values[0])
    rows = summary.runs(summary.lead)
    rows = rows[rows[summary.compare] == value].sort_values(summary.names, kind="stable")
    titles = [summary.title(group) for group in rows[summary.names].itertuples(index=False)]
    rows = rows.assign(condition=pd.Categorical(titles, pd.unique(pd.Series(titles))))
    called = "({})".format if len(summary.keys) > 1 else str
    # Different traces have no runs in common, so each is scored alone and none is said to win.
    by = ["trace"] if "trace" in summary.names else []
    found = list(
        rank(rows, "condition", summary.metric(summary.lead), by, [MISSES, PACKETS], called).values()
    )
    means = {title: own for ranking in found for title, own in ranking.means.items()}
    if len(means) < 2:
        return ""
    ranking, measure = replace(found[0], means=means), measure_words(found[0].measure)
    best, worst = (_placed(ranking, title) for title in (ranking.order[0], ranking.order[-1]))
    opening = f"With {summary.called(value)},"
    if by:
        return f"{opening} the {measure} ranges from {worst} to {best}."
    if len(ranking.leaders) == 1:
        return f"{opening} the {measure} is best at {best} and worst at {worst}."
    if not ranking.is_tied:
        return (
            f"{opening} the {measure} seems best at {best} and worst at {worst}, but that is not yet clear."
        )
    last = "" if ranking.order[-1] in ranking.leaders else f"It is worst at {worst}."
    return " ".join(filter(None, [f"{opening} {ranking.verdict(measure)[0]}.", cheapest(ranking), last]))


def _placed(ranking: Ranking, title: str) -> str:
    """Such as "deadline 5 ms (25.0 dB, with 10% of deadlines missed)". Those that score the same join it."""
    alike = [each for each in ranking.order if ranking.score(each) == ranking.score(title)]
    if len(alike) > 1:
        others = ranking.called(alike[1]) if len(alike) == 2 else f"{len(alike) - 1} more"
        return f"{ranking.called(alike[0])} and {others} ({ranking.score(title)})"
    own, (best, *_, worst) = ranking.means[title], (ranking.means[each] for each in ranking.order)
    prices = []
    if ranking.measure.name == "psnr_now_db":
        prices.append(f"{METRICS[MISSES].quantity(own[MISSES])} of deadlines missed")
    if differ(best.get(PACKETS, 0), worst.get(PACKETS, 0)):
        prices.append(f"{significant(own[PACKETS])} packets a second")
    return f"{title} ({ranking.score(title)}{', with ' * bool(prices)}{listing(prices)})"
