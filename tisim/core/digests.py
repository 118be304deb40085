"""SHA-256 digests of the user's code, and of the files and folders that it reads."""

import hashlib
import inspect
import os
import secrets
import sys
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from tisim.core.files import sha256
from tisim.core.imports import unbound

Digests = dict[str, str]
"""From what an input is, such as "trace my.csv", to its SHA-256."""

MOST_FILES = 1000
"""A folder with more is taken for a data set or a cache, and not for one input."""

_as_imported: dict[tuple[int, str | None], tuple[Any, str]] = {}
"""By identity and module, each object and its digest. While it is kept, no other gets its identity."""


def code_digest(code: Any, module: str | None) -> str:
    """Of the file of the `module` that names `code`, and those of its own definition and its base classes.

    It is worked out once, so that it stands for the code as it was imported. Code that no import reaches,
    such as a notebook's class, gets a random digest, since nothing can show that it is unchanged.
    """
    key = id(code), module
    if key not in _as_imported:
        definitions = getattr(unbound(code), "__mro__", [unbound(code)])
        modules = [sys.modules.get(module or ""), *map(inspect.getmodule, definitions)]
        files = [getattr(each, "__file__", None) for each in dict.fromkeys(modules)]
        text = "".join(path_digest(Path(file)) or "" for file in files if file)
        if not (files[0] or getattr(modules[0], "__spec__", None)):
            text = secrets.token_hex()
        _as_imported[key] = code, text_digest(text)
    return _as_imported[key][1]


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def path_digest(path: Path) -> str | None:
    """None if it is no file, nor a folder of files apart from the working directory."""
    if os.path.isfile(path):  # noqa: PTH113 (Path's own raises on a text too long to be a name)
        status = path.stat()
        return _file_digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if not os.path.isdir(path) or Path.cwd().is_relative_to(path.resolve()):  # noqa: PTH112
        return None
    entries = sorted(islice(path.rglob("*"), MOST_FILES + 1))
    files = [entry for entry in entries if entry.is_file() and "__pycache__" not in entry.parts]
    if not files or len(entries) > MOST_FILES:
        return None
    return text_digest(repr([(str(file.relative_to(path)), path_digest(file)) for file in files]))


@lru_cache(maxsize=MOST_FILES)
def _file_digest(path: Path, *version: int) -> str:
    return sha256(path)
