"""Running one search for one predictor: the item of work that a launcher gets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from tisim.core.progress import progress
from tisim.core.trace import Trace
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.load import PredictorSpec
from tisim.runs.budget.scan import Scan
from tisim.runs.budget.search import Limit
from tisim.runs.budget.settings import BudgetSettings, Goal
from tisim.runs.budget.space import SearchSpace
from tisim.runs.schedule import Run, is_random
from tisim.simulation.result import Result
from tisim.simulation.simulate import simulate

TERMS = ("compute_time_ms", "uses_later_samples", "trained_on")
"""The columns of metrics.csv that say on what terms a predictor ran."""
USUAL_PROBES = 6


@dataclass(frozen=True)
class SearchResult:
    limit: Limit
    probes: list[dict[str, Any]]
    """A row per value tried."""
    columns: dict[str, Any]
    """More for budget.csv: the peak, if the search has one, and the predictor's terms."""


@dataclass(frozen=True)
class Runner:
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

    def scan(
        self, space: SearchSpace, goal: Goal, runs: Sequence[Run], predictor: PredictorSpec
    ) -> SearchResult:
        traces, link_at = self.traces(), cache(space.at)
        first_runs = [run for run in runs if run.seed == runs[0].seed]

        @cache
        def table(value: float, run: Run) -> pd.DataFrame:
            return self.result(traces[run.clip], link_at(value), predictor, run).metrics

        def first_seed(value: float) -> pd.DataFrame:
            return self.rows([table(value, run) for run in first_runs], first_runs)

        def all_seeds(value: float) -> pd.DataFrame:
            needed = runs if is_random(link_at(value)) else first_runs
            tables = [table(value, run) for run in needed]
            advance(1)
            return self.rows(tables, needed)

        scan = Scan(space.values, space.more_is_worse, goal, self.settings.step, all_seeds, first_seed)
        columns: dict[str, Any] = {}
        with progress(f"Searching for the {space.limit}", USUAL_PROBES) as advance:
            if space.peak:
                best, score = scan.peak(space.peak)
                columns = {"best": best / space.per_unit, f"best_{space.peak}": score}
            limit = scan.limit()
        probes = [
            probe.row(space.values[index] / space.per_unit)
            | ({space.peak: scan.score(index, space.peak)} if space.peak else {})
            for index, probe in sorted((scan.first_seed_probes | scan.probes).items())
        ]
        last = scan.rows(max(scan.probes))  # A short deadline lets no later sample in.
        return SearchResult(
            limit, probes, columns | {name: last[name].max() for name in TERMS if name in last}
        )
