"""Running a trained network: through ONNX Runtime on the CPU, and through torch on a GPU."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from tisim.predictors.card import GRAPH, WEIGHTS, Architecture
from tisim.predictors.features import Inputs

Runner = Callable[[Inputs], np.ndarray]


@lru_cache(maxsize=32)
def load_runner(folder: Path, architecture: Architecture, device: str, digest: str) -> Runner:
    """`digest` keeps a folder that was trained anew from being served out of the cache."""
    if device == "cpu":
        return _OnnxRunner(folder)
    from tisim.models.cuda import TorchRunner

    return TorchRunner(folder, architecture, device)


class _OnnxRunner:
    """One thread: a forecast is too short to share, and sweeps run a job per core."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime as ort

        ort.disable_telemetry_events()
        options = ort.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        weights = {name: w.astype(np.float32) for name, w in load_file(folder / WEIGHTS).items() if w.ndim}
        self._weights = [ort.OrtValue.ortvalue_from_numpy(values) for values in weights.values()]
        options.add_external_initializers(list(weights), self._weights)
        self._session = ort.InferenceSession((folder / GRAPH).read_bytes(), options, ["CPUExecutionProvider"])

    def __call__(self, inputs: Inputs) -> np.ndarray:
        if len(inputs.features) == 1:  # a lone row would take a kernel that rounds differently
            return self(Inputs(*(array.repeat(2, axis=0) for array in inputs)))[:1]
        return self._session.run(["change"], inputs._asdict())[0]
