"""Autoregression by Burg's method, whose models are always stable."""

import numpy as np

from tisim.core.jit import vectorised

BOUND = 8.0
"""Standard deviations from the window's mean, within which a forecast is kept."""
BACKTEST = 4
"""The newest samples on which a model is checked before it is trusted."""
ROUNDING = 1e-16
"""A share of the variance below which errors are not fitted: that would make a model explode."""


@vectorised
def mean(x: np.ndarray) -> float:
    """Exact for a constant, since it sums differences from the newest value."""
    newest, total = x[-1], 0.0
    for i in range(len(x)):
        total += x[i] - newest
    return newest + total / len(x)


@vectorised
def squares_about(x: np.ndarray, centre: float) -> float:
    total = 0.0
    for i in range(len(x)):
        total += (x[i] - centre) ** 2
    return total


@vectorised
def bounded(value: float, newest: float, deviation: float) -> float:
    """A forecast's distance from the mean, cut to BOUND deviations or to the newest sample's if that is more.

    A model fitted to a smooth stretch can magnify a later jolt a millionfold.
    """
    return max(min(-BOUND * deviation, newest), min(max(BOUND * deviation, newest), value))


@vectorised
def burg(x: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Fill `weights` (order,), oldest sample first, to predict `x` less its mean.

    Gives the error's variance, and its largest sum of squares over BACKTEST samples.
    The lattice runs in single precision, which it tolerates well, on the signal scaled to unit power.
    """
    order, count, centre = len(weights), len(x), mean(x)
    variance = squares_about(x, centre) / count
    taps, previous = np.zeros(order + 1), np.empty(order + 1)
    if variance == 0:
        weights[:] = 0
        return 0.0, 0.0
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
    errors, worst = forward[order:], np.float32(0)
    for n in range(len(errors) - BACKTEST + 1):
        run = np.float32(0)
        for i in range(BACKTEST):
            run += errors[n + i] * errors[n + i]
        worst = max(worst, run)
    return left * variance, float(worst) * variance


@vectorised
def extend(series: np.ndarray, weights: np.ndarray) -> None:
    """Continue each row of `series` (channels, order + steps) from its first `order` values, in place.

    The channels take turns, so that the processor need not wait for each step's sum.
    """
    order = weights.shape[1]
    for step in range(series.shape[1] - order):
        for c in range(len(series)):
            recent, taps, total = series[c, step:], weights[c], 0.0
            for i in range(order):
                total += taps[i] * recent[i]
            recent[order] = total


@vectorised
def continuation(channels: np.ndarray, weights: np.ndarray, future: np.ndarray) -> None:
    """Fill `future` (channels, steps) from the end of `channels` (channels, samples), whose means are 0."""
    order = weights.shape[1]
    series = np.empty((len(channels), order + future.shape[1]))
    for c in range(len(channels)):
        newest = channels[c, channels.shape[1] - order :]
        for i in range(order):
            series[c, i] = newest[i]
    extend(series, weights)
    for c in range(len(channels)):
        ahead = series[c, order:]
        for step in range(len(ahead)):
            future[c, step] = ahead[step]


@vectorised
def replace_if_outdated(x: np.ndarray, weights: np.ndarray, worst: float, future: np.ndarray) -> bool:
    """Overwrite `future` with a decaying slope if the model no longer fits the end of zero-mean `x`.

    A model fitted before a contact would pull the force back to its old level. It has stopped fitting
    when its latest errors are above the `worst` that it made on its own window, and above the slope's.
    """
    missed = held = repeated = before = 0.0
    for n in range(len(x) - BACKTEST, len(x)):
        recent, total = x[n - len(weights) :], 0.0
        for i in range(len(weights)):
            total += weights[i] * recent[i]
        step, previous = x[n] - x[n - 1], x[n - 1] - x[n - 2]
        missed, held = missed + (x[n] - total) ** 2, held + step * step
        repeated, before = repeated + step * previous, before + previous * previous
    decay = max(0.0, min(0.9, repeated / (before + 1e-300)))
    if missed <= max(held - decay * (2 * repeated - decay * before), 1.01 * worst):
        return False
    value, slope = x[-1], x[-1] - x[-2]
    for ahead in range(len(future)):
        slope *= decay
        future[ahead] = value = value + slope
    return True
