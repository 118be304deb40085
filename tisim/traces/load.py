"""From what a user writes after `trace=` to traces."""

from os import PathLike, fspath
from pathlib import Path
from typing import Any

from tisim.core.errors import InputError
from tisim.core.trace import Trace
from tisim.core.units import parse_duration
from tisim.traces import zenodo
from tisim.traces.formats import SUFFIXES
from tisim.traces.pair import is_pair, pair_folders, read_pair
from tisim.traces.reading import ReadingSettings
from tisim.traces.recording import read_file

Source = str | PathLike[str]


def load_trace(source: Source, *, duration: str = "30s", seed: int = 0, **reading: Any) -> Trace:
    """Load a file, a client/server folder, "generated/<task>" or "zenodo/<task>".

    `duration` and `seed` shape a generated trace. `reading` takes the keys of `ReadingSettings`.
    """
    names = clip_names(source)
    if len(names) > 1:
        raise InputError(f"{source}: a folder of {len(names)} clips; name one, or use load_traces")
    return _load(names[0], duration, seed, ReadingSettings.parse(reading, "read"))


def load_traces(source: Source, *, duration: str = "30s", seed: int = 0, **reading: Any) -> list[Trace]:
    """Like `load_trace`, but a folder of clips gives each of them, in the order of their names."""
    settings = ReadingSettings.parse(reading, "read")
    return [_load(name, duration, seed, settings) for name in clip_names(source)]


def clip_names(source: Source) -> list[str]:
    """The traces that `source` stands for, without reading them. Each name is a source itself."""
    name = fspath(source)
    if not name.strip():
        raise InputError("trace: expected a file, a folder or generated/<task>, but it is empty")
    folder = Path(name).expanduser()
    if task := _fetched_task(name):
        return [f"zenodo/{found}" for found in zenodo.task_folders(task)]
    if _task(name, "generated") or not folder.is_dir() or is_pair(folder):
        return [name]
    inside = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    clips = [path for path in inside if path.is_file() and path.name.lower().endswith(SUFFIXES)]
    clips += pair_folders(folder)
    if not clips:
        folders = ", ".join(path.name for path in inside if path.is_dir())
        hint = f"name one of its folders: {folders}" if folders else f"clips end in {', '.join(SUFFIXES)}"
        raise InputError(f"{name}: no traces in this folder; {hint}")
    return [str(Path(name) / clip.relative_to(folder)) for clip in sorted(clips)]


def _task(name: str, prefix: str) -> str | None:
    """The task in "<prefix>/<task>". A file of the user's own in a folder of that name is no task."""
    head, _, task = name.partition("/")
    return task if head == prefix and not Path(name).is_file() else None


def _fetched_task(name: str) -> str | None:
    return None if Path(name).exists() else _task(name, "zenodo")


def _load(name: str, duration: str, seed: int, reading: ReadingSettings) -> Trace:
    if task := _task(name, "generated"):
        return _generate(task, duration, seed, reading)
    path = Path(name).expanduser()
    if task := _fetched_task(name):
        path = zenodo.tasks()[task]
    return (read_pair if path.is_dir() else read_file)(path, name, reading)


def _generate(task: str, duration: str, seed: int, reading: ReadingSettings) -> Trace:
    from tisim.traces.generate import generate

    if changed := list(reading.model_dump(exclude_defaults=True)):
        raise InputError(f"read.{changed[0]} applies to files, not to generated/{task}")
    try:
        duration_ns = parse_duration(duration)
    except InputError as error:
        raise InputError(f"duration: {error}") from None
    return generate(task, duration_ns, seed)
