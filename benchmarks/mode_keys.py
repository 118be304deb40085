"""python -m benchmarks.mode_keys SOURCE ...: are modes better keys for the memory's search than lags?

Nothing is trained. Each forecast is what followed the four earlier moments whose keys are most like the
present's. A mode's key is its amplitude and phase, from a causal resonator at the centre that the last
1,024 samples give it.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import tisim
from tisim.metrics.scores import psnr_db
from tisim.predictors.base import HORIZON, WINDOW
from tisim.predictors.neural.card import DEFAULT_MODES
from tisim.predictors.neural.memory.layout import GRAIN, SPAN
from tisim.predictors.neural.memory.search import MATCHES, best_matches
from tisim.simulation.offline import Clip, clips_of
from tisim.traces.load import load_traces

LAGS = (16, 48, 112)
MODES = 3
"""The strongest of each channel."""
PERIODS = 150


def mode_keys(x: np.ndarray) -> Iterator[np.ndarray]:
    """For one standardised channel at 1 kHz, each mode's complex amplitude at every sample."""
    bandwidth = DEFAULT_MODES.bandwidth
    for centre in tisim.decompose(x[-WINDOW:], bandwidth=bandwidth, max_modes=MODES).frequencies:
        pole = np.exp(2 * np.pi * (1j * centre - bandwidth) / 1000)
        yield lfilter([2 * (1 - abs(pole))], [1, -pole], x)


def distances(history: np.ndarray) -> dict[str, np.ndarray]:
    """From the present of one axis (samples, 3) to each earlier sample, by each kind of key."""
    spread = history.std(axis=0)
    channels = ((history - history.mean(axis=0)) / np.where(spread, spread, 1)).T

    def distance(keys: list[np.ndarray]) -> np.ndarray:
        return sum((np.abs(key - key[-1]) ** 2 for key in keys), np.zeros(len(history)))

    state = distance(list(channels))
    lags = distance([np.pad(x, (lag, 0), "edge")[: len(x)] for x in channels for lag in LAGS])
    modes = distance([key for x in channels for key in mode_keys(x)])
    return {
        "state": state,
        "state, lags": state + lags,
        "state, modes": state + modes,
        "all": state + lags + modes,
    }


def continuation(history: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """(HORIZON, 3)"""
    candidates = distance[:-HORIZON:GRAIN].astype(np.float32)
    places, weights = np.empty(MATCHES, np.int64), np.empty(MATCHES, np.float32)
    found = best_matches(candidates, np.ones_like(candidates), np.empty_like(candidates), places, weights)
    starts = GRAIN * places[:found, None]
    changes = history[starts + np.arange(1, HORIZON + 1)] - history[starts]
    return history[-1] + np.tensordot(weights[:found], changes, 1)


def scores(clip: Clip) -> dict[str, float]:
    forecasts: dict[str, list[np.ndarray]] = {}
    for anchor in clip.anchors:
        for history in np.moveaxis(clip.signal[max(0, anchor + 1 - SPAN) : anchor + 1], 2, 0):
            for keys, distance in distances(history).items():
                forecasts.setdefault(keys, []).append(continuation(history, distance))
    truth, shape = clip.truth(clip.anchors), (len(clip.anchors), -1, HORIZON, 3)
    return {
        keys: float(
            psnr_db(clip.scorer.errors(truth, np.moveaxis(np.reshape(rows, shape), 1, 3)).square.mean())
        )
        for keys, rows in forecasts.items()
    }


if __name__ == "__main__":
    tables = {
        source: pd.DataFrame(map(scores, clips_of(load_traces(source), PERIODS, (0,)))).mean()
        for source in sys.argv[1:] or ["generated/tapping"]
    }
    print(pd.DataFrame(tables).T.round(2).to_string())
