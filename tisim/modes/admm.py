"""Algorithm 1 of the paper, iterated literally. It is slow, and checks the closed form."""

import warnings
from dataclasses import dataclass

import numpy as np

from tisim.core.errors import InputError
from tisim.core.jit import exact
from tisim.modes.closed_form import ModeSearch, add_overlap, beta_squared, compactness, next_centre

UNSETTLED = "tau2: Eq. 30 kept a mode from settling, so it is only the last iterate; tau2=0 settles"


@dataclass(frozen=True)
class Admm:
    search: ModeSearch
    unit: float
    """What 1 in the spectrum is in the signal's units, in which the paper counts energy."""
    rho: float
    tau1: float
    tau2: float
    """The step of Eq. 30; with 0, mu stays as it is set."""
    kappa1: float | None
    kappa2: float | None
    """Where set, the thresholds of Algorithm 1's inner and outer loop."""
    alpha: float | None
    """The noise variance, which the outer rule needs."""

    def find_modes(self, spectrum: np.ndarray, max_modes: int) -> tuple[np.ndarray, np.ndarray]:
        """The centres (modes,) and the modes' spectra (modes, bins)."""
        rest, overlap = spectrum.copy(), np.zeros(len(spectrum))
        centres = []
        modes: list[np.ndarray] = []
        weakest = np.inf
        while len(modes) < max_modes and (start := next_centre(rest, self.search)) >= 0:
            centre, mode = self._extract(rest, overlap, start, weakest)
            centres.append(centre)
            modes.append(mode)
            rest -= mode
            weakest = min(weakest, mode @ mode)
            add_overlap(overlap, centre, self.search)
            if self._meets_kappa2(rest, len(modes)):
                break
        return np.array(centres), np.reshape(modes, (len(modes), len(spectrum)))

    def _extract(
        self, rest: np.ndarray, overlap: np.ndarray, centre: float, weakest: float
    ) -> tuple[float, np.ndarray]:
        search, rho, mu = self.search, self.rho, self.search.mu
        omega = np.arange(len(rest)) * search.step
        mode, unprocessed, theta = np.zeros((3, len(rest)))
        penalty, beta = _penalties(omega - centre, search)
        for _ in range(search.max_iterations):
            previous, previous_centre = mode, centre
            mode = rho / 2 * (rest - unprocessed + theta) / (rho / 2 + overlap + penalty)  # Eqs. 21, 22
            energy = mode @ mode
            centre = omega @ mode**2 / energy if energy else centre  # Eq. 25
            penalty, beta = _penalties(omega - centre, search)
            unprocessed = rho * (rest - mode + theta) / (2 * beta + 2 * mu + rho)  # Eqs. 27, 28
            gap = rest - mode - unprocessed
            theta = theta + self.tau1 * gap  # Eq. 29
            mu = self._next_mu(mu, unprocessed @ unprocessed - min(weakest, energy))
            if self._has_settled(mode, previous, gap, centre - previous_centre):
                return float(centre), mode
        if self.tau2:
            warnings.warn(UNSETTLED, RuntimeWarning, stacklevel=5)
        return float(centre), mode

    def _next_mu(self, mu: float, excess: float) -> float:
        """Eq. 30. By Parseval, its integral from 0 to pi is pi times the `excess` of summed squares."""
        mu = max(0.0, mu + self.tau2 * np.pi * float(excess) * self.unit * self.unit)
        if mu == np.inf:
            raise InputError("tau2: mu overflows, as Eq. 30 counts energy in the signal's units; lower it")
        return mu

    def _has_settled(self, mode: np.ndarray, previous: np.ndarray, gap: np.ndarray, moved: float) -> bool:
        change = np.linalg.norm(mode - previous)
        if self.kappa1 is not None:
            return bool(change**2 <= self.kappa1 * (previous @ previous))
        tolerance = self.search.tolerance
        stands_still = abs(moved) <= tolerance * self.search.bandwidth
        return bool(stands_still and max(change, np.linalg.norm(gap)) <= tolerance * np.linalg.norm(mode))

    def _meets_kappa2(self, rest: np.ndarray, modes: int) -> bool:
        if self.kappa2 is None or not self.alpha:
            return False
        residual_energy = float(rest @ rest) * self.unit * self.unit
        return abs(self.alpha - residual_energy / modes) / self.alpha <= self.kappa2


@exact
def _penalties(offsets: np.ndarray, search: ModeSearch) -> np.ndarray:
    """The compactness term and beta_Z squared at each offset from the centre, (2, bins)."""
    terms = np.empty((2, len(offsets)))
    for k, offset in enumerate(offsets):
        terms[0, k] = compactness(offset)
        terms[1, k] = beta_squared(offset, search.bandwidth, search.epsilon2)
    return terms
