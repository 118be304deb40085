"""The paper's data set, by Rodríguez-Guevara and Hernandez Gobertti: its download and its tasks."""

import json
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.formats.opening import check_zip
from tisim.traces.download import DownloadError, ask, cache_folder, download
from tisim.traces.names import some
from tisim.traces.pair import pair_folders

DOI = "10.5281/zenodo.14924062"


def folder() -> Path:
    return cache_folder() / "zenodo"


def fetch() -> list[str]:
    """Download, verify and unpack the record, and return its tasks. Intact files are not downloaded again.

    `TISIM_ZENODO` names a mirror to use instead of https://zenodo.org.
    """
    site = os.environ.get("TISIM_ZENODO") or "https://zenodo.org"
    record = f"{site.rstrip('/')}/api/records/{DOI.rpartition('.')[2]}"
    downloads = []
    try:
        files = _list_files(record)
        with progress("Downloading", len(files)) as advance:
            for name, url, checksum in files:
                downloads.append(download(url, checksum, folder() / "downloads" / name))
                advance(1)
        _install(downloads, folder() / "tasks")
    except (DownloadError, OSError, zipfile.BadZipFile, tarfile.TarError) as error:
        raise InputError(f"could not fetch doi:{DOI} from {site}: {error}") from error
    if closed := [str(file) for file in downloads if file.suffix.lower() in (".rar", ".7z")]:
        ready = f"; the tasks of the other files are ready: {some(list(tasks()))}" if tasks() else ""
        raise InputError(
            f"{', '.join(closed)}: downloaded and checked, but tisim cannot unpack RAR or 7z archives; "
            f"unpack it yourself, and give a task's folder as trace{ready}"
        )
    if not (found := list(tasks())):
        raise InputError(f"doi:{DOI} has no client/server folders; its files are in {folder() / 'downloads'}")
    return found


def tasks() -> dict[str, Path]:
    """The fetched tasks and their folders. A name is "<condition>/<task>"."""
    root = folder() / "tasks"
    pairs = pair_folders(root)
    top = Path(os.path.commonpath([max(root, pair.parent.parent) for pair in pairs] or [root]))
    return {pair.relative_to(top).as_posix(): pair for pair in pairs}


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


def _list_files(record: str) -> list[tuple[str, str, str]]:
    """Each file's name, address and checksum. Zenodo has answered in two forms, and both are read."""
    answer = ask(record)
    try:
        entries: list[dict[str, Any]] = json.loads(answer)["files"]
        files = [(entry.get("key") or entry["filename"], entry["checksum"]) for entry in entries]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DownloadError("the answer is not a list of files with checksums") from None
    for name, _ in files:
        if Path(name).name != name or name in ("", ".."):
            raise DownloadError(f"{name!r} is not a plain file name")
    page = record.replace("/api/records/", "/records/")
    return [
        (name, f"{page}/files/{quote(name)}?download=1", checksum if ":" in checksum else f"md5:{checksum}")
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
                pair = fresh / (loose[1].strip(".") or "recording")
                pair.mkdir(exist_ok=True)
                shutil.copy(file, pair)
            elif zipfile.is_zipfile(file):
                check_zip(file)
                shutil.unpack_archive(file, fresh / file.stem, "zip")
            elif tarfile.is_tarfile(file):
                shutil.unpack_archive(file, fresh / Path(file.stem).stem, "tar", filter="data")
        if target.exists():
            target.rename(Path(scratch) / "old")
        fresh.rename(target)
