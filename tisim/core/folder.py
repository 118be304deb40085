"""The output folder: one command at a time, and nothing in it is ever overwritten by another."""

import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from tisim.core.errors import InputError
from tisim.core.files import remove_scratch

LOCK = ".tisim.lock"


def new_folder(command: str) -> Path:
    """A path that no other run has, even one started in the same second."""
    return Path("outputs", f"{command}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")


@contextmanager
def claimed(
    folder: Path, markers: Collection[str] = (), clashes: Callable[[str], bool] = lambda name: True
) -> Iterator[None]:
    """Hold `folder` while the block runs. The folders made here go again if they stay empty.

    It is refused if it holds a name that `clashes`, which by default any does, unless it also holds
    one of the `markers`, by which a command knows a folder of its own.
    """
    if any(char < " " for char in str(folder)) and not folder.exists():
        raise InputError(f"out: '{folder}' holds a control character, such as a Windows line ending")
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    lock = _locked(folder)
    try:
        remove_scratch(folder)
        names = {path.name for path in folder.iterdir()} - {LOCK}
        taken = sorted(filter(clashes, names))
        if taken and names.isdisjoint(markers):
            raise InputError(f"out: {folder} already holds {taken[0]}; name a new or empty folder")
        yield
    finally:
        with suppress(OSError):
            (folder / LOCK).unlink()
        lock.release()
        with suppress(OSError):
            for path in made:
                path.rmdir()


def _locked(folder: Path) -> FileLock:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK, timeout=0)
        lock.acquire()
    except Timeout:
        raise InputError(f"out: another tisim is working in {folder}; wait, or name another folder") from None
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise InputError(f"out: cannot write to {folder}: {cause}") from None
    return lock
