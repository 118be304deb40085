"""How bad a link may get before a predictor misses a quality target.

`find_budget` searches; `tisim.report.budget.run_budget` also writes and prints what it found.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.core.trace import Trace
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.load import PredictorSpec, load_predictor
from tisim.runs.budget.axes import Axis, build_axis, is_random
from tisim.runs.budget.search import BEYOND, Limit, Probe, Search
from tisim.runs.budget.settings import BudgetSettings, Goal, Impairment
from tisim.simulation.simulate import simulate
from tisim.statistics import estimate


@dataclass(frozen=True)
class Budget:
    limits: pd.DataFrame
    """A row per search and predictor: the content of budget.csv."""
    probes: pd.DataFrame
    """A row per value tried."""
    goals: dict[Impairment, Goal]
    axes: dict[Impairment, Axis]


def find_budget(
    traces: list[Trace],
    scenario: Scenario,
    predictors: Sequence[PredictorSpec],
    seeds: Sequence[int],
    settings: BudgetSettings,
    **options: Any,
) -> Budget:
    """Run each search for each predictor, and for `hold`. `options` go to `simulate`: mode, loop, device."""
    goals = settings.goals(options.get("mode", "replay"))
    axes = {name: build_axis(name, scenario, traces, settings) for name in goals}
    named = _named(predictors, traces[0].rate, options.get("device", "auto"))

    def measure(axis: Axis, predictor: PredictorSpec, value: float) -> Probe:
        link = axis.at(value)
        runs = [
            simulate(trace, link, predictor, seed, **options).metrics.assign(clip=clip)
            for clip, trace in enumerate(traces)
            for seed in (seeds if is_random(link) else seeds[:1])
        ]
        _check_metrics(goals, runs[0])
        rows = pd.concat(runs, ignore_index=True)
        return Probe.of(
            rows if settings.stream == "both" else rows[rows["stream"] == settings.stream], goals[axis.name]
        )

    limits, probes = [], []
    with progress("Searching", len(axes) * len(named)) as advance:
        for name, axis in axes.items():
            found: dict[str, Limit] = {}
            for label, predictor in named.items():
                search = Search(axis.values, goals[name], settings.step, partial(measure, axis, predictor))
                found[label] = search.run()
                row = {"search": name, "predictor": label, **vars(goals[name]), "unit": axis.unit}
                limits.append(row | _row(found[label], found["hold"], axis))
                probes += [
                    row | {"value": axis.in_unit(axis.values[index]), **vars(probe), "runs": len(probe.runs)}
                    for index, probe in sorted(search.probes.items())
                ]
                advance(1)
    return Budget(pd.DataFrame(limits), pd.DataFrame(probes), goals, axes)


def _named(predictors: Sequence[PredictorSpec], rate: float, device: str) -> dict[str, PredictorSpec]:
    """Loads each predictor, so that a bad one is refused before any search. `hold` comes first."""
    named: dict[str, PredictorSpec] = {}
    for predictor in predictors:
        name = load_predictor(predictor, "human", rate, device).name
        if name in named:
            raise InputError(f"predictor: two are called {name}; give one another name")
        named[name] = predictor
    return {"hold": "hold"} | named


def _check_metrics(goals: dict[Impairment, Goal], rows: pd.DataFrame) -> None:
    known = [name for name in rows.select_dtypes(["float", "bool"]).columns if name != "generated"]
    for goal in goals.values():
        if goal.metric not in known:
            near = get_close_matches(goal.metric, known, n=1, cutoff=0.75)
            hint = f"did you mean '{near[0]}'?" if near else f"the metrics are {', '.join(known)}"
            raise InputError(f"budget.metric: this mode has no metric '{goal.metric}'; {hint}")


def _row(limit: Limit, hold: Limit, axis: Axis) -> dict[str, Any]:
    """The intervals run from the last pass to the first failure, each widened by the runs' spread."""
    own, paired = _spread(limit.shifts), np.nan
    if limit is not hold and limit.shifts is not None and hold.shifts is not None:
        paired = _spread(limit.shifts - hold.shifts)
    return {
        "verdict": limit.verdict,
        "limit": axis.in_unit(limit.passed),
        "low": axis.in_unit(limit.passed / own),
        "high": np.minimum(axis.in_unit(limit.failed * own), 1 if axis.name == "loss" else np.inf),
        "fails_at": axis.in_unit(limit.failed),
        "stream": limit.stream,
        "multiple_of_hold": np.nan if limit.verdict == hold.verdict == BEYOND else limit.passed / hold.passed,
        "multiple_low": limit.passed / hold.failed / paired,
        "multiple_high": limit.failed / hold.passed * paired,
    }


def _spread(shifts: pd.Series | None) -> float:
    """The 95% margin of the mean of logarithmic `shifts`, as a factor; infinite beyond a million."""
    if shifts is None:
        return np.nan
    margin = estimate(shifts.reset_index().assign(all=0), ["all"])["margin"].iloc[0]
    return np.inf if margin > np.log(1e6) else np.exp(margin)
