"""The ways in which logs write "lost" where a delay should stand."""

import numpy as np

from tisim.clock import SECOND
from tisim.core.units import MAX_DURATION
from tisim.formats.cells import BLANKS

_WORDS = ["lost", "loss", "dropped", "drop", "timeout", "timed out", "time out", "failed", "fail", "error"]
_WORDS += ["unreachable", "no reply", "none", "inf", "+inf", "infinity", "x", "-", "--", "*", "?"]
LOSS_WORDS = (
    *BLANKS,
    *(spell(word) for word in _WORDS for spell in (str.lower, str.upper, str.title, str.capitalize)),
    "Request timed out.",
    "Request timed out",
)

_NINES = [10.0**digits - 1 for digits in range(1, 13)]
_LOW = [-1.0, *(-nines for nines in _NINES)]
_HIGH = [*_NINES[2:], 999.9, 999.99, 999.999, 9999.9, 9999.99, 1e9]
_HIGH += [2.0**bits - 1 for bits in (16, 31, 32, 63, 64)]
_MOST_MARKERS = 4


def loss_markers(values: np.ndarray, unit: int, is_round_trip: bool) -> list[float]:
    """The numbers that mean "lost": 0, -1, 9999 and their like, where they stand apart from the delays."""
    markers: list[float] = []
    while not np.isnan(values).all() and len(markers) < _MOST_MARKERS:
        if _least_is_marker(values, is_round_trip):
            markers.append(float(np.nanmin(values)))
        elif _greatest_is_marker(values) or (is_round_trip and _greatest_is_timeout(values, unit)):
            markers.append(float(np.nanmax(values)))
        else:
            break
        values = values[values != markers[-1]]
    return markers


def _least_is_marker(values: np.ndarray, is_round_trip: bool) -> bool:
    """Among delays near 0, a 0 comes from rounding and a negative number from a clock offset."""
    least = np.nanmin(values)
    if least < 0 and is_round_trip:
        return True
    if least not in (0, *_LOW) or not np.isin(values[values < 0], _LOW).all():
        return False
    positive = values[values > 0]
    if least < -1 or not (values == 0).any():
        return True
    if not len(positive):
        return False
    return positive.min() > max(2 * _resolution(positive), 0.02 * np.median(positive))


def _resolution(values: np.ndarray) -> float:
    """The step of the last digit that they are written with."""
    sample = values[:1000]
    return next((10.0**-digits for digits in range(7) if np.array_equal(sample, sample.round(digits))), 0)


def _greatest_is_marker(values: np.ndarray) -> bool:
    greatest = np.nanmax(values)
    if greatest not in _HIGH or np.nanmin(values) == greatest:
        return False
    return greatest > 2 * values[values < greatest].max()


def _greatest_is_timeout(values: np.ndarray, unit: int) -> bool:
    """Some tools log how long they waited: the same whole seconds each time, far above any reply."""
    greatest = np.nanmax(values)
    if not 0 < greatest < MAX_DURATION / unit or greatest * unit % SECOND:
        return False
    next_greatest = values[values < greatest].max(initial=0)
    return bool(np.count_nonzero(values == greatest) > 1 and 0 < next_greatest < greatest / 5)


def never_received(received: np.ndarray, sent: np.ndarray, origin: float) -> np.ndarray:
    """Where the time of arrival is 0 or -1 in place of an empty cell. Both times are less `origin`."""
    rounding = 1e-12 * abs(origin)
    marked = received <= rounding - origin
    if marked.any():
        written = received + origin
        marked &= (np.abs(written) <= rounding) | (np.abs(written + 1) <= rounding)
    if marked.any():
        delays = received - sent
        others = delays[~marked & ~np.isnan(delays)]
        shortest = np.fmin.reduce(delays[marked])
        if len(others) and not (shortest < 2 * min(others.min(), 0) or shortest == 0 < others.min()):
            marked[:] = False  # The clocks start near 0, and these are times like the others.
    return marked
