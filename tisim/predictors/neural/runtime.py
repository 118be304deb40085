"""Running a trained network: through ONNX Runtime on the CPU, and through torch on a GPU."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime as ort
from safetensors.numpy import load_file

from tisim.predictors.neural.card import GRAPH, WEIGHTS, Architecture
from tisim.predictors.neural.features import Inputs

Runner = Callable[[Inputs], np.ndarray]


@lru_cache(maxsize=32)
def load_runner(folder: Path, architecture: Architecture, device: str, digest: str) -> Runner:
    """`digest` keeps a folder that was trained anew from being served out of the cache."""
    if device == "cpu":
        return _OnnxRunner(folder)
    from tisim.predictors.neural.nets.cuda import TorchRunner

    return TorchRunner(folder, architecture, device)


class _OnnxRunner:
    """One thread: a forecast is too short to share, and sweeps run a job per core."""

    def __init__(self, folder: Path) -> None:
        ort.disable_telemetry_events()
        self._weights = {
            name: ort.OrtValue.ortvalue_from_numpy(values.astype(np.float32))
            for name, values in load_file(folder / WEIGHTS).items()
            if values.ndim
        }
        options = ort.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.add_external_initializers(list(self._weights), list(self._weights.values()))
        self._session = ort.InferenceSession((folder / GRAPH).read_bytes(), options, ["CPUExecutionProvider"])

    def __call__(self, inputs: Inputs) -> np.ndarray:
        if len(inputs.features) == 1:  # a lone row would take a kernel that rounds differently
            return self(Inputs(*(array.repeat(2, axis=0) for array in inputs)))[:1]
        return self._session.run(["change"], inputs._asdict())[0]
