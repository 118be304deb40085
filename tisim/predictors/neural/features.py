"""What the networks are told about each axis of a window: its outline, its extrapolations and its filters."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from tisim.core.jit import exact, vectorised
from tisim.predictors.base import HORIZON, WINDOW, sharing
from tisim.predictors.classical.burg import BOUND, continuation
from tisim.predictors.neural.analogues import LENGTHS, SEARCH_FLOPS, TRAITS, continue_analogues
from tisim.predictors.neural.coupled import continue_coupled
from tisim.predictors.neural.fitting import (
    COARSE_COUPLED_ORDER,
    COARSE_ORDER,
    FINE_COUPLED_ORDER,
    FINE_ORDER,
    Fit,
    continue_fine,
)
from tisim.predictors.neural.knots import BINS, COARSE, EXTENSION, KNOTS, coarse_index
from tisim.predictors.neural.memory.recall import CONTEXT, RECALLED, recall, room
from tisim.predictors.neural.window import (
    BOXES,
    LEVELS,
    NEWEST,
    inverse,
    knot_means,
    outline,
    rescale,
    standardise,
)

RAW = BOXES + LEVELS
"""Leading features that need no extrapolator."""
FEATURES = RAW + TRAITS * len(LENGTHS)
FINE_BURG, COARSE_BURG, FINE_COUPLED, COARSE_COUPLED, ANALOGUES = range(5)
GUESSES = ANALOGUES + len(LENGTHS)
COARSE_KNOTS = coarse_index(KNOTS) - COARSE
"""Where the knots lie on a coarse forecast; -1 is the newest coarse sample."""

_TAPS = HORIZON * (FINE_ORDER + 3 * FINE_COUPLED_ORDER) + EXTENSION * (
    COARSE_ORDER + 3 * COARSE_COUPLED_ORDER
)
FLOPS = 9 * (9 * WINDOW + 2 * _TAPS) + 3 * SEARCH_FLOPS
"""The main loops of `describe` for nine channels: the window's statistics, four models and the analogues."""


class Inputs(NamedTuple):
    """A row per window and axis. Each float32 array starts with (rows, 3), and is in units of `scale`."""

    features: np.ndarray
    """(FEATURES,)"""
    guesses: np.ndarray
    """(GUESSES, knots): each extrapolator's change from the newest sample. The first is that of `burg`."""
    burg: np.ndarray
    """(HORIZON,): the full-rate Burg model's change at every step, which carries any fast vibration."""
    spread: np.ndarray
    """(knots,)"""
    coarse: np.ndarray
    """(COARSE + EXTENSION,)"""
    gains: np.ndarray
    """(slots kept, BINS)"""
    recalled: np.ndarray
    """(RECALLED, knots): the memory's forecasts, as `guesses`. Format 1 ends before this."""
    context: np.ndarray
    """(CONTEXT,): what else the memory knows. Without a memory, both are empty."""


@cache
def input_shapes(slots: int, memory: bool) -> tuple[tuple[int, ...], ...]:
    """The shapes of `Inputs`, after (rows, 3)."""
    knots = len(KNOTS)
    of_window = (FEATURES,), (GUESSES, knots), (HORIZON,), (knots,), (COARSE + EXTENSION,), (slots, BINS)
    return *of_window, (RECALLED * memory, knots), (CONTEXT * memory,)


def describe(windows: np.ndarray, fits: Sequence[Fit]) -> tuple[Inputs, np.ndarray]:
    """Inputs for `windows` (batch, axes, 3, WINDOW), and each channel's signed scale (batch * axes, 3)."""
    rows = len(windows) * windows.shape[1]
    shapes = input_shapes(fits[0].gains.shape[2], fits[0].memory is not None)
    inputs = Inputs(*[np.empty((rows, 3, *shape), np.float32) for shape in shapes])
    scale = np.empty((rows, 3))
    for run, fit in sharing(fits):
        _describe(run.start, run.stop, windows, fit[1:-1], scale, inputs[:-2])
        if fit.memory:
            recall(run.start, run.stop, windows, tuple(fit.memory), scale, inputs.recalled, inputs.context)
    return inputs, scale


@vectorised
def _describe(
    start: int, stop: int, windows: np.ndarray, fit: tuple, scales: np.ndarray, inputs: tuple
) -> None:
    """Fill the rows of windows `start` to `stop - 1`, which share the fit."""
    fitted_scale, worst, fine_burg, coarse_burg, fine_coupled, coarse_coupled, errors, filters = fit
    features, guesses, changes, spread, extended, gains = inputs
    axes, centres, ratios = windows.shape[1], np.empty(3), np.empty(3)
    fine, coarse = np.empty((3, WINDOW), np.float32), np.empty((3, COARSE), np.float32)
    ahead, slow = np.empty((2, 3, HORIZON), np.float32), np.empty((2, 3, EXTENSION), np.float32)
    for row in range(start * axes, stop * axes):
        axis, scale = row % axes, scales[row]
        standardise(windows[row // axes, axis], centres, scale, fine, coarse)
        for q in range(3):
            ratios[q] = scale[q] * inverse(fitted_scale[axis, q])
        outdated = continue_fine(fine, scale, ratios, worst[axis], fine_burg[axis], fine_coupled[axis], ahead)
        continuation(coarse, coarse_burg[axis], slow[0])
        continue_coupled(coarse, coarse_coupled[axis], ratios, slow[1])
        for q in range(3):
            guess, newest, factor = guesses[row, q], fine[q, -1], inverse(scale[q])
            rescale(ahead[0, q], float(newest), 1.0, changes[row, q])
            rescale(coarse[q], 0.0, 1.0, extended[row, q])
            rescale(slow[0, q], 0.0, 1.0, extended[row, q, COARSE:])
            rescale(errors[axis, q], 0.0, abs(factor), spread[row, q])
            knot_means(changes[row, q], np.float32(0), guess[FINE_BURG])
            knot_means(ahead[0 if outdated else 1, q], newest, guess[FINE_COUPLED])
            _coarse_at_knots(coarse[q, -1], extended[row, q, COARSE:], newest, guess[COARSE_BURG])
            _coarse_at_knots(coarse[q, -1], slow[1, q], newest, guess[COARSE_COUPLED])
            outline(fine[q], coarse[q], -centres[q] * factor if q else 0.0, features[row, q])
            for slot in range(filters.shape[2]):
                rescale(filters[axis, q, slot], 0.0, 1.0, gains[row, q, slot])
        continue_analogues(fine, coarse, guesses[row], features[row])


@vectorised
def _coarse_at_knots(last: np.float32, future: np.ndarray, zero: np.float32, guess: np.ndarray) -> None:
    for k in range(len(KNOTS)):
        after = int(COARSE_KNOTS[k] + 1)
        before = future[after - 1] if after else last
        guess[k] = before + (COARSE_KNOTS[k] + 1 - after) * (future[after] - before) - zero


@exact
def restore(
    change: np.ndarray,
    features: np.ndarray,
    context: np.ndarray,
    scale: np.ndarray,
    windows: np.ndarray,
    future: np.ndarray,
) -> None:
    """Fill `future` (batch, axes, 3, steps), in the trace's units, from a network's output.

    It stays within BOUND deviations of the window's mean, or else within the range that is remembered.
    """
    for row in range(len(change)):
        b, axis = divmod(row, windows.shape[1])
        for q in range(3):
            level = np.float64(features[row, q, NEWEST])
            down, up = room(context[row, q]) if context.shape[2] else (0.0, 0.0)
            down, up = min(down, -BOUND - level), max(up, BOUND - level)
            newest, factor = windows[b, axis, q, -1], scale[row, q]
            for step in range(change.shape[2]):
                future[b, axis, q, step] = newest + factor * max(down, min(up, change[row, q, step]))
