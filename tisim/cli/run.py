"""`tisim run`: plan the jobs, launch those that are left, and say how they went."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from tisim.cli.compose import Request, compose_request
from tisim.cli.exits import FAILED, interrupted, warn
from tisim.cli.launch import hydra_launcher, is_remote
from tisim.cli.overrides import single_values
from tisim.cli.ray import prepare_ray, run_isolated
from tisim.cli.references import interpolated
from tisim.cli.report import present
from tisim.cli.settings import settings_from
from tisim.cli.show_config import show_config
from tisim.core.devices import check_device
from tisim.core.errors import InputError
from tisim.core.folder import new_folder
from tisim.core.keys import without
from tisim.report.settings import ReportSettings
from tisim.report.terminal import show
from tisim.runs.combinations import Choice, combinations, refuse_swept, swept_keys
from tisim.runs.folder import QUEUE, claimed_for_results, discard
from tisim.runs.launcher import LauncherStopped, in_process
from tisim.runs.plan import (
    Job,
    plan_jobs,
    refuse_if_none_can_run,
    resolve_jobs,
    run_settings,
)
from tisim.runs.store import MANIFEST, Results
from tisim.runs.sweep import collect, complaints
from tisim.study import Study, StudySettings, plan_study, run_study

Shown = TypeVar("Shown", bound=ReportSettings)


def run(arguments: Sequence[str]) -> int:
    request, settings = split_own_keys(compose_request("run", arguments), StudySettings)
    grid = dict(request.grid)
    earlier = Path(grid.pop("experiment")[0].value) if "experiment" in grid else None
    if not request.multirun:
        single_values(grid, "add -m to sweep over them")
    plan = partial(plan_study, grid, request.typed, settings, earlier, interpolated)
    if request.flags.cfg:
        show_config(request, [job.config for job in plan().jobs] if earlier else job_configs(request))
        return 0
    if request.hydra and not prepare_ray(request.hydra):
        return run_isolated(["run", *arguments])
    study = plan()
    _check_devices(request, study.jobs)
    root = Path(study.common.out or new_folder("run"))
    with claimed_for_results(root, MANIFEST):
        results = _carried_out(request, root, study)
        return conclude(results, partial(present, settings=study.settings, plots=study.common.plots))


def conclude(results: Results, present: Callable[[Results], None]) -> int:
    """Present what there is, name any failures, and return the exit code."""
    lines = complaints(results)
    try:
        if (results.jobs["status"] == "done").any():
            present(results)
    finally:  # A failure may be why they cannot be presented, if it was the reference's.
        for line in lines:
            warn(line)
    return FAILED if lines else 0


def split_own_keys(request: Request, model: type[Shown]) -> tuple[Request, Shown]:
    """The keys of `model` belong to no job, so they may differ when a run is resumed."""
    grid = without(request.grid, model.model_fields)
    own = {key: choices for key, choices in request.grid.items() if key not in grid}
    return replace(request, grid=grid), settings_from(model, own)


def plan_request(request: Request) -> tuple[list[Job], Path | None, bool]:
    """The jobs, and the two keys that are the same for all of them: `out` and `plots`."""
    chosen = _combinations(request)
    settings = run_settings(chosen[0])
    jobs = plan_jobs(chosen, swept_keys(request.grid), request.typed)
    _check_devices(request, jobs)
    return jobs, Path(settings.out) if settings.out else None, settings.plots


def job_configs(request: Request) -> list[dict[str, object]]:
    """Every key of every job, with its scenario and predictor written out."""
    chosen = _combinations(request)
    common = run_settings(chosen[0]).model_dump(include={"plots", "out"})
    jobs = resolve_jobs(chosen, swept_keys(request.grid))
    refuse_if_none_can_run(jobs)
    return [job.config | common for job in jobs if not job.error]


def _combinations(request: Request) -> list[dict[str, Choice]]:
    refuse_swept(request.grid, "out", "plots")
    return [interpolated(choices) for choices in combinations(request.grid)]


def _check_devices(request: Request, jobs: list[Job]) -> None:
    if not is_remote(request.hydra):
        for device in {job.config["device"] for job in jobs}:
            check_device(device)


def _carried_out(request: Request, root: Path, study: Study) -> Results:
    def announce(state: str) -> None:
        show([f"Resuming {root}: {state}."])

    launcher = hydra_launcher(request.hydra, root, {job.config["device"] for job in study.jobs})
    is_left_to_us = launcher is in_process and not (request.hydra and request.hydra.overrides.hydra)
    try:
        return run_study(study, root, launcher, is_left_to_us, announce)
    except KeyboardInterrupt:
        raise interrupted(root) if (root / MANIFEST).exists() else KeyboardInterrupt from None
    except LauncherStopped as error:
        results = collect(root)
        if results.metrics.empty and not any(root.glob(f"{QUEUE}/*/")):
            discard(root)
            raise InputError(str(error)) from None
        warn(str(error))  # such as a worker that ran out of memory; the finished jobs still count
        return results
