"""`tisim budget`: the keys of `tisim run`, with a list of predictors, and `budget.*`."""

from collections.abc import Sequence
from dataclasses import replace

from tisim.cli.compose import compose_request
from tisim.cli.overrides import single_values
from tisim.cli.run import plan_request
from tisim.cli.settings import settings_from
from tisim.core.errors import InputError
from tisim.core.folder import new_folder
from tisim.network.scenario.layers import section
from tisim.report.budget import run_budget
from tisim.report.terminal import show
from tisim.runs.budget.settings import BudgetSettings
from tisim.runs.folder import BUDGET, claimed_for_results, refuse_changes
from tisim.runs.inputs import job_scenario, job_traces, simulate_options
from tisim.runs.job import package_versions
from tisim.runs.store import FORMAT, read_json, write_json


def budget(arguments: Sequence[str]) -> None:
    request = compose_request("budget", arguments)
    if "samples" in request.typed or request.hydra.overrides.hydra:
        raise InputError("samples and Hydra's launchers belong to `tisim run`; a budget runs in one process")
    settings = settings_from(BudgetSettings, section(request.grid, "budget"), "budget")
    grid = {key: choices for key, choices in request.grid.items() if not key.startswith("budget.")}
    single_values(grid | {"predictor": grid["predictor"][:1]}, "only predictor takes a list here")
    jobs, out, plots = plan_request(replace(request, grid=grid))
    for job in jobs:
        if job.error:
            raise job.error
    config, predictors = jobs[0].config, [job.config["predictor"] for job in jobs]
    provenance = {
        "tisim_format": FORMAT,
        "packages": package_versions(),
        "config": config
        | {
            "predictor": {each["name"]: each for each in predictors},
            "budget": settings.model_dump(mode="json"),
        },
        "inputs": {name: digest for job in jobs for name, digest in job.inputs.items()},
    }
    folder = out or new_folder("budget")
    with claimed_for_results(folder, BUDGET):
        if (folder / "budget.csv").exists():
            refuse_changes(folder, read_json(folder / BUDGET), provenance)
        write_json(provenance, folder / BUDGET)
        traces, seeds = (
            job_traces(config, jobs[0].inputs),
            range(config["seed"], config["seed"] + config["seeds"]),
        )
        try:
            run_budget(
                traces,
                job_scenario(config),
                predictors,
                seeds,
                settings,
                folder,
                plots=plots,
                **simulate_options(config),
            )
        finally:
            if not (folder / "budget.csv").exists():
                (folder / BUDGET).unlink()
    show(["", f"Limits: {folder / 'budget.csv'}", *[f"Report: {folder / 'report.html'}"] * plots], wrap=False)
