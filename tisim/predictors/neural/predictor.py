"""`baseline`, `dmd`, `dmd_smv` and `mixture`: a trained network over fitted extrapolators and a memory."""

from collections.abc import Sequence
from copy import copy, deepcopy
from pathlib import Path
from typing import Self, get_args

import numpy as np

from tisim.core.errors import InputError
from tisim.predictors.base import (
    HORIZON,
    WINDOW,
    StreamInfo,
    UpdateOptions,
    by_channel,
    by_sample,
)
from tisim.predictors.neural.card import Backbone, Card, Method, read_card, shipped_folder
from tisim.predictors.neural.features import describe, restore
from tisim.predictors.neural.fitting import Fit, fit_window
from tisim.predictors.neural.memory.layout import SPAN
from tisim.predictors.neural.memory.store import Memory
from tisim.predictors.neural.near import NEAR_HORIZON, NEAR_WINDOW, describe_near, restore_near
from tisim.predictors.neural.runtime import NetworkRunner
from tisim.predictors.stages import StagedPredictor

GPU_BATCH = 2048
BACKBONES = get_args(Backbone)


class NeuralOptions(UpdateOptions):
    method: Method | None = None
    network: str | None = None
    extrapolate: bool | None = None
    memory: bool | None = None
    weights: str | None = None
    """A trained folder, whose card must agree with those of the keys above that are set."""
    near: bool = True
    """Whether short gaps go to the near network, where the folder has one."""


class Neural(StagedPredictor):
    Options = NeuralOptions
    batch = 32
    uses_later_samples = True
    card: Card
    run: NetworkRunner
    run_near: NetworkRunner

    def __init__(self, options: NeuralOptions) -> None:
        self.folder = Path(options.weights).expanduser() if options.weights else _shipped(options)
        self.card = read_card(self.folder)
        architecture = self.card.architecture
        for key in ("method", "network", "extrapolate", "memory"):
            wanted, trained = getattr(options, key), getattr(architecture, key)
            if wanted is not None and wanted != trained:
                raise InputError(
                    f"predictor.{key}: is {wanted}, but {self.folder} was trained with {trained}"
                )
        self.update_interval = options.update_interval
        self.stored_compute_time, self.digest = self.card.compute_time_ns, self.card.weights_sha256
        if options.weights and self.card.format == 1:
            self.fastest_rate = None  # such a folder was always given every sample
        if architecture.memory:
            self.memory = SPAN
        if architecture.memory and options.near:
            self.near_horizon, self.near_window = NEAR_HORIZON, NEAR_WINDOW
        self._slots = np.array(architecture.slots, np.int64)
        self._past: Memory | None = None

    def __deepcopy__(self, memo: dict) -> Self:
        twin = copy(self)  # the networks are shared
        twin._past = deepcopy(self._past, memo)
        return twin

    def open(self, info: StreamInfo) -> None:
        architecture, digest = self.card.architecture, self.card.weights_sha256
        own_network = architecture.network not in (*BACKBONES, None)
        device = "cpu" if own_network and info.device == "auto" else info.device  # a GPU needs its class
        self.run = NetworkRunner(self.folder, architecture, device, digest)
        if self.near_horizon:
            self.run_near = NetworkRunner(self.folder, architecture, device, digest, near=True)
        self.batch = Neural.batch if self.run.device == "cpu" else GPU_BATCH
        self._past = None

    def device_used(self) -> str:
        runners = [self.run, self.run_near] if self.near_horizon else [self.run]
        return "+".join(sorted(set().union(*(runner.used for runner in runners)))) or self.run.device

    def remember(self, samples: np.ndarray, first: int) -> None:
        if len(samples):
            self._past = self._past or Memory(samples[0])
            self._past.add(samples, first)

    def fit(self, window: np.ndarray) -> Fit:
        """Until something has been remembered, the window is all the memory there is."""
        return self.fit_with(window, self._past)

    def fit_alone(self, history: np.ndarray) -> Fit:
        return self.fit_with(history, None)

    def fit_with(self, history: np.ndarray, past: Memory | None) -> Fit:
        """Fit the end of `history` (samples, 3, axes). Without a `past`, the whole of it is the memory."""
        if self.card.architecture.memory and past is None:
            past = Memory.of(history)
        remembered = past.recall() if past else None
        return fit_window(by_channel(history[-WINDOW:]), self._slots, self.card.architecture.dmd, remembered)

    def predict(self, windows: np.ndarray, fits: Sequence[Fit]) -> np.ndarray:
        channels = by_channel(windows)
        inputs, scale = describe(channels, fits)
        future = np.empty((*channels.shape[:-1], HORIZON))
        restore(self.run(inputs), inputs.features, inputs.context, scale, channels, future)
        return by_sample(future)

    def predict_near(self, windows: np.ndarray, fits: Sequence[Fit]) -> np.ndarray:
        channels = by_channel(windows)
        inputs, scale = describe_near(channels, fits)
        future = np.empty((*channels.shape[:-1], NEAR_HORIZON))
        restore_near(self.run_near(inputs), scale, channels, future)
        return by_sample(future)


def _shipped(options: NeuralOptions) -> Path:
    method, network = options.method or "dmd_smv", options.network or "transformer"
    if network not in BACKBONES:
        raise InputError(
            f"predictor.network: must be {', '.join(BACKBONES)}, not {network!r}; "
            "a network of your own goes to tisim train, and its folder to predictor="
        )
    folder = shipped_folder(method, network, options.extrapolate is not False, options.memory is not False)
    if options.extrapolate is False and not folder.is_dir():
        keys = f"predictor={method} network={network} extrapolate=false"
        raise InputError(
            f"predictor.extrapolate: only the transformer ships in plain form; make it by: tisim train {keys}"
        )
    return folder
