"""What the networks are told about a window: its shape, its extrapolations and its modes' filters.

Each axis is described alone, free of its units, of the offset of its position, and of its direction.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tisim.jit import vectorised
from tisim.modes.closed_form import Search, find_modes
from tisim.predictors.analogues import SEARCH_FLOPS, SEARCHES, TRAITS, continue_analogues
from tisim.predictors.base import WINDOW, sharing
from tisim.predictors.burg import continuation, fit_continuation, mean
from tisim.predictors.grid import (
    ANALYSIS,
    BINS,
    BOX_EDGES,
    COARSE,
    EXTENSION,
    KNOTS,
    SLOT_EDGES_HZ,
    SLOTS,
    STRIDE,
    coarse_index,
)

FINE_ORDER, COARSE_ORDER = 128, 24
MAX_MODES, RESIDUAL_SHARE, BANDWIDTH_HZ = 8, 1e-5, 1.5
RADIANS_PER_HZ = 2 * np.pi * STRIDE / 1000

BOXES, LEVELS = len(BOX_EDGES) - 1, 5
RAW = BOXES + LEVELS
"""Leading features that need no extrapolator."""
FEATURES = RAW + TRAITS * len(SEARCHES)
GUESSES = 2 + len(SEARCHES)
COARSE_KNOTS = coarse_index(KNOTS)

FLOPS = 9 * (9 * WINDOW + 3 * (len(KNOTS) * FINE_ORDER + EXTENSION * COARSE_ORDER)) + 3 * SEARCH_FLOPS
"""The main loops of `describe`, for nine channels: the window's statistics, two Burg models, the analogues."""


class Fit(NamedTuple):
    """The result of an update. Each array starts with (axes, 3)."""

    fine: np.ndarray
    """(knots, FINE_ORDER): the full-rate Burg model."""
    spread: np.ndarray
    """(knots,): the error that it expects."""
    coarse: np.ndarray
    """(EXTENSION, COARSE_ORDER): the Burg model of the coarse signal."""
    gains: np.ndarray
    """(slots kept, BINS): each slot's filter."""


class Inputs(NamedTuple):
    """A row per window and axis. Each float32 array starts with (rows, 3), and is in units of `scale`."""

    features: np.ndarray
    """(FEATURES,)"""
    guesses: np.ndarray
    """(GUESSES, knots): each extrapolator's change from the newest sample."""
    spread: np.ndarray
    """(knots,)"""
    coarse: np.ndarray
    """(COARSE + EXTENSION,)"""
    gains: np.ndarray
    """(slots kept, BINS)"""


def input_shapes(slots: int) -> tuple[tuple[int, ...], ...]:
    """The shapes of `Inputs`, after (rows, 3)."""
    return (FEATURES,), (GUESSES, len(KNOTS)), (len(KNOTS),), (COARSE + EXTENSION,), (slots, BINS)


def fit_window(window: np.ndarray, slots: np.ndarray) -> Fit:
    """Fit one window (axes, 3, WINDOW). `slots` are the mode slots to keep."""
    lead = window.shape[:2]
    fit = Fit(
        np.empty((*lead, len(KNOTS), FINE_ORDER)),
        np.empty((*lead, len(KNOTS))),
        np.empty((*lead, EXTENSION, COARSE_ORDER)),
        np.zeros((*lead, len(slots), BINS), np.float32),
    )
    _fit(window, slots, *fit)
    return fit


def describe(windows: np.ndarray, fits: Sequence[Fit]) -> tuple[Inputs, np.ndarray]:
    """Inputs for `windows` (batch, axes, 3, WINDOW), and each channel's signed scale (batch * axes, 3)."""
    lead = windows.shape[:3]
    shapes = input_shapes(fits[0].gains.shape[2])
    arrays, scale = [np.empty((*lead, *shape), np.float32) for shape in shapes], np.empty(lead)
    for run, fit in sharing(fits):
        _describe(windows[run], *fit[:3], scale[run], *(array[run] for array in arrays[:4]))
        arrays[4][run] = fit.gains
    rows = lead[0] * lead[1]
    return Inputs(*(array.reshape(rows, *array.shape[2:]) for array in arrays)), scale.reshape(rows, 3)


@vectorised
def _coarsen(x: np.ndarray, coarse: np.ndarray) -> None:
    for m in range(COARSE):
        total = 0.0
        for i in range(STRIDE):
            total += x[m * STRIDE + i]
        coarse[m] = total / STRIDE


@vectorised
def _fit(
    window: np.ndarray,
    slots: np.ndarray,
    fine: np.ndarray,
    spread: np.ndarray,
    slow: np.ndarray,
    gains: np.ndarray,
) -> None:
    coarse, ahead, knots = np.empty(COARSE + EXTENSION), np.arange(1, EXTENSION + 1), KNOTS.copy()
    for axis in range(len(window)):
        for q in range(3):
            errors = fit_continuation(window[axis, q], knots, fine[axis, q])
            for k in range(len(KNOTS)):
                spread[axis, q, k] = errors[k]
            _coarsen(window[axis, q], coarse)
            centre = mean(coarse[:COARSE])
            fit_continuation(coarse[:COARSE], ahead, slow[axis, q])
            if len(slots):
                continuation(coarse[:COARSE], centre, slow[axis, q], coarse[COARSE:])
                fill_slots(coarse, centre, slots, gains[axis, q])


@vectorised
def fill_slots(coarse: np.ndarray, centre: float, slots: np.ndarray, gains: np.ndarray) -> None:
    """Decompose an extended coarse signal, and add each mode's filter to its slot in `gains`, if kept."""
    spectrum, energy = np.empty(BINS), 0.0
    for k in range(BINS):
        total = 0.0
        for m in range(COARSE + EXTENSION):
            total += ANALYSIS[k, m] * (coarse[m] - centre)
        spectrum[k] = total
        energy += total * total
    step, bandwidth = np.pi / (COARSE + EXTENSION), BANDWIDTH_HZ * RADIANS_PER_HZ
    search = Search(step, bandwidth, RESIDUAL_SHARE * energy, 0.0, 1e-6, 1e-6, 0.0, 1e-2, 20)
    centres, filters = np.empty(MAX_MODES), np.empty((MAX_MODES, BINS))
    for mode in range(find_modes(spectrum, search, centres, filters)):
        slot = 0
        while slot < SLOTS - 1 and centres[mode] >= SLOT_EDGES_HZ[slot] * RADIANS_PER_HZ:
            slot += 1
        for kept in range(len(slots)):
            if slots[kept] == slot:
                for k in range(BINS):
                    gains[kept, k] += filters[mode, k]


@vectorised
def _standardise(window: np.ndarray, centres: np.ndarray, scale: np.ndarray, fine: np.ndarray) -> None:
    """Signs put the position above its mean, and make the force rise with the motion."""
    for q in range(3):
        centres[q] = mean(window[q])
    pos, vel, force = window[0], window[1], window[2]
    pos_mean, vel_mean, force_mean = centres[0], centres[1], centres[2]
    pp = vv = ff = pf = vf = 0.0
    for i in range(WINDOW):
        p, v, f = pos[i] - pos_mean, vel[i] - vel_mean, force[i] - force_mean
        pp, vv, ff, pf, vf = pp + p * p, vv + v * v, ff + f * f, pf + p * f, vf + v * f
    motion = np.copysign(1.0, pos[-1] - pos_mean if pp else vel[-1] - vel_mean)
    agreement = motion * (pf / np.sqrt(pp + 1e-300) + vf / np.sqrt(vv + 1e-300))
    scale[0], scale[1] = motion * np.sqrt(pp / WINDOW), motion * np.sqrt(vv / WINDOW)
    scale[2] = np.copysign(np.sqrt(ff / WINDOW), agreement if agreement else force[-1] - force_mean)
    for q in range(3):
        x, standard, centre, factor = window[q], fine[q], centres[q], 1 / scale[q] if scale[q] else 0.0
        for i in range(WINDOW):
            standard[i] = (x[i] - centre) * factor


@vectorised
def _outline(x: np.ndarray, coarse: np.ndarray, zero: float, features: np.ndarray) -> None:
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
    features[BOXES], features[BOXES + 1], features[BOXES + 2] = newest, high - newest, newest - low
    features[BOXES + 3] = (newest - zero) / (1 + abs(newest - zero))
    features[BOXES + 4] = np.log(rough + 1e-8)


@vectorised
def _describe(
    windows: np.ndarray,
    fine_models: np.ndarray,
    errors: np.ndarray,
    coarse_models: np.ndarray,
    scales: np.ndarray,
    features: np.ndarray,
    guesses: np.ndarray,
    spread: np.ndarray,
    coarse: np.ndarray,
) -> None:
    fine, centres = np.empty((3, WINDOW), np.float32), np.empty(3)
    slow, future = np.empty(COARSE + EXTENSION), np.empty(len(KNOTS))
    for b in range(len(windows)):
        for axis in range(windows.shape[1]):
            scale = scales[b, axis]
            _standardise(windows[b, axis], centres, scale, fine)
            for q in range(3):
                x, factor = windows[b, axis, q], 1 / scale[q] if scale[q] else 0.0
                guess, extended = guesses[b, axis, q], coarse[b, axis, q]
                _coarsen(x, slow)
                continuation(slow[:COARSE], centres[q], coarse_models[axis, q], slow[COARSE:])
                continuation(x, centres[q], fine_models[axis, q], future)
                for m in range(COARSE + EXTENSION):
                    extended[m] = (slow[m] - centres[q]) * factor
                for k in range(len(KNOTS)):
                    m = int(COARSE_KNOTS[k])
                    between = slow[m] + (COARSE_KNOTS[k] - m) * (slow[m + 1] - slow[m])
                    guess[0, k], guess[1, k] = (future[k] - x[-1]) * factor, (between - x[-1]) * factor
                    spread[b, axis, q, k] = min(errors[axis, q, k] * abs(factor), 4.0)
                _outline(fine[q], extended, -centres[q] * factor if q else 0.0, features[b, axis, q])
            continue_analogues(fine, coarse[b, axis], guesses[b, axis, :, 2:], features[b, axis, :, RAW:])
