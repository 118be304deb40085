"""Discrete Mode Decomposition: a signal as a sum of narrow-band modes and a residual."""

from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.fft import dct, idct

from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.modes.admm import Admm
from tisim.modes.closed_form import Search, find_modes

MEDIAN_NORMAL_SQUARE = 0.4549
EDGE_HEAVY = 0.7
"""A mode whose variance away from the ends is under this share of its own lives at the ends."""
NOISE_MARGIN = 1.7
"""White noise's strongest of N bins has about 2 ln N times its power; a mode needs this many times that."""


class DmdOptions(Settings):
    bandwidth: float = Field(4.0, gt=0)
    """Hz from its centre at which a mode takes half of the signal. 3 to 5 suits a second of motion."""
    max_modes: int = Field(10, ge=1, le=1000)
    residual_share: float = Field(1e-3, ge=0, lt=1)
    """Stop when less than this share of the variance is left."""
    noise: float | None = Field(None, ge=0)
    """The variance of white noise in the signal; estimated if None. Stop when only noise is left."""
    epsilon1: float = Field(1e-6, gt=0)
    epsilon2: float = Field(1e-6, gt=0)
    mu: float = Field(0.0, ge=0)
    tolerance: float = Field(1e-3, gt=0)
    """A mode is done when its centre moves less than this share of the bandwidth."""
    max_iterations: int = Field(2000, ge=1)
    solver: Literal["closed_form", "admm"] = "closed_form"
    rho: float = Field(1e-3, gt=0)
    tau1: float = Field(1.0, gt=0)
    tau2: float = Field(0.0, ge=0)
    """Above 0, the ADMM solver raises mu by Eq. 30."""


@dataclass(frozen=True)
class Decomposition:
    modes: np.ndarray
    """(modes, samples), from low to high frequency."""
    frequencies: np.ndarray
    """(modes,), in Hz."""
    residual: np.ndarray
    """(samples,), with the signal's mean."""

    @property
    def bounded(self) -> bool:
        """Whether Eq. 16 holds: the residual, less its mean, has no more energy than the weakest mode."""
        return bool(len(self.modes) == 0 or self.residual.var() <= self.modes.var(axis=1).min())


@lru_cache(maxsize=64)
def _settings(**options: Any) -> DmdOptions:
    settings = DmdOptions.parse(options)
    if settings.tau2 and settings.solver != "admm":
        raise InputError("tau2: only solver='admm' updates mu")
    return settings


def decompose(x: ArrayLike, rate: float = 1000.0, **options: Any) -> Decomposition:
    """Split a signal (samples,) into modes, whose number is found. `options` are those of `DmdOptions`."""
    settings, signal = _settings(**options), np.asarray(x, np.float64)
    if signal.ndim != 1 or not len(signal):
        raise InputError(f"x: must be one signal of shape (samples,), not {signal.shape}")
    if not isinstance(rate, Real) or not 0 < float(rate) < np.inf:
        raise InputError(f"rate: must be a positive number of samples a second, not {rate!r}")
    centred = signal - signal[0]
    scale = np.abs(centred).max()
    if not np.isfinite(scale):
        raise InputError(f"x: sample {np.isfinite(signal).argmin()} is not a finite number")
    if scale == 0:
        return Decomposition(np.empty((0, len(signal))), np.empty(0), signal.copy())
    spectrum = dct(centred / scale, norm="ortho", overwrite_x=True)
    spectrum[0] = 0
    search = _search(spectrum, scale, rate, settings)
    if settings.solver == "admm":
        solver = Admm(search, settings.rho, settings.tau1, settings.tau2)
        centres, spectra = solver.find_modes(spectrum, settings.max_modes)
        order = centres.argsort()
        spectra = spectra[order]
    else:
        centres, gains = np.empty(settings.max_modes), np.empty((settings.max_modes, len(signal)))
        order = centres[: find_modes(spectrum, search, centres, gains)].argsort()
        spectra = gains[order]
        spectra *= spectrum
    modes = idct(spectra, norm="ortho", overwrite_x=True)
    margin, negligible = int(rate / settings.bandwidth / 2), search.residual_energy / len(signal)
    modes, centres = _fold_edge_modes(modes, centres[order], margin, negligible)
    modes *= scale
    return Decomposition(modes, centres * (rate / (2 * np.pi)), signal - modes.sum(axis=0))


def _fold_edge_modes(
    modes: np.ndarray, frequencies: np.ndarray, margin: int, negligible: float
) -> tuple[np.ndarray, np.ndarray]:
    """Add each mode that lives within `margin` of the ends, and is `negligible` elsewhere, to its neighbour.

    Mirroring puts a kink into any tone that does not end on a peak, and the search finds modes in the kink.
    """
    samples = modes.shape[1]
    if samples < 4 * margin:
        return modes, frequencies
    inside = modes[:, margin : samples - margin]
    variance = np.vecdot(inside, inside) / inside.shape[1] - np.square(inside.sum(axis=1) / inside.shape[1])
    real = variance >= np.minimum(EDGE_HEAVY * np.vecdot(modes, modes) / samples, negligible)
    if real.all() or not real.any():
        return modes, frequencies
    kept, centres = modes[real], frequencies[real]
    for z in np.flatnonzero(~real):
        kept[np.abs(centres - frequencies[z]).argmin()] += modes[z]
    return kept, centres


def _search(spectrum: np.ndarray, scale: float, rate: float, settings: DmdOptions) -> Search:
    bins = len(spectrum)
    if settings.noise is None:
        noise = np.partition(np.square(spectrum), (bins - 1) // 2)[(bins - 1) // 2] / MEDIAN_NORMAL_SQUARE
    else:
        noise = settings.noise / scale / scale
    return Search(
        step=np.pi / bins,
        bandwidth=2 * np.pi * settings.bandwidth / rate,
        residual_energy=float(max(settings.residual_share, 1e-24) * (spectrum @ spectrum)),
        noise_peak=float(NOISE_MARGIN * 2 * np.log(bins) * noise),
        epsilon1=settings.epsilon1,
        epsilon2=settings.epsilon2,
        mu=settings.mu,
        tolerance=settings.tolerance,
        max_iterations=settings.max_iterations,
    )
