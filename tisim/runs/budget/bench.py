"""One search for one predictor: the item of work that a launcher runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Any

import pandas as pd

from tisim.core.progress import progress
from tisim.core.trace import Trace
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.load import PredictorSpec
from tisim.runs.budget.axes import Axis, is_random
from tisim.runs.budget.search import Limit, Search
from tisim.runs.budget.settings import BudgetSettings, Goal
from tisim.runs.schedule import Run
from tisim.simulation.result import Result
from tisim.simulation.simulate import simulate

TERMS = ("compute_time_ms", "uses_later_samples", "trained_on")
"""The columns of metrics.csv that say on what terms a predictor ran."""
USUAL_PROBES = 6


def first_runs(runs: Sequence[Run]) -> list[Run]:
    """One for each clip, which is all that a link without randomness needs."""
    return [next(own) for _, own in groupby(runs, attrgetter("clip"))]


@dataclass(frozen=True)
class Outcome:
    limit: Limit
    probes: list[dict[str, Any]]
    """A row per value tried."""
    columns: dict[str, Any]
    """More for budget.csv: the peak, if the search has one, and the predictor's terms."""


@dataclass(frozen=True)
class Bench:
    """What all searches of a budget share."""

    traces: Callable[[], Sequence[Trace]]
    settings: BudgetSettings
    options: Mapping[str, Any]
    """For `simulate`."""

    def result(self, trace: Trace, scenario: Scenario, predictor: PredictorSpec, run: Run) -> Result:
        return simulate(trace, scenario, predictor, run.seed, clip=run.clip, start=run.start, **self.options)

    def rows(self, tables: Sequence[pd.DataFrame], runs: Sequence[Run]) -> pd.DataFrame:
        """The runs' metrics as one table, with `clip`, for the streams that must meet the target."""
        rows = pd.concat(tables, ignore_index=True)
        rows["clip"] = [run.clip for run, table in zip(runs, tables, strict=True) for _ in range(len(table))]
        return rows if self.settings.stream == "both" else rows[rows["stream"] == self.settings.stream]

    def search(self, axis: Axis, goal: Goal, all_runs: Sequence[Run], predictor: PredictorSpec) -> Outcome:
        kind, traces = axis.kind, self.traces()
        link_at = cache(axis.at)

        @cache
        def table(value: float, run: Run) -> pd.DataFrame:
            return self.result(traces[run.clip], link_at(value), predictor, run).metrics

        def glance(value: float) -> pd.DataFrame:
            runs = first_runs(all_runs)
            return self.rows([table(value, run) for run in runs], runs)

        def measure(value: float) -> pd.DataFrame:
            runs = all_runs if is_random(link_at(value)) else first_runs(all_runs)
            tables = [table(value, run) for run in runs]
            advance(1)
            return self.rows(tables, runs)

        search = Search(axis.values, goal, self.settings.step, measure, kind.more_is_worse, glance)
        columns: dict[str, Any] = {}
        with progress(f"Searching for the {kind.limit}", USUAL_PROBES) as advance:
            if kind.peak:
                best, score = search.peak(kind.peak)
                columns = {"best": best / kind.per_unit, f"best_{kind.peak}": score}
            limit = search.limit()
        probes = [
            {
                "value": axis.values[index] / kind.per_unit,
                "mean": probe.mean,
                "margin": probe.margin,
                "stream": probe.stream,
                "runs": probe.run_count,
            }
            | ({kind.peak: search.score(index, kind.peak)} if kind.peak else {})
            for index, probe in sorted((search.glances | search.probes).items())
        ]
        last = search.rows(max(search.probes))  # A short deadline lets no later sample in.
        return Outcome(limit, probes, columns | {name: last[name].max() for name in TERMS if name in last})
