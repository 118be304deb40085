"""Which ticks start a forecast, and which step of one each tick renders."""

import numpy as np

from tisim.core.jit import exact
from tisim.core.record import FORECAST, HELD, PACKET


@exact
def next_batch(
    start: int, stop: int, source: np.ndarray, anchor: np.ndarray, current: int, firsts: np.ndarray
) -> tuple[int, int]:
    """Fill `firsts` with the ticks without a packet whose anchor is new, the one in use being `current`.

    Returns how many there are, and the tick up to which their forecasts will serve.
    """
    count = 0
    for n in range(start, stop):
        if source[n] != PACKET and anchor[n] != current:
            if count == len(firsts):
                return count, n
            firsts[count], current = n, anchor[n]
            count += 1
    return count, stop


@exact
def play(
    start: int,
    stop: int,
    anchor: np.ndarray,
    current: int,
    forecast: np.ndarray,
    batch: np.ndarray,
    rendered: np.ndarray,
    source: np.ndarray,
) -> int:
    """Render from `forecast` (axes, 3, horizon), which is of the anchor `current`, and then from `batch`.

    Past its horizon, a forecast stays at its last value. Returns the anchor of the last one used.
    """
    axes, horizon, used = forecast.shape[0], forecast.shape[2], 0
    for n in range(start, stop):
        if source[n] == PACKET:
            continue
        if anchor[n] != current:
            forecast, current = batch[used], anchor[n]
            used += 1
        age = n - current
        source[n] = FORECAST if age <= horizon else HELD
        for axis in range(axes if age else 0):  # tick 0 is known from the set-up
            for quantity in range(3):
                rendered[n, quantity, axis] = forecast[axis, quantity, min(age, horizon) - 1]
    return current
