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
    """Give each job the folder that it had, or a new one. The jobs must include all that have a result."""
    manifest = read_manifest(root)
    if not any(_has_result(root, entry) for entry in manifest["jobs"]):
        discard(root, keep_queue=True)
        return
    refuse_other_format(root, manifest)
    folders = _stored_folders(root, manifest, jobs)
    taken = {*folders.values(), *(f"jobs/{path.name}" for path in root.glob("jobs/*"))} - {"."}
    unused = (name for number in count(len(taken)) if (name := f"jobs/{number}") not in taken)
    for job in jobs:
        stored = folders.get(id(job))
        if stored == "." and job.values:  # A single run has become one job of a sweep.
            job.folder = next(unused)
            copy_job(root, root / job.folder)
        else:
            job.folder = stored or next(unused)


def _has_result(root: Path, entry: dict[str, Any]) -> bool:
    return (root / entry["folder"] / PROVENANCE).exists()


def _stored_folders(root: Path, manifest: dict[str, Any], jobs: Sequence[Job]) -> dict[int, str]:
    """By the `id` of each job that is stored, its folder. A stored job without a result may be left out."""
    swept = manifest["swept"]
    if fixed := [key for key in swept if key not in jobs[0].values]:
        refuse(root, f"it sweeps {fixed[0]}, and this command does not")
    by_values: dict[tuple, list[Job]] = defaultdict(list)
    for job in jobs:
        by_values[tuple(job.values[key] for key in swept)].append(job)
    folders: dict[int, str] = {}
    for entry in sorted(manifest["jobs"], key=lambda entry: not _has_result(root, entry)):
        alike = by_values[tuple(entry["values"][key] for key in swept)]
        free = [job for job in alike if id(job) not in folders]
        name = " ".join(["job", *(f"{key}={value}" for key, value in entry["values"].items())])
        if not _has_result(root, entry):
            folders |= {id(job): entry["folder"] for job in free[:1]}
        elif free:
            folders[id(_match(root, entry, free))] = entry["folder"]
        elif alike:
            raise InputError(
                f"out: {root} is a merge that holds its {name} twice; grow its parts, and merge them again"
            )
        else:
            refuse(root, f"this command lacks its {name}")
    return folders


def stored_seeds(root: Path) -> int:
    """The most seeds that a job in `root` has finished."""
    files = [root / PROVENANCE, *root.glob(f"jobs/*/{PROVENANCE}")]
    return max((read_json(file)["config"]["seeds"] or 0 for file in files if file.exists()), default=0)


def _match(root: Path, entry: dict[str, Any], candidates: list[Job]) -> Job:
    """The job that a stored one is. Several have its values if the command sweeps a further key."""
    possible = [job for job in candidates if not job.error]
    if not possible:
        raise InputError(f"out: {root} cannot be resumed: {candidates[0].error}")
    stored = read_json(root / entry["folder"] / PROVENANCE)
    causes = [_difference(stored, job) for job in possible]
    if all(causes):
        refuse(root, str(causes[0]))
    return possible[causes.index(None)]


def _difference(stored: dict[str, Any], job: Job) -> str | None:
    """How the job differs from the stored one, apart from having more seeds."""
    had, config = stored["config"], job.config
    if "predictor" in job.objects and had["predictor"] != config["predictor"]:
        return "nothing tells whether a predictor given as an object is still the same"
    if had["seeds"] and config["seeds"] and config["seeds"] > had["seeds"]:
        config = config | {"seeds": had["seeds"]}
    return difference(stored, {"config": config, "inputs": job.inputs, "packages": package_versions()})
