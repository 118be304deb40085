"""How long a forecast takes on this machine."""

from collections.abc import Callable
from time import perf_counter_ns

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.predictors.base import Predictor, empty_windows
from tisim.predictors.local import LocalPredictor
from tisim.traces.generate import generate

Clock = Callable[[], int]
REPEATS = 1000


def call_times(work: Callable[[], object], repeats: int, clock: Clock = perf_counter_ns) -> np.ndarray:
    """Nanoseconds per call, (repeats,), after calls that warm the caches."""
    times = []
    for _ in range(repeats + 3):
        start = clock()
        work()
        times.append(clock() - start)
    return np.array(times[3:])


def sample_window(samples: int) -> np.ndarray:
    """One nine-channel window of generated tapping, (1, samples, 3, 3)."""
    windows = empty_windows(1, samples, 3)
    windows[0] = generate("tapping", (2 + samples // 1000) * SECOND, 0).signals["robot"][-samples:]
    return windows


def measure_compute_time(predictor: Predictor, clock: Clock = perf_counter_ns) -> int:
    """The p99, in nanoseconds, of the slowest kind of forecast: one that begins with a fit."""
    if isinstance(predictor, LocalPredictor):
        raise InputError(f"predictor.compute_time: {predictor.name} runs only inside a loop; give a time")
    if not predictor.horizon:
        return 0
    windows = sample_window(predictor.window)
    times = call_times(lambda: predictor.predict(windows, [predictor.fit(windows[0])]), REPEATS, clock)
    return int(np.percentile(times, 99))
