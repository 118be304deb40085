"""Guarding a command's output folder."""

from pathlib import Path

from tisim.core.errors import InputError


def check_free(out: Path, unfinished: str = "") -> None:
    """Refuse a folder that holds anything but the entry `unfinished`, from which the work resumes."""
    if out.is_file() or (out.is_dir() and any(path.name != unfinished for path in out.iterdir())):
        raise InputError(f"out: {out} already holds files; choose a new or empty folder")
