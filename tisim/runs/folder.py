"""The folder of a run, a sweep or a budget: its names, and which commands may add to it."""

import shutil
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from tisim.core.errors import InputError
from tisim.core.folder import claimed
from tisim.network.scenario.sources import flatten
from tisim.runs.store import FAILURE, FORMAT, JOB, MANIFEST, PROVENANCE, SAMPLES
from tisim.simulation.result import DETAILS

BUDGET = "budget.json"
WRITTEN = frozenset(
    {MANIFEST, JOB, PROVENANCE, FAILURE, SAMPLES, "jobs", ".submitit", "report.html", "figures", "tables"}
    | {BUDGET, *(f"{table}.csv" for table in ("metrics", "jobs", "budget", *DETAILS))}
)
"""Every name that a run, a sweep or a budget writes into its folder."""


def claimed_for_results(folder: Path, marker: str) -> AbstractContextManager[None]:
    """Hold `folder` for the command that writes `marker`. Files under other names than ours may be there."""
    return claimed(folder, [marker], lambda name: name.lower() in WRITTEN)


def discard(folder: Path) -> None:
    """Remove what a run without any result has written."""
    for name in (JOB, FAILURE, SAMPLES, *(f"{table}.csv" for table in ("metrics", "jobs", *DETAILS))):
        (folder / name).unlink(missing_ok=True)
    for name in ("jobs", ".submitit"):
        shutil.rmtree(folder / name, ignore_errors=True)
    (folder / MANIFEST).unlink(missing_ok=True)


def refuse_changes(folder: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuse to add to results made from another `config`, other `inputs` or another version of tisim."""
    if (found := stored["tisim_format"]) != FORMAT:
        refuse(folder, f"it is in format {found}, whose scores are defined otherwise than format {FORMAT}'s")
    old, new = (
        flatten({**facts["config"], "tisim": facts["packages"]["tisim"]}) for facts in (stored, wanted)
    )
    for key in old | new:
        if old.get(key) != new.get(key):
            refuse(folder, f"{key} was {old.get(key, 'unset')} and is now {new.get(key, 'unset')}")
    if changed := sorted(stored["inputs"].items() ^ wanted["inputs"].items()):
        refuse(folder, f"the {changed[0][0]} has changed")


def refuse(folder: Path, difference: str) -> None:
    raise InputError(
        f"out: {folder} holds the results of a different run ({difference}); name another folder"
    )
