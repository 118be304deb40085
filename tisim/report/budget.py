"""`tisim budget`: the searches, their table in the terminal, budget.csv and the page."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tisim.core.trace import Trace
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.load import PredictorSpec
from tisim.report.labels import BLANK, METRICS, Metric, counted, listing, significant, with_unit
from tisim.report.summary import MISS_RATES, NOT_CAUSAL, describe_traces
from tisim.report.terminal import layout, show
from tisim.runs.budget.find import Budget, find_budget
from tisim.runs.budget.search import BEYOND, FOUND, NONE
from tisim.runs.budget.settings import BudgetSettings, Goal
from tisim.runs.spreadsheet import write_csv
from tisim.statistics import zero_rate_bound

TIMES = "\N{MULTIPLICATION SIGN}"
LIMITS = {
    "outage": Metric("longest outage", "ms"),
    "loss": Metric("highest loss", "%", scale=100),
    "delay": Metric("longest delay", "ms"),
}


def run_budget(
    traces: list[Trace],
    scenario: Scenario,
    predictors: Sequence[PredictorSpec],
    seeds: Sequence[int],
    settings: BudgetSettings,
    folder: Path,
    *,
    plots: bool = True,
    **options: Any,
) -> Path:
    """Search, print the table, and write budget.csv and the page; returns the page, or without plots the CSV.

    `options` go to `simulate`: mode, loop, device and perception. Bad input leaves nothing on disk.
    """
    budget = find_budget(traces, scenario, predictors, seeds, settings, **options)
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(budget.limits, folder / "budget.csv")
    described = describe_traces([t.name for t in traces], [t.name for t in traces if t.generated])
    loop = ", closed loop" if options.get("mode") == "closed_loop" else ""
    title = f"Link budget for {described}, scenario {scenario.name}{loop}, {counted(len(seeds), 'seed')}"
    notes = [
        *_caveats(budget, settings, len(seeds)),
        *(note for trace in traces for note in trace.notes),
        *scenario.notes,
    ]
    notes += _unresolved(budget, len(seeds) * max(map(len, traces)))
    table = _cells(budget)
    _print(title, budget, table, list(dict.fromkeys(notes)))
    if not plots:
        return folder / "budget.csv"

    from tisim.report.budget_figures import add_figures
    from tisim.report.document import Document

    sentences = [_finding(budget, name) for name in budget.goals]
    document = Document(title, sentences, dict.fromkeys(notes))
    add_figures(document, budget, LIMITS, {name: _goal_text(goal) for name, goal in budget.goals.items()})
    document.section("Tables")
    searches = budget.limits["search"].map({name: _heading(budget, name) for name in budget.goals})
    document.table(
        "budget", "The limits.", budget.limits, pd.concat([searches.rename("Search"), table], axis=1)
    )
    document.table("budget fixed", "The scenario keys that each search holds fixed.", _fixed(budget))
    document.table("budget probes", "Every value tried, on the side that did worse there.", budget.probes)
    return document.write(folder)


def _goal_text(goal: Goal) -> str:
    if goal.metric == "stable":
        return "every run stable" if goal.target == 1 else f"{goal.target:.0%} of runs stable"
    metric = METRICS.get(goal.metric, Metric(goal.metric))
    target = with_unit(f"{goal.target * metric.scale:g}", metric.unit)
    return f"{metric.name} at {'least' if goal.sign > 0 else 'most'} {target}"


def _heading(budget: Budget, name: Any) -> str:
    return f"{LIMITS[name].name.capitalize()} with {_goal_text(budget.goals[name])}"


def _limit(row: Any) -> str:
    shown = LIMITS[row.search]
    if row.verdict == FOUND:
        return shown.quantity(row.limit)
    return f"{row.verdict} ({shown.quantity(row.limit)})" if row.verdict == BEYOND else row.verdict


def _span(low: float, high: float) -> str:
    if np.isnan(low) or np.isnan(high):
        return BLANK
    return f"{significant(low)} or more" if np.isinf(high) else f"{significant(low)} to {significant(high)}"


def _multiple(row: Any, hold: Any) -> str:
    """Where one of the two limits lies beyond the range, the multiple is only a bound."""
    if np.isnan(row.multiple_of_hold):
        return BLANK
    bound = ">" if row.verdict == BEYOND else "<" if hold.verdict == BEYOND else ""
    return f"{bound}{row.multiple_of_hold:.{2 if row.multiple_of_hold < 10 else 1}f}{TIMES}"


def _rows(budget: Budget, name: str) -> list[Any]:
    """One search's limits, hold's first."""
    return list(budget.limits[budget.limits["search"] == name].itertuples())


def _cells(budget: Budget) -> pd.DataFrame:
    cells = []
    for name in budget.goals:
        rows, shown = _rows(budget, name), LIMITS[name]
        cells += [
            {
                "Predictor": row.predictor,
                "Limit": _limit(row),
                "95% interval": _span(row.low * shown.scale, row.high * shown.scale),
                "Multiple of hold": _multiple(row, rows[0]),
                "Its interval": _span(row.multiple_low, row.multiple_high),
                "Fails at": BLANK if np.isnan(row.fails_at) else shown.quantity(row.fails_at),
                "Failing sender": row.stream or BLANK,
            }
            for row in rows
        ]
    table = pd.DataFrame(cells)
    return table.loc[:, (table != BLANK).any()]


def _print(title: str, budget: Budget, table: pd.DataFrame, notes: list[str]) -> None:
    headers = [name.replace(" ", "\n", 1) if len(name) > 8 else name for name in table.columns]
    always = len(table.columns.intersection(["Predictor", "Limit", "95% interval", "Multiple of hold"]))
    header, lines, _ = layout(headers, table.to_numpy(), 1, always)
    show([title], style="bold")
    show(["", *header], style="bold", wrap=False)
    for name in budget.goals:
        show([_heading(budget, name)], style="cyan")
        show([lines[row.Index] for row in _rows(budget, name)], wrap=False)
    show(["", *notes], style="dim")


def _finding(budget: Budget, name: str) -> str:
    hold, *others = (row for row in _rows(budget, name) if row.predictor != NOT_CAUSAL)
    opening = f"{_heading(budget, name)}:"
    if all(row.verdict == hold.verdict != FOUND for row in others) and (others or hold.verdict != FOUND):
        return f"{opening} {_limit(hold)}, for every predictor."
    ranks = {row.predictor: -1.0 if np.isnan(row.limit) else row.limit for row in [hold, *others]}
    parts = []
    for row in sorted([hold, *others], key=lambda row: -ranks[row.predictor]):
        remarks = [] if row is hold or np.isnan(row.multiple_of_hold) else [f"{_multiple(row, hold)} hold's"]
        if row.multiple_low <= 1 <= row.multiple_high:
            remarks.append("within noise")
        elif ranks[row.predictor] < ranks["hold"]:
            remarks.append("worse than hold")
        limit = "none" if row.verdict == NONE else _limit(row)
        parts.append(f"{limit} for {row.predictor}" + (f" ({', '.join(remarks)})" if remarks else ""))
    return f"{opening} {listing(parts)}."


def _caveats(budget: Budget, settings: BudgetSettings, seeds: int) -> Iterator[str]:
    sides = "both sides" if settings.stream == "both" else f"the {settings.stream} stream"
    yield f"A limit is the last value tried before the first failure, with the target applied to {sides}."
    yield "Each search removes the scenario's outages, sets one impairment, and keeps the other keys."
    if axis := budget.axes.get("outage"):
        spacing = "on average every" if "link.outage.random" in axis.fixed else "every"
        yield f"The outage search has an outage {spacing} {axis.fixed['link.outage.every']}."
    if axis := budget.axes.get("delay"):
        yield f"Delays are one-way, in both directions, against a deadline of {axis.fixed['deadline']}."
        if any(key.endswith(".replay") for key in axis.fixed):
            yield "The delay found comes on top of the measured one."
    single = budget.probes.groupby("search")["runs"].max() == 1
    if single.all() and seeds == 1:
        yield "One seed gives no intervals. On a random link, seeds=5 does."
    elif single.any():
        yield "A link with no randomness is the same for every seed, so its limit has no interval."
    if NOT_CAUSAL in set(budget.limits["predictor"]):
        yield f"{NOT_CAUSAL} may use later samples, so it is only a reference."


def _unresolved(budget: Budget, ticks: int) -> Iterator[str]:
    """A run that shows no miss says little about a rate below the bound on zero."""
    for goal in budget.goals.values():
        if goal.metric in MISS_RATES and goal.target < zero_rate_bound(ticks, 1):
            yield f"{ticks:,} ticks are too few to confirm {_goal_text(goal)}; add seeds or trace length."


def _fixed(budget: Budget) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "search": name,
            "range": f"from {axis.text(axis.values[0])} to {axis.text(axis.values[-1])}",
            "fixed": ", ".join(f"{key}={_portable(key, value)}" for key, value in axis.fixed.items()),
        }
        for name, axis in budget.axes.items()
    )


def _portable(key: str, value: Any) -> Any:
    return Path(value).name if key.endswith(".replay") else value
