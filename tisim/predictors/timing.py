"""The compute time that a predictor is charged, and how long a forecast takes on this machine."""

from collections.abc import Callable
from functools import partial
from time import perf_counter_ns, thread_time_ns
from typing import Any

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.trace import other_stream
from tisim.core.units import parse_duration
from tisim.plant.settings import PlantSettings
from tisim.predictors.base import Predictor, empty_windows
from tisim.predictors.stages import FULL, NEAR, Stages
from tisim.traces.generate import generate

Clock = Callable[[], int]

UPDATE, FORECAST = range(2)
"""The first two columns of `stage_times`."""
MOMENTS, PASSES = 50, 5
"""A measurement visits at most this many moments of a task, this many times each."""
SPACING = 100
"""Samples between two moments."""
ALLOWANCE = 2 * SECOND
"""A slow predictor gets fewer moments and passes, so that it takes about this long."""


def charged_time(setting: object, predictor: Predictor, measure: Callable[[], int]) -> int:
    """Nanoseconds, from what `predictor.compute_time` takes: a time, "stored" or "measured"."""
    if setting == "measured":
        return measure()
    if setting == "stored":
        return _stored_time(predictor)
    try:
        return parse_duration(setting)
    except ValueError as error:
        raise InputError(f"predictor.compute_time: {error}; it also takes stored or measured") from None


def _stored_time(predictor: Predictor) -> int:
    if predictor.stored_compute_time is not None:
        return predictor.stored_compute_time
    if _computes_nothing(predictor):
        return 0
    raise InputError(
        f"predictor.compute_time: only a trained folder has a stored time, and {predictor.name} is none; "
        "give a time, or measured"
    )


def _computes_nothing(predictor: Predictor) -> bool:
    return not predictor.horizon and not predictor.reads_own_side


def _timed(work: Callable[[], Any], clock: Clock) -> tuple[Any, int]:
    start = clock()
    return work(), clock() - start


def measure_compute_time(predictor: Predictor, clock: Clock = thread_time_ns) -> int:
    """CPU nanoseconds of a forecast that begins with a fit, at the slowest moment of a generated task.

    The predictor sees the task, so give one that serves nothing else.
    """
    times = stage_times(predictor, clock)
    return int((times[:, UPDATE] + times[:, FORECAST]).max())


def stage_times(
    predictor: Predictor, clock: Clock = thread_time_ns, allowance: int | None = None
) -> np.ndarray:
    """Nanoseconds (moments, 3) of an update, a forecast, and a forecast of the near steps alone.

    Each counts with its fastest pass, which leaves out what other work on the machine adds.
    """
    if _computes_nothing(predictor):
        return np.zeros((1, 3))
    receiver = _TimedReceiver(predictor)
    receiver.times(0, perf_counter_ns)  # it may compile or load something
    calls = (allowance or ALLOWANCE) // max(sum(receiver.times(0, perf_counter_ns)), 1)
    passes = min(max(calls, 1), PASSES)
    moments = min(max(calls // PASSES, 1), MOMENTS)
    return np.min(
        [[receiver.times(moment, clock) for moment in range(moments)] for _ in range(passes)], axis=0
    )


class _TimedReceiver:
    """Stands in for a receiver, on generated tapping with as many axes as the predictor's stream."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.stages = predictor, Stages(predictor)
        self.fit: Any = None
        self.ticks = 0
        """Those that it has been shown."""
        info = predictor.info
        axes = np.arange(3 if info.present is None else info.present.shape[1]) % 3
        signals = generate("tapping", MOMENTS * SPACING * SECOND // 1000, 0).signals
        self.remote = signals[info.stream][..., axes] * (1 if info.present is None else info.present)
        self.local = signals[other_stream(info.stream)][..., axes]
        if predictor.reads_own_side:
            with predictor.blame:
                predictor.connect(PlantSettings())
        elif predictor.memory:  # searching a full memory is the slow case
            self._time_fit(SPACING, predictor.memory, perf_counter_ns)

    def times(self, moment: int, clock: Clock) -> tuple[int, int, int]:
        """Of all that a receiver would call at `moment`, with the arguments made ready beforehand."""
        predictor, stop = self.predictor, (moment + 1) * SPACING
        if predictor.reads_own_side:
            arrived, local = self._before(stop, SPACING), self.local[stop - 1]
            with predictor.blame:
                _, took = _timed(partial(predictor.mediate, arrived, local), clock)
            return 0, took, took
        update = self._time_fit(stop, SPACING, clock) if predictor.update_interval else 0
        full = self._time_forecast(FULL, stop, clock)
        return update, full, self._time_forecast(NEAR, stop, clock) if predictor.near_horizon else full

    def _time_fit(self, stop: int, new: int, clock: Clock) -> int:
        self.ticks += new
        samples = self._window(stop, self.stages.samples_to_fit(self.ticks))[0]
        self.fit, took = _timed(self.stages.prepare_fit(samples, self.ticks), clock)
        return took

    def _time_forecast(self, kind: int, stop: int, clock: Clock) -> int:
        windows = self._window(stop, self.stages.windows[kind])
        return _timed(partial(self.stages.predict, kind, windows, [self.fit]), clock)[1]

    def _window(self, stop: int, samples: int) -> np.ndarray:
        windows = empty_windows(1, samples, self.remote.shape[-1])
        windows[0] = self._before(stop, samples)
        return windows

    def _before(self, stop: int, count: int) -> np.ndarray:
        """The task repeats, so that a history may have any length."""
        return self.remote.take(np.arange(stop - count, stop), axis=0, mode="wrap")
