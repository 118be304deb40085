"""The sentences that open a report: who wins or ties, by how much, and at what cost."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import pandas as pd

from tisim.core.wording import significant
from tisim.metrics.catalog import METRICS
from tisim.report.cells import cell
from tisim.report.conditions import best_and_worst, tally
from tisim.report.costs import COSTS, FELT, MISSES, cheapest, price, saving_packets
from tisim.report.keys import Key
from tisim.report.labels import SIDES, counted, listing, measure_words, ordinal, sentence
from tisim.report.ranking import MOST_NAMED, STEPS, Ranking, rankings, worth_telling
from tisim.report.summary import Summary

MOST_CONDITIONS_TOLD = 3
"""With more conditions, the wins are counted."""


def findings(summary: Summary) -> list[str]:
    """Comparisons are between runs with the same network draw. Nothing is averaged over conditions."""
    found = rankings(summary, summary.measure, summary.names, COSTS) if summary.measure else {}
    ranked = {group: ranking for group, ranking in found.items() if len(ranking.order) > 1}
    sentences = [_stability(summary)] if "stable" in summary.recorded else []
    if not ranked:
        sentences.append(_unranked(summary))
    elif not summary.keys:
        sentences += _in_full(summary, ranked[()])
    elif len(ranked) <= MOST_CONDITIONS_TOLD:
        for group, ranking in ranked.items():
            told = _in_full(summary, ranking, f"With {summary.title(group)}, ")
            sentences.append(" ".join(filter(None, told)))
    else:
        sentences += tally(summary, list(ranked.values()))
    if summary.keys:
        sentences.append(_left_unranked(summary, ranked) if ranked else "")
        wins = Counter(ranking.order[0] for ranking in ranked.values())
        sentences.append(
            best_and_worst(summary, [*dict(wins.most_common()), summary.reference, *summary.compared.values])
        )
    else:
        sentences.append(_sharing(summary))
    return _advising_once([text for text in [*sentences, _misses(summary)] if text])


def _advising_once(sentences: list[str]) -> list[str]:
    """Many differences lack the same number of seeds, and only the first says so."""
    given = Counter[str]()

    def once(advice: re.Match[str]) -> str:
        given[advice[0]] += 1
        return advice[0] if given[advice[0]] == 1 else ""

    return [re.sub(r"; an interval needs [^)]*", once, text) for text in sentences]


def _left_unranked(summary: Summary, ranked: Iterable[tuple[str, ...]]) -> str:
    titles = set(map(summary.title, ranked))
    left = [title for title in summary.conditions(summary.rows) if title not in titles]
    named = "; ".join(left[:MOST_NAMED]) + f"; and {len(left) - MOST_NAMED} more" * (len(left) > MOST_NAMED)
    cause = "have scores on the same runs"
    if "stable" in summary.recorded:
        cause = "have a stable closed-loop run in common"
    return f"Not ranked, since too few of the compared values {cause}: {named}." if left else ""


def _unranked(summary: Summary) -> str:
    if summary.measure is None:
        misses = summary.select(MISSES)
        if misses["mean"].any():
            return "Every channel is constant, so there is no error to score."
        bound, burst = significant(100 * misses["high"].max(), 2), round(misses["assumed_burst"].max())
        return (
            "No packet missed its deadline, so there was nothing to conceal. "
            f"The miss rate is below {bound}% (95% bound, for bursts of {counted(burst, 'tick')})."
        )
    if summary.compares and summary.trained and summary.compare == "predictor":
        trained = listing(summary.trained)
        return f"The predictors are not ranked, since {trained} had been trained on these clips."
    if summary.compares and summary.select("stable")["mean"].eq(0).any():
        return "Unstable loops are not ranked."
    if summary.compares:
        return f"Nothing is ranked, since no run has a score for every {summary.compared.words}."
    if summary.keys:
        return ""
    measure, score = measure_words(summary.metric(summary.measure)), _by_side(summary, summary.measure)
    return f"With {summary.called(summary.reference)}, the {measure} is {score}."


def _price(summary: Summary, ranking: Ranking) -> str:
    """Of the best, the user's own and those that save packets. After a tie, the cheapest is named."""
    best = ranking.order[0]
    rival = summary.reference if summary.reference in ranking.order[1:] else ranking.order[1]
    if (cheaper := cheapest(ranking)) and rival in ranking.leaders:
        return cheaper
    wanted = dict.fromkeys([best, *summary.own, *saving_packets(ranking, rival)])
    values = [value for value in wanted if value in ranking.means and value != rival]
    return f"{cheaper} {price(ranking, values[:MOST_NAMED], rival)}".strip()


def _in_full(summary: Summary, ranking: Ranking, opening: str = "") -> Iterator[str]:
    """Of one condition: the winner, the user's own, the gains over the reference and the ties."""
    best, reference, own = ranking.order[0], summary.reference, summary.own[:MOST_NAMED]
    averaged = " on average" * (len(summary.streams(ranking.measure.name)) > 1)
    text, pairs = ranking.verdict(measure_words(ranking.measure), [reference], averaged)
    told = set(map(frozenset, pairs))
    yours = "your " * (best in own and len(ranking.leaders) == 1)
    yield sentence(opening + yours + text, summary.compared.values)
    for name in own:
        if name not in ranking.order:
            yield f"Your {name} is not ranked, as it was trained on these clips or has no score."
        elif name not in ranking.leaders:
            rivals = [rival for rival in dict.fromkeys([best, reference]) if rival in ranking.order]
            place = f"{ordinal(ranking.order.index(name) + 1)} of {len(ranking.order)}"
            yield f"Your {name} comes {place}, {ranking.against(name, [r for r in rivals if r != name])}."
            told |= {frozenset([name, rival]) for rival in rivals}
    named = worth_telling(summary, ranking.order, MOST_NAMED if opening else 2 * MOST_NAMED)
    gains = [(value, reference) for value in named if reference in ranking.order]
    steps = [pair for pair in STEPS if set(pair) <= set(ranking.order)]
    for pairs in (gains, ranking.ties(ranking.order[:MOST_NAMED]), steps):
        if untold := [pair for pair in pairs if frozenset(pair) not in told]:
            yield sentence(listing(ranking.clauses(untold)), summary.compared.values)
            told |= set(map(frozenset, untold))
    yield _price(summary, ranking)


def _stability(summary: Summary) -> str:
    table = summary.select("stable")
    if table.empty:
        return "No run can tell whether the loop is stable."
    counts = table.assign(stable=table["mean"] * table["runs"]).groupby(summary.compare, observed=True)
    totals = counts[["stable", "runs"]].sum().round().astype(int)
    which = " that can tell" if summary.rows["stable"].isna().any() else ""
    if (totals["stable"] == totals["runs"]).all():
        return f"Every run{which} is stable."
    if not totals["stable"].any():
        return f"No run{which} is stable."
    key = summary.keys[0] if len(summary.keys) == 1 else None
    if key and key.numbers and (counts["mean"].first() == 1).any():
        limits = [f"{_reach(key, part)} for {summary.called(str(value))}" for value, part in counts]
        return f"The {key.words} up to which every run{which} is stable is {listing(limits)}."
    shares = [f"{summary.called(value)} in {stable} of {runs}" for value, stable, runs in totals.itertuples()]
    return f"Stable runs: {listing(shares)}."


def _reach(key: Key, stable: pd.DataFrame) -> str:
    """The last value of `key` before the first at which a run is unstable."""
    values = stable[key.name][(stable["mean"] == 1).cummin()]
    if values.empty:
        return "none"
    return key.quantity(values.iloc[-1]) + (" or more" if values.iloc[-1] == key.values[-1] else "")


def _sharing(summary: Summary) -> str:
    """The worst user of any run, where something goes wrong."""
    if not summary.has("fairness") or not summary.select(MISSES)["mean"].any():
        return ""
    rows = summary.rows[summary.rows[summary.compare] == summary.reference].dropna(subset="worst_psnr_all_db")
    if rows.empty:
        return ""
    worst = rows.iloc[rows["worst_psnr_all_db"].argmin()]
    run = [f"{name} {worst[name]}" for name in ("trace", "seed") if rows[name].nunique() > 1]
    where = f" in the run with {listing(run)}" if run else ""
    return (
        f"With {summary.called(summary.reference)}, user {worst['worst_user']}{where} does worst, with an "
        f"all-tick PSNR of {worst['worst_psnr_all_db']:.1f} dB from {SIDES[worst['stream']].lower()}; "
        f"fairness is {_by_side(summary, 'fairness')}."
    )


def _misses(summary: Summary) -> str:
    if not summary.select(MISSES)["mean"].any():
        return ""
    opening, means = "The share of samples that missed their deadline", summary.select(MISSES)["mean"]
    if summary.keys or summary.links_differ:
        return f"{opening} is {METRICS[MISSES].span(means)}."
    if summary.compares or not summary.has(FELT):
        return f"{opening} is {_by_side(summary, MISSES)}."
    felt = f"the share of ticks with a perceptible error is {_by_side(summary, FELT)}"
    return f"{opening} is {_by_side(summary, MISSES)}; {felt}."


def _by_side(summary: Summary, name: str) -> str:
    """The reference's estimates, such as "21.8 dB from human to robot and 21.2 dB from robot to human"."""
    table = summary.select(name)
    rows = table[table[summary.compare] == summary.reference].itertuples()
    texts = {str(row.stream): cell(row, summary.metric(name), shows_unit=True) for row in rows}
    if len(set(texts.values())) == 1:
        return next(iter(texts.values()))
    return listing([f"{text} from {SIDES[stream].lower()}" for stream, text in texts.items()])
