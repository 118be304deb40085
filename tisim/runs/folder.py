"""The folder of a run, a sweep or a budget: its names, and which commands may add to it."""

import shutil
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NoReturn

from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.core.folder import claimed
from tisim.core.keys import flatten
from tisim.runs.digests import changed_input
from tisim.runs.store import FAILURE, FORMAT, JOB, MANIFEST, PACKETS, PROVENANCE, SAMPLES
from tisim.simulation.result import DETAILS

BUDGET = "budget.json"
QUEUE = ".submitit"
"""Where submitit keeps the jobs that it has queued, and their logs."""
JOB_FILES = (JOB, FAILURE, SAMPLES, *(f"{name}.csv" for name in ("metrics", "sharing", *DETAILS)), PROVENANCE)
WRITTEN = frozenset(
    {
        MANIFEST,
        *JOB_FILES,
        "jobs",
        "jobs.csv",
        QUEUE,
        "report.html",
        "figures",
        "tables",
        BUDGET,
        "budget.csv",
        PACKETS,
    }
)
"""Every name that a run, a sweep or a budget writes into its folder."""


def claimed_for_results(folder: Path, marker: str | None) -> AbstractContextManager[None]:
    """Hold `folder` for the command that writes `marker`. Files under other names than ours may be there."""
    return claimed(folder, [marker] if marker else [], lambda name: name.lower() in WRITTEN)


def copy_job(source: Path, target: Path) -> None:
    """Copy whichever of a job's files there are. The provenance comes last, as it marks the job as done."""
    target.mkdir(parents=True, exist_ok=True)
    for name in (PACKETS, *JOB_FILES):
        if (source / name).exists():
            with atomic(target / name) as scratch:
                shutil.copyfile(source / name, scratch)


def remove_job(folder: Path) -> None:
    for name in reversed(JOB_FILES):
        (folder / name).unlink(missing_ok=True)


def discard(folder: Path, keep_queue: bool = False) -> None:
    """Remove what a run without any result has written."""
    remove_job(folder)
    (folder / "jobs.csv").unlink(missing_ok=True)
    shutil.rmtree(folder / "jobs", ignore_errors=True)
    if not keep_queue:
        shutil.rmtree(folder / QUEUE, ignore_errors=True)
        (folder / MANIFEST).unlink(missing_ok=True)


def refuse_changes(folder: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuse to add to results made from another `config`, other `inputs` or another version of tisim."""
    refuse_other_format(folder, stored)
    if cause := difference(stored, wanted):
        refuse(folder, cause)


def difference(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """The first way in which two jobs' facts differ, in words."""
    old, new = (
        flatten({**facts["config"], "tisim": facts["packages"]["tisim"]}) for facts in (stored, wanted)
    )
    for key in old | new:
        if old.get(key) != new.get(key):
            return f"{key} was {_shown(old.get(key))} and is now {_shown(new.get(key))}"
    changed = changed_input(stored["inputs"], wanted["inputs"])
    return f"the {changed} has changed" if changed else None


def _shown(value: Any) -> Any:
    return "unset" if value is None else value


def refuse_other_format(folder: Path, stored: Mapping[str, Any]) -> None:
    if (found := stored["tisim_format"]) != FORMAT:
        raise InputError(
            f"out: {folder} is stored in format {found}, whose runs were drawn and scored otherwise, "
            "so nothing can be added to it; name another folder"
        )


def refuse(folder: Path, cause: str) -> NoReturn:
    raise InputError(f"out: {folder} holds the results of a different run ({cause}); name another folder")
