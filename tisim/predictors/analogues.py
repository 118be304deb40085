"""Analogue forecasts: what followed the earlier moment that most resembles the present."""

import numpy as np

from tisim.jit import vectorised
from tisim.predictors.base import HORIZON, WINDOW
from tisim.predictors.grid import COARSE, KNOTS, STRIDE

SAME, NEGATED, REVERSED = range(3)
SEARCHES = np.array([(SAME, 2), (SAME, 10), (SAME, 40), (NEGATED, 16), (REVERSED, 10)])
"""How each search transforms the past, and how many coarse steps it compares.

A negated match finds the other half of a stroke, and a reversed one its way back.
"""
CLEARANCE = HORIZON // STRIDE + 2
"""Coarse steps that must follow a match."""
SEARCH_FLOPS = 11 * (COARSE - CLEARANCE) * int(SEARCHES[:, 1].sum())
"""For one axis."""
TRAITS = 2
"""Per analogue and channel: its offset from the present value, and its mismatch or its lag."""


@vectorised
def _best_match(
    coarse: np.ndarray, past: np.ndarray, length: int, distance: np.ndarray
) -> tuple[float, float]:
    """The fractional index in `past` (3, COARSE) of the best match for the end of `coarse`, and its error."""
    candidates = len(distance)
    distance[:] = 0
    for back in range(length):
        a, b, c = coarse[0, COARSE - 1 - back], coarse[1, COARSE - 1 - back], coarse[2, COARSE - 1 - back]
        weight = np.float32(2 * (length - back) / (length * (length + 1)))
        total, pos, vel, force = distance[back:], past[0], past[1], past[2]
        for m in range(candidates - back):
            total[m] += weight * (
                (pos[m] - a) ** 2 + (vel[m] - b) ** 2 + np.float32(0.5) * (force[m] - c) ** 2
            )
    for m in range(length - 1):  # a match that the window's start cuts short is less sure
        unseen = (length - m - 1) * (length - m) / (length * (length + 1))
        distance[m] = (distance[m] + 0.02 * unseen) / (1 - unseen) ** 2
    best, least = 0, distance[0]
    for m in range(1, candidates):
        if distance[m] < least:
            best, least = m, distance[m]
    if 0 < best < candidates - 1:
        before, after = distance[best - 1], distance[best + 1]
        return best + 0.5 * (before - after) / (before - 2 * least + after + 1e-12), least
    return float(best), least


@vectorised
def continue_analogues(fine: np.ndarray, coarse: np.ndarray, guesses: np.ndarray, traits: np.ndarray) -> None:
    """Fill `guesses` (3, searches, knots) and `traits` (3, searches * TRAITS) for one axis.

    `fine` (3, WINDOW) and `coarse` (3, COARSE or more) are standardised.
    """
    past, distance = np.empty((3, COARSE), np.float32), np.empty(COARSE - CLEARANCE, np.float32)
    for s in range(len(SEARCHES)):
        kind = SEARCHES[s, 0]
        if s == 0 or kind != SEARCHES[s - 1, 0]:
            for q in range(3):
                sign = np.float32(_sign(kind, q))
                for m in range(COARSE):
                    past[q, m] = sign * coarse[q, COARSE - 1 - m if kind == REVERSED else m]
        index, error = _best_match(coarse, past, SEARCHES[s, 1], distance)
        origin, direction = int(index * STRIDE + STRIDE - 0.5), 1
        if kind == REVERSED:
            origin, direction = WINDOW - 1 - origin, -1
        for q in range(3):
            sign, x = np.float32(_sign(kind, q)), fine[q]
            for k in range(len(KNOTS)):
                guesses[q, s, k] = sign * (x[origin + direction * KNOTS[k]] - x[origin])
            traits[q, TRAITS * s] = sign * x[origin] - x[WINDOW - 1]
        traits[0, TRAITS * s + 1] = np.log(error + 1e-4)
        traits[1, TRAITS * s + 1] = np.sqrt(error)
        traits[2, TRAITS * s + 1] = index / COARSE


@vectorised
def _sign(kind: int, quantity: int) -> float:
    return -1.0 if kind == NEGATED or (kind == REVERSED and quantity == 1) else 1.0
