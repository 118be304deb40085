"""Distributions of delay, and correlated draws from them."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from tisim.core.jit import exact

PARETO_SHAPE = 3
"""The heaviest whole-numbered tail that has a standard deviation, and netem's choice."""


class Distribution(Hashable, Protocol):
    def quantile(self, share: np.ndarray) -> np.ndarray:
        """The delay in nanoseconds that each `share` of the packets stays under."""


def _normal(share: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri(share)


def _pareto(share: np.ndarray) -> np.ndarray:
    """Centred on its mean, with a variance of 3/4."""
    return (1 - share) ** (-1 / PARETO_SHAPE) - PARETO_SHAPE / (PARETO_SHAPE - 1)


def _netem_pareto(share: np.ndarray) -> np.ndarray:
    return np.minimum(_pareto(share) * 4 / 3, 4)


SHAPES = {
    "uniform": lambda share: 2 * share - 1,
    "normal": _normal,
    "pareto": lambda share: _pareto(share) / np.sqrt(3 / 4),
    "netem normal": lambda share: np.clip(_normal(share), -4, 4),
    "netem pareto": _netem_pareto,
    "netem paretonormal": lambda share: np.clip((_normal(share) + 3 * _netem_pareto(share)) / 4, -4, 4),
}
"""Quantile functions of the deviation from the mean delay, in units of the jitter."""


@dataclass(frozen=True)
class Jitter:
    """Delay spread around `mean`; `shape` is "lognormal" or one of SHAPES."""

    shape: str
    mean: int
    spread: int

    def quantile(self, share: np.ndarray) -> np.ndarray:
        if self.shape == "lognormal":
            variance = np.log1p((self.spread / self.mean) ** 2)
            return self.mean * np.exp(np.sqrt(variance) * _normal(share) - variance / 2)
        return self.mean + self.spread * SHAPES[self.shape](share)


@dataclass(frozen=True, eq=False)
class Histogram:
    """Measured delay, spread evenly within each bin."""

    edges: np.ndarray
    """Nanoseconds, shape (bins + 1,)."""
    below: np.ndarray
    """The share of packets below each edge."""

    def quantile(self, share: np.ndarray) -> np.ndarray:
        return np.interp(share, self.below, self.edges)


@lru_cache(maxsize=64)
def _latent_correlation(distribution: Distribution, correlation: float) -> float:
    """The correlation of two Gaussians that leaves `correlation` after mapping them onto `distribution`.

    By Mehler's formula the result is a power series in the Gaussians' correlation, whose weights are the
    squared coefficients of the map in orthonormal Hermite polynomials.
    """
    from scipy.special import factorial, ndtr

    gaussian = np.linspace(-8, 8, 4001)
    weighted = distribution.quantile(ndtr(gaussian)) * np.exp(-(gaussian**2) / 2)
    orders = np.arange(1, 16)
    coefficients = weighted @ np.polynomial.hermite_e.hermevander(gaussian, orders[-1])[:, 1:]
    weights = coefficients**2 / factorial(orders)
    latent = np.linspace(0, 1, 1001)
    return float(np.interp(correlation, latent[:, None] ** orders @ weights / weights.sum(), latent))


@exact
def _autoregress(noise: np.ndarray, previous: float, correlation: float) -> None:
    """Turn white unit Gaussians, in place, into a unit AR(1) process that follows `previous`."""
    gain = (1 - correlation * correlation) ** 0.5
    for tick in range(len(noise)):
        previous = correlation * previous + gain * noise[tick]
        noise[tick] = previous


class CorrelatedDelay:
    """A delay for each tick, with the given distribution and lag-1 correlation (a Gaussian copula)."""

    def __init__(self, distribution: Distribution, correlation: float, rng: np.random.Generator) -> None:
        self._distribution, self._rng = distribution, rng
        self._correlation = _latent_correlation(distribution, correlation)
        self._previous = rng.standard_normal()

    def draw(self, ticks: int) -> np.ndarray:
        from scipy.special import ndtr

        gaussian = self._rng.standard_normal(ticks)
        _autoregress(gaussian, self._previous, self._correlation)
        self._previous = gaussian[-1]
        return self._distribution.quantile(ndtr(gaussian))
