"""The hashes by which a change in a job's inputs is noticed."""

import hashlib
import inspect
import os
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from tisim.core.files import expand_home, sha256
from tisim.core.imports import import_named
from tisim.core.keys import leaves
from tisim.core.trace import Trace
from tisim.predictors.base import Predictor
from tisim.predictors.construct import nested_targets

Digests = dict[str, str]
"""From what an input is, such as "trace my.csv", to its SHA-256."""

MOST_FILES = 1000
"""A folder with more is taken for a data set or a cache, and not for one input."""


def trace_digests(traces: Iterable[Trace]) -> Digests:
    return {f"trace {trace.name}": trace.digest for trace in traces}


def link_digests(measured: Mapping[str, str]) -> Digests:
    return {f"measured link {path}": digest for path, digest in measured.items()}


def predictor_digests(config: Mapping[str, Any], predictor: Predictor) -> Digests:
    """Of its weights and, for a class of the user's, of its code and of the files that its options name."""
    digests = {"weight file": predictor.digest}
    if targets := [name for name in nested_targets(config) if not name.startswith("tisim.")]:
        sources = "".join(_source_digest(import_named(name, "predictor")) for name in targets)
        digests["code"] = hashlib.sha256(sources.encode()).hexdigest()
        for key, value in leaves(config):
            if isinstance(value, str | Path) and key != "name" and not key.endswith("_target_"):
                digests[f"file {value}"] = _path_digest(expand_home(value))
    return {f"{part} of {config['name']}": digest for part, digest in digests.items() if digest}


def changed_input(before: Digests, now: Digests) -> str | None:
    """A file that has appeared since is none: the predictor may have written it."""
    names = [*before, *(name for name in now if not name.startswith("file "))]
    return next((name for name in names if before.get(name) != now.get(name)), None)


@cache
def _source_digest(target: Any) -> str:
    """Of the modules of `target` and its base classes. Cached, to stand for the code as imported."""
    modules = dict.fromkeys(map(inspect.getmodule, getattr(target, "__mro__", [target])))
    files = [getattr(module, "__file__", None) for module in modules if module]
    return "".join(_path_digest(Path(file)) or "" for file in files if file)


def _path_digest(path: Path) -> str | None:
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
    listing = [(str(file.relative_to(path)), _path_digest(file)) for file in files]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


@lru_cache(maxsize=MOST_FILES)
def _file_digest(path: Path, *version: int) -> str:
    return sha256(path)
