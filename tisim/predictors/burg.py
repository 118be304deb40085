"""Autoregression by Burg's method, whose models are always stable."""

import numpy as np

from tisim.jit import vectorised

ROUNDING = 1e-12
"""A share of the variance below which errors are not fitted: that would make a model explode."""


@vectorised
def mean(x: np.ndarray) -> float:
    """Exact for a constant, since it sums differences from the newest value."""
    newest, total = x[-1], 0.0
    for i in range(len(x)):
        total += x[i] - newest
    return newest + total / len(x)


@vectorised
def burg(x: np.ndarray, order: int) -> tuple[np.ndarray, float]:
    """Weights (order,), oldest sample first, that predict `x` less its mean; and the error's variance.

    The lattice runs in single precision, which it tolerates well, on the signal scaled to unit power.
    """
    count, centre, variance = len(x), mean(x), 0.0
    for i in range(count):
        variance += (x[i] - centre) ** 2 / count
    weights, taps, previous = np.zeros(order), np.zeros(order + 1), np.empty(order + 1)
    if variance == 0:
        return weights, 0.0
    forward, backward, factor = (
        np.empty(count, np.float32),
        np.empty(count, np.float32),
        1 / np.sqrt(variance),
    )
    for i in range(count):
        forward[i] = backward[i] = (x[i] - centre) * factor
    taps[0], left = 1.0, 1.0
    for k in range(1, order + 1):
        ahead, behind = forward[k:], backward[: count - k]
        together = apart = np.float32(0)
        for i in range(count - k):
            total, difference = ahead[i] + behind[i], ahead[i] - behind[i]
            together += total * total
            apart += difference * difference
        power = np.float64(together) + np.float64(apart)
        if power <= ROUNDING * count:
            break
        reflection = (np.float64(apart) - np.float64(together)) / (power + ROUNDING * count)
        left, single = (1 - reflection * reflection) * power / (4 * (count - k)), np.float32(reflection)
        for i in range(count - k):
            f, b = ahead[i], behind[i]
            ahead[i], behind[i] = f + single * b, b + single * f
        for i in range(k + 1):
            previous[i] = taps[np.uint64(k - i)]
        for i in range(k + 1):
            taps[i] += single * previous[i]
    for i in range(order):
        weights[i] = -taps[order - i]
    return weights, left * variance


@vectorised
def fit_continuation(x: np.ndarray, steps: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Fill `matrix` (len(steps), order), which maps the newest samples to those `steps` (rising) ahead.

    Returns the standard error that the model expects at each of `steps`.
    """
    order = matrix.shape[1]
    weights, variance = burg(x, order)
    rows = np.zeros(order + steps[-1])  # each step's row is the last one moved along by one
    rows[-1] = 1.0
    done, spread, growth = 0, np.empty(len(steps)), 0.0
    for step in range(1, steps[-1] + 1):
        start = steps[-1] - step
        row, newest = rows[start : start + order], rows[start + order]
        for i in range(order):
            row[i] += newest * weights[i]
        growth += newest * newest
        if step == steps[done]:
            spread[done] = np.sqrt(variance * growth)
            for i in range(order):
                matrix[done, i] = row[i]
            done += 1
    return spread


@vectorised
def continuation(x: np.ndarray, centre: float, matrix: np.ndarray, future: np.ndarray) -> None:
    """Fill `future` (steps,) from the end of `x`, about `centre`, with a matrix of `fit_continuation`."""
    newest = x[len(x) - matrix.shape[1] :]
    for step in range(matrix.shape[0]):
        row, total = matrix[step], 0.0
        for i in range(len(row)):
            total += row[i] * (newest[i] - centre)
        future[step] = centre + total
