"""`tisim budget`: the keys of `tisim run`, with a list of predictors, and `budget.*`."""

from collections.abc import Sequence
from dataclasses import replace

from tisim.cli.compose import compose_request
from tisim.cli.launch import hydra_launcher
from tisim.cli.overrides import single_values
from tisim.cli.ray import prepare_ray, run_isolated
from tisim.cli.report import take_report_keys
from tisim.cli.run import job_configs, plan_request
from tisim.cli.settings import settings_from
from tisim.cli.show_config import show_config
from tisim.core.folder import new_folder
from tisim.core.keys import section, without
from tisim.report.budget import budget_figures, present_budget
from tisim.report.keys import Key
from tisim.runs.budget.plan import (
    as_budget_jobs,
    refuse_stray_keys,
    store_budget,
    with_users_deadline,
    with_users_duration,
)
from tisim.runs.budget.settings import BudgetSettings
from tisim.runs.folder import BUDGET, claimed_for_results
from tisim.runs.plan import swept_values


def budget(arguments: Sequence[str]) -> int:
    keys, shown = take_report_keys(arguments)
    figure = budget_figures(shown)
    request = compose_request("budget", keys)
    refuse_stray_keys(request.typed)
    settings = settings_from(BudgetSettings, section(request.grid, "budget"), "budget")
    settings = with_users_deadline(settings, request.grid, request.typed)
    grid = with_users_duration(settings, without(request.grid, ["budget"]), request.typed)
    request = replace(request, grid=grid)
    if request.flags.cfg:
        searches = {"budget": settings.model_dump(mode="json")}
        show_config(request, [config | searches for config in job_configs(request)])
        return 0
    if not prepare_ray(request.hydra):
        return run_isolated(["budget", *arguments])
    single_values(grid | {"predictor": grid["predictor"][:1]}, "only predictor takes a list here")
    jobs, out, plots = plan_request(request)
    jobs = as_budget_jobs(jobs, grid)
    shown.figure.for_values(Key.of("predictor", ["hold", *swept_values(jobs)["predictor"]]))
    folder = out or new_folder("budget")
    with claimed_for_results(folder, BUDGET):
        launcher = hydra_launcher(request.hydra, folder, [jobs[0].config["device"]])
        store_budget(jobs, settings, folder, launcher)
        present_budget(folder, figure, plots)
    return 0
