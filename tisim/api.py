"""`tisim.sweep` and `tisim.budget`: what `tisim run -m` and `tisim budget` do, from Python."""

import json
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from tisim.core.devices import check_device
from tisim.core.errors import InputError
from tisim.core.files import expand_home
from tisim.core.folder import new_folder
from tisim.core.imports import short_name
from tisim.core.keys import section, without
from tisim.core.limits import MAX_JOBS
from tisim.core.trace import Trace
from tisim.metrics.extra import as_source
from tisim.metrics.metric import Metric
from tisim.network.scenario.scenario import Scenario
from tisim.report.budget import budget_figures, write_budget_page
from tisim.report.keys import Key
from tisim.report.settings import ReportSettings
from tisim.runs.budget.plan import (
    as_budget_jobs,
    refuse_stray_keys,
    store_budget,
    with_users_deadline,
    with_users_duration,
)
from tisim.runs.budget.settings import BudgetSettings
from tisim.runs.budget.store import Budget, read_budget
from tisim.runs.combinations import (
    Choice,
    ChoicesByKey,
    at_most_jobs,
    combinations,
    distinct,
    refuse_lists,
    swept_keys,
)
from tisim.runs.defaults import default_grid, default_values
from tisim.runs.folder import BUDGET, claimed_for_results
from tisim.runs.plan import NAMED, plan_jobs, run_settings, swept_values
from tisim.runs.store import MANIFEST, Results, as_folder, read_results
from tisim.runs.sweep import complaints
from tisim.study import StudySettings, plan_study, run_study

LIST_KEYS = ("outages", "notes", "replay_columns", "axes")
"""The last parts of the keys whose one value is a list. A list of lists sweeps them."""


def sweep(keys: Mapping[str, Any] | None = None, /, **more: Any) -> Results:
    """Run every combination of the values, store the results, and return them as `read_results` does.

    The keys are those of `tisim run`, dotted or nested, and a list, a range or an array sweeps its key.
    `predictor`, `scenario` and `trace` also take objects; a list of traces within the list is one set
    of clips. The results go into `out`, or a new folder under outputs/, and the same call resumes there,
    also with more seeds or values. `experiment` names a folder whose study is run again.
    The report is written too with `plots=True`, or with `compare`, `reference` or `figure`.
    """
    values = _merged("sweep", keys, more)
    experiment = values.pop("experiment", None)
    earlier = None if experiment is None else as_folder(experiment, "experiment")
    others = without(values, StudySettings.model_fields)
    own = StudySettings.nested(without(values, others))
    shown = without(own, ["precision"])
    given = _grid({"plots": bool(shown)} | others)
    grid = without(default_grid(), given) | given
    study = plan_study(grid, given, StudySettings.parse(own), earlier)
    for device in {job.config["device"] for job in study.jobs}:
        check_device(device)
    root = expand_home(study.common.out) if study.common.out else new_folder("sweep")
    with claimed_for_results(root, MANIFEST):
        run_study(study, root)
        results = read_results(root.resolve())
        if lines := complaints(results):
            warnings.warn("\n".join(lines), stacklevel=2)
        if study.common.plots:
            from tisim.report.page import write_report  # loads seaborn

            write_report(results, **study.settings.model_dump(include={"compare", "reference"}) | shown)
    return results


def budget(keys: Mapping[str, Any] | None = None, /, **more: Any) -> Budget:
    """Find each predictor's limits, store them, and return them as `read_budget` does.

    The keys are those of `tisim budget`, given as for `sweep`. Only `predictor` may have several values.
    The page, with its figures and LaTeX tables, is written too with `plots=True` or with `figure`.
    """
    values = _merged("budget", keys, more)
    others = without(values, ReportSettings.model_fields)
    shown = ReportSettings.parse(ReportSettings.nested(without(values, others)))
    figure = budget_figures(shown)
    dotted = dict(_dotted(others))
    refuse_stray_keys(dotted)
    settings = BudgetSettings.parse(BudgetSettings.nested(section(dotted, "budget")), "budget")
    given = _grid({"plots": bool(shown.model_fields_set)} | without(dotted, ["budget"]))
    grid = without(_budget_defaults(), given) | given
    settings = with_users_deadline(settings, grid, given)
    grid = with_users_duration(settings, grid, given)
    refuse_lists(grid | {"predictor": []}, "in a budget, only predictor takes a list")
    chosen = list(combinations(grid))
    common = run_settings(chosen[0])
    jobs = as_budget_jobs(plan_jobs(chosen, swept_keys(grid), given), grid)
    shown.figure.for_values(Key.of("predictor", ["hold", *swept_values(jobs)["predictor"]]))
    check_device(common.device)
    folder = expand_home(common.out) if common.out else new_folder("budget")
    with claimed_for_results(folder, BUDGET):
        store_budget(jobs, settings, folder)
        found = read_budget(folder.resolve())
        if common.plots:
            write_budget_page(found, folder, figure)
    return found


def _budget_defaults() -> ChoicesByKey:
    defaults = default_values("budget")
    return default_grid() | _grid(
        {"duration": defaults["duration"], "predictor": defaults["predictor"].split(",")}
    )


def _merged(function: str, keys: Mapping[str, Any] | None, more: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(keys, Mapping | None):
        raise InputError(f"{function} takes a mapping such as {{'predictor': ['hold', 'ar']}}, not {keys!r}")
    return {**(keys or {}), **more}


def _grid(values: Mapping[str, Any]) -> ChoicesByKey:
    return {key: _choices(key, value) for key, value in _dotted(values)}


def _dotted(keys: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in keys.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping) and value and "_target_" not in value:
            yield from _dotted(value, f"{key}.")
        else:
            yield key, value


def _choices(key: str, given: Any) -> list[Choice]:
    values = [_plain(value) for value in _values(key, given)]
    if not values:
        raise InputError(f"{key}: the list is empty")
    choices = [_named(key, value) if key in NAMED else Choice(_text(value), value) for value in values]
    return distinct(_numbered(choices))


def _values(key: str, given: Any) -> list[Any]:
    is_one = isinstance(given, str | bytes | Mapping | Trace) or hasattr(given, "forecast")
    if is_one or not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0:
        return [given]
    values = at_most_jobs(given)
    if len(values) > MAX_JOBS:
        raise InputError(f"{key}: more values than the limit of {MAX_JOBS:,} jobs")
    if isinstance(given, set | frozenset):
        return sorted(values, key=str)
    takes_list = key.rpartition(".")[2] in LIST_KEYS or key.startswith(("read.columns.", "metrics.extra"))
    return [values] if takes_list and not any(isinstance(value, list | tuple) for value in values) else values


def _plain(value: Any) -> Any:
    """Paths, tuples and NumPy's numbers as JSON has them, and a metric as its name."""
    if isinstance(value, Metric):
        return as_source(value)
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, np.floating):
        return float(f"{value:.12g}")  # linspace(0, 0.4, 5) reaches 0.30000000000000004
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    return {key: _plain(inner) for key, inner in value.items()} if isinstance(value, dict) else value


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if callable(value):
        return short_name(value)
    try:
        return json.dumps(value, ensure_ascii=False, default=short_name)
    except TypeError:
        return short_name(value)


def _named(key: str, value: Any) -> Choice:
    if isinstance(value, str):
        return Choice(value, value)
    if key == "trace":
        return _clips(value if isinstance(value, list) else [value])
    if key == "scenario" and not isinstance(value, Scenario):
        raise InputError(f"scenario: expected a name, a file or what load_scenario returns, not {value!r}")
    if isinstance(value, Mapping):
        return Choice(str(value.get("name") or value.get("_target_")).rpartition(".")[2], value)
    return Choice(str(getattr(value, "name", "") or short_name(value)), value)


def _clips(traces: list[Any]) -> Choice:
    if not traces or not all(isinstance(trace, Trace) for trace in traces):
        raise InputError("trace: expected a name, a path, or what load_trace or load_traces returns")
    names = [trace.name for trace in traces]
    if len(set(names)) < len(names):
        raise InputError(f"trace: two clips are called {Counter(names).most_common(1)[0][0]}")
    return Choice(names[0] if len(names) == 1 else f"{Path(names[0]).name} and {len(names) - 1} more", traces)


def _numbered(choices: list[Choice]) -> list[Choice]:
    """Objects that would share a label become "Faded", "Faded 2" and so on."""
    seen = Counter({choice.text for choice in choices if _is_plain(choice.value)})
    numbered = []
    for choice in choices:
        if not _is_plain(choice.value):
            seen[choice.text] += 1
            if seen[choice.text] > 1:
                choice = _with_number(choice, seen[choice.text])
        numbered.append(choice)
    return numbered


def _with_number(choice: Choice, number: int) -> Choice:
    """Rows go by their trace's own name, so traces are renamed too."""
    value = choice.value
    if isinstance(value, list) and all(isinstance(each, Trace) for each in value):
        value = [replace(trace, name=f"{trace.name} {number}") for trace in value]
    return Choice(f"{choice.text} {number}", value)


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float | None)
