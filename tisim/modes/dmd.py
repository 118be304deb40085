"""Discrete Mode Decomposition: a signal as a sum of narrow-band modes and a residual."""

from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, model_validator
from scipy.fft import dct, idct

from tisim.core.arrays import real_array
from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.core.units import parse_frequency
from tisim.modes.admm import Admm
from tisim.modes.closed_form import ModeSearch, find_modes

MEDIAN_NORMAL_SQUARE = 0.4549
EDGE_HEAVY = 0.7
"""A mode whose variance away from the ends is under this share of its whole variance is an edge mode."""
NOISE_MARGIN = 1.7
"""White noise's strongest of N bins has about 2 ln N times its power; a mode needs this many times that."""


class DmdOptions(Settings):
    bandwidth: Annotated[float, BeforeValidator(parse_frequency)] = Field(4.0, gt=0)
    """The distance in Hz from its centre at which a mode takes half of the signal. It sets the paper's alpha.
    3 to 5 suits a second of motion."""
    max_modes: int = Field(10, ge=1, le=1000)
    """Stop at this many modes."""
    residual_share: float = Field(1e-3, ge=0, lt=1)
    """Stop when less than this share of the variance is left."""
    noise: float | None = Field(None, ge=0)
    """Stop when no peak stands above white noise of this variance. By default it is estimated."""
    epsilon1: float = Field(1e-6, gt=0)
    """The small constant of the paper's Eq. 12."""
    epsilon2: float = Field(1e-6, gt=0)
    """The small constant of Eq. 14."""
    mu: float = Field(0.0, ge=0)
    """The multiplier of Eq. 16. The result's `bounded` tells whether that inequality holds."""
    tolerance: float = Field(1e-3, gt=0)
    """A mode is done when its centre moves less than this share of the bandwidth."""
    max_iterations: int = Field(2000, ge=1)
    """The most iterations for each mode."""
    solver: Literal["closed_form", "admm"] = "closed_form"
    """admm iterates Eqs. 22 to 30 literally. Only admm reads the keys below."""
    rho: float = Field(1e-3, gt=0)
    """The penalty of Eq. 18."""
    tau1: float = Field(1.0, gt=0)
    """The step of Eq. 29."""
    tau2: float = Field(0.0, ge=0)
    """The step of Eq. 30, per squared unit of the signal. The paper's is 1; with 0, mu stays as it is."""
    kappa1: float | None = Field(None, ge=0)
    """If set, Algorithm 1's rule ends each mode, in place of `tolerance`."""
    kappa2: float | None = Field(None, ge=0)
    """If set, Algorithm 1's rule ends the search, in place of the noise floor. Its alpha is `noise`."""

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        if self.solver != "admm":
            for key, idle in (("tau2", 0), ("kappa1", None), ("kappa2", None)):
                if getattr(self, key) != idle:
                    raise ValueError(f"{key}: only solver='admm' uses it")
        if self.kappa2 is not None and not self.noise:
            raise ValueError("kappa2: its rule divides by the noise variance, so set noise above 0")
        return self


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


def decompose(x: ArrayLike, rate: float = 1000.0, **options: Any) -> Decomposition:
    """Split a signal (samples,) into modes, whose number is found. `options` are those of `DmdOptions`."""
    settings = DmdOptions.parse(options)
    signal = real_array(x, "x")
    if signal.ndim != 1 or not len(signal):
        raise InputError(f"x: must be one signal of shape (samples,), not {signal.shape}")
    if not isinstance(rate, Real) or not 0 < float(rate) < np.inf:
        raise InputError(f"rate: must be a positive number of samples a second, not {rate!r}")
    centred = signal - signal[0]
    scale = float(np.abs(centred).max())
    if not np.isfinite(scale):
        raise InputError(f"x: sample {np.isfinite(signal).argmin()} is not a finite number")
    if scale == 0:
        return Decomposition(np.empty((0, len(signal))), np.empty(0), signal.copy())
    spectrum = dct(centred / scale, norm="ortho", overwrite_x=True)
    spectrum[0] = 0  # the mean
    search = _search(spectrum, scale, rate, settings)
    centres, spectra = _solve(spectrum, scale, search, settings)
    order = centres.argsort()
    modes = idct(spectra[order], norm="ortho", overwrite_x=True)
    margin = int(rate / settings.bandwidth / 2)
    negligible = search.residual_energy / len(signal)
    modes, centres = _fold_edge_modes(modes, centres[order], margin, negligible)
    modes *= scale
    return Decomposition(modes, centres * (rate / (2 * np.pi)), signal - modes.sum(axis=0))


def _solve(
    spectrum: np.ndarray, scale: float, search: ModeSearch, settings: DmdOptions
) -> tuple[np.ndarray, np.ndarray]:
    """The centres (modes,) and the modes' spectra (modes, bins), in the order found."""
    if settings.solver == "admm":
        steps = settings.model_dump(include={"rho", "tau1", "tau2", "kappa1", "kappa2"})
        return Admm(search, unit=scale, alpha=settings.noise, **steps).find_modes(
            spectrum, settings.max_modes
        )
    centres = np.empty(settings.max_modes)
    gains = np.empty((settings.max_modes, len(spectrum)))
    found = find_modes(spectrum, search, centres, gains)
    spectra = gains[:found]
    spectra *= spectrum
    return centres[:found], spectra


def _fold_edge_modes(
    modes: np.ndarray, frequencies: np.ndarray, margin: int, negligible: float
) -> tuple[np.ndarray, np.ndarray]:
    """Add each mode that lies within `margin` of the ends, and is `negligible` elsewhere, to its neighbour.

    Mirroring puts a kink into any tone that does not end on a peak, and the search finds modes in the kink.
    """
    samples = modes.shape[1]
    if samples < 4 * margin:
        return modes, frequencies
    inside = modes[:, margin : samples - margin]
    inner_mean = inside.sum(axis=1) / inside.shape[1]
    inner_variance = np.vecdot(inside, inside) / inside.shape[1] - inner_mean**2
    whole_variance = np.vecdot(modes, modes) / samples
    genuine = inner_variance >= np.minimum(EDGE_HEAVY * whole_variance, negligible)
    if genuine.all() or not genuine.any():
        return modes, frequencies
    kept, centres = modes[genuine], frequencies[genuine]
    for edge_mode in np.flatnonzero(~genuine):
        nearest = np.abs(centres - frequencies[edge_mode]).argmin()
        kept[nearest] += modes[edge_mode]
    return kept, centres


def _search(spectrum: np.ndarray, scale: float, rate: float, settings: DmdOptions) -> ModeSearch:
    bins = len(spectrum)
    if settings.kappa2 is not None:  # the paper's rule takes the place of ours
        noise = 0.0
    elif settings.noise is None:
        middle = (bins - 1) // 2
        median_power = np.partition(np.square(spectrum), middle)[middle]
        noise = median_power / MEDIAN_NORMAL_SQUARE
    else:
        noise = settings.noise / scale / scale
    return ModeSearch(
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
