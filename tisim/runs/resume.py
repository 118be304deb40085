"""Adding to a folder that holds results: which jobs are there, and that each is what it was."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from tisim.core.errors import InputError
from tisim.runs.folder import copy_job, difference, discard, refuse, refuse_other_format
from tisim.runs.plan import Job
from tisim.runs.provenance import package_versions
from tisim.runs.store import PROVENANCE, read_json, read_manifest


def assign_folders(root: Path, jobs: Sequence[Job]) -> None:
    """Give each job the folder that it had, or a new one. The jobs must include all that are stored."""
    manifest = read_manifest(root)
    if not any((root / entry["folder"] / PROVENANCE).exists() for entry in manifest["jobs"]):
        discard(root, keep_queue=True)
        return
    refuse_other_format(root, manifest)
    candidates: dict[tuple, list[Job]] = defaultdict(list)
    for job in jobs:
        candidates[tuple(job.values.get(key) for key in manifest["swept"])].append(job)
    folders: dict[int, str] = {}
    for entry in manifest["jobs"]:
        alike = candidates[tuple(entry["values"][key] for key in manifest["swept"])]
        folders[id(_match(root, entry, [job for job in alike if id(job) not in folders]))] = entry["folder"]
    taken = {*folders.values(), *(f"jobs/{path.name}" for path in root.glob("jobs/*"))}
    numbers = count(len(taken) - ("." in taken))
    for job in jobs:
        stored = folders.get(id(job))
        if stored and not (stored == "." and job.values):
            job.folder = stored
            continue
        job.folder = next(name for number in numbers if (name := f"jobs/{number}") not in taken)
        if stored:  # A single run has become one job of a sweep.
            copy_job(root, root / job.folder)


def stored_seeds(root: Path) -> int:
    """The most seeds that a job in `root` has finished."""
    files = [root / PROVENANCE, *root.glob(f"jobs/*/{PROVENANCE}")]
    return max((read_json(file)["config"]["seeds"] or 0 for file in files if file.exists()), default=0)


def _match(root: Path, entry: dict[str, Any], candidates: list[Job]) -> Job:
    """The job that a stored one is. Several have its values if the command sweeps a further key."""
    if not candidates:
        values = " ".join(f"{key}={value}" for key, value in entry["values"].items())
        refuse(root, f"this command lacks its job {values}")
    path = root / entry["folder"] / PROVENANCE
    if not path.exists():
        return candidates[0]
    possible = [job for job in candidates if not job.error]
    if not possible:
        raise InputError(f"out: {root} cannot be resumed: {candidates[0].error}")
    stored = read_json(path)
    causes = [_difference(stored, job) for job in possible]
    if all(causes):
        refuse(root, str(causes[0]))
    return possible[causes.index(None)]


def _difference(stored: dict[str, Any], job: Job) -> str | None:
    """More seeds are none."""
    had, config = stored["config"], job.config
    if "predictor" in job.objects and had["predictor"] != config["predictor"]:
        return "nothing tells whether a predictor given as an object is still the same"
    if had["seeds"] and config["seeds"] and config["seeds"] > had["seeds"]:
        config = config | {"seeds": had["seeds"]}
    return difference(stored, {"config": config, "inputs": job.inputs, "packages": package_versions()})
