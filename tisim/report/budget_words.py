"""What a budget found, in sentences. Loads no plotting library."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tisim.core.units import parse_bit_rate
from tisim.core.wording import BLANK, significant, with_unit
from tisim.metrics.catalog import METRICS
from tisim.metrics.extra import from_records
from tisim.metrics.metric import Metric
from tisim.report.caveats import unequal_terms
from tisim.report.labels import counted, listing
from tisim.report.subject import describe_link, describe_traces
from tisim.runs.budget.parameters import SPACES
from tisim.runs.budget.sending import PLAIN
from tisim.runs.budget.settings import Goal
from tisim.runs.budget.store import Budget
from tisim.runs.budget.verdicts import BEYOND, FOUND, NONE, UNMEASURED, UNMEASURED_BEYOND
from tisim.runs.upgrade import marks

TIMES = "\N{MULTIPLICATION SIGN}"


def title(budget: Budget) -> str:
    subject = budget.subject
    traces = describe_traces(subject.traces, subject.generated or [])
    if subject.generated is None:
        traces = traces.replace("recorded ", "", 1)
    parts = [f"Link budget for {traces}", describe_link(subject.scenario, [subject.replay])]
    if subject.mode == "closed_loop":
        parts.append("closed loop")
    parts.append(" or ".join([*map(str, subject.seeds[:-1]), counted(subject.seeds[-1], "seed")]))
    return ", ".join([*parts, *marks(budget.format)])


def limit_rows(budget: Budget) -> list[Any]:
    """The rows of budget.csv, each with its `goal`."""
    extra = from_records(budget.subject.extra_metrics)
    asked = budget.limits[["metric", "target"]].itertuples(index=False)
    goals = [Goal(metric, target, extra.get(metric)) for metric, target in asked]
    return list(budget.limits.assign(goal=np.array(goals)).itertuples())


def searches(budget: Budget) -> dict[str, list[Any]]:
    """Per search, its rows of budget.csv, hold's first."""
    rows = limit_rows(budget)
    return {name: [row for row in rows if row.search == name] for name in budget.limits["search"].unique()}


def way_text(sending: str) -> str:
    name, _, value = sending.partition(":")
    texts = {"bundle": f"bundles of {value}", "deadband": f"a deadband of {value}"}
    return texts.get(name, f"{name} sending" + (f" at threshold {value}" if value else ""))


def share_text(row: Any) -> str:
    return f"{100 * row.share:g}%"


def condition(row: Any) -> str:
    """What holds at the limit, such as "with all-tick PSNR at least 30 dB"."""
    if row.search != "users":
        return f"with {goal_text(row)}"
    return f"of whom {share_text(row)} have {'a stable loop' if row.metric == 'stable' else goal_text(row)}"


def shown_as(search: str) -> Metric:
    """How a search's values are written."""
    kind = SPACES[search]
    if search == "users":
        return Metric(kind.limit, decimals=0)
    is_share = kind.unit == "fraction"
    return Metric(kind.limit, unit="%", scale=100) if is_share else Metric(kind.limit, unit=kind.unit)


def goal_text(row: Any) -> str:
    if row.metric == "stable":
        return "every run stable" if row.target == 1 else f"{row.target:.0%} of runs stable"
    metric, floor = row.goal.record, row.goal.sign > 0
    target = with_unit(f"{row.target * metric.scale:g}", metric.unit)
    return f"{metric.label} at {'least' if floor else 'most'} {target}"


def heading(row: Any) -> str:
    text = f"{SPACES[row.search].limit.capitalize()} {condition(row)}"
    return f"{text}: {way_text(row.sending)}" if row.search == "users" else text


def limit_text(row: Any) -> str:
    """Such as "41 ms", or for a limit that is only a bound "500 ms or more"."""
    if np.isnan(row.limit):
        return "none" if row.verdict == NONE else row.verdict
    value = shown_as(row.search).quantity(row.limit)
    if row.verdict == BEYOND:
        return f"{value} or {'more' if SPACES[row.search].more_is_worse else 'less'}"
    return value


def multiple_text(row: Any, hold: Any) -> str:
    """Where one of the two limits lies beyond the range, the multiple is only a bound."""
    if row is hold or np.isnan(row.multiple_of_hold):
        return BLANK
    bound = ""
    if BEYOND in (row.verdict, hold.verdict):
        bound = ">" if (row.verdict == BEYOND) == SPACES[row.search].more_is_worse else "<"
    return bound + _times(row.multiple_of_hold)


def multiple_of_plain(row: Any) -> str:
    if row.search != "users" or np.isnan(row.multiple_of_plain):
        return BLANK
    return (">" if row.verdict == BEYOND else "") + _times(row.multiple_of_plain)


def _times(multiple: float) -> str:
    return f"{multiple:.{2 if multiple < 10 else 1}f}{TIMES}"


def peak_of(row: Any) -> tuple[float, float]:
    """The best value of a search that has one, and its score; otherwise NaN."""
    peak = SPACES[row.search].peak
    return (getattr(row, "best", np.nan), getattr(row, f"best_{peak}", np.nan)) if peak else (np.nan, np.nan)


def peak_text(row: Any) -> str:
    value, score = peak_of(row)
    return BLANK if np.isnan(value) else f"{shown_as(row.search).quantity(value)} ({score:.1f} dB)"


def findings(budget: Budget) -> list[str]:
    """A sentence or two for each search. A predictor that trained on the trace is not ranked."""
    sentences = []
    for name, rows in searches(budget).items():
        hold, *others = (row for row in rows if row is rows[0] or not getattr(row, "trained_on", False))
        if name == "users" and any(row.limit > 0 for row in (hold, *others)):
            sentences.append(_most_users([hold, *others]))
        else:
            sentences += [*_best_peak(hold, others), _best_limit(hold, others)]
    return sentences


def _most_users(rows: list[Any]) -> str:
    leader = max(rows, key=lambda row: np.nan_to_num(row.limit))
    alike = [row for row in rows if row.sending == leader.sending]
    hold, leaders = alike[0], [row.predictor for row in alike if row.limit == leader.limit]
    sentence = (
        f"The most users {condition(leader)} is {limit_text(leader)}, "
        f"for {listing(leaders)} with {way_text(leader.sending)}"
    )
    rivals = []
    if leader is not hold:
        rivals.append(f"{limit_text(hold)} for hold with the same sender{_multiple(leader, hold)}")
    if leader.sending != PLAIN and multiple_of_plain(leader) != BLANK:
        rivals.append(f"{leader.plain_limit:.0f} for hold with plain sending ({multiple_of_plain(leader)})")
    return f"{sentence}, against {listing(rivals)}." if rivals else f"{sentence}."


def _best_peak(hold: Any, others: list[Any]) -> Iterator[str]:
    if np.isnan(peak_of(hold)[0]):
        return
    kind = SPACES[hold.search]
    leader = max([hold, *others], key=lambda row: round(peak_of(row)[1], 1))
    choices = [f"{peak_text(row)} with {row.predictor}" for row in dict.fromkeys([leader, hold])]
    measure = METRICS[str(kind.peak)].label
    yield f"By {measure}, the best {kind.quantity} is {' and '.join(choices)}."


def _best_limit(hold: Any, others: list[Any]) -> str:
    kind, everyone = SPACES[hold.search], [hold, *others]
    opening = f"With {goal_text(hold)}, the {kind.limit}"
    if all(row.verdict == UNMEASURED for row in everyone):
        return f"The {kind.limit} is unknown, since {hold.metric} cannot be measured in these runs."
    if all(row.verdict == NONE for row in everyone):
        return f"No {kind.quantity} in the range searched gives {goal_text(hold)}."
    if all(limit_text(row) == limit_text(hold) for row in others):
        return f"{opening} is {limit_text(hold)} for {'every predictor' if others else hold.predictor}."

    def merit(row: Any) -> tuple[float, bool]:
        limit = row.limit if kind.more_is_worse else -row.limit
        return -np.inf if np.isnan(limit) else limit, row.verdict == BEYOND

    leader = max(everyone, key=merit)
    leaders = [row.predictor for row in everyone if merit(row) == merit(leader)]
    sentence = f"{opening} is {limit_text(leader)}, for {listing(leaders)}"
    if leader is not hold:
        sentence += f", against {limit_text(hold)} for hold{_multiple(leader, hold)}"
    between = [row for row in others if merit(hold) <= merit(row) < merit(leader)]
    if close := [row.predictor for row in between if leader.low <= row.limit <= leader.high]:
        sentence += (
            f"; its interval also holds the {'limit' if len(close) == 1 else 'limits'} of {listing(close)}"
        )
    behind = [row for row in others if merit(row) < merit(hold)]
    if worse := [f"{row.predictor} ({limit_text(row)})" for row in behind if not _ties_with_hold(row)]:
        sentence += f"; {listing(worse)} {'does' if len(worse) == 1 else 'do'} worse than hold"
        sentence += " in these runs" if any(np.isnan(row.multiple_high) for row in behind) else ""
    ties = [
        f"{row.predictor} reaches {limit_text(row)}{_multiple(row, hold)}"
        for row in behind
        if _ties_with_hold(row)
    ]
    return f"{'; '.join([sentence, *ties])}."


def _ties_with_hold(row: Any) -> bool:
    return row.multiple_low <= 1 <= row.multiple_high


def _multiple(row: Any, hold: Any) -> str:
    """In brackets, the limit as a multiple of hold's. A tie is given by its interval."""
    if _ties_with_hold(row):
        high = "more" if np.isinf(row.multiple_high) else significant(row.multiple_high) + TIMES
        return f" (a tie with hold: {significant(row.multiple_low)}{TIMES} to {high})"
    return "" if (multiple := multiple_text(row, hold)) == BLANK else f" ({multiple})"


def notes(budget: Budget) -> list[str]:
    """How to read the table."""
    return [*_method(budget), *_gaps(budget), *unequal_terms(budget.limits)]


def _method(budget: Budget) -> Iterator[str]:
    stream = budget.subject.stream
    sides = "the side that does worse" if stream == "both" else f"the {stream} stream"
    yield f"Each search varies one key in both directions, and applies its target to {sides}."
    for row in budget.fixed.itertuples():
        keys = dict(pair.partition("=")[::2] for pair in str(row.fixed).split(", "))
        if row.search == "outage":
            spacing = "on average every" if "link.outage.random" in keys else "every"
            yield f"The outage search has an outage {spacing} {keys.get('link.outage.every')}."
        if row.search == "users":
            rate = keys.get("shared.rate")
            capacity = f"{parse_bit_rate(rate) / 1e6:g} Mbit/s" if rate else keys.get("shared.replay")
            scheduler = keys.get("shared.scheduler", "fifo")
            yield (
                f"The users share {capacity} in each direction, with the {scheduler} "
                f"scheduler and a deadline of {keys.get('deadline')}."
            )
        if row.search == "delay":
            measured = ", on top of the measured ones" if any(k.endswith(".replay") for k in keys) else ""
            yield f"Delays are one-way{measured}, against a deadline of {keys.get('deadline')}."
    if removing := [name for name in searches(budget) if name != "outage" and not SPACES[name].keeps_outages]:
        yield f"Any outages of the scenario are taken out when searching {listing(removing)}."


def _gaps(budget: Budget) -> Iterator[str]:
    """Why a limit or an interval is missing."""
    varied = budget.probes.groupby("search")["runs"].max() > 1
    for name, rows in searches(budget).items():
        hold, verdicts = rows[0], {row.verdict for row in rows}
        if verdicts & {UNMEASURED, UNMEASURED_BEYOND} and hold.metric == "stable":
            yield (
                f"In the {name} search, a run that cannot tell whether it is stable does not pass. "
                "That is one without contact, or whose presses end too soon for the ringing to show."
            )
        elif UNMEASURED in verdicts:
            where = "either stream" if hold.stream == "both" else f"the {hold.stream} stream"
            yield f"{hold.metric} is empty for {where}; choose another budget.{name}.metric or budget.stream."
        if hold.metric == "stable" or not any(row.verdict == FOUND and np.isnan(row.low) for row in rows):
            continue
        if hold.goal.record.is_worst_case and name != "users":
            yield f"The {name} search goes by its worst run, so its limits have no interval."
        elif varied.get(name, True):
            yield f"The {name} search shows no interval where its runs are too few or too unlike to give one."
        elif budget.subject.seeds[-1] > 1:
            yield f"The {name} search's link is the same for every seed, so its limits have no interval."
