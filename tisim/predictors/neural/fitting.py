"""The update: the costly analysis of a window, which forecasts reuse until the next one."""

from typing import NamedTuple

import numpy as np

from tisim.core.jit import vectorised
from tisim.modes.closed_form import ModeSearch, find_modes
from tisim.predictors.base import HORIZON, WINDOW
from tisim.predictors.classical.burg import burg, continuation, extend, replace_if_outdated
from tisim.predictors.neural.card import DEFAULT_MODES, ModeSettings
from tisim.predictors.neural.coupled import continue_coupled, fit_coupled
from tisim.predictors.neural.knots import (
    ANALYSIS,
    BINS,
    COARSE,
    EXTENSION,
    KNOTS,
    SLOT_EDGES_HZ,
    SLOTS,
    STRIDE,
)
from tisim.predictors.neural.memory.layout import Remembered
from tisim.predictors.neural.window import inverse, standardise

FINE_ORDER, COARSE_ORDER = 128, 24
FINE_COUPLED_ORDER, COARSE_COUPLED_ORDER, RIDGE = 12, 6, 1e-3
RESIDUAL_SHARE = 1e-5
RADIANS_PER_HZ = 2 * np.pi * STRIDE / 1000


class Fit(NamedTuple):
    """Each array starts with (axes, 3). Models are of the full-rate signal, then of the coarse one."""

    centre: np.ndarray
    """The window's mean."""
    scale: np.ndarray
    """The window's signed deviation, which the coupled models are in terms of."""
    worst: np.ndarray
    """The full-rate Burg model's worst squared errors on its window, in the trace's units."""
    fine: np.ndarray
    coarse: np.ndarray
    fine_coupled: np.ndarray
    coarse_coupled: np.ndarray
    spread: np.ndarray
    """(knots,): the error that the full-rate Burg model expects, in the trace's units."""
    gains: np.ndarray
    """(slots kept, BINS): each slot's filter."""
    memory: Remembered | None = None


def fit_window(
    window: np.ndarray, slots: np.ndarray, dmd: ModeSettings = DEFAULT_MODES, memory: Remembered | None = None
) -> Fit:
    """Fit one window (axes, 3, WINDOW). `slots` are the mode slots to keep."""
    axes = len(window)
    sizes = FINE_ORDER, COARSE_ORDER, 3 * FINE_COUPLED_ORDER, 3 * COARSE_COUPLED_ORDER, len(KNOTS)
    arrays = [np.empty((axes, 3)) for _ in range(3)]
    arrays += [np.empty((axes, 3, size)) for size in sizes]
    arrays.append(np.zeros((axes, 3, len(slots), BINS), np.float32))
    _fit(window, slots, dmd.max_modes, dmd.bandwidth, *arrays)
    return Fit._make([*arrays, memory])


@vectorised
def _fit(
    window: np.ndarray,
    slots: np.ndarray,
    max_modes: int,
    bandwidth_hz: float,
    centre: np.ndarray,
    scale: np.ndarray,
    worst: np.ndarray,
    fine_burg: np.ndarray,
    coarse_burg: np.ndarray,
    fine_coupled: np.ndarray,
    coarse_coupled: np.ndarray,
    spread: np.ndarray,
    gains: np.ndarray,
) -> None:
    fine, coarse = np.empty((3, WINDOW), np.float32), np.empty((3, COARSE), np.float32)
    variances, future = np.empty(3), np.empty((3, EXTENSION), np.float32)
    response = np.zeros((3, FINE_ORDER + HORIZON))
    response[:, FINE_ORDER - 1] = 1.0
    for axis in range(len(window)):
        standardise(window[axis], centre[axis], scale[axis], fine, coarse)
        fit_coupled(fine, RIDGE, fine_coupled[axis])
        fit_coupled(coarse, RIDGE, coarse_coupled[axis])
        for q in range(3):
            variance, largest = burg(fine[q], fine_burg[axis, q])
            variances[q], worst[axis, q] = variance * scale[axis, q] ** 2, largest * scale[axis, q] ** 2
            burg(coarse[q], coarse_burg[axis, q])
        extend(response, fine_burg[axis])
        continuation(coarse, coarse_burg[axis], future)
        for q in range(3):
            _expected_error(response[q, FINE_ORDER - 1 :], variances[q], spread[axis, q])
            if len(slots):
                _fill_slots(coarse[q], future[q], slots, max_modes, bandwidth_hz, gains[axis, q])


@vectorised
def _expected_error(response: np.ndarray, variance: float, spread: np.ndarray) -> None:
    """Fill `spread` (knots,) from a model's impulse response and the variance of its one-step error."""
    growth, step = 0.0, 0
    for k in range(len(KNOTS)):
        while step < KNOTS[k]:
            growth, step = growth + response[step] ** 2, step + 1
        spread[k] = np.sqrt(variance * growth)


@vectorised
def _fill_slots(
    coarse: np.ndarray,
    future: np.ndarray,
    slots: np.ndarray,
    max_modes: int,
    bandwidth_hz: float,
    gains: np.ndarray,
) -> None:
    """Decompose an extended coarse signal, and add each mode's filter to its slot in `gains`, if kept."""
    spectrum, energy = np.empty(BINS), 0.0
    for k in range(BINS):
        total = 0.0
        for m in range(COARSE):
            total += ANALYSIS[k, m] * coarse[m]
        for m in range(EXTENSION):
            total += ANALYSIS[k, COARSE + m] * future[m]
        spectrum[k] = total
        energy += total * total
    step, bandwidth = np.pi / (COARSE + EXTENSION), bandwidth_hz * RADIANS_PER_HZ
    search = ModeSearch(
        step=step,
        bandwidth=bandwidth,
        residual_energy=RESIDUAL_SHARE * energy,
        noise_peak=0.0,
        epsilon1=1e-6,
        epsilon2=1e-6,
        mu=0.0,
        tolerance=1e-2,
        max_iterations=20,
    )
    centres, filters = np.empty(max_modes), np.empty((max_modes, BINS))
    for mode in range(find_modes(spectrum, search, centres, filters)):
        slot = 0
        while slot < SLOTS - 1 and centres[mode] >= SLOT_EDGES_HZ[slot] * RADIANS_PER_HZ:
            slot += 1
        for kept in range(len(slots)):
            if slots[kept] == slot:
                for k in range(BINS):
                    gains[kept, k] += filters[mode, k]


@vectorised
def continue_fine(
    fine: np.ndarray,
    scale: np.ndarray,
    ratios: np.ndarray,
    worst: np.ndarray,
    fine_burg: np.ndarray,
    fine_coupled: np.ndarray,
    ahead: np.ndarray,
) -> bool:
    """Fill `ahead` (2, 3, steps) by one axis's full-rate Burg and coupled models, from `fine` in `scale`.

    Gives whether the fit is outdated. The coupled model's part is then left unfilled.
    """
    continuation(fine, fine_burg, ahead[0])
    outdated = False
    for q in range(3):
        outdated |= replace_if_outdated(fine[q], fine_burg[q], worst[q] * inverse(scale[q]) ** 2, ahead[0, q])
    if not outdated:
        continue_coupled(fine, fine_coupled, ratios, ahead[1])
    return outdated
