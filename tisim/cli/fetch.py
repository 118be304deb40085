"""`tisim fetch`: download a data set, and say how to name its traces."""

import shlex
from collections.abc import Sequence

from tisim.core.errors import InputError
from tisim.traces import lever, zenodo


def fetch(arguments: Sequence[str]) -> None:
    for name in arguments:
        if name != "zenodo" and name.partition("/")[0] != "lever":
            raise InputError(
                f"fetch takes lever, or nothing for the paper's data set, and was given '{name}'"
            )
    for name in arguments or ["zenodo"]:
        if name == "zenodo":
            _fetch_zenodo()
        else:
            _fetch_lever(name.partition("/")[2])


def _fetch_zenodo() -> None:
    tasks = zenodo.fetch()
    print(f"The data set is in {zenodo.folder()}. Its tasks:")
    print("\n".join(f"  {shlex.quote(f'trace=zenodo/{task}')}" for task in tasks))


def _fetch_lever(part: str) -> None:
    clips = lever.fetch(part)
    print(lever.CREDIT)
    print(f"The clips are in {lever.folder()}. Name them as:")
    example = "test/m1_f_rigid" if "test/m1_f_rigid" in clips else clips[0]
    print(f"  trace=lever/{example}")
    for whole in lever.PARTS if len(clips) > 1 else ():
        if count := sum(clip.startswith(whole) for clip in clips):
            print(f"  trace=lever/{whole}  ({count} clips)")
