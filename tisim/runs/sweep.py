"""A run or a sweep in its folder: what is left to do, and the tables at the root."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.runs.folder import discard, refuse, refuse_changes
from tisim.runs.inputs import trace_key
from tisim.runs.job import package_versions, record_failure
from tisim.runs.plan import Job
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


def prepare(root: Path, jobs: Sequence[Job], swept: list[str]) -> list[str]:
    """Write the plan into the claimed folder `root`, and return the folders of the jobs left to run."""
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
        (folder / FAILURE).unlink(missing_ok=True)
        write_json({key: getattr(job, key) for key in ("values", "config", "inputs", "notes")}, folder / JOB)
        if job.error:
            record_failure(job.error, folder)
        else:
            left.append(job)
    return [job.folder for job in sorted(left, key=lambda job: trace_key(job.config))]  # each loads once


def collect(root: Path) -> Results:
    """Write a sweep's metrics.csv and jobs.csv, from the jobs as they stand."""
    results = Results(root, read_manifest(root))
    if results.swept:
        write_csv(results.jobs, root / "jobs.csv")
        if len(results.metrics):
            write_csv(results.metrics, root / "metrics.csv")
    return results


def _resume(root: Path, jobs: Sequence[Job]) -> None:
    """Give each job the folder that it had. Whatever has finished must be what this command would make."""
    manifest = read_manifest(root)
    stored = {frozenset(job["values"].items()): job["folder"] for job in manifest["jobs"]}
    if not any((root / folder / PROVENANCE).exists() for folder in stored.values()):
        discard(root)
        return
    if changed := stored.keys() ^ {frozenset(job.values.items()) for job in jobs}:
        example = " ".join(f"{key}={value}" for key, value in sorted(max(changed, key=len)))
        refuse(root, f"only one of them has the job {example}")
    for job in jobs:
        job.folder = stored[frozenset(job.values.items())]
        if (root / job.folder / PROVENANCE).exists():
            if job.error:
                raise InputError(f"out: {root} cannot be resumed: {job.error}")
            wanted = vars(job) | {"packages": package_versions()}
            refuse_changes(root, read_json(root / job.folder / PROVENANCE), wanted)


@contextmanager
def job_progress(root: Path, folders: Sequence[str]) -> Iterator[None]:
    """Show a bar over the jobs. It watches their folders, so it works wherever they run."""
    stop = Event()

    def watch(advance: Callable[[float], None]) -> None:
        left = [root / folder for folder in folders]
        while not stop.wait(0.2 + len(left) / 2000):
            running = [path for path in left if not any((path / n).exists() for n in (PROVENANCE, FAILURE))]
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
