"""Algorithm 1 of the paper, iterated literally. It is slow, and checks the closed form."""

from dataclasses import dataclass

import numpy as np

from tisim.core.jit import exact
from tisim.modes.closed_form import Search, add_overlap, beta_squared, compactness, next_centre


@dataclass(frozen=True)
class Admm:
    search: Search
    rho: float
    tau1: float
    tau2: float
    """The step of Eq. 30; with 0, mu stays as it is set."""

    def find_modes(self, spectrum: np.ndarray, max_modes: int) -> tuple[np.ndarray, np.ndarray]:
        """The centres (modes,) and the modes' spectra (modes, bins)."""
        rest, overlap = spectrum.copy(), np.zeros(len(spectrum))
        centres, modes, weakest = [], np.empty((0, len(spectrum))), np.inf
        while len(modes) < max_modes and (start := next_centre(rest, self.search)) >= 0:
            centre, mode = self._extract(rest, overlap, start, weakest)
            centres.append(centre)
            modes, rest, weakest = np.vstack([modes, mode]), rest - mode, min(weakest, mode @ mode)
            add_overlap(overlap, centre, self.search)
        return np.array(centres), modes

    def _extract(
        self, rest: np.ndarray, overlap: np.ndarray, centre: float, weakest: float
    ) -> tuple[float, np.ndarray]:
        search, rho, mu = self.search, self.rho, self.search.mu
        omega = np.arange(len(rest)) * search.step
        mode, unprocessed, theta = np.zeros((3, len(rest)))
        for _ in range(search.max_iterations):
            previous, previous_centre = mode, centre
            penalty, beta = _penalties(omega - centre, search)
            mode = rho / 2 * (rest - unprocessed + theta) / (rho / 2 + overlap + penalty)  # Eqs. 21, 22
            energy = mode @ mode
            centre = omega @ mode**2 / energy if energy else centre  # Eq. 25
            unprocessed = rho * (rest - mode + theta) / (2 * beta + 2 * mu + rho)  # Eqs. 27, 28
            gap = rest - mode - unprocessed
            theta = theta + self.tau1 * gap  # Eq. 29
            mu = max(0.0, mu + self.tau2 * (unprocessed @ unprocessed - min(weakest, energy)))  # Eq. 30
            change = max(np.linalg.norm(mode - previous), np.linalg.norm(gap))
            moved = abs(centre - previous_centre) / search.bandwidth
            if change <= search.tolerance * np.sqrt(energy) and moved <= search.tolerance:
                break
        return float(centre), mode


@exact
def _penalties(offsets: np.ndarray, search: Search) -> np.ndarray:
    """The compactness term and beta_Z squared at each offset from the centre, (2, bins)."""
    terms = np.empty((2, len(offsets)))
    for k, offset in enumerate(offsets):
        terms[0, k], terms[1, k] = (
            compactness(offset),
            beta_squared(offset, search.bandwidth, search.epsilon2),
        )
    return terms
