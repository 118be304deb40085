"""What the near network is told about each axis. It forecasts short gaps, at a fraction of the cost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tisim.core.jit import exact, vectorised
from tisim.predictors.base import sharing
from tisim.predictors.neural.fitting import Fit, continue_fine
from tisim.predictors.neural.knots import BOX_EDGES
from tisim.predictors.neural.memory.drawn import PACING, RECENT, describe_pacing
from tisim.predictors.neural.memory.recall import STANDING, describe_standing, follow
from tisim.predictors.neural.memory.search import FAR, MATCHES, add_distances, best_matches, read_present
from tisim.predictors.neural.window import LARGEST, inverse, rescale

NEAR_HORIZON, NEAR_WINDOW = 12, 136
NEAR_GUESSES = 3
"""The full-rate Burg and coupled models, and what followed the moments most like the present state."""
NEAR_MOMENTS = 1536
"""The newest moments of the memory, which are searched."""
SLOPE_LAG, FLOOR = 8, 0.004
"""A channel's scale is its RMS change over this many samples, plus this share of its deviation in the run."""

BOXES = int(np.searchsorted(BOX_EDGES, 96))
SEEN_STEPS = np.array([0, 3, 11])
"""The steps at which the network sees a guess."""
GUESSES_START = BOXES
"""Where each part of a channel's features begins, after the box means."""
STANDING_START = GUESSES_START + NEAR_GUESSES * len(SEEN_STEPS)
OTHERS_START = STANDING_START + STANDING
NEAR_FEATURES = OTHERS_START + 6


class NearInputs(NamedTuple):
    """A row per window and axis. Each float32 array starts with (rows, 3), and is in units of `scale`."""

    features: np.ndarray
    """(NEAR_FEATURES,)"""
    guesses: np.ndarray
    """(NEAR_GUESSES, NEAR_HORIZON): changes from the newest sample."""


NEAR_SHAPES = (NEAR_FEATURES,), (NEAR_GUESSES, NEAR_HORIZON)


def describe_near(windows: np.ndarray, fits: Sequence[Fit]) -> tuple[NearInputs, np.ndarray]:
    """Inputs for `windows` (batch, axes, 3, NEAR_WINDOW), and each channel's signed scale (rows, 3)."""
    rows = len(windows) * windows.shape[1]
    inputs = NearInputs(*(np.empty((rows, 3, *shape), np.float32) for shape in NEAR_SHAPES))
    scale = np.empty((rows, 3))
    for run, fit in sharing(fits):
        models = fit.centre, fit.scale, fit.worst, fit.fine, fit.fine_coupled, fit.spread
        _describe(run.start, run.stop, windows, models, tuple(fit.memory), scale, *inputs)
    return inputs, scale


@vectorised
def _describe(
    start: int,
    stop: int,
    windows: np.ndarray,
    models: tuple,
    memory: tuple,
    scales: np.ndarray,
    all_features: np.ndarray,
    all_guesses: np.ndarray,
) -> None:
    """Fill the rows of windows `start` to `stop - 1`, which share the fit."""
    centre, fitted_scale, worst, burg, coupled, spread = models
    origin, samples, moments, doubt, first, last, extent = memory[:7]
    axes, first = windows.shape[1], max(first, last - NEAR_MOMENTS)
    fine, ahead = np.empty((3, NEAR_WINDOW), np.float32), np.empty((2, 3, NEAR_HORIZON), np.float32)
    distance, ranks = np.empty(last - first, np.float32), np.empty(last - first, np.float32)
    places, weights = np.empty(MATCHES, np.int64), np.empty(MATCHES, np.float32)
    present, units = np.empty((3, 5), np.float32), np.empty(3, np.float32)
    scratch, pacing = np.empty(RECENT, np.float32), np.empty(PACING, np.float32)
    deviation, ratios = np.empty(3), np.empty(3)
    for axis in range(axes):  # outermost, so that an axis's memory stays in the processor's cache
        for row in range(start * axes + axis, stop * axes, axes):
            window, scale = windows[row // axes, axis], scales[row]
            features, guesses = all_features[row], all_guesses[row]
            for q in range(3):
                scale[q] = _scale(window[q], extent[axis, q, 2], fitted_scale[axis, q])
                deviation[q] = np.copysign(max(abs(fitted_scale[axis, q]), abs(scale[q])), scale[q])
                ratios[q] = deviation[q] * inverse(fitted_scale[axis, q])
                units[q] = inverse(max(extent[axis, q, 2], abs(scale[q])))
                rescale(window[q], centre[axis, q], inverse(deviation[q]), fine[q])
            outdated = continue_fine(fine, deviation, ratios, worst[axis], burg[axis], coupled[axis], ahead)
            read_present(window, origin[axis], present)
            add_distances(0, moments[axis], first, present, units, distance)
            matches = places[: best_matches(distance, doubt[axis, first:], ranks, places, weights)]
            describe_pacing(window, scratch, pacing)
            for q in range(3):
                factor, newest, own = inverse(scale[q]), window[q, -1], features[q]
                rescale(ahead[0, q], float(fine[q, -1]), deviation[q] * factor, guesses[q, 0])
                rescale(
                    ahead[0 if outdated else 1, q], float(fine[q, -1]), deviation[q] * factor, guesses[q, 1]
                )
                follow(samples[axis, q], first, distance, matches, weights, guesses[q, 2])
                noise = newest - origin[axis, q] - present[q, -1] if len(matches) else 0.0
                rescale(guesses[q, 2], noise, factor, guesses[q, 2])
                _outline(window[q], factor, guesses[q], own)
                describe_standing(newest, origin[axis, q], extent[axis, q], scale[q], q, own[STANDING_START:])
                own[OTHERS_START], own[OTHERS_START + 1] = pacing[q], pacing[3 + q]
                own[OTHERS_START + 2] = np.log(min(LARGEST, spread[axis, q, 3] * abs(factor)) + 1e-3)
                own[OTHERS_START + 3] = fine[q, -1]
                offset = moments[axis, q, first + matches[0]] - present[q, -1] if len(matches) else 0.0
                own[OTHERS_START + 4] = max(-LARGEST, min(LARGEST, offset * factor))
            features[0, OTHERS_START + 5] = (
                np.log(min(FAR, distance[matches[0]]) + 1e-4) if len(matches) else 5.0
            )
            features[1, OTHERS_START + 5] = weights[0]
            features[2, OTHERS_START + 5] = outdated


@vectorised
def _scale(x: np.ndarray, deviation: float, fitted_scale: float) -> float:
    """Its sign is the fit's, or the last movement's if the channel stood still then."""
    later, total = x[SLOPE_LAG:], 0.0
    for i in range(NEAR_WINDOW - SLOPE_LAG):
        total += (later[i] - x[i]) ** 2 * np.int32(i + 1)  # the newest count most
    size = np.sqrt(2 * total) / (NEAR_WINDOW - SLOPE_LAG) + FLOOR * deviation
    return np.copysign(size, fitted_scale if fitted_scale else x[-1] - x[0])


@vectorised
def _outline(x: np.ndarray, factor: float, guesses: np.ndarray, features: np.ndarray) -> None:
    """The steps between the box means of one channel, and a few steps of each guess."""
    younger = x[NEAR_WINDOW - 1]
    for box in range(BOXES):
        total = 0.0
        for i in range(np.uint64(NEAR_WINDOW - BOX_EDGES[box + 1]), np.uint64(NEAR_WINDOW - BOX_EDGES[box])):
            total += x[i] - younger
        step = total / (BOX_EDGES[box + 1] - BOX_EDGES[box])
        features[box] = step * factor
        younger += step
    for guess in range(NEAR_GUESSES):
        for k in range(len(SEEN_STEPS)):
            features[GUESSES_START + guess * len(SEEN_STEPS) + k] = guesses[guess, SEEN_STEPS[k]]


@exact
def restore_near(change: np.ndarray, scale: np.ndarray, windows: np.ndarray, future: np.ndarray) -> None:
    """Fill `future` (batch, axes, 3, steps), in the trace's units, from the near network's output."""
    for row in range(len(change)):
        b, axis = divmod(row, windows.shape[1])
        for q in range(3):
            newest, factor = windows[b, axis, q, -1], scale[row, q]
            for step in range(NEAR_HORIZON):
                future[b, axis, q, step] = newest + factor * max(-LARGEST, min(LARGEST, change[row, q, step]))
