"""Slurm jobs outlive the command that submitted them, unless it cancels them."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from omegaconf import DictConfig

from tisim.cli.exits import warn
from tisim.core.errors import InputError

CANCELLED = ".cancelled"


@contextmanager
def cancelling(launcher: DictConfig) -> Iterator[None]:
    """Cancel this sweep's unfinished jobs at Ctrl-C, and first those that a killed command has left."""
    folder = Path(launcher.submitit_folder.partition("%")[0])
    is_ours = folder.name == ".submitit"  # a folder that the user chose may hold the jobs of other sweeps
    others = set() if is_ours else set(_unfinished(folder))
    _cancel(_unfinished(folder, others), launcher.name)
    try:
        yield
    except KeyboardInterrupt:
        try:
            _cancel(_unfinished(folder, others), launcher.name)
        except InputError as error:
            warn(str(error))
        raise


def _unfinished(folder: Path, others: set[Path] | None = None) -> list[Path]:
    """The file of each task that was submitted, and has neither a result nor been cancelled."""
    tasks = []
    for file in sorted(set(folder.rglob("*_submitted.pkl")) - (others or set())):
        task = file.name.removesuffix("_submitted.pkl")
        has_ended = file.with_name(f"{task}_0_result.pkl").exists() or file.with_suffix(CANCELLED).exists()
        if re.fullmatch(r"\d+(_\d+)?", task) and not has_ended:
            tasks.append(file)
    return tasks


def _cancel(tasks: list[Path], job_name: str) -> None:
    """The name keeps an id that Slurm has since reused from cancelling some other job."""
    arrays = sorted({task.name.partition("_")[0] for task in tasks})
    if not arrays:
        return
    try:
        subprocess.run(
            ["scancel", *arrays, f"--name={job_name}"], check=True, capture_output=True, timeout=60
        )
    except (OSError, subprocess.SubprocessError) as error:
        cause = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip() or str(error)
        if "Invalid job id" not in cause:  # which says that they are gone
            raise InputError(
                f"Slurm may still run job {', '.join(arrays)}: scancel failed: {cause}"
            ) from None
    for task in tasks:
        task.with_suffix(CANCELLED).touch()
