"""Taking an array from a user or lending one, and finding the runs in a mask."""

import numpy as np
from numpy.typing import ArrayLike

from tisim.core.errors import InputError


def real_array(values: ArrayLike, name: str) -> np.ndarray:
    """`values` as float64. What a cast would garble is refused: imaginary parts, masks, text and dates."""
    if np.ma.is_masked(values):
        raise InputError(f"{name}: has masked values; fill them first")
    try:
        array = np.asarray(values)
        if array.dtype == object:
            array = np.array(array.tolist())
    except ValueError:
        raise InputError(f"{name}: its rows differ in length") from None
    if array.dtype.kind == "c":
        raise InputError(f"{name}: must be real, not complex; give its real part or its magnitude")
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name}: must hold only real numbers")
    return array.astype(np.float64, copy=False)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view of `array` that refuses writes."""
    view = array.view()
    view.flags.writeable = False
    return view


def runs_of(mask: np.ndarray) -> np.ndarray:
    """The runs of True in `mask`, as half-open ranges (runs, 2)."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)
