"""Handing work to one of Hydra's launchers: basic, joblib, submitit or Ray."""

import os
import pickle
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

from hydra.core.plugins import Plugins
from hydra.experimental.callback import Callback
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from tisim.runs.inputs import allow_local_imports
from tisim.runs.launcher import Launcher, T, in_process

SLURM_ARRAY_LIMIT = 1000
"""Slurm's default MaxArraySize allows no more."""


def launcher_name(hydra: DictConfig) -> str:
    return hydra.runtime.choices["hydra/launcher"]


def hydra_launcher(hydra: DictConfig, root: Path) -> Launcher:
    """The launcher that Hydra's node names. It may keep files of its own under `root`."""
    return in_process if launcher_name(hydra) == "basic" else partial(_launch, hydra, root)


def _launch(hydra: DictConfig, root: Path, work: Sequence[Callable[[], T]]) -> list[T]:
    config = OmegaConf.create({"hydra": hydra, "item": None})
    config.hydra.sweep.dir = str(root.resolve()).replace("${", r"\${")
    task = _Task(threads=hydra.launcher.get("cpus_per_task") or 1)
    context = HydraContext(config_loader=cast(Any, _PlannedConfigs()), callbacks=cast(Any, Callback()))
    launcher = Plugins.instance().instantiate_launcher(context, task, config)
    size = hydra.sweeper.max_batch_size or _batch_size(launcher_name(hydra)) or len(work) or 1
    results = []
    for start in range(0, len(work), size):
        batch = [[b64encode(pickle.dumps(item)).decode()] for item in work[start : start + size]]
        results += [outcome.return_value for outcome in launcher.launch(batch, start)]
    return results


def _batch_size(launcher: str) -> int | None:
    """submitit's local launcher starts all that it is given at once."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return {"submitit_local": cores, "submitit_slurm": SLURM_ARRAY_LIMIT}.get(launcher)


class _PlannedConfigs:
    """Stands in for Hydra's config loader: a job's one "override" is its item of work, so no file is read."""

    def load_sweep_config(self, master_config: DictConfig, sweep_overrides: list[str]) -> DictConfig:
        config = deepcopy(master_config)
        (config.item,) = sweep_overrides
        return config


@dataclass(frozen=True)
class _Task:
    """What a launcher calls for each item, in this process or in a worker."""

    threads: int
    directory: Path = field(default_factory=Path.cwd)
    in_worker: bool = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, in_worker=True)

    def __call__(self, config: DictConfig) -> Any:
        os.chdir(self.directory)
        allow_local_imports()
        if self.in_worker:
            _prepare_worker(self.threads)
        return pickle.loads(b64decode(config.item))()


def _prepare_worker(threads: int) -> None:
    """Keep to `threads` in the libraries loaded so far and in those to come, and draw no progress bars."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(threads)
    pools = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    os.environ.update(dict.fromkeys(pools, str(threads)), TTY_COMPATIBLE="0")
