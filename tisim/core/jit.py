"""The project's two ways to compile a scalar loop. Both cache their machine code on disk."""

from numba import njit

exact = njit(cache=True, error_model="numpy")
"""Arithmetic in the order written."""

vectorised = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"})
"""Sums may be reordered to use SIMD. Results still repeat on one machine."""
