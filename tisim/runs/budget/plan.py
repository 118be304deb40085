"""From a budget's keys to its stored limits, for `tisim budget` and `tisim.budget` alike."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from tisim.clock import MILLISECOND
from tisim.core.errors import InputError
from tisim.core.settings import unknown_key
from tisim.runs.budget.find import find_budget
from tisim.runs.budget.settings import BudgetSettings
from tisim.runs.budget.store import LIMITS, write_budget
from tisim.runs.combinations import ChoicesByKey
from tisim.runs.defaults import default_grid, default_values
from tisim.runs.folder import BUDGET, QUEUE, refuse_changes
from tisim.runs.inputs import job_scenario, simulate_options
from tisim.runs.launcher import Launcher, in_process
from tisim.runs.plan import Job
from tisim.runs.provenance import package_versions
from tisim.runs.store import FORMAT, read_json, write_json

USERS_DEADLINE = 5 * MILLISECOND


def refuse_stray_keys(typed: Collection[str]) -> None:
    if "samples" in typed:
        raise InputError("samples belongs to `tisim run`; a budget keeps none")
    if "budget" in typed:
        raise InputError("budget: it is a group of keys, such as budget.search=loss")
    for key in {"search", "metric", "target"}.intersection(typed):
        raise InputError(unknown_key(key, [f"budget.{key}"], []))


def with_users_deadline(
    settings: BudgetSettings, grid: ChoicesByKey, typed: Collection[str]
) -> BudgetSettings:
    """The default scenario's deadline of 1 ms leaves no room for a queue, so users get a longer one."""
    is_default = "scenario" not in typed and grid["scenario"] == default_grid()["scenario"]
    has_deadline = "scenario.deadline" in grid or "deadline" in settings.users.model_fields_set
    if "users" not in settings.search or not is_default or has_deadline:
        return settings
    users = settings.users.model_copy(update={"deadline": USERS_DEADLINE})
    return settings.model_copy(update={"users": users})


def with_users_duration(settings: BudgetSettings, grid: ChoicesByKey, typed: Collection[str]) -> ChoicesByKey:
    """A predictive sender sends most at its start, which a short trace would repeat too often."""
    is_default = "duration" not in typed and grid["duration"][0].text == default_values("budget")["duration"]
    if settings.search != ("users",) or not is_default:
        return grid
    return grid | {"duration": default_grid()["duration"]}


def as_budget_jobs(jobs: list[Job], grid: ChoicesByKey) -> list[Job]:
    """A budget needs every predictor's job. Without `seeds`, each search chooses its own number."""
    for job in jobs:
        if job.error:
            raise job.error
        if grid["seeds"][0].value is None:
            job.config["seeds"] = None
    return jobs


def store_budget(
    jobs: list[Job], settings: BudgetSettings, folder: Path, launcher: Launcher = in_process
) -> None:
    """Search and write into `folder`, unless it holds this very budget already."""
    provenance, config = _provenance(jobs, settings), jobs[0].config
    if (folder / LIMITS).exists():
        refuse_changes(folder, read_json(folder / BUDGET), provenance)
        return
    write_json(provenance, folder / BUDGET)
    try:
        budget = find_budget(
            jobs[0].traces(),
            job_scenario(config),
            [job.predictor for job in jobs],
            settings,
            seed=config["seed"],
            seeds=config["seeds"],
            launcher=launcher,
            load=jobs[0].traces,
            **simulate_options(config),
        )
        write_budget(budget, provenance, folder)
    finally:
        if not (folder / LIMITS).exists() and not (folder / QUEUE).exists():
            (folder / BUDGET).unlink()


def _provenance(jobs: list[Job], settings: BudgetSettings) -> dict[str, Any]:
    predictors = {job.config["predictor"]["name"]: job.config["predictor"] for job in jobs}
    return {
        "tisim_format": FORMAT,
        "packages": package_versions(),
        "config": jobs[0].config | {"predictor": predictors, "budget": settings.model_dump(mode="json")},
        "inputs": {name: digest for job in jobs for name, digest in job.inputs.items()},
    }
