"""Simulated time, in integer nanoseconds."""

import numpy as np

SECOND = 1_000_000_000
MILLISECOND = 1_000_000

NEVER = 2**62
"""The arrival time of a packet that does not arrive. Adding a delay to it cannot overflow."""


def send_time(tick: int, rate: float) -> int:
    return round(tick * (SECOND / rate))


def send_times(start: int, stop: int, rate: float) -> np.ndarray:
    """When samples `start` to `stop - 1` leave, as int64 nanoseconds."""
    return np.rint(np.arange(start, stop) * (SECOND / rate)).astype(np.int64)


def lag_steps(deadline: int, rate: float) -> int:
    """Ticks from the taking of a sample to the first tick at which it is due, or has been."""
    return max(1, int(np.ceil(deadline * rate / SECOND - 1e-9)))
