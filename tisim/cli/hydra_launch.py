"""Handing work to one of Hydra's launchers: basic, joblib, submitit or Ray."""

import os
import pickle
import sys
import textwrap
from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from tisim.cli.slurm import cancelling
from tisim.core.devices import gpu_count
from tisim.core.errors import InputError
from tisim.core.imports import allow_local_imports
from tisim.runs.launcher import LauncherStopped, T

SLURM_ARRAY_LIMIT = 1000
"""Slurm's default MaxArraySize allows no more."""

LOCAL_TIMEOUT_MIN = 365 * 24 * 60
"""In place of submitit's hour, which would end a long job on the user's own machine."""


def launch(
    name: str, hydra: DictConfig, root: Path, devices: Collection[str], work: Sequence[Callable[[], T]]
) -> list[T]:
    config = OmegaConf.create({"hydra": hydra, "item": None})
    config.hydra.sweep.dir = str(root.resolve()).replace("${", r"\${")
    _fit_submitit(name, config.hydra, devices)
    if name == "submitit_slurm":
        from tisim.cli.slurm_queue import watch_queue_if_no_accounting  # which needs the slurm extra

        watch_queue_if_no_accounting()
    gpus = _local_gpus(work, devices) if name == "submitit_local" else [None] * len(work)
    items = [b64encode(pickle.dumps(pair)).decode() for pair in zip(gpus, work, strict=True)]
    size = hydra.sweeper.max_batch_size or _batch_size(name) or len(items) or 1
    outcomes: list[Any] = []
    with cancelling(config.hydra.launcher) if name == "submitit_slurm" else nullcontext():
        try:
            context = HydraContext(cast(Any, _PlannedConfigs()), cast(Any, _Callbacks(config)))
            task = _Task(threads=hydra.launcher.get("cpus_per_task") or 1)
            launcher = Plugins.instance().instantiate_launcher(context, task, config)
            for start in range(0, len(items), size):
                outcomes += launcher.launch([[item] for item in items[start : start + size]], start)
        except InputError:
            raise
        except Exception as error:
            cause = textwrap.shorten(str(error), 300)
            raise LauncherStopped(f"the {name} launcher stopped: {type(error).__name__}: {cause}") from None
    return [outcome.return_value for outcome in outcomes]  # which raises what an item raised


def _fit_submitit(name: str, hydra: DictConfig, devices: Collection[str]) -> None:
    """Where the user left them as they were: no time limit at home, and on Slurm a GPU if one is needed."""
    options = hydra.launcher
    if name == "submitit_local" and not any("timeout_min" in typed for typed in hydra.overrides.hydra):
        options.timeout_min = LOCAL_TIMEOUT_MIN if options.timeout_min == 60 else options.timeout_min
    if name == "submitit_slurm" and not set(devices) <= {"auto", "cpu"}:
        asked = [options.gpus_per_node, options.gpus_per_task, options.gres, options.additional_parameters]
        if not any(asked):
            options.gpus_per_node = 1


def _local_gpus(work: Sequence[Any], devices: Collection[str]) -> list[str | None]:
    """Per item, its CUDA_VISIBLE_DEVICES, which submitit's local launcher would leave empty.

    The items take the GPUs in turn, unless a device is named by its number.
    """
    if set(devices) <= {"cpu"} or not gpu_count():
        return [None] * len(work)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(gpu_count())))
    turns = [visible] if any(":" in device for device in devices) else visible.split(",")
    return [turns[place % len(turns)] for place in range(len(work))]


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


class _Callbacks:
    """Those of `hydra.callbacks`, which a launcher tells of each job."""

    def __init__(self, config: DictConfig) -> None:
        allow_local_imports()
        self._callbacks = [instantiate(callback) for callback in config.hydra.callbacks.values()]

    def on_job_start(self, **facts: Any) -> None:
        for callback in self._callbacks:
            callback.on_job_start(**facts)

    def on_job_end(self, **facts: Any) -> None:
        for callback in reversed(self._callbacks):
            callback.on_job_end(**facts)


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
        gpus, item = pickle.loads(b64decode(config.item))
        if gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = gpus
        return item()


def _prepare_worker(threads: int) -> None:
    """Keep to `threads` in the libraries loaded so far and in those to come, and draw no progress bars."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(threads)
    pools = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    os.environ.update(dict.fromkeys(pools, str(threads)), TTY_COMPATIBLE="0")
