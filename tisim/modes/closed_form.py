"""The mode search, with each mode at the limit of the paper's inner loop.

Equation numbers are those of Vahedifar and Zhang, "Discrete Mode Decomposition Meets Shapley Value".
Spectra are real (DCT-II), and frequencies are in radians per sample.
"""

from typing import NamedTuple

import numpy as np

from tisim.core.jit import vectorised

REACH = 16
"""Bandwidths from the centre beyond which a mode's power, under 1e-14 of the signal's, cannot move it."""


class ModeSearch(NamedTuple):
    """The settings of a search, in the form that compiled code takes."""

    step: float
    """Radians per bin."""
    bandwidth: float
    residual_energy: float
    """Stop once less energy than this is left."""
    noise_peak: float
    """Stop once no bin's power is above this."""
    epsilon1: float = 1e-6
    epsilon2: float = 1e-6
    mu: float = 0.0
    tolerance: float = 1e-3
    max_iterations: int = 2000


@vectorised
def beta_squared(offset: float, bandwidth: float, epsilon: float) -> float:
    """Eqs. 12 and 14, with alpha chosen so that a single mode's gain is one half at `bandwidth`."""
    alpha = np.sqrt(np.pi / 2) / (bandwidth * bandwidth * bandwidth)
    denominator = alpha * offset * offset + epsilon
    return 1.0 / (denominator * denominator)


@vectorised
def compactness(offset: float) -> float:
    """(2 / pi) sin^2 of Eq. 22, kept at its peak past a quarter turn so that no mode passes a far band."""
    square = min(offset * offset, np.pi * np.pi / 4)
    series = 1.0  # the sine's Taylor series vectorises, and is exact to 1e-11 here
    for term in (210.0, 156.0, 110.0, 72.0, 42.0, 20.0, 6.0):
        series = 1.0 - square * series / term
    return 2 / np.pi * square * series * series


@vectorised
def next_centre(rest: np.ndarray, search: ModeSearch) -> float:
    """Where the next mode starts: the peak of the spectrum that is left. Negative if the search is over."""
    energy, peak, where = 0.0, 0.0, 0
    for k in range(len(rest)):
        power = rest[k] * rest[k]
        energy += power
        if power > peak:
            peak, where = power, k
    if energy > search.residual_energy and peak > search.noise_peak:
        return where * search.step
    return -1.0


@vectorised
def add_overlap(overlap: np.ndarray, centre: float, search: ModeSearch) -> None:
    """Add a finished mode's term of Eq. 11 to `overlap`."""
    for k in range(len(overlap)):
        overlap[k] += beta_squared(k * search.step - centre, search.bandwidth, search.epsilon1)


@vectorised
def _fill_gain(gain: np.ndarray, overlap: np.ndarray, origin: float, search: ModeSearch) -> None:
    """The limit of Eqs. 22, 28 and 29: the mode's share of each bin. Bin 0 is `origin` off centre."""
    step, bandwidth, epsilon, mu = search.step, search.bandwidth, search.epsilon2, search.mu
    for k in range(len(gain)):
        offset = origin + np.int32(k) * step
        pull = beta_squared(offset, bandwidth, epsilon) + mu
        gain[k] = pull / (pull + compactness(offset) + overlap[k])


@vectorised
def _settle(
    rest: np.ndarray, overlap: np.ndarray, gain: np.ndarray, centre: float, search: ModeSearch
) -> float:
    """Alternate the closed form with Eq. 25 until the centre stands still."""
    reach = len(rest) if search.mu else int(REACH * search.bandwidth / search.step) + 2
    for _ in range(search.max_iterations):
        middle = int(centre / search.step)
        low, high = max(0, middle - reach), min(len(rest), middle + reach)
        near, share = rest[low:high], gain[low:high]
        _fill_gain(share, overlap[low:high], low * search.step - centre, search)
        energy = moment = 0.0
        for k in range(len(near)):
            power = (near[k] * share[k]) ** 2
            energy += power
            moment += power * np.int32(k)
        if energy == 0:
            break
        previous, centre = centre, (low + moment / energy) * search.step
        if abs(centre - previous) <= search.tolerance * search.bandwidth:
            break
    return centre


@vectorised
def find_modes(spectrum: np.ndarray, search: ModeSearch, centres: np.ndarray, gains: np.ndarray) -> int:
    """Fill `centres` (modes,) and `gains` (modes, bins), the filters of `spectrum`. Gives their number."""
    bins = len(spectrum)
    rest = spectrum.copy()
    left = np.ones(bins)  # the share of each bin that no mode has taken
    overlap = np.zeros(bins)
    for mode in range(len(centres)):
        start, gain = next_centre(rest, search), gains[mode]
        if start < 0:
            return mode
        centres[mode] = _settle(rest, overlap, gain, start, search)
        _fill_gain(gain, overlap, -centres[mode], search)
        add_overlap(overlap, centres[mode], search)
        for k in range(bins):
            gain[k] *= left[k]
            left[k] -= gain[k]
            rest[k] = left[k] * spectrum[k]
    return len(centres)
