"""`baseline`, `dmd`, `dmd_smv` and `mixture`: a trained network over fitted extrapolators."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Self

import numpy as np

from tisim.core.errors import InputError
from tisim.core.jit import exact
from tisim.predictors.base import StagedPredictor, StreamInfo, UpdateOptions, by_channel, by_sample
from tisim.predictors.classical.burg import bounded
from tisim.predictors.neural.card import Backbone, Method, read_card, shipped_folder
from tisim.predictors.neural.features import describe
from tisim.predictors.neural.fitting import Fit, fit_window
from tisim.predictors.neural.runtime import Runner
from tisim.predictors.neural.window import NEWEST

GPU_BATCH = 2048


class NeuralOptions(UpdateOptions):
    method: Method | None = None
    network: Backbone | None = None
    extrapolate: bool | None = None
    weights: str | None = None
    """A trained folder, whose card must agree with those of the keys above that are set."""


class Neural(StagedPredictor):
    Options = NeuralOptions
    batch = 32
    run: Runner

    def __init__(self, options: NeuralOptions) -> None:
        self.folder = Path(options.weights).expanduser() if options.weights else _shipped(options)
        self.card = read_card(self.folder)
        for key in ("method", "network", "extrapolate"):
            wanted, trained = getattr(options, key), getattr(self.card.architecture, key)
            if wanted is not None and wanted != trained:
                raise InputError(
                    f"predictor.{key}: is {wanted}, but {self.folder} was trained with {trained}"
                )
        self.update_interval = options.update_interval
        self.stored_compute_time, self.digest = self.card.compute_time_ns, self.card.weights_sha256
        self._slots = np.array(self.card.architecture.slots, np.int64)

    def __deepcopy__(self, memo: dict) -> Self:
        return copy(self)  # it keeps nothing from one forecast to the next

    def open(self, info: StreamInfo) -> None:
        self.run = Runner(self.folder, self.card.architecture, info.device, self.card.weights_sha256)
        self.batch = Neural.batch if self.run.device == "cpu" else GPU_BATCH

    def device_used(self) -> str:
        return self.run.device_used

    def fit(self, window: np.ndarray) -> Fit:
        return fit_window(by_channel(window), self._slots)

    def predict(self, windows: np.ndarray, fits: Sequence[Fit]) -> np.ndarray:
        channels = by_channel(windows)
        inputs, scale = describe(channels, fits)
        future = np.empty((*channels.shape[:-1], self.horizon))
        _restore(self.run(inputs), inputs.features, scale, channels, future)
        return by_sample(future)


@exact
def _restore(
    change: np.ndarray, features: np.ndarray, scale: np.ndarray, windows: np.ndarray, future: np.ndarray
) -> None:
    """Fill `future` (batch, axes, 3, steps), in the trace's units, from a network's output."""
    for row in range(len(change)):
        b, axis = divmod(row, windows.shape[1])
        for q in range(3):
            newest, level, factor = (
                windows[b, axis, q, -1],
                np.float64(features[row, q, NEWEST]),
                scale[row, q],
            )
            for step in range(change.shape[2]):
                future[b, axis, q, step] = newest + factor * (
                    bounded(level + change[row, q, step], level, 1.0) - level
                )


def _shipped(options: NeuralOptions) -> Path:
    folder = shipped_folder(
        options.method or "dmd_smv", options.network or "transformer", options.extrapolate is not False
    )
    if options.extrapolate is False and not folder.is_dir():
        keys = f"predictor={options.method} network={options.network} extrapolate=false"
        raise InputError(
            f"predictor.extrapolate: only the transformer ships in plain form; make it by: tisim train {keys}"
        )
    return folder
