"""Finding the earlier moments of a run that most resemble the present, on one axis."""

import numpy as np

from tisim.core.jit import inlined, vectorised
from tisim.predictors.neural.memory.layout import GRAIN

LAGS = np.array([0, 1, 4, 12, 28, 48, 80, 127])
"""Two moments are compared at these numbers of moments before them."""
KEY_EDGES = np.array([0, 3, 5, 8])
"""Each search adds lags to the one before: the present state, the last movement, the whole stroke."""
SEARCHES = len(KEY_EDGES) - 1
CARRIED = 0.5
"""The weight that a search gives to the distance of the one before it."""
MATCHES, APART = 4, 12
"""The matches that a search takes, and the fewest moments between them."""
FAR = np.float32(1e6)
_BLOCK = 512
"""Moments whose minimum is kept, so that taking a match costs no pass over the others."""
_PLACE_BITS, _TAKEN = np.int32(2**13 - 1), np.int32(2**31 - 1)


@vectorised
def add_distances(
    search: int, moments: np.ndarray, start: int, present: np.ndarray, units: np.ndarray, distance: np.ndarray
) -> None:
    """Bring `distance`, of the moments from `start` on, from the previous search's to this one's.

    `moments` and `present` are (3, moments), and `units` (3,) makes their channels comparable.
    """
    to_pos, to_vel, to_force = units[0], units[1], units[2]
    if search == 0:
        distance[:] = 0
    carried = np.float32(CARRIED)
    for lag in LAGS[KEY_EDGES[search] : KEY_EDGES[search + 1]]:
        pos, vel, force = moments[0, start - lag :], moments[1, start - lag :], moments[2, start - lag :]
        a, b, c = present[0, -1 - lag], present[1, -1 - lag], present[2, -1 - lag]
        for m in range(len(distance)):
            p, v, f = (pos[m] - a) * to_pos, (vel[m] - b) * to_vel, (force[m] - c) * to_force
            distance[m] = carried * distance[m] + p * p + v * v + f * f
        carried = np.float32(1)


@vectorised
def best_matches(
    distance: np.ndarray, doubt: np.ndarray, ranks: np.ndarray, places: np.ndarray, weights: np.ndarray
) -> int:
    """Fill `places` and `weights` (MATCHES,), best first, and give their number. `ranks` is scratch space.

    Floats that are not negative sort as their bits do. With a moment's place in its lowest bits, one
    minimum over integers, which the processor takes many at a time, finds both the distance and the place.
    """
    count, bits = len(distance), ranks.view(np.int32)
    for m in range(count):
        ranks[m] = distance[m] * doubt[m]
    for m in range(count):
        bits[m] = np.int32((bits[m] | _PLACE_BITS) - np.int32(m))  # of equal matches, the newest wins
    minima = np.empty(-(-count // _BLOCK), np.int32)
    for block in range(len(minima)):
        minima[block] = _least(bits[block * _BLOCK : (block + 1) * _BLOCK])
    found, total = 0, 0.0
    weights[:] = 0
    while found < MATCHES:
        least = _least(minima)
        if least == _TAKEN:
            break
        places[found] = place = _PLACE_BITS - (least & _PLACE_BITS)
        weights[found] = 1 / (min(FAR, distance[place]) * doubt[place] + 1e-5)
        low, high = max(0, place - APART), min(count - 1, place + APART)
        bits[low : high + 1] = _TAKEN
        for block in range(low // _BLOCK, high // _BLOCK + 1):
            minima[block] = _least(bits[block * _BLOCK : (block + 1) * _BLOCK])
        total += weights[found]
        found += 1
    for k in range(found):
        weights[k] /= total
    return found


@inlined
def _least(bits: np.ndarray) -> np.int32:
    least = _TAKEN
    for m in range(len(bits)):
        least = min(least, bits[m])
    return least


@vectorised
def shift(distance: np.ndarray, place: int) -> int:
    """The samples by which a parabola through its neighbours moves the match at `place`."""
    if not 0 < place < len(distance) - 1:
        return 0
    before, at, after = distance[place - 1], distance[place], distance[place + 1]
    if not at < min(before, after) <= max(before, after) < FAR:
        return 0
    return int(np.rint(0.5 * GRAIN * (before - after) / (before - 2 * at + after)))


@vectorised
def read_present(window: np.ndarray, origin: np.ndarray, present: np.ndarray) -> None:
    """Fill `present` (3, moments) from the end of `window` (3, samples), as the memory would hold it."""
    for q in range(3):
        samples, moments = window[q, window.shape[1] - GRAIN * present.shape[1] :], present[q]
        for m in range(len(moments)):
            total = 0.0
            for i in range(GRAIN):
                total += samples[GRAIN * m + i] - origin[q]
            moments[m] = total / GRAIN
