"""Views of one axis's window that are free of its units, its offsets and its direction."""

import numpy as np

from tisim.core.jit import vectorised
from tisim.predictors.base import WINDOW
from tisim.predictors.classical.burg import mean
from tisim.predictors.neural.knots import BOX_EDGES, COARSE, KNOT_EDGES, KNOT_WIDTHS, STRIDE

BOXES, LEVELS = len(BOX_EDGES) - 1, 5
NEWEST = BOXES
"""The feature that holds the newest sample."""
LARGEST = 40.0
"""In standard deviations; no sample of a window is further than 32 from its mean."""


@vectorised
def standardise(
    window: np.ndarray, centres: np.ndarray, scale: np.ndarray, fine: np.ndarray, coarse: np.ndarray
) -> None:
    """From `window` (3, WINDOW), fill its means and signed deviations (3,), and the signal in their terms.

    The signs put the position above its mean, and make the force rise with the motion.
    A constant channel has the scale 0, and is all zeros in `fine` (3, WINDOW) and `coarse` (3, COARSE).
    """
    pos, vel, force = window[0], window[1], window[2]
    centres[0], centres[1], centres[2] = pos_mean, vel_mean, force_mean = mean(pos), mean(vel), mean(force)
    pp = vv = ff = pf = vf = 0.0
    for i in range(WINDOW):
        p, v, f = pos[i] - pos_mean, vel[i] - vel_mean, force[i] - force_mean
        pp, vv, ff, pf, vf = pp + p * p, vv + v * v, ff + f * f, pf + p * f, vf + v * f
    motion = np.copysign(1.0, pos[-1] - pos_mean if pp else vel[-1] - vel_mean)
    agreement = motion * (pf / np.sqrt(pp + 1e-300) + vf / np.sqrt(vv + 1e-300))
    scale[0], scale[1] = motion * np.sqrt(pp / WINDOW), motion * np.sqrt(vv / WINDOW)
    scale[2] = np.copysign(np.sqrt(ff / WINDOW), agreement if agreement else force[-1] - force_mean)
    for q in range(3):
        x, means = fine[q], coarse[q]
        rescale(window[q], centres[q], inverse(scale[q]), x)
        for m in range(COARSE):
            total = np.float32(0)
            for i in range(STRIDE):
                total += x[m * STRIDE + i]
            means[m] = total / np.float32(STRIDE)


@vectorised
def inverse(scale: float) -> float:
    return 1 / scale if scale else 0.0


@vectorised
def rescale(x: np.ndarray, zero: float, factor: float, scaled: np.ndarray) -> None:
    """A fit may be older than a sudden change, so no value may leave the range that a network can meet."""
    for i in range(len(x)):
        scaled[i] = max(-LARGEST, min(LARGEST, (x[i] - zero) * factor))


@vectorised
def knot_means(future: np.ndarray, zero: np.float32, means: np.ndarray) -> None:
    """Fill `means` (knots,) from `future` (HORIZON,), less `zero`."""
    for k in range(len(means)):
        total, first = np.float32(0), np.uint64(KNOT_EDGES[k])
        for i in range(np.uint64(KNOT_WIDTHS[k])):
            total += future[first + i]
        means[k] = total / np.float32(KNOT_WIDTHS[k]) - zero


@vectorised
def outline(x: np.ndarray, coarse: np.ndarray, zero: float, features: np.ndarray) -> None:
    """Box means and levels of one standardised channel, whose true zero lies at `zero`."""
    newest = x[WINDOW - 1]
    for box in range(BOXES):
        young, old, total = BOX_EDGES[box], BOX_EDGES[box + 1], 0.0
        if young % STRIDE or old % STRIDE:
            for age in range(young, old):
                total += x[WINDOW - 1 - age]
        else:
            for age in range(young // STRIDE, old // STRIDE):
                total += STRIDE * coarse[COARSE - 1 - age]
        features[box] = total / (old - young) - newest
    low = high = newest
    for m in range(COARSE):
        low, high = min(low, coarse[m]), max(high, coarse[m])
    rough, recent = np.float32(0), x[WINDOW - 66 :]
    for i in range(64):
        rough += (recent[i] - np.float32(2) * recent[i + 1] + recent[i + 2]) ** 2
    features[NEWEST], features[BOXES + 1], features[BOXES + 2] = newest, high - newest, newest - low
    features[BOXES + 3] = (newest - zero) / (1 + abs(newest - zero))
    features[BOXES + 4] = np.log(rough + 1e-8)
