"""`tisim run`: plan the jobs, launch those that are left, and say how they went."""

import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tisim.cli.compose import Request, compose_request
from tisim.cli.exits import FAILED, interrupted, warn
from tisim.cli.launch import hydra_launcher, launcher_name
from tisim.cli.overrides import interpolated, single_values
from tisim.cli.ray import prepare_ray, run_isolated
from tisim.cli.report import write_page
from tisim.core.devices import check_device
from tisim.core.errors import InputError
from tisim.core.folder import new_folder
from tisim.report.terminal import print_summary, show
from tisim.runs.combinations import combinations, swept_keys
from tisim.runs.folder import claimed_for_results, discard
from tisim.runs.job import run_job
from tisim.runs.plan import Job, plan_jobs, run_settings
from tisim.runs.store import FAILURE, MANIFEST, PROVENANCE, Results, read_json
from tisim.runs.sweep import collect, job_progress, prepare

CAUSES_SHOWN = 5


def run(arguments: Sequence[str]) -> int:
    request = compose_request("run", arguments)
    if not request.multirun:
        single_values(request.grid, "add -m to sweep over them")
    if not prepare_ray(request.hydra):
        return run_isolated(["run", *arguments])
    jobs, out, plots = plan_request(request)
    root = out or new_folder("run")
    swept = swept_keys(request.grid)
    with claimed_for_results(root, MANIFEST):
        left = prepare(root, jobs, swept)
        if done := sum((root / job.folder / PROVENANCE).exists() for job in jobs):
            show([f"Resuming {root}: {done} of {len(jobs)} done."])
        return _conclude(_run_jobs(request, root, left), plots)


def plan_request(request: Request) -> tuple[list[Job], Path | None, bool]:
    """The jobs, and the two keys that are the same for all of them: `out` and `plots`."""
    single_values({key: request.grid[key] for key in ("out", "plots")}, "it cannot be swept")
    chosen = [interpolated(choices) for choices in combinations(request.grid)]
    settings = run_settings({key: choice.value for key, choice in chosen[0].items()})
    if launcher_name(request.hydra) not in ("submitit_slurm", "ray"):  # whose workers may have other hardware
        for choice in request.grid["device"]:
            check_device(choice.value)
    jobs = plan_jobs(chosen, swept_keys(request.grid), request.typed)
    return jobs, Path(settings.out) if settings.out else None, settings.plots


def _run_jobs(request: Request, root: Path, left: list[str]) -> Results:
    """Bad input that stops every job, or Ctrl-C in a single run, leaves nothing behind."""
    try:
        _launch(request, root, left)
    except KeyboardInterrupt:
        results = collect(root)
        if not results.swept and results.metrics.empty:
            discard(root)
            raise
        raise interrupted(root) from None
    results = collect(root)
    possible = results.jobs[results.jobs["status"] != "invalid"]
    if (possible["status"] == "failed").all() and not any(
        "traceback" in read_json(root / folder / FAILURE) for folder in possible["folder"]
    ):
        discard(root)
        raise InputError(possible["cause"].iloc[0])
    return results


def _launch(request: Request, root: Path, left: list[str]) -> None:
    launcher = launcher_name(request.hydra)
    if left == ["."] and launcher == "basic":
        run_job(root)
    elif left:
        try:
            with job_progress(root, left):
                hydra_launcher(request.hydra, root)([partial(run_job, root / folder) for folder in left])
        except Exception as error:
            message = f"the {launcher} launcher stopped: {type(error).__name__}: "
            message += textwrap.shorten(str(error), 300)
            if not any(root.glob(".submitit/*")) and collect(root).metrics.empty:
                discard(root)
                raise InputError(message) from None
            warn(message)  # such as a worker that ran out of memory; the finished jobs still count


def _conclude(results: Results, plots: bool) -> int:
    jobs = results.jobs
    if (jobs["status"] == "done").any():
        print_summary(results)
        show(["", f"Metrics: {results.folder / 'metrics.csv'}"], wrap=False)
        if plots:
            write_page(results.folder)
    unfinished = jobs[jobs["status"].isin(["failed", "pending"])]
    for job in unfinished.head(CAUSES_SHOWN).to_dict("records"):
        name = " ".join(f"{key}={job[key]}" for key in results.swept) or "the run"
        warn(f"{name} {'failed' if job['status'] == 'failed' else 'did not finish'}: {job['cause']}")
    if len(unfinished) and results.swept:
        warn(f"{len(unfinished)} of {len(jobs)} jobs have no result; see {results.folder / 'jobs.csv'}")
    elif (results.folder / FAILURE).exists():
        warn(f"the details are in {results.folder / FAILURE}")
    return FAILED if len(unfinished) else 0
