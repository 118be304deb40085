"""Analogue forecasts: what followed the earlier moment that most resembles the present."""

import numpy as np

from tisim.core.jit import vectorised
from tisim.predictors.base import HORIZON
from tisim.predictors.neural.knots import COARSE, STRIDE
from tisim.predictors.neural.window import knot_means

LENGTHS = np.array([2, 10, 40])
"""Coarse steps that each search compares: the present state, the last movement, a good part of a stroke."""
CANDIDATES = COARSE - (HORIZON // STRIDE + 2)
"""The coarse steps that a whole horizon follows."""
SEARCH_FLOPS = 11 * CANDIDATES * int(LENGTHS.sum())
"""For one axis."""
TRAITS = 2
"""Per analogue and channel: its offset from the present, and its mismatch or its place."""


@vectorised
def _best_match(coarse: np.ndarray, length: int, distance: np.ndarray) -> tuple[float, float]:
    """The fractional index of the best match for the end of `coarse` (3, COARSE), and its error."""
    pos, vel, force, half = coarse[0], coarse[1], coarse[2], np.float32(0.5)
    distance[:] = 0
    for back in range(length):
        a, b, c = pos[-1 - back], vel[-1 - back], force[-1 - back]
        weight, total = np.float32(2 * (length - back) / (length * (length + 1))), distance[back:]
        for m in range(CANDIDATES - back):
            p, v, f = pos[m] - a, vel[m] - b, force[m] - c
            total[m] += weight * (p * p + v * v + half * f * f)
    for m in range(length - 1):  # a match that the window's start cuts short is less sure
        unseen = (length - m - 1) * (length - m) / (length * (length + 1))
        distance[m] = (distance[m] + 0.02 * unseen) / (1 - unseen) ** 2
    best, least = 0, distance[0]
    for m in range(1, CANDIDATES):
        if distance[m] < least:
            best, least = m, distance[m]
    if 0 < best < CANDIDATES - 1:
        before, after = np.float64(distance[best - 1]), np.float64(distance[best + 1])
        return best + 0.5 * (before - after) / (before - 2 * least + after + 1e-12), least
    return float(best), least


@vectorised
def continue_analogues(
    fine: np.ndarray, coarse: np.ndarray, guesses: np.ndarray, features: np.ndarray
) -> None:
    """Fill the last of `guesses` (3, guesses, knots) and of `features` (3, features) for one axis.

    Each continuation is shifted so that its last STRIDE samples agree with the present ones on average.
    """
    distance = np.empty(CANDIDATES, np.float32)
    for search in range(len(LENGTHS)):
        index, error = _best_match(coarse, LENGTHS[search], distance)
        first, place = int(index * STRIDE + 0.5), search - len(LENGTHS)
        for q in range(3):
            matched, total = fine[q, first:], np.float32(0)
            for i in range(STRIDE):
                total += matched[i]
            features[q, TRAITS * place] = offset = total / np.float32(STRIDE) - coarse[q, -1]
            knot_means(matched[STRIDE:], offset + fine[q, -1], guesses[q, place])
        features[0, TRAITS * place + 1] = np.log(error + 1e-4)
        features[1, TRAITS * place + 1] = np.sqrt(error)
        features[2, TRAITS * place + 1] = index / COARSE
