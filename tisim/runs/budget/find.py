"""How bad a link may get before a predictor misses a quality target."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.trace import Trace
from tisim.core.units import format_duration
from tisim.metrics.catalog import METRICS
from tisim.metrics.extra import from_records, load_extra
from tisim.metrics.settings import MetricSettings
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.load import PredictorSpec, load_predictor
from tisim.runs.budget.intervals import LEAST_RUNS, limit_interval, multiple_interval
from tisim.runs.budget.parameters import SPACES
from tisim.runs.budget.probe import measurable_clips
from tisim.runs.budget.runner import Runner, SearchResult
from tisim.runs.budget.search import Limit
from tisim.runs.budget.sending import PLAIN, ways_of
from tisim.runs.budget.settings import BudgetSettings, Goal, UsersKeys
from tisim.runs.budget.space import USUAL_RUNS, SearchSpace
from tisim.runs.budget.store import Budget, Subject
from tisim.runs.budget.users import search_users
from tisim.runs.budget.verdicts import BEYOND
from tisim.runs.launcher import Launcher, in_process
from tisim.runs.schedule import Run, list_runs
from tisim.statistics import MISS_RATES, zero_rate_bound

REFERENCE = "hold"


class Case(NamedTuple):
    """One row of budget.csv. Only the users search has a way of `sending`."""

    search: str
    sending: str
    predictor: str


PLAIN_HOLD = Case("users", PLAIN, REFERENCE)


def find_budget(
    traces: Sequence[Trace],
    scenario: Scenario,
    predictors: Sequence[PredictorSpec],
    settings: BudgetSettings,
    *,
    seed: int = 0,
    seeds: int | None = None,
    launcher: Launcher = in_process,
    load: Callable[[], Sequence[Trace]] | None = None,
    **options: Any,
) -> Budget:
    """Run each search for each predictor, and for `hold`. `options` go to `simulate`: mode, loop, device.

    `load` gives a worker the traces, which otherwise travel to it with each search.
    """
    mode = options.get("mode") or "replay"
    extra = MetricSettings.parse(options.get("metrics") or {}, "metrics").extra
    records = [each.record for each in load_extra(extra)]
    goals = settings.goals(mode, from_records(records))
    spaces = {name: build_space(name, scenario, traces, settings) for name in goals}
    named = _named(predictors, traces[0].rate)
    runner = Runner(load or partial(list, traces), settings, options)
    trial, trace_notes = _trial(runner, traces, next(iter(spaces.values())), seed)
    _check_metrics(goals, trial)
    runs, notes = {}, list(scenario.notes)
    for name, goal in goals.items():
        clips = measurable_clips(trial, goal.record)
        wanted = spaces[name].runs if mode == "replay" else USUAL_RUNS
        runs[name] = [run for run in _runs(wanted, traces, scenario, seed, seeds) if run.clip in clips]
        notes += _shortcomings(goal, traces, runs[name])

    cases = _cases(spaces, list(named), settings, traces[0].rate, mode)
    needed = dict(cases)
    if "users" in spaces:
        needed[PLAIN_HOLD] = ways_of(spaces["users"], [PLAIN], traces[0].rate, mode)[PLAIN]
    work = []
    for case, space in needed.items():
        search = partial(search_users, runner) if case.search == "users" else runner.scan
        work.append(partial(search, space, goals[case.search], runs[case.search], named[case.predictor]))
    limits, probes = _tables(cases, goals, dict(zip(needed, launcher(work), strict=True)))
    subject = Subject(
        traces=[trace.name for trace in traces],
        generated=[trace.name for trace in traces if trace.generated],
        scenario=scenario.name,
        mode=mode,
        seeds=sorted({len({run.seed for run in own}) for own in runs.values()}),
        stream=settings.stream,
        notes=list(dict.fromkeys([*notes, *trace_notes])),
        replay=scenario.keys.get("link.replay"),
        extra_metrics=records,
    )
    fixed = pd.DataFrame(map(_fixed_row, spaces.values()))
    return Budget(limits, probes, fixed, subject)


def build_space(
    name: str, scenario: Scenario, traces: Sequence[Trace], settings: BudgetSettings
) -> SearchSpace:
    own = getattr(settings, name)
    if isinstance(own, UsersKeys) and own.deadline:
        scenario = replace(scenario, keys=scenario.keys | {"deadline": format_duration(own.deadline)})
    return SPACES[name](scenario, traces, getattr(own, "resolution", settings.resolution), own.min, own.max)


def _cases(
    spaces: dict[str, SearchSpace], predictors: list[str], settings: BudgetSettings, rate: float, mode: str
) -> dict[Case, SearchSpace]:
    cases: dict[Case, SearchSpace] = {}
    for name, space in spaces.items():
        ways = ways_of(space, settings.users.sending, rate, mode) if name == "users" else {"": space}
        cases |= {Case(name, sending, label): ways[sending] for sending in ways for label in predictors}
    return cases


def _tables(
    cases: dict[Case, SearchSpace], goals: dict[str, Goal], results: dict[Case, SearchResult]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The limits and the probes."""
    limits, probes = [], []
    for case, space in cases.items():
        result, hold = results[case], results[case._replace(predictor=REFERENCE)]
        goal = goals[case.search]
        asked: dict[str, Any] = {"search": case.search, "predictor": case.predictor}
        asked |= {"metric": goal.metric, "target": goal.target, "unit": space.unit}
        found = _limit_row(result.limit, hold.limit, space)
        if case.sending:
            plain = results[PLAIN_HOLD].limit
            asked["sending"] = case.sending
            found |= {"plain_limit": plain.passed, "multiple_of_plain": _multiple(result.limit, plain)}
        limits.append(asked | found | result.columns)
        probes += [asked | probe for probe in result.probes]
    return pd.DataFrame(limits), pd.DataFrame(probes)


def _runs(
    wanted: int, traces: Sequence[Trace], scenario: Scenario, seed: int, seeds: int | None
) -> list[Run]:
    """Without `seeds`, those that cover a measured link, and at least the `wanted` number."""
    needed = max(LEAST_RUNS, ceil(wanted / len(traces)))
    span = scenario.measured_span(traces[0].rate)
    if seeds or not span:
        return list_runs(traces, seed, seeds or needed)
    # The starts are shares of the measurement, so those for a longer one cover this one evenly too.
    played = sum(len(trace) / trace.rate for trace in traces) * SECOND
    return list_runs(traces, seed, None, max(span, int(needed * played)))


def _named(predictors: Sequence[PredictorSpec], rate: float) -> dict[str, PredictorSpec]:
    """Loads each predictor, so that a bad one is refused before any search. `hold` comes first."""
    named: dict[str, PredictorSpec] = {}
    for predictor in predictors:
        name = load_predictor(predictor, "human", rate, "cpu").name
        if name in named:
            raise InputError(f"predictor: two are called {name}; give one another name")
        named[name] = predictor
    return {REFERENCE: REFERENCE} | named


def _trial(
    runner: Runner, traces: Sequence[Trace], space: SearchSpace, seed: int
) -> tuple[pd.DataFrame, list[str]]:
    """Each clip once on the mildest link: which metrics it has, and the notes on it."""
    mildest = 0 if space.more_is_worse or space.peak else -1
    link, runs = space.at(space.values[mildest]), list_runs(traces, seed, 1)
    tables, notes = [], []
    for run in runs:
        result = runner.result(traces[run.clip], link, REFERENCE, run)
        tables.append(result.metrics)
        notes += [note for note in result.provenance["notes"] if note not in link.notes]
    rows = runner.rows(tables, runs)
    if rows.empty:
        raise InputError(f"budget.stream: the trace has no {runner.settings.stream} side")
    return rows, notes


def _check_metrics(goals: dict[str, Goal], rows: pd.DataFrame) -> None:
    known = [name for name in rows.columns if pd.api.types.is_float_dtype(rows[name]) or name in METRICS]
    for goal in goals.values():
        if goal.metric not in known:
            near = get_close_matches(goal.metric, known, n=1, cutoff=0.75)
            hint = f"did you mean '{near[0]}'?" if near else f"the metrics are {', '.join(known)}"
            raise InputError(f"budget.metric: this mode has no metric '{goal.metric}'; {hint}")


def _limit_row(limit: Limit, hold: Limit, space: SearchSpace) -> dict[str, Any]:
    low, high = limit_interval(limit, space.values[0], space.values[-1])
    multiple_low, multiple_high = multiple_interval(limit, hold)
    values = {"limit": limit.passed, "low": low, "high": high, "fails_at": limit.failed}
    return {
        "verdict": limit.verdict,
        **{name: value / space.per_unit for name, value in values.items()},
        "stream": limit.stream,
        "multiple_of_hold": _multiple(limit, hold),
        "multiple_low": multiple_low,
        "multiple_high": multiple_high,
    }


def _multiple(limit: Limit, other: Limit) -> float:
    return np.nan if limit.verdict == other.verdict == BEYOND else limit.passed / other.passed


def _fixed_row(space: SearchSpace) -> dict[str, str]:
    keys = {key: Path(value).name if key.endswith(".replay") else value for key, value in space.fixed.items()}
    return {
        "search": space.name,
        "range": f"from {space.spell(space.values[0])} to {space.spell(space.values[-1])}",
        "fixed": ", ".join(f"{key}={value}" for key, value in keys.items() if key != "notes"),
    }


def _shortcomings(goal: Goal, traces: Sequence[Trace], runs: Sequence[Run]) -> Iterator[str]:
    """Clips that the runs leave out, and a target that they are too short to confirm."""
    kept = {run.clip for run in runs}
    if names := [trace.name for clip, trace in enumerate(traces) if clip not in kept]:
        yield f"Left out, since {goal.metric} cannot be measured in them: {', '.join(names)}."
    ticks = sum(len(traces[run.clip]) for run in runs)
    if goal.metric in MISS_RATES and goal.target < zero_rate_bound(ticks, 1):
        target = f"{goal.metric} at most {100 * goal.target:g}%"
        yield f"{ticks:,} ticks are too few to confirm {target}; add seeds or trace length."
