"""Which launcher a command line asks for. `hydra` is Hydra's own node, or None if nothing was composed."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from tisim.runs.launcher import Launcher, in_process

_NAMES = {
    "BasicLauncher": "basic",
    "JoblibLauncher": "joblib",
    "LocalLauncher": "submitit_local",
    "SlurmLauncher": "submitit_slurm",
    "RayLauncher": "ray",
}


def launcher_name(hydra: Any) -> str:
    """By its class, since a config of the user's may give a launcher any name."""
    target = hydra.launcher._target_.rpartition(".")[2] if hydra else "BasicLauncher"
    return _NAMES.get(target, target)


def is_remote(hydra: Any) -> bool:
    """Whether its workers may have other hardware than this machine."""
    return launcher_name(hydra) not in ("basic", "joblib", "submitit_local")


def hydra_launcher(hydra: Any, root: Path, devices: Collection[str] = ("auto",)) -> Launcher:
    """The launcher that Hydra's node names, for work on `devices`. It may keep files under `root`."""
    if hydra is None or (launcher_name(hydra) == "basic" and not (hydra.callbacks or hydra.job.env_set)):
        return in_process
    from tisim.cli.hydra_launch import launch  # loads Hydra's plugins

    return partial(launch, launcher_name(hydra), hydra, root, devices)
