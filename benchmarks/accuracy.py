"""python -m benchmarks.accuracy FOLDER [PREDICTOR ...]: PSNR by forecast length, on a folder of clips."""

import sys

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

import tisim
from tisim.metrics.scores import psnr_db
from tisim.predictors.base import HORIZON, WINDOW

NAMES = ("hold", "linear", "kalman", "ar", "baseline", "dmd", "dmd_smv", "mixture")
LENGTHS, STRIDE = (1, 10, 100), 25


def scores(name: str, signal: np.ndarray) -> list[float]:
    spans = np.moveaxis(sliding_window_view(signal, WINDOW + HORIZON, axis=0)[::STRIDE], -1, 1)
    ranges = np.ptp(signal, axis=0)
    error = tisim.load_predictor(name).forecast(spans[:, :WINDOW], HORIZON) - spans[:, WINDOW:]
    shares = error[..., ranges > 0] / ranges[ranges > 0]
    return [float(psnr_db(np.square(shares[:, :length]).mean())) for length in LENGTHS]


if __name__ == "__main__":
    signals = [signal for trace in tisim.load_traces(sys.argv[1]) for signal in trace.signals.values()]
    rows = {
        name: np.mean([scores(name, signal) for signal in signals], axis=0) for name in sys.argv[2:] or NAMES
    }
    print(pd.DataFrame(rows, [f"W={length}" for length in LENGTHS]).T.round(2))
