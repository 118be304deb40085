"""Running a network with torch, which is how it runs on a GPU."""

from collections.abc import Sequence
from math import prod
from pathlib import Path
from threading import Lock

import numpy as np
import torch

from tisim.core.devices import full_precision
from tisim.predictors.neural.card import Architecture
from tisim.predictors.neural.nets.forecaster import load_forecaster

FEWEST_GRAPH_ROWS, MOST_GRAPH_ROWS = 4, 1024
"""There is a CUDA graph for each power of two between these. Above them, launches are a small part."""
MOST_ROWS = 8192
"""In one pass, which bounds the memory."""

_TURN = Lock()  # a graph's buffers and the precision flags are shared by all threads


class TorchRunner:
    """Every input must be float32 with a row per forecast and axis, and no row may affect another."""

    def __init__(self, folder: Path, architecture: Architecture, device: str, near: bool = False) -> None:
        self.device = device
        whole = load_forecaster(folder, architecture)
        self.forecaster = (whole.near if near and whole.near else whole).to(device).requires_grad_(False)
        self._graphs: dict[int, _Captured] = {}
        self._captures = device != "cpu"

    def __call__(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        with _TURN:
            graph = self._graph_for(inputs)
            return graph(inputs) if graph else self._eager(inputs)

    def _graph_for(self, inputs: Sequence[np.ndarray]) -> "_Captured | None":
        rows = max(1 << (len(inputs[0]) - 1).bit_length(), FEWEST_GRAPH_ROWS)
        if self._captures and rows <= MOST_GRAPH_ROWS and rows not in self._graphs:
            try:
                self._graphs[rows] = _Captured(self.forecaster, inputs, rows, self.device)
            except RuntimeError:  # such as a user's network that branches on a value
                self._captures = False
        return self._graphs.get(rows)

    def _eager(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        changes = []
        for start in range(0, len(inputs[0]), MOST_ROWS):
            part = [torch.from_numpy(array[start : start + MOST_ROWS]).to(self.device) for array in inputs]
            changes.append(_forward(self.forecaster, part).cpu().numpy())
        return np.concatenate(changes)


def _forward(forecaster: torch.nn.Module, inputs: list[torch.Tensor]) -> torch.Tensor:
    with full_precision(), torch.autocast("cuda", enabled=False):
        return forecaster(*inputs)


class _Captured:
    """A pass over `rows` rows as a CUDA graph: one upload, one launch and one download."""

    def __init__(
        self, forecaster: torch.nn.Module, inputs: Sequence[np.ndarray], rows: int, device: str
    ) -> None:
        shapes = [(rows, *array.shape[1:]) for array in inputs]
        self._device = device
        self._host = torch.zeros(sum(map(prod, shapes)), dtype=torch.float32).pin_memory()
        self._resident = self._host.to(device, copy=True)
        self._staged = [part.numpy() for part in _carved(self._host, shapes)]
        arguments = _carved(self._resident, shapes)
        with torch.cuda.device(device):
            self._graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):  # capture needs the libraries warmed up, off the default stream
                for _ in range(3):
                    _forward(forecaster, arguments)
                with torch.cuda.graph(self._graph, stream=side, capture_error_mode="thread_local"):
                    self._change = _forward(forecaster, arguments)
            torch.cuda.current_stream().wait_stream(side)

    def __call__(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        rows = len(inputs[0])
        for staged, array in zip(self._staged, inputs, strict=True):
            staged[:rows] = array
        with torch.cuda.device(self._device):
            self._resident.copy_(self._host, non_blocking=True)
            self._graph.replay()
            return self._change[:rows].to("cpu", copy=True).numpy()


def _carved(buffer: torch.Tensor, shapes: list[tuple[int, ...]]) -> list[torch.Tensor]:
    parts = buffer.split([prod(shape) for shape in shapes])
    return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]
