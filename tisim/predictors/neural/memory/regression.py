"""A linear forecast that adapts online: ridge regression of one axis's future on its past, over the run."""

import numpy as np

from tisim.core.jit import vectorised
from tisim.predictors.neural.knots import KNOTS, interpolation
from tisim.predictors.neural.memory.layout import GRAIN, PAST

PAST_EDGES = np.array([0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64, 90, PAST])
FUTURE_EDGES = np.array([0, 1, 2, 4, 7, 11, 15, 20, 25])
"""The past and the future are read as means between these numbers of moments from the present."""
BOXES, TARGETS = len(PAST_EDGES) - 1, len(FUTURE_EDGES) - 1
TERMS = 1 + 3 * BOXES
"""A constant, and for each channel its level and the steps between its boxes."""
COLUMNS = TERMS + 3 * TARGETS

SPACING = 2
"""Moments between the rows of the regression."""
FORGETTING = 1 - 1 / 4000
"""Per row, so the last 32,000 samples or so count."""
RIDGE, YOUNG_RIDGE = 1e-4, 3.0
"""As a share of each term's variance. The second is divided by the number of rows."""
EARLY, LATE = 2, TARGETS - 1

_CENTRES = GRAIN * np.r_[-0.5, (FUTURE_EDGES[1:] + FUTURE_EDGES[:-1]) / 2] + 0.5
TO_KNOTS = interpolation(_CENTRES, KNOTS)[1:].astype(np.float32)
"""(TARGETS, knots): from changes since the present moment."""


@vectorised
def read_past(moments: np.ndarray, now: int, terms: np.ndarray) -> None:
    """Fill `terms` (TERMS,) from `moments` (3, moments), of which `now` is the present."""
    terms[0] = 1.0
    for q in range(3):
        past, younger = moments[q, now - PAST + 1 :], 0.0
        for box in range(BOXES):
            total = 0.0
            for i in range(np.uint64(PAST - PAST_EDGES[box + 1]), np.uint64(PAST - PAST_EDGES[box])):
                total += past[i]
            level = total / (PAST_EDGES[box + 1] - PAST_EDGES[box])
            terms[1 + q * BOXES + box] = level - younger
            younger = level


@vectorised
def read_future(moments: np.ndarray, now: int, targets: np.ndarray) -> None:
    """Fill `targets` (3 * TARGETS,) with the changes that followed moment `now`."""
    for q in range(3):
        future, level = moments[q, now + 1 :], np.float64(moments[q, now])
        for box in range(TARGETS):
            total = 0.0
            for i in range(np.uint64(FUTURE_EDGES[box]), np.uint64(FUTURE_EDGES[box + 1])):
                total += future[i] - level
            targets[q * TARGETS + box] = total / (FUTURE_EDGES[box + 1] - FUTURE_EDGES[box])


@vectorised
def accumulate(moments: np.ndarray, doubt: np.ndarray, start: int, stop: int, sums: np.ndarray) -> None:
    """Add moments `start` to `stop - 1` to `sums` (TERMS + 1, COLUMNS).

    Its rows are each term's products with every column, and then each column's squares.
    """
    first = -(-start // SPACING) * SPACING
    count = max(0, -(-(stop - first) // SPACING))
    rows = np.zeros((count + -count % 4, COLUMNS))
    for r in range(count):
        now, row = first + r * SPACING, rows[r]
        read_past(moments, now, row)
        read_future(moments, now, row[TERMS:])
        weight = FORGETTING ** ((count - 1 - r) / 2) / doubt[now]
        for j in range(COLUMNS):
            row[j] *= weight
    sums *= FORGETTING**count
    for r in range(0, len(rows), 4):  # four rows at once, since storing the sums is what takes the time
        a, b, c, d = rows[r], rows[r + 1], rows[r + 2], rows[r + 3]
        for i in range(TERMS):
            total, ai, bi, ci, di = sums[i], a[i], b[i], c[i], d[i]
            for j in range(COLUMNS):
                total[j] += ai * a[j] + bi * b[j] + ci * c[j] + di * d[j]
        for j in range(COLUMNS):
            sums[TERMS, j] += a[j] * a[j] + b[j] * b[j] + c[j] * c[j] + d[j] * d[j]


@vectorised
def solve(sums: np.ndarray, weights: np.ndarray, usual: np.ndarray, misfit: np.ndarray) -> None:
    """Fill one axis's `weights`, `usual` and `misfit` of `Remembered`, by Gaussian elimination."""
    system, rows = sums[:TERMS].copy(), sums[0, 0]
    weights[:], usual[:], misfit[:] = 0, 0, 0
    if rows == 0:
        return
    for i in range(1, TERMS):
        variance = max(0.0, sums[i, i] - sums[0, i] * (sums[0, i] / rows))
        usual[0, i], usual[1, i] = sums[0, i] / rows, variance / rows
        system[i, i] += (RIDGE + YOUNG_RIDGE / rows) * variance + 1e-10 * sums[i, i]
    left = sums[TERMS].copy()
    for i in range(TERMS):
        pivot = system[i]
        if pivot[i] <= 0:  # a constant channel
            continue
        for k in range(i + 1, TERMS):
            row, factor = system[k], pivot[k] / pivot[i]
            for j in range(COLUMNS):
                row[j] -= factor * pivot[j]
        for j in range(TERMS, COLUMNS):
            left[j] -= pivot[j] * (pivot[j] / pivot[i])
    for i in range(TERMS - 1, -1, -1):
        if system[i, i] <= 0:
            continue
        known = system[i, TERMS:]
        for j in range(3 * TARGETS):
            weights[i, j] = known[j] / system[i, i]
        for k in range(i):
            rest, factor = system[k, TERMS:], system[k, i]
            for j in range(3 * TARGETS):
                rest[j] -= factor * weights[i, j]
    for q in range(3):
        early, late = TERMS + q * TARGETS + EARLY, TERMS + q * TARGETS + LATE
        for place, column in enumerate((early, late)):
            if sums[TERMS, column]:
                misfit[q, place] = np.log(max(0.0, left[column] / sums[TERMS, column]) + 1e-4)
        misfit[q, 2] = np.sqrt(sums[TERMS, late] / rows)


@vectorised
def novelty(terms: np.ndarray, usual: np.ndarray) -> float:
    """The mean square of `terms`, in standard deviations of those that the regression has met."""
    total = 0.0
    for i in range(1, TERMS):
        square = (terms[i] - usual[0, i]) ** 2
        if square:
            total += square / (usual[1, i] + 1e-6 * square)
    return total / (TERMS - 1)


@vectorised
def trust(strangeness: float, moments: int) -> float:
    """From 1 to 0 as `novelty` grows, or for a young run. Fitted to a rest, it would magnify a movement."""
    return moments / (moments + 60) / (1 + (strangeness / 12) ** 2)


@vectorised
def add_forecast(terms: np.ndarray, weights: np.ndarray, share: float, targets: np.ndarray) -> None:
    """Add to `targets` (3 * TARGETS,) a `share` of what the regression expects of `terms`."""
    for i in range(TERMS):
        term = share * terms[i]
        for j in range(3 * TARGETS):
            targets[j] += term * weights[i, j]
