"""`tisim budget`: the keys of `tisim run`, with a list of predictors, and `budget.*`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tisim.cli.compose import Request, compose_request
from tisim.cli.launch import hydra_launcher
from tisim.cli.overrides import single_values
from tisim.cli.ray import prepare_ray, run_isolated
from tisim.cli.report import take_report_keys
from tisim.cli.run import job_configs, plan_request
from tisim.cli.settings import settings_from
from tisim.cli.show_config import show_config
from tisim.core.errors import InputError
from tisim.core.folder import new_folder
from tisim.core.keys import section, without
from tisim.core.settings import unknown_key
from tisim.report.budget import budget_figures, present_budget
from tisim.report.keys import Key
from tisim.runs.budget.find import find_budget
from tisim.runs.budget.settings import BudgetSettings
from tisim.runs.budget.store import LIMITS, Budget, write_budget
from tisim.runs.combinations import Choice
from tisim.runs.defaults import default_grid
from tisim.runs.folder import BUDGET, claimed_for_results, refuse_changes
from tisim.runs.inputs import job_scenario, job_traces, simulate_options
from tisim.runs.plan import Job, swept_values
from tisim.runs.provenance import package_versions
from tisim.runs.store import FORMAT, read_json, write_json

USERS_DEADLINE = "5ms"
BUDGET_DURATION = "10s"
"""That of conf/budget.yaml."""


def budget(arguments: Sequence[str]) -> int:
    keys, shown = take_report_keys(arguments)
    figure = budget_figures(shown)
    request = compose_request("budget", keys)
    if "samples" in request.typed:
        raise InputError("samples belongs to `tisim run`; a budget keeps none")
    for key in {"search", "metric", "target"}.intersection(request.typed):
        raise InputError(unknown_key(key, [f"budget.{key}"], []))
    settings = _settings(request)
    request = replace(request, grid=without(request.grid, ["budget"]))
    if settings.search == ("users",):
        request = _lengthened(request)
    if request.flags.cfg:
        searches = {"budget": settings.model_dump(mode="json")}
        show_config(request, [config | searches for config in job_configs(request)])
        return 0
    if not prepare_ray(request.hydra):
        return run_isolated(["budget", *arguments])
    jobs, out, plots = _plan(request)
    shown.figure.for_values(Key.of("predictor", ["hold", *swept_values(jobs)["predictor"]]))
    provenance = _provenance(jobs, settings)
    folder = out or new_folder("budget")
    with claimed_for_results(folder, BUDGET):
        if (folder / LIMITS).exists():
            refuse_changes(folder, read_json(folder / BUDGET), provenance)
        else:
            write_json(provenance, folder / BUDGET)
            try:
                write_budget(_search(request, jobs, settings, folder), provenance, folder)
            finally:
                if not (folder / LIMITS).exists() and not (folder / ".submitit").exists():
                    (folder / BUDGET).unlink()
        present_budget(folder, figure, plots)
    return 0


def _settings(request: Request) -> BudgetSettings:
    """The default scenario's deadline of 1 ms leaves no room for a queue, so users get a longer one."""
    grid, keys = request.grid, section(request.grid, "budget")
    settings = settings_from(BudgetSettings, keys, "budget")
    is_default = "scenario" not in request.typed and grid["scenario"] == default_grid()["scenario"]
    if "users" not in settings.search or not is_default or "scenario.deadline" in grid:
        return settings
    deadline = {"users.deadline": [Choice(USERS_DEADLINE, USERS_DEADLINE)]}
    return settings_from(BudgetSettings, deadline | keys, "budget")


def _lengthened(request: Request) -> Request:
    """A predictive sender sends most at its start, which a short trace would repeat too often."""
    if "duration" in request.typed or request.grid["duration"][0].text != BUDGET_DURATION:
        return request
    return replace(request, grid=request.grid | {"duration": default_grid()["duration"]})


def _plan(request: Request) -> tuple[list[Job], Path | None, bool]:
    """As `plan_request`, with a job for each predictor."""
    grid = request.grid
    single_values(grid | {"predictor": grid["predictor"][:1]}, "only predictor takes a list here")
    jobs, out, plots = plan_request(request)
    for job in jobs:
        if job.error:
            raise job.error
        if grid["seeds"][0].value is None:  # a run would take one; here each search chooses
            job.config["seeds"] = None
    return jobs, out, plots


def _provenance(jobs: list[Job], settings: BudgetSettings) -> dict[str, Any]:
    predictors = {job.config["predictor"]["name"]: job.config["predictor"] for job in jobs}
    return {
        "tisim_format": FORMAT,
        "packages": package_versions(),
        "config": jobs[0].config | {"predictor": predictors, "budget": settings.model_dump(mode="json")},
        "inputs": {name: digest for job in jobs for name, digest in job.inputs.items()},
    }


def _search(request: Request, jobs: list[Job], settings: BudgetSettings, folder: Path) -> Budget:
    config = jobs[0].config
    load = partial(job_traces, config, jobs[0].inputs)
    return find_budget(
        load(),
        job_scenario(config),
        [job.config["predictor"] for job in jobs],
        settings,
        seed=config["seed"],
        seeds=config["seeds"],
        launcher=hydra_launcher(request.hydra, folder, [config["device"]]),
        load=load,
        **simulate_options(config),
    )
