"""`tisim run`: plan the jobs, launch those that are left, and say how they went."""

from collections.abc import Sequence
from pathlib import Path

from tisim.cli.compose import Request, compose_request
from tisim.cli.exits import FAILED, interrupted, warn
from tisim.cli.launch import LauncherStopped, hydra_launcher, is_remote
from tisim.cli.overrides import single_values
from tisim.cli.ray import prepare_ray, run_isolated
from tisim.cli.references import interpolated
from tisim.cli.report import write_page
from tisim.cli.show_config import show_config
from tisim.core.devices import check_device
from tisim.core.errors import InputError
from tisim.core.folder import new_folder
from tisim.report.terminal import print_summary, show
from tisim.runs.combinations import Choice, combinations, swept_keys
from tisim.runs.folder import QUEUE, claimed_for_results, discard
from tisim.runs.plan import Job, plan_jobs, resolve_jobs, run_settings
from tisim.runs.store import MANIFEST, PROVENANCE, Results
from tisim.runs.sweep import collect, complaints, prepare, run_jobs


def run(arguments: Sequence[str]) -> int:
    request = compose_request("run", arguments)
    if not request.multirun:
        single_values(request.grid, "add -m to sweep over them")
    if request.flags.cfg:
        show_config(request, job_configs(request))
        return 0
    if request.hydra and not prepare_ray(request.hydra):
        return run_isolated(["run", *arguments])
    jobs, out, plots = plan_request(request)
    root = out or new_folder("run")
    with claimed_for_results(root, MANIFEST):
        left = prepare(root, jobs, swept_keys(request.grid))
        if done := sum((root / job.folder / PROVENANCE).exists() for job in jobs):
            show([f"Resuming {root}: {done} of {len(jobs)} done."])
        return conclude(_launched(request, root, left), plots)


def plan_request(request: Request) -> tuple[list[Job], Path | None, bool]:
    """The jobs, and the two keys that are the same for all of them: `out` and `plots`."""
    chosen = _combinations(request)
    settings = run_settings(chosen[0])
    if not is_remote(request.hydra):
        for choices in chosen:
            check_device(choices["device"].value)
    jobs = plan_jobs(chosen, swept_keys(request.grid), request.typed)
    return jobs, Path(settings.out) if settings.out else None, settings.plots


def job_configs(request: Request) -> list[dict[str, object]]:
    """Every key of every job, with its scenario and predictor written out."""
    chosen = _combinations(request)
    common = run_settings(chosen[0]).model_dump(include={"plots", "out"})
    jobs = resolve_jobs(chosen, swept_keys(request.grid))
    if error := jobs[0].error if all(job.error for job in jobs) else None:
        raise error
    return [job.config | common for job in jobs if not job.error]


def _combinations(request: Request) -> list[dict[str, Choice]]:
    for key in ("out", "plots"):
        if len(request.grid[key]) > 1:
            raise InputError(f"{key}: it cannot be swept")
    return [interpolated(choices) for choices in combinations(request.grid)]


def _launched(request: Request, root: Path, jobs: list[Job]) -> Results:
    devices = {job.config["device"] for job in jobs}
    try:
        return run_jobs(root, jobs, hydra_launcher(request.hydra, root, devices))
    except KeyboardInterrupt:
        raise interrupted(root) if (root / MANIFEST).exists() else KeyboardInterrupt from None
    except LauncherStopped as error:
        results = collect(root)
        if results.metrics.empty and not any(root.glob(f"{QUEUE}/*/")):
            discard(root)
            raise InputError(str(error)) from None
        warn(str(error))  # such as a worker that ran out of memory; the finished jobs still count
        return results


def conclude(results: Results, plots: bool) -> int:
    """Print the summary and any failures, write the page, and return the exit code."""
    if (results.jobs["status"] == "done").any():
        print_summary(results)
        show(["", f"Metrics: {results.folder / 'metrics.csv'}"], wrap=False)
        if plots:
            write_page(results.folder)
    lines = complaints(results)
    for line in lines:
        warn(line)
    return FAILED if lines else 0
