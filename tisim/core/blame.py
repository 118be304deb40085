"""Short errors that name the user's class or function when it raises, or returns what cannot be used."""

import traceback
from pathlib import Path
from types import TracebackType

import numpy as np
from numpy.typing import ArrayLike

from tisim.core.arrays import real_array
from tisim.core.errors import InputError

_NOT_THE_USERS = ("tisim", "simpy", "importlib", "pkgutil")


class UserCodeError(InputError):
    """The user's code raised. Its own exception is the `__cause__`."""


class Blame:
    """Put each call of the user's code inside `with blame:`, and give what it returns to `blame.array`.

    `label` begins each message, as in "predictor Faded". One instance serves any number of calls.
    """

    def __init__(self, label: str) -> None:
        self.label = label

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type | None, error: BaseException | None, _: TracebackType | None) -> None:
        # Compiled code reports a Ctrl-C as a SystemError.
        if isinstance(error, Exception) and not isinstance(error, InputError | MemoryError | SystemError):
            raise UserCodeError(f"{self.label}: {type(error).__name__}: {error}{_place(error)}") from error

    def array(self, values: ArrayLike, shape: tuple[int, ...], what: str = "result") -> np.ndarray:
        """`values` as float64, if they are finite and have this shape. The messages call them `what`."""
        array = real_array(values, f"{self.label}: its {what}")
        if array.shape != shape:
            raise InputError(f"{self.label}: its {what} has the shape {array.shape}, not {shape}")
        if np.count_nonzero(np.isfinite(array)) < array.size:
            raise InputError(f"{self.label}: its {what} holds a NaN or an infinite value")
        return array


def _place(error: BaseException) -> str:
    """The line of the user's code that tisim had called, as " (radio.py, line 7)"."""
    for raised in filter(None, (error, error.__cause__)):  # SimPy raises a copy of what a process raised
        for frame, line in traceback.walk_tb(raised.__traceback__):
            if frame.f_globals.get("__name__", "").partition(".")[0] not in _NOT_THE_USERS:
                return f" ({Path(frame.f_code.co_filename).name}, line {line})"
    return ""
