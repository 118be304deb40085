"""Where numba keeps each module's compiled kernels.

numba notices only changes to a kernel's own file, although it compiles in the kernels and constants of
others. So the folder is named by a hash of the module and of those that it imports, directly or not.
"""

import hashlib
import os
import re
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

KEPT_VERSIONS = 4
"""Of each module, so that switching between a few branches or installs compiles nothing again."""

_IMPORT = re.compile(r"^(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def kernel_folder(module: str, chosen: str) -> Path | None:
    """In the first usable place of: `chosen`, the install, the user's cache and the temporary folder."""
    package = module.partition(".")[0]
    places: list[str | Path] = [
        chosen,
        _file(package).with_name("__pycache__"),
        user_cache_path("tisim"),
        tempfile.gettempdir(),
    ]
    for place in filter(None, places):
        with suppress(OSError):
            return _make_version(_private_folder(Path(place)) / module / _digest(module))
    return None


def _private_folder(place: Path) -> Path:
    """Cached code is executed, so a folder that anyone else could write to is refused."""
    if sys.platform == "win32":  # where each user has a cache and a temporary folder
        return place / "tisim-kernels"
    folder = place / f"tisim-kernels-{os.getuid()}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o077:
        raise PermissionError(folder)
    return folder


def _make_version(folder: Path) -> Path:
    """Mark it as just used, which fails if it is read-only, and delete the versions longest unused."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.touch()
    versions = sorted(folder.parent.iterdir(), key=lambda version: version.stat().st_mtime_ns)
    for version in versions[:-KEPT_VERSIONS]:
        shutil.rmtree(version, ignore_errors=True)
    return folder


def _digest(module: str) -> str:
    """It covers the module's path too, since numba keeps the kernels of each install apart."""
    needed = [module]
    for each in needed:
        needed += [name for name in _imports(each) if name not in needed]
    texts = [str(_file(module)), *map(_source, needed)]
    return hashlib.sha256("\n".join(texts).encode(errors="replace")).hexdigest()[:16]


@cache
def _imports(module: str) -> list[str]:
    """The modules of its own package that it imports at its top level, all of which are loaded by now."""
    names = []
    for origin, imported in _IMPORT.findall(_source(module)):
        names.append(origin)
        names += [f"{origin}.{name}" if origin else name for name in re.findall(r"[\w.]+", imported)]
    package = module.partition(".")[0]
    return [name for name in names if name.partition(".")[0] == package and name in sys.modules]


@cache
def _source(module: str) -> str:
    return _file(module).read_text(encoding="utf-8")


def _file(module: str) -> Path:
    return Path(str(sys.modules[module].__file__))
