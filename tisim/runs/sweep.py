"""A run or a sweep in its folder: what is left to do, doing it, and the tables at the root."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import Any

from tisim.core.errors import InputError
from tisim.core.files import remove_scratch
from tisim.core.progress import progress
from tisim.runs.cores import on_cores
from tisim.runs.folder import claimed_for_results, copy_job, discard, remove_job
from tisim.runs.inputs import trace_key
from tisim.runs.job import is_complete, record_failure, run_job
from tisim.runs.launcher import Launcher, in_process
from tisim.runs.plan import Job
from tisim.runs.resume import assign_folders
from tisim.runs.spreadsheet import write_csv
from tisim.runs.store import (
    FAILURE,
    FORMAT,
    JOB,
    MANIFEST,
    Results,
    read_json,
    read_manifest,
    write_json,
)


def prepare(
    root: Path, jobs: Sequence[Job], swept: list[str], extras: Mapping[str, Any] | None = None
) -> list[Job]:
    """Write the plan into the claimed folder `root`, and return the jobs left to run.

    `extras` are further entries of the manifest.
    """
    if (root / MANIFEST).exists():
        assign_folders(root, jobs)
    listed = [{"folder": job.folder, "values": job.values, "invalid": job.invalid} for job in jobs]
    write_json({"tisim_format": FORMAT, "swept": swept, "jobs": listed, **(extras or {})}, root / MANIFEST)
    if jobs[0].folder != "." and (root / JOB).exists():  # It was a single run, whose files are now in jobs/.
        remove_job(root)
    left = []
    for job in jobs:
        folder = root / job.folder
        if job.invalid:
            continue
        folder.mkdir(parents=True, exist_ok=True)
        remove_scratch(folder)
        (folder / FAILURE).unlink(missing_ok=True)
        plan = {key: getattr(job, key) for key in ("values", "config", "inputs", "notes")}
        if is_complete(job, root):
            if read_json(folder / JOB)["config"] != job.config:  # More seeds had been asked for.
                write_json(plan, folder / JOB)
            continue
        write_json(plan, folder / JOB)
        if job.error:
            record_failure(job.error, folder)
        else:
            left.append(job)
    return sorted(left, key=lambda job: trace_key(job.config))  # so that each trace loads once


@contextmanager
def running(root: Path, launcher: Launcher, workers: int) -> Iterator[Callable[[Sequence[Job]], Results]]:
    """Yield a function that runs prepared jobs. Several `workers` take the place of the launcher.

    Bad input that stops all the jobs, or Ctrl-C in a single run without a result, leaves nothing.
    """
    try:
        with on_cores(workers) if workers > 1 else nullcontext(launcher) as launch:
            yield partial(_run_jobs, root, launch)
    except KeyboardInterrupt:
        results = collect(root)
        if launcher is in_process and not results.swept and not results.finished:
            discard(root)
        raise


def _run_jobs(root: Path, launch: Launcher, jobs: Sequence[Job]) -> Results:
    with _job_progress(root, jobs):
        launch([partial(run_job, job, root) for job in jobs])
    results = collect(root)
    possible = results.jobs[results.jobs["status"] != "invalid"]
    if (possible["status"] == "failed").all():
        failures = [read_json(root / folder / FAILURE) for folder in possible["folder"]]
        if not any("traceback" in failure for failure in failures):
            discard(root)
            raise InputError(failures[0]["cause"])
    return results


def collect(root: Path) -> Results:
    """Write a sweep's metrics.csv and jobs.csv, from the jobs as they stand."""
    results = Results(root, read_manifest(root))
    if list(results.jobs["folder"]) != ["."]:
        write_csv(results.jobs, root / "jobs.csv")
        if len(results.metrics):
            write_csv(results.metrics, root / "metrics.csv")
    return results


def store_merged(results: Results, out: Path) -> Results:
    """Copy the jobs into `out`, which then stands by itself. Its tables hold the stored bytes."""
    with claimed_for_results(out, None):
        jobs = [entry | {"folder": f"jobs/{number}"} for number, entry in enumerate(results.manifest["jobs"])]
        for source, target in zip(results.manifest["jobs"], jobs, strict=True):
            copy_job(results.folder / source["folder"], out / target["folder"])
        write_json(results.manifest | {"jobs": jobs}, out / MANIFEST)
        return collect(out)


def complaints(results: Results, most: int = 5) -> list[str]:
    """A line each on the first jobs that lack results, and one on where to read more."""
    unfinished = results.jobs[(results.jobs["status"] != "invalid") & (results.jobs["cause"] != "")]
    lines = []
    for job in unfinished.head(most).to_dict("records"):
        name = " ".join(f"{key}={job[key]}" for key in results.swept) or "the run"
        outcome = "failed" if job["status"] == "failed" else "did not finish"
        lines.append(f"{name} {outcome}: {job['cause']}")
    if lines and results.swept:
        count = f"{len(unfinished)} of {len(results.jobs)} jobs"
        lines.append(f"{count} lack results; see {results.folder / 'jobs.csv'}")
    elif lines and (results.folder / FAILURE).exists():
        lines.append(f"the details are in {results.folder / FAILURE}")
    return lines


@contextmanager
def _job_progress(root: Path, jobs: Sequence[Job]) -> Iterator[None]:
    """Show a bar over the jobs. It watches their folders, so it works wherever they run."""
    if len(jobs) < 2:
        yield
        return
    stop = Event()

    def watch(advance: Callable[[float], None]) -> None:
        left = jobs
        while not stop.wait(0.5 + len(left) / 2000):
            unfinished = [job for job in left if not _has_ended(job, root)]
            advance(len(left) - len(unfinished))
            left = unfinished

    with progress(f"{len(jobs)} jobs", len(jobs)) as advance:
        watcher = Thread(target=watch, args=[advance], daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()


def _has_ended(job: Job, root: Path) -> bool:
    return is_complete(job, root) or (root / job.folder / FAILURE).exists()
