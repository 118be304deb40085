"""Running a network with torch, which is how it runs on a GPU."""

from pathlib import Path

import numpy as np
import torch

from tisim.predictors.neural.card import Architecture
from tisim.predictors.neural.features import Inputs
from tisim.predictors.neural.nets.forecaster import load_forecaster

SINGLE = 3
"""The most rows that one window has."""


class TorchRunner:
    def __init__(self, folder: Path, architecture: Architecture, device: str) -> None:
        self.device = device
        self.forecaster = load_forecaster(folder, architecture).to(device).requires_grad_(False)
        self._graphs: dict[int, _Captured] = {}

    def __call__(self, inputs: Inputs) -> np.ndarray:
        rows = len(inputs.features)
        with torch.backends.cudnn.flags(
            enabled=True, allow_tf32=False
        ):  # TF32 would part from the CPU's results
            if self.device == "cuda" and rows <= SINGLE:
                if rows not in self._graphs:
                    self._graphs[rows] = _Captured(self.forecaster, inputs)
                return self._graphs[rows](inputs)
            return (
                self.forecaster(*(torch.from_numpy(array).to(self.device) for array in inputs)).cpu().numpy()
            )


class _Captured:
    """One forecast as a CUDA graph: one upload, one launch and one download."""

    def __init__(self, forecaster: torch.nn.Module, inputs: Inputs) -> None:
        sizes = [array.size for array in inputs]
        self._host = torch.zeros(sum(sizes), pin_memory=True)
        self._device = self._host.cuda()
        views = [
            part.view(array.shape) for part, array in zip(self._device.split(sizes), inputs, strict=True)
        ]
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):  # capture needs the libraries warmed up, off the default stream
            for _ in range(3):
                forecaster(*views)
        torch.cuda.current_stream().wait_stream(side)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            self._change = forecaster(*views)

    def __call__(self, inputs: Inputs) -> np.ndarray:
        np.concatenate([array.ravel() for array in inputs], out=self._host.numpy())
        self._device.copy_(self._host, non_blocking=True)
        self._graph.replay()
        return self._change.cpu().numpy()
