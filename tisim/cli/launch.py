"""Handing planned jobs to one of Hydra's launchers: basic, joblib, submitit or Ray."""

import os
import sys
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from tisim.runs.job import run_job

SLURM_ARRAY_LIMIT = 1000
"""Slurm's default MaxArraySize allows no more."""


def launcher_name(hydra: DictConfig) -> str:
    return hydra.runtime.choices["hydra/launcher"]


def launch(hydra: DictConfig, root: Path, folders: Sequence[str]) -> None:
    """Run the jobs whose folders under `root` are named. Each job stores its own outcome."""
    config = OmegaConf.create({"hydra": hydra, "folder": None})
    config.hydra.sweep.dir = str(root.resolve()).replace("${", r"\${")
    task = _Task(root, threads=hydra.launcher.get("cpus_per_task") or 1)
    context = HydraContext(config_loader=cast(Any, _PlannedConfigs()), callbacks=Callbacks(config))
    launcher = Plugins.instance().instantiate_launcher(context, task, config)
    size = hydra.sweeper.max_batch_size or _batch_size(launcher_name(hydra)) or len(folders)
    for start in range(0, len(folders), size):
        for outcome in launcher.launch([[folder] for folder in folders[start : start + size]], start):
            _ = outcome.return_value  # raises what kept a job from recording its outcome


def _batch_size(launcher: str) -> int | None:
    """submitit's local launcher starts all that it is given at once."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return {"submitit_local": cores, "submitit_slurm": SLURM_ARRAY_LIMIT}.get(launcher)


class _PlannedConfigs:
    """Stands in for Hydra's config loader: jobs are resolved already, so no YAML file is read again."""

    def load_sweep_config(self, master_config: DictConfig, sweep_overrides: list[str]) -> DictConfig:
        config = deepcopy(master_config)
        (config.folder,) = sweep_overrides
        return config


@dataclass(frozen=True)
class _Task:
    """What a launcher calls for each job, in this process or in a worker."""

    root: Path
    threads: int
    directory: Path = field(default_factory=Path.cwd)
    in_worker: bool = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, in_worker=True)

    def __call__(self, config: DictConfig) -> None:
        os.chdir(self.directory)
        if self.in_worker:
            _prepare_worker(self.threads)
        run_job(self.root / config.folder)


def _prepare_worker(threads: int) -> None:
    """Keep to `threads` in the libraries loaded so far and in those to come, and draw no progress bars."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(threads)
    pools = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    os.environ.update(dict.fromkeys(pools, str(threads)), TTY_COMPATIBLE="0")
