"""Running a trained network: through ONNX Runtime on the CPU, and through torch on a GPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from safetensors.numpy import load_file

from tisim.core.devices import choose_device, is_out_of_memory
from tisim.core.errors import InputError
from tisim.predictors.neural.card import GRAPH, NEAR_GRAPH, WEIGHTS, Architecture
from tisim.predictors.neural.features import Inputs
from tisim.predictors.neural.near import NearInputs

AnyInputs = Inputs | NearInputs
Backend = Callable[[AnyInputs], np.ndarray]

NEAR_PREFIX = "near."
"""Of the near network's tensors among the weights."""
WIDE_CALL = 48
"""Rows. A GPU gains nothing on narrower calls, such as those of a closed loop or a live end."""
REPAYING_ROWS = 500_000
"""Rows in wide calls that take the CPU about as long as starting torch and a GPU: several seconds."""


class NetworkRunner:
    """The network of one stream of one run.

    "auto" starts on the CPU, moves to a GPU once it has had `REPAYING_ROWS`, and returns if that fails.
    It counts rows and not seconds, so that the same run always takes the same course.
    """

    def __init__(
        self, folder: Path, architecture: Architecture, device: str, digest: str, near: bool = False
    ) -> None:
        self._backend_on = partial(_load_backend, folder, architecture, digest, near)
        self._automatic = device == "auto"
        self._may_move, self._wide_rows = self._automatic, 0
        self.used: set[str] = set()
        self.device = "cpu" if self._automatic else choose_device(device)
        with self._guarded():
            self.backend = self._backend_on(self.device)

    def __getstate__(self) -> dict[str, Any]:
        """A backend cannot be pickled, so the copy loads its own when it is first called."""
        return {name: value for name, value in vars(self).items() if name != "backend"}

    @cached_property
    def backend(self) -> Backend:
        return self._backend_on(self.device)

    def __call__(self, inputs: AnyInputs) -> np.ndarray:
        if self._may_move and len(inputs[0]) >= WIDE_CALL:
            self._wide_rows += len(inputs[0])
            if self._wide_rows > REPAYING_ROWS:
                self._move()
        if self.device != "cpu":
            with self._guarded():
                return self._run(inputs)
        return self._run(inputs)

    def _run(self, inputs: AnyInputs) -> np.ndarray:
        change = self.backend(inputs)
        self.used.add(self.device)
        return change

    def _move(self) -> None:
        self._may_move, self.device = False, choose_device("auto")
        with self._guarded():
            self.backend = self._backend_on(self.device)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """After a GPU's failure, "auto" goes on with the CPU."""
        try:
            yield
        except RuntimeError as error:
            if self._automatic and self.device != "cpu":
                self.device, self.backend = "cpu", self._backend_on("cpu")
            elif is_out_of_memory(error):
                raise InputError(f"device={self.device}: out of memory; use device=cpu or auto") from None
            else:
                raise


@lru_cache(maxsize=32)
def _load_backend(folder: Path, architecture: Architecture, digest: str, near: bool, device: str) -> Backend:
    """`digest` keeps a folder that was trained anew from being served out of the cache."""
    if device == "cpu":
        return _OnnxRunner(folder, near)
    from tisim.predictors.neural.nets.cuda import TorchRunner

    return TorchRunner(folder, architecture, device, near)


class _OnnxRunner:
    """One thread: a forecast is too short to share, and sweeps run a job per core."""

    def __init__(self, folder: Path, near: bool) -> None:
        ort.disable_telemetry_events()
        graph = (folder / (NEAR_GRAPH if near else GRAPH)).read_bytes()
        tensors = {
            name.removeprefix(NEAR_PREFIX): values
            for name, values in load_file(folder / WEIGHTS).items()
            if name.startswith(NEAR_PREFIX) == near
        }
        self._weights = {
            name: ort.OrtValue.ortvalue_from_numpy(values.astype(np.float32))
            for name, values in tensors.items()
            if values.ndim and values.dtype.kind == "f" and name.encode() in graph  # some may go unused
        }
        options = ort.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.add_external_initializers(list(self._weights), list(self._weights.values()))
        self._session = ort.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._names = [wanted.name for wanted in self._session.get_inputs()]

    def __call__(self, inputs: AnyInputs) -> np.ndarray:
        if len(inputs.features) == 1:  # a lone row would take a kernel that rounds differently
            return self(type(inputs)(*(array.repeat(2, axis=0) for array in inputs)))[:1]
        return self._session.run(["change"], {name: getattr(inputs, name) for name in self._names})[0]
