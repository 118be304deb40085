"""Vector autoregression over one axis's position, velocity and force.

It learns from the window how this device ties them together, which no model of one channel can.
"""

import numpy as np

from tisim.core.jit import vectorised
from tisim.predictors.classical.burg import BOUND


@vectorised
def _lagged_products(x: np.ndarray, order: int) -> np.ndarray:
    """The Gram matrix of the runs of `order + 1` samples of `x` (3, samples), by 3 * time + channel."""
    runs, gram = x.shape[1] - order, np.empty((3 * order + 3, 3 * order + 3))
    for a in range(3):
        for b in range(3):
            for lag in range(order + 1):
                first, second, total = x[a], x[b, lag:], 0.0
                for i in range(runs):
                    total += first[i] * second[i]
                for time in range(order + 1 - lag):  # down a diagonal, one product leaves and one enters
                    if time:
                        total += first[runs + time - 1] * second[runs + time - 1]
                        total -= first[time - 1] * second[time - 1]
                    gram[3 * time + a, 3 * (time + lag) + b] = gram[3 * (time + lag) + b, 3 * time + a] = (
                        total
                    )
    return gram


@vectorised
def fit_coupled(x: np.ndarray, ridge: float, weights: np.ndarray) -> None:
    """Fill `weights` (3, 3 * order) for standardised `x` (3, samples), shrunk towards holding the value."""
    size = weights.shape[1]
    gram = _lagged_products(x, size // 3)
    for i in range(size):
        gram[i, i] += ridge
    for q in range(3):
        gram[size + q, size - 3 + q] += ridge
    for j in range(size):  # Cholesky in place; it leaves the last three rows half solved
        pivot = gram[j, :j]
        for i in range(j, size + 3):
            row, total = gram[i], gram[i, j]
            for k in range(j):
                total -= row[k] * pivot[k]
            row[j] = np.sqrt(max(total, ridge)) if i == j else total / gram[j, j]
    for q in range(3):
        rest = gram[size + q]
        for j in range(size - 1, -1, -1):
            weights[q, j] = weight = rest[j] / gram[j, j]
            for k in range(j):
                rest[k] -= gram[j, k] * weight


@vectorised
def continue_coupled(x: np.ndarray, weights: np.ndarray, ratios: np.ndarray, future: np.ndarray) -> None:
    """Fill `future` (3, steps) from `x` (3, samples), which `ratios` bring to the fit's scale."""
    size, steps = weights.shape[1], future.shape[1]
    series, start = np.empty(size + 3 * steps), x.shape[1] - size // 3
    for i in range(size):
        series[i] = x[i % 3, start + i // 3] * ratios[i % 3]
    to_pos, to_vel, to_force = weights[0], weights[1], weights[2]
    for step in range(steps):
        recent, pos, vel, force = series[3 * step :], 0.0, 0.0, 0.0
        for i in range(size):
            pos, vel, force = (
                pos + to_pos[i] * recent[i],
                vel + to_vel[i] * recent[i],
                force + to_force[i] * recent[i],
            )
        for q, value in enumerate((pos, vel, force)):  # least squares can give an unstable model
            recent[size + q] = bounded = max(-BOUND, min(BOUND, value))
            future[q, step] = max(-BOUND, min(BOUND, bounded / ratios[q])) if ratios[q] else x[q, -1]
