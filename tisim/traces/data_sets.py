"""Finding the real recordings that the benchmarks, reports and shipped weights use."""

import sys
from os import PathLike
from pathlib import Path

from tisim.core.errors import InputError
from tisim.traces import lever


def find_set(name: str, data: str | PathLike[str]) -> Path | None:
    """A set or a clip, such as "lever/train" or "wam_door", in the folder `data` or among the fetched ones.

    One that is in neither is named on standard error as skipped.
    """
    for path in (Path(data, name), Path(data, f"{name}.csv")):
        if path.exists():
            return path
    data_set, _, part = name.partition("/")
    cause = f"{name}: not in {data}"
    if data_set == "lever":
        try:
            return _fetched_lever(part)
        except InputError as error:
            cause = str(error)
    print(f"Skipping {cause}", file=sys.stderr)
    return None


def _fetched_lever(part: str) -> Path:
    files: dict[str, Path] = {}
    for each in [part] if part else lever.PARTS:
        files |= lever.clip_files(each)
    return files.get(part, lever.folder() / part)
