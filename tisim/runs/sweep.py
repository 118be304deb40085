"""A run or a sweep in its folder: what is left to do, doing it, and the tables at the root."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from threading import Event, Thread

from tisim.core.errors import InputError
from tisim.core.files import remove_scratch
from tisim.core.progress import progress
from tisim.runs.cores import on_cores
from tisim.runs.folder import discard, refuse, refuse_changes, refuse_other_format
from tisim.runs.inputs import trace_key
from tisim.runs.job import record_failure, run_job
from tisim.runs.launcher import Launcher, in_process
from tisim.runs.plan import Job
from tisim.runs.provenance import package_versions
from tisim.runs.spreadsheet import write_csv
from tisim.runs.store import (
    FAILURE,
    FORMAT,
    JOB,
    MANIFEST,
    PROVENANCE,
    Results,
    read_json,
    read_manifest,
    write_json,
)


def prepare(root: Path, jobs: Sequence[Job], swept: list[str]) -> list[Job]:
    """Write the plan into the claimed folder `root`, and return the jobs left to run."""
    if (root / MANIFEST).exists():
        _resume(root, jobs)
    listed = [{"folder": job.folder, "values": job.values, "invalid": job.invalid} for job in jobs]
    write_json({"tisim_format": FORMAT, "swept": swept, "jobs": listed}, root / MANIFEST)
    left = []
    for job in jobs:
        folder = root / job.folder
        if job.invalid or (folder / PROVENANCE).exists():
            continue
        folder.mkdir(parents=True, exist_ok=True)
        remove_scratch(folder)
        (folder / FAILURE).unlink(missing_ok=True)
        write_json({key: getattr(job, key) for key in ("values", "config", "inputs", "notes")}, folder / JOB)
        if job.error:
            record_failure(job.error, folder)
        else:
            left.append(job)
    return sorted(left, key=lambda job: trace_key(job.config))  # so that each trace loads once


def run_jobs(root: Path, jobs: Sequence[Job], launcher: Launcher = in_process, workers: int = 1) -> Results:
    """Run the prepared jobs. Bad input that stops all of them, or Ctrl-C in a single run, leaves nothing.

    Several `workers` take the place of the launcher.
    """
    pool = on_cores(workers) if workers > 1 else nullcontext(launcher)
    try:
        with pool as launch, _job_progress([root / job.folder for job in jobs]):
            launch([partial(run_job, job, root) for job in jobs])
    except KeyboardInterrupt:
        results = collect(root)
        if launcher is in_process and not results.swept and results.metrics.empty:
            discard(root)
        raise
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
    if results.swept:
        write_csv(results.jobs, root / "jobs.csv")
        if len(results.metrics):
            write_csv(results.metrics, root / "metrics.csv")
    return results


def complaints(results: Results, most: int = 5) -> list[str]:
    """A line each on the first jobs without a result, and one on where to read more."""
    unfinished = results.jobs[results.jobs["status"].isin(["failed", "pending"])]
    lines = []
    for job in unfinished.head(most).to_dict("records"):
        name = " ".join(f"{key}={job[key]}" for key in results.swept) or "the run"
        outcome = "failed" if job["status"] == "failed" else "did not finish"
        lines.append(f"{name} {outcome}: {job['cause']}")
    if lines and results.swept:
        count = f"{len(unfinished)} of {len(results.jobs)} jobs"
        lines.append(f"{count} have no result; see {results.folder / 'jobs.csv'}")
    elif lines and (results.folder / FAILURE).exists():
        lines.append(f"the details are in {results.folder / FAILURE}")
    return lines


def _resume(root: Path, jobs: Sequence[Job]) -> None:
    """Give each job the folder that it had. Whatever has finished must be what this command would make."""
    manifest = read_manifest(root)
    stored = {frozenset(job["values"].items()): job["folder"] for job in manifest["jobs"]}
    if not any((root / folder / PROVENANCE).exists() for folder in stored.values()):
        discard(root, keep_queue=True)
        return
    refuse_other_format(root, manifest)
    if changed := stored.keys() ^ {frozenset(job.values.items()) for job in jobs}:
        example = " ".join(f"{key}={value}" for key, value in sorted(max(changed, key=len)))
        refuse(root, f"only one of them has the job {example}")
    for job in jobs:
        job.folder = stored[frozenset(job.values.items())]
        if not (root / job.folder / PROVENANCE).exists():
            continue
        if job.error:
            raise InputError(f"out: {root} cannot be resumed: {job.error}")
        if "predictor" in job.objects:
            refuse(root, "nothing tells whether a predictor given as an object is still the same")
        wanted = vars(job) | {"packages": package_versions()}
        refuse_changes(root, read_json(root / job.folder / PROVENANCE), wanted)


@contextmanager
def _job_progress(folders: list[Path]) -> Iterator[None]:
    """Show a bar over the jobs. It watches their folders, so it works wherever they run."""
    if len(folders) < 2:
        yield
        return
    stop = Event()

    def watch(advance: Callable[[float], None]) -> None:
        left = folders
        while not stop.wait(0.5 + len(left) / 2000):
            running = [folder for folder in left if not _has_ended(folder)]
            advance(len(left) - len(running))
            left = running

    with progress(f"{len(folders)} jobs", len(folders)) as advance:
        watcher = Thread(target=watch, args=[advance], daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()


def _has_ended(folder: Path) -> bool:
    return (folder / PROVENANCE).exists() or (folder / FAILURE).exists()
