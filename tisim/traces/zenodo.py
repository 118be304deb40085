"""The paper's data set, by Rodríguez-Guevara and Hernandez Gobertti: its download and its tasks."""

import io
import json
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin

from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.traces.pair import pair_folders

DOI = "10.5281/zenodo.14924062"


def cache_folder() -> Path:
    """In `TISIM_CACHE` if that is set, and otherwise in the user's cache."""
    import pooch

    return Path(os.environ.get("TISIM_CACHE") or pooch.os_cache("tisim")).expanduser() / "zenodo"


def fetch() -> list[str]:
    """Download, verify and unpack the record, and return its tasks. Intact files are not downloaded again.

    `TISIM_ZENODO` names a mirror to use instead of https://zenodo.org.
    """
    import pooch

    pooch.get_logger().setLevel("WARNING")
    site = os.environ.get("TISIM_ZENODO") or "https://zenodo.org"
    record = urljoin(site, f"/api/records/{DOI.rpartition('.')[2]}")
    cache = cache_folder()
    try:
        files = _list_files(record)
        downloads = []
        with progress("Downloading", len(files)) as advance:
            for name, url, checksum in files:
                downloads.append(Path(pooch.retrieve(url, checksum, name, cache / "downloads")))
                advance(1)
        _install(downloads, cache / "tasks")
    except (OSError, ValueError, zipfile.BadZipFile, tarfile.TarError) as error:
        raise InputError(f"could not fetch doi:{DOI} from {site}: {_cause(error)}") from error
    if not (found := list(tasks())):
        raise InputError(f"doi:{DOI} has no client/server folders; its files are in {cache / 'downloads'}")
    return found


def tasks() -> dict[str, Path]:
    """The fetched tasks and their folders. A name is "<condition>/<task>"."""
    root = cache_folder() / "tasks"
    folders = pair_folders(root)
    top = Path(os.path.commonpath([max(root, folder.parent.parent) for folder in folders] or [root]))
    return {folder.relative_to(top).as_posix(): folder for folder in folders}


def task_folders(task: str) -> dict[str, Path]:
    """The one task of this name, with or without its condition, or every task of a condition."""
    known = tasks()
    if not known:
        raise InputError(f"zenodo/{task}: the data set is not on this machine yet; run `tisim fetch`")
    wanted = f"/{task.strip('/').lower()}/"
    matches = [name for name in known if f"/{name.lower()}/".endswith(wanted)]
    if len(matches) > 1:
        raise InputError(f"zenodo/{task}: several tasks have this name: {', '.join(matches)}")
    matches = matches or [name for name in known if f"/{name.lower()}".startswith(wanted)]
    if not matches:
        raise InputError(f"zenodo/{task}: no such task; the tasks are {', '.join(known)}")
    return {name: known[name] for name in matches}


def _cause(error: Exception) -> str:
    """In place of the nested text with which a connection fails."""
    return "the server cannot be reached" if type(error).__name__ == "ConnectionError" else str(error)


def _list_files(record: str) -> list[tuple[str, str, str]]:
    """Each file's name, address and checksum. Zenodo has answered in two forms, and both are read."""
    import pooch

    answer = io.BytesIO()
    pooch.HTTPDownloader()(record, answer, None)
    try:
        entries: list[dict[str, Any]] = json.loads(answer.getvalue())["files"]
        files = [(entry.get("key") or entry["filename"], entry["checksum"]) for entry in entries]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ValueError("the answer is not a list of files with checksums") from None
    for name, _ in files:
        if Path(name).name != name:
            raise ValueError(f"{name!r} is not a plain file name")
    folder = record.replace("/api/records/", "/records/")
    return [
        (name, f"{folder}/files/{quote(name)}?download=1", checksum if ":" in checksum else f"md5:{checksum}")
        for name, checksum in files
    ]


def _install(downloads: list[Path], target: Path) -> None:
    """Unpack beside `target` and then replace it, so that a kill leaves no half-written recording."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        fresh = Path(scratch) / "new"
        fresh.mkdir()
        for file in downloads:
            if loose := re.fullmatch(r"(.*?)[-_. ]*(client|server)\.csv", file.name, re.IGNORECASE):
                folder = fresh / (loose[1].strip(".") or "recording")
                folder.mkdir(exist_ok=True)
                shutil.copy(file, folder)
            elif zipfile.is_zipfile(file):
                shutil.unpack_archive(file, fresh / file.stem, "zip")
            elif tarfile.is_tarfile(file):
                shutil.unpack_archive(file, fresh / Path(file.stem).stem, "tar", filter="data")
        if target.exists():
            target.rename(Path(scratch) / "old")
        fresh.rename(target)
