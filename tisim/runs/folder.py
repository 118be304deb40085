"""The output folder: one run at a time, and nothing in it is ever overwritten by another command."""

import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tisim.core.errors import InputError
from tisim.network.scenario.sources import flatten
from tisim.runs.store import FAILURE, JOB, MANIFEST, PROVENANCE, SAMPLES
from tisim.simulation.result import DETAILS

LOCK = ".tisim.lock"
BUDGET = "budget.json"
WRITTEN = frozenset(
    {MANIFEST, JOB, PROVENANCE, FAILURE, SAMPLES, "jobs", ".submitit", "report.html", "figures", "tables"}
    | {BUDGET, *(f"{table}.csv" for table in ("metrics", "jobs", "budget", *DETAILS))}
)
"""Every name that a run, a sweep or a budget writes into its folder."""


def new_folder(command: str) -> Path:
    """A path that no other run has, even one started in the same second."""
    return Path("outputs", f"{command}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")


@contextmanager
def claimed(folder: Path, marker: str) -> Iterator[None]:
    """Hold `folder` for the command whose own folders contain the file `marker`.

    Other files may be there, but none under a name that we write. If the block ends without a
    `marker`, the folders made here are removed again.
    """
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK, timeout=0)
        lock.acquire()
    except Timeout:
        raise InputError(f"out: another tisim is working in {folder}; wait, or name another folder") from None
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise InputError(f"out: cannot write to {folder}: {cause}") from None
    try:
        taken = sorted(path.name for path in folder.iterdir() if path.name.lower() in WRITTEN)
        if taken and marker not in taken:
            raise InputError(
                f"out: {folder} already holds {taken[0]}, which would be lost; name another folder"
            )
        yield
    finally:
        with suppress(OSError):
            if not (folder / marker).exists():
                (folder / LOCK).unlink()
                for path in made:
                    path.rmdir()
        lock.release()


def discard(folder: Path) -> None:
    """Remove what a run without any result has written."""
    for name in (JOB, FAILURE, SAMPLES, *(f"{table}.csv" for table in ("metrics", "jobs", *DETAILS))):
        (folder / name).unlink(missing_ok=True)
    for name in ("jobs", ".submitit"):
        shutil.rmtree(folder / name, ignore_errors=True)
    (folder / MANIFEST).unlink(missing_ok=True)


def refuse_changes(folder: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuse to add to results made from another `config`, other `inputs` or another version of tisim."""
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
