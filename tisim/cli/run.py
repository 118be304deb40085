"""`tisim run`: plan the jobs, launch those that are left, and say how they went."""

import shlex
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from tisim.cli.compose import Request, compose_request
from tisim.cli.launch import launch, launcher_name
from tisim.cli.main import FAILED
from tisim.cli.overrides import interpolated, single_values
from tisim.cli.ray import prepare_ray, run_isolated
from tisim.devices import check_device
from tisim.errors import InputError
from tisim.report.terminal import print_summary, show
from tisim.runs.folder import claimed, discard, new_folder
from tisim.runs.grid import combinations, swept_keys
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
    with claimed(root, MANIFEST):
        left = prepare(root, jobs, swept)
        if done := sum((root / job.folder / PROVENANCE).exists() for job in jobs):
            show([f"Resuming {root}: {done} of {len(jobs)} done."])
        (_run_sweep if swept else _run_one)(request, root, left)
        return _conclude(collect(root), plots)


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


def _run_one(request: Request, root: Path, left: list[str]) -> None:
    """A single run that meets bad input, or is interrupted, leaves nothing behind."""
    try:
        if launcher_name(request.hydra) == "basic":
            run_job(root)
        else:
            _launch(request, root, left)
        if (root / FAILURE).exists() and "traceback" not in (failure := read_json(root / FAILURE)):
            raise InputError(failure["cause"])
    except (InputError, KeyboardInterrupt):
        if not (root / PROVENANCE).exists():
            discard(root)
        raise


def _run_sweep(request: Request, root: Path, left: list[str]) -> None:
    try:
        _launch(request, root, left)
    except KeyboardInterrupt:
        collect(root)
        raise KeyboardInterrupt(f"The same command with out={shlex.quote(str(root))} resumes it.") from None


def _launch(request: Request, root: Path, left: list[str]) -> None:
    try:
        if left:
            with job_progress(root, left):
                launch(request.hydra, root, left)
    except Exception as error:
        cause = textwrap.shorten(f"{type(error).__name__}: {error}", 300)
        message = f"the {launcher_name(request.hydra)} launcher stopped: {cause}"
        if not any(any(root.glob(sign)) for sign in (PROVENANCE, f"jobs/*/{PROVENANCE}", ".submitit/*")):
            discard(root)
            raise InputError(message) from None
        _warn(message)  # such as a worker that ran out of memory; the finished jobs still count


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
        _warn(f"{name} {'failed' if job['status'] == 'failed' else 'did not finish'}: {job['cause']}")
    if len(unfinished) and results.swept:
        _warn(f"{len(unfinished)} of {len(jobs)} jobs have no result; see {results.folder / 'jobs.csv'}")
    elif (results.folder / FAILURE).exists():
        _warn(f"the details are in {results.folder / FAILURE}")
    return FAILED if len(unfinished) else 0


def write_page(folder: Path) -> None:
    from tisim.report.page import write_report

    page = write_report(folder)
    show([f"Report:  {page}", f"Plots:   {folder / 'figures'} (PNG and PDF)"], wrap=False)


def _warn(message: str) -> None:
    print(f"tisim: {message}", file=sys.stderr)
