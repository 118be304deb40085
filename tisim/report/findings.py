"""The sentences that open a report: who wins, by how much, and at what cost."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tisim.predictors.config import PREDICTORS, SHIPPED
from tisim.report.keys import Key
from tisim.report.labels import METRICS, SIDES, counted, listing, ordinal, significant
from tisim.report.ranking import Ranking, by_count, is_level, is_unclear, tally
from tisim.report.summary import Summary

MOST_SENTENCES = 4
MOST_NAMED = 4
FELT = "perceptible_miss_rate"


def findings(summary: Summary) -> list[str]:
    """At most four sentences. Every comparison of predictors is between runs with the same network draw."""
    sentences = [_stability(summary)] if "stable" in summary.recorded else []
    if summary.measure is None:
        sentences += [_nothing_scored(summary), _conditions(summary)]
    elif len(summary.predictors) == 1:
        sentences += [_conditions(summary), _alone(summary, summary.measure), _misses(summary)]
    else:
        ranking = Ranking(summary, summary.measure)
        if len(ranking.order) < 2:
            sentences += [_unranked(summary), _conditions(summary), _misses(summary)]
        else:
            sentences += [
                _winner(ranking),
                _own(ranking),
                _cost(ranking),
                _conditions(summary, ranking.order),
            ]
            sentences += [_others(ranking), _misses(summary) if not summary.keys else ""]
    sentences.insert(2, _sharing(summary))
    return list(filter(None, sentences))[:MOST_SENTENCES]


def _is_own(name: str) -> bool:
    return name not in PREDICTORS.built_in and name not in {path.name for path in SHIPPED.iterdir()}


def _measure_words(name: str) -> str:
    return "PSNR over the missed ticks" if name == "psnr_db" else METRICS[name].name


def _nothing_scored(summary: Summary) -> str:
    misses = summary.select("deadline_miss_rate")
    if misses["mean"].any():
        return "Every channel is constant, so there is no error to score."
    bound = significant(100 * misses["high"].max(), 2)
    return (
        f"No packet missed its deadline, so there was nothing to conceal. The miss rate is below {bound}% "
        f"(95% bound, for bursts of {counted(round(misses['assumed_burst'].max()), 'tick')})."
    )


def _unranked(summary: Summary) -> str:
    if summary.rows["trained_on"].any():
        trained = summary.rows.loc[summary.rows["trained_on"], "predictor"].unique()
        return (
            f"The predictors are not ranked, since {listing(list(trained))} had been trained on these clips."
        )
    return "The predictors are not ranked, since no run has a score for all of them."


def _stability(summary: Summary) -> str:
    table = summary.select("stable")
    if table.empty:
        return "No run can tell whether the loop is stable."
    counts = table.assign(stable=table["mean"] * table["runs"]).groupby("predictor", observed=True)
    totals = counts[["stable", "runs"]].sum().round().astype(int)
    which = " that can tell" if summary.rows["stable"].isna().any() else ""
    if (totals["stable"] == totals["runs"]).all():
        return f"Every run{which} is stable."
    if not totals["stable"].any():
        return f"No run{which} is stable."
    key = summary.keys[0] if len(summary.keys) == 1 else None
    if key and key.numbers and (counts["mean"].first() == 1).any():
        reach = {str(name): part[key.name][(part["mean"] == 1).cummin()] for name, part in counts}
        limits = [f"{_reach(key, up)} for {name}" for name, up in reach.items()]
        return f"The {key.words} up to which every run{which} is stable is {listing(limits)}."
    shares = [f"{name} in {stable} of {runs}" for name, stable, runs in totals.itertuples()]
    return f"Stable runs: {listing(shares)}."


def _sharing(summary: Summary) -> str:
    """The worst user of any run, where there is one condition and something goes wrong in it."""
    if summary.keys or not summary.has("fairness") or not summary.select("deadline_miss_rate")["mean"].any():
        return ""
    rows = summary.rows[summary.rows["predictor"] == summary.reference].dropna(subset="worst_psnr_all_db")
    if rows.empty:
        return ""
    worst = rows.iloc[rows["worst_psnr_all_db"].argmin()]
    run = [f"{name} {worst[name]}" for name in ("trace", "seed") if rows[name].nunique() > 1]
    where = f" in the run with {listing(run)}" if run else ""
    return (
        f"With {summary.reference}, user {worst['worst_user']}{where} does worst, with an all-tick PSNR of "
        f"{worst['worst_psnr_all_db']:.1f} dB from {SIDES[worst['stream']].lower()}; "
        f"fairness is {_by_side(summary, 'fairness', summary.reference)}."
    )


def _reach(key: Key, values: pd.Series) -> str:
    if values.empty:
        return "none"
    return key.quantity(values.iloc[-1]) + (" or more" if values.iloc[-1] == key.values[-1] else "")


def _by_side(summary: Summary, name: str, predictor: str) -> str:
    """Such as "21.8 dB from human to robot and 21.2 dB from robot to human", averaged over conditions."""
    table = summary.select(name)
    table, metric = table[table["predictor"] == predictor], METRICS[name]
    texts = {
        str(stream): metric.quantity(
            part["mean"].mean(), part["margin"].iloc[0] if len(part) == 1 else np.nan
        )
        for stream, part in table.groupby("stream", observed=True)
    }
    if len(set(texts.values())) == 1:
        return next(iter(texts.values()))
    return listing([f"{text} from {SIDES[stream].lower()}" for stream, text in texts.items()])


def _alone(summary: Summary, measure: str) -> str:
    name, average = summary.predictors[0], " on average" if summary.keys else ""
    return f"With {name}, the {_measure_words(measure)} is{average} {_by_side(summary, measure, name)}."


def _misses(summary: Summary) -> str:
    name = summary.reference
    if not summary.has("deadline_miss_rate"):
        return ""
    missed = _by_side(summary, "deadline_miss_rate", name)
    sentence = (
        f"The share of ticks that missed their deadline is{' on average' if summary.keys else ''} {missed}"
    )
    if len(summary.predictors) == 1 and summary.has(FELT):
        sentence += f"; the share with a perceptible error is {_by_side(summary, FELT, name)}"
    return f"{sentence}."


def _against(ranking: Ranking, name: str, rival: str) -> str:
    """Such as "3.10 ± 0.40 dB ahead of hold", with a remark where it is unsure or rests on a count."""
    gap, metric = ranking.gap(name, rival), ranking.metric
    if is_level(gap):
        return f"level with {rival}"
    if by_count(gap):
        margin, remark = np.nan, f" ({tally(gap)})"
    else:
        margin, remark = gap.margin, " (within noise)" if is_unclear(gap) else ""
    higher, lower = ("ahead of", "behind") if metric.better > 0 else ("above", "below")
    size = metric.difference.quantity(abs(gap.mean), margin)
    return f"{size} {higher if gap.mean > 0 else lower} {rival}{remark}"


def _winner(ranking: Ranking) -> str:
    (best, *rest), words = ranking.order, _measure_words(ranking.measure)
    score = ranking.metric.quantity(ranking.means(ranking.measure)[best])
    if is_level(ranking.gap(best, rest[-1])):
        return f"All predictors have the same {words}, {score}."
    close = [rival for rival in rest if is_unclear(ranking.gap(best, rival))]
    beaten = [rival for rival in rest if rival not in close]
    rivals = dict.fromkeys([(beaten or rest)[0], *({ranking.summary.reference} & set(rest))])
    leads = listing([_against(ranking, best, rival) for rival in rivals])
    wins, cases = ranking.wins(best)
    name = f"your {best}" if _is_own(best) else best
    top = "best" if ranking.metric.better > 0 else "lowest"
    sentence = f"{name} has the {top} {words}, {score}{' on average' if cases > 1 else ''}: {leads}"
    if beaten and (unnamed := [rival for rival in close if rival not in rivals]):
        sentence += f"; its lead over {listing(unnamed)} is within noise"
    elif wins < cases:
        sentence += f"; it is best in {wins} of {cases} {'cases' if ranking.summary.keys else 'directions'}"
    if not beaten:
        return f"No predictor wins clearly, though {sentence}."
    return f"Your{sentence.removeprefix('your')}." if _is_own(best) else f"{sentence}."


def _own(ranking: Ranking) -> str:
    """Where the user's own predictors stand, if they did not win."""
    best, reference, places = ranking.order[0], ranking.summary.reference, []
    for name in list(filter(_is_own, ranking.summary.predictors))[:MOST_NAMED]:
        if name not in ranking.order:
            places.append(f"{name} is not ranked, as it was trained on these clips or has no score")
        elif name != best:
            rivals = [rival for rival in dict.fromkeys([best, reference]) if rival in ranking.order]
            gaps = listing([_against(ranking, name, rival) for rival in rivals if rival != name])
            places.append(
                f"{name} comes {ordinal(ranking.order.index(name) + 1)} of {len(ranking.order)}, {gaps}"
            )
    return f"Your {'; your '.join(places)}." if places else ""


def _cost(ranking: Ranking) -> str:
    """What the winner and the user's own predictors lose, or gain besides, against the reference."""
    summary, best = ranking.summary, ranking.order[0]
    if (
        is_level(ranking.gap(best, ranking.order[-1]))
        and not summary.select("deadline_miss_rate")["mean"].any()
    ):
        return ""
    rival = summary.reference if summary.reference in ranking.order[1:] else ranking.order[1]
    own = [name for name in ranking.order[1:] if _is_own(name) and name != rival][:MOST_NAMED]
    parts = [
        f"{name} {listing(clauses)}" for name in (best, *own) if (clauses := _costs(ranking, name, rival))
    ]
    return f"Against {rival}, {'; '.join(parts)}." if parts else ""


def _costs(ranking: Ranking, name: str, rival: str) -> list[str]:
    summary, clauses = ranking.summary, []
    if summary.has(FELT) and (gap := ranking.gap(name, rival, FELT)):
        own, other = map(METRICS[FELT].quantity, ranking.means(FELT)[[name, rival]])
        if own == other:
            clauses.append(f"has as many perceptible misses ({own} of ticks)")
        else:
            noise = ", within noise" if is_unclear(gap) else ""
            change = "more" if gap.mean > 0 else "fewer"
            clauses.append(f"has {change} perceptible misses ({own} of ticks against {other}{noise})")
    if summary.has("packets_per_s"):
        sent, others = ranking.means("packets_per_s")[[name, rival]]
        if not np.isclose(sent, others, rtol=0.01):
            change = "more" if sent > others else "fewer"
            clauses.append(
                f"sends {change} packets ({significant(sent)} a second against {significant(others)})"
            )
    if "compute_time_ms" in summary.rows:
        charged, others = ranking.means("compute_time_ms")[[name, rival]]
        if charged > others:
            clauses.append(f"is charged {significant(charged)} ms a forecast")
    return clauses


def _others(ranking: Ranking) -> str:
    """The built-in predictors that fall clearly behind the reference, and send no fewer packets for it."""
    reference = ranking.summary.reference
    if reference not in ranking.order[1:]:
        return ""
    gaps = {
        name: ranking.gap(name, reference) for name in ranking.order[ranking.order.index(reference) + 1 :]
    }
    names = [name for name, gap in gaps.items() if not (_is_own(name) or is_level(gap) or is_unclear(gap))]
    if ranking.summary.has("packets_per_s"):
        sent = ranking.means("packets_per_s")
        names = [name for name in names if sent[name] >= 0.99 * sent[reference]]
    return f"{listing(names)} {'does' if len(names) == 1 else 'do'} worse than {reference}." if names else ""


def _by_condition(summary: Summary, metric: str, predictor: str) -> dict[str, float]:
    table = summary.select(metric)
    conditions = summary.conditions(table[table["predictor"] == predictor])
    return {title: part["mean"].mean() for title, part in conditions.items()}


def _conditions(summary: Summary, order: Sequence[str] = ()) -> str:
    """The best and the worst condition, for the first predictor in `order` to which they differ."""
    if not summary.keys or summary.lead is None:
        return ""
    metric = METRICS[summary.lead]
    for predictor in order or [summary.reference]:
        means = _by_condition(summary, summary.lead, predictor)
        if len(set(means.values())) > 1:
            break
    else:
        predictor = order[0] if order else predictor
        means = _by_condition(summary, summary.lead, predictor)
    if len(means) < 2:
        return ""
    worst, *_, best = sorted(means, key=lambda title: means[title] * metric.better)
    opening = f"With {predictor}, the {_measure_words(summary.lead)}"
    high, low = metric.quantity(means[best]), metric.quantity(means[worst])
    if high == low:
        return f"{opening} is {high} in every condition."
    if summary.lead == "psnr_now_db":  # A short deadline has a price too.
        misses, rates = METRICS["deadline_miss_rate"], _by_condition(summary, "deadline_miss_rate", predictor)
        high += f", with {misses.quantity(rates[best])} of deadlines missed"
        low += f", with {misses.quantity(rates[worst])}"
    return f"{opening} is best at {best} ({high}) and worst at {worst} ({low})."
