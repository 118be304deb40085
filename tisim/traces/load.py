"""From what a user writes after `trace=` to traces."""

from collections.abc import Iterator
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from tisim.core.errors import InputError
from tisim.core.trace import Trace
from tisim.core.units import parse_duration
from tisim.formats.headings import plain_name
from tisim.formats.opening import content_suffix
from tisim.formats.workbook import WORKBOOKS
from tisim.traces import lever, zenodo
from tisim.traces.description import Description
from tisim.traces.names import guess_signals, read_signal
from tisim.traces.pair import is_pair, pair_folders, read_pair
from tisim.traces.readers.bags import is_bag_folder
from tisim.traces.readers.choose import BINARY_READERS, TEXT_SUFFIXES, open_columns
from tisim.traces.reading import ReadingSettings
from tisim.traces.recording import read_file

Source = str | PathLike[str]

_FIRST_SUFFIXES = (".csv", ".tsv", ".parquet", ".npz", ".mat")
_OTHER_SUFFIXES = tuple(x for x in (*TEXT_SUFFIXES, *BINARY_READERS, *WORKBOOKS) if x not in _FIRST_SUFFIXES)
"""Clips only in a folder without `_FIRST_SUFFIXES`. Beside those, they are often notes or raw originals."""


def load_trace(source: Source, *, duration: str = "30s", seed: int = 0, **reading: Any) -> Trace:
    """Load a file, a client/server folder, "generated/<task>", "lever/<part>/<clip>" or "zenodo/<task>".

    `duration` and `seed` shape a generated trace. `reading` takes the keys of `ReadingSettings`.
    """
    names = clip_names(source)
    if len(names) > 1:
        raise InputError(f"{source}: a folder of {len(names)} clips; name one, or use load_traces")
    return _read(names[0], duration, seed, ReadingSettings.parse(reading, "read")).trace


def load_traces(source: Source, *, duration: str = "30s", seed: int = 0, **reading: Any) -> list[Trace]:
    """Like `load_trace`, but a folder of clips gives each of them, in the order of their names."""
    return [each.trace for each in describe_traces(source, duration=duration, seed=seed, **reading)]


def describe_traces(
    source: Source, *, duration: str = "30s", seed: int = 0, **reading: Any
) -> list[Description]:
    """Like `load_traces`, with how each clip was read."""
    settings = ReadingSettings.parse(reading, "read")
    return [_read(name, duration, seed, settings) for name in clip_names(source)]


def looks_like_trace(source: Source) -> bool:
    """Whether `source` is meant as a trace, by its name or its columns' names. It may still be a bad one."""
    name = fspath(source)
    path = Path(name).expanduser()
    if (
        _task(name, "generated")
        or _fetched(name, "zenodo") is not None
        or _fetched(name, "lever") is not None
    ):
        return True
    if path.is_dir() or content_suffix(path) in (*BINARY_READERS, ".lvm"):
        return True
    try:
        file = open_columns(path)
    except InputError:
        return False
    named = any(read_signal(column, free_axes=True) for column in file.names)
    worded = {index: name for index, name in enumerate(file.names) if len(plain_name(name)) > 1}
    return named or bool(file.clock or guess_signals(worded))  # A link log may hold an x and a y as well.


def clip_names(source: Source) -> list[str]:
    """The traces that `source` stands for, without reading them. Each name is a source itself."""
    name = fspath(source)
    if not name.strip():
        raise InputError("trace: expected a file, a folder or generated/<task>, but it is empty")
    folder = Path(name).expanduser()
    if task := _fetched(name, "zenodo"):
        return [f"zenodo/{found}" for found in zenodo.task_folders(task)]
    if (part := _fetched(name, "lever")) is not None:
        return [f"lever/{clip}" for clip in lever.clip_files(part)]
    if _task(name, "generated") or not folder.is_dir() or is_pair(folder) or is_bag_folder(folder):
        return [name]
    inside = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    clips = [*_files(inside, _FIRST_SUFFIXES), *pair_folders(folder)]
    clips = clips or [*_files(inside, _OTHER_SUFFIXES), *filter(is_bag_folder, inside)]
    if not clips:
        folders = ", ".join(path.name for path in inside if path.is_dir())
        suffixes = ", ".join((*_FIRST_SUFFIXES, *_OTHER_SUFFIXES))
        hint = f"name one of its folders: {folders}" if folders else f"clips end in {suffixes}"
        raise InputError(f"{name}: no traces in this folder; {hint}")
    return [str(Path(name) / clip.relative_to(folder)) for clip in sorted(clips)]


def _files(paths: list[Path], suffixes: tuple[str, ...]) -> Iterator[Path]:
    return (path for path in paths if path.is_file() and content_suffix(path) in suffixes)


def _task(name: str, prefix: str) -> str | None:
    """The task in "<prefix>/<task>". A file of the user's own in a folder of that name is no task."""
    head, _, task = name.partition("/")
    return task if head == prefix and not Path(name).is_file() else None


def _fetched(name: str, data_set: str) -> str | None:
    return None if Path(name).exists() else _task(name, data_set)


def _read(name: str, duration: str, seed: int, reading: ReadingSettings) -> Description:
    if task := _task(name, "generated"):
        trace = _generate(task, duration, seed, reading)
        return Description(trace, "generated", len(trace))
    path = Path(name).expanduser()
    if task := _fetched(name, "zenodo"):
        path = zenodo.tasks()[task]
    elif clip := _fetched(name, "lever"):
        path = lever.clip_files(clip)[clip]
    elif not path.exists() and (meant := _built_in(name)):
        raise InputError(f"{name}: no such file; did you mean {meant}?")
    return (read_pair if path.is_dir() and not is_bag_folder(path) else read_file)(path, name, reading)


def _built_in(short: str) -> str | None:
    """The full name of a generated task or a lever clip that was typed without its prefix."""
    from tisim.traces.generate import TASKS

    names = [*(f"generated/{task}" for task in TASKS), *(f"lever/{clip}" for clip in lever.workspaces())]
    return next((name for name in names if name.endswith(f"/{short}")), None)


def _generate(task: str, duration: str, seed: int, reading: ReadingSettings) -> Trace:
    from tisim.traces.generate import generate

    if changed := list(reading.model_dump(exclude_defaults=True)):
        raise InputError(f"read.{changed[0]} applies to files, not to generated/{task}")
    try:
        duration_ns = parse_duration(duration)
    except InputError as error:
        raise InputError(f"duration: {error}") from None
    return generate(task, duration_ns, seed)
