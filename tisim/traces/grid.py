"""From timestamps to an even grid of ticks, without reading the future.

Each tick takes the latest row at or before it. Where the stamps are those of a steady clock, blurred only
by rounding and a little jitter, they are first put back on that clock, so that the blur moves no row.
"""

from dataclasses import dataclass

import numpy as np

from tisim.clock import SECOND
from tisim.errors import InputError
from tisim.limits import MAX_SAMPLES

MIN_RATE, MAX_RATE = 1.0, 1e6

_JITTER = 0.15
"""How far from its tick a stamp of a steady clock may lie, in periods, rounding aside."""
_HOLE_STEPS = 10


@dataclass(frozen=True)
class Stamps:
    """A file's time column."""

    seconds: np.ndarray
    """Since the first row, never decreasing, and not all equal."""
    start: float
    """The first row's time in seconds."""
    resolution: float
    """The step in seconds to which the stamps were rounded."""

    @classmethod
    def of(cls, values: np.ndarray, unit_s: float) -> "Stamps":
        return cls((values - values[0]) * unit_s, values[0] * unit_s, _resolution(values) * unit_s)


@dataclass(frozen=True)
class Grid:
    rate: float
    ticks: np.ndarray
    """Per row, the first tick that may use it. Rows from before the grid's origin have negative ticks."""
    length: int
    """The number of ticks up to the last row."""
    resumes: np.ndarray
    """The rows that follow a hole."""
    steady: bool

    def rows(self, length: int) -> np.ndarray:
        """The row that each of the first `length` ticks takes."""
        return np.maximum(np.searchsorted(self.ticks, np.arange(length), side="right") - 1, 0)

    def holes(self, length: int) -> np.ndarray:
        """Half-open ranges among the first `length` ticks, shape (holes, 2)."""
        holes = np.stack([self.ticks[self.resumes - 1] + 1, self.ticks[self.resumes]], axis=1).clip(0, length)
        return holes[holes[:, 0] < holes[:, 1]]


def find_grid(
    stamps: Stamps, rate: float | None = None, max_gap_ns: int | None = None, origin_s: float = 0.0
) -> Grid:
    """The grid at `rate`, or at the stamps' own, whose tick 0 lies `origin_s` after the first row."""
    steps = np.diff(stamps.seconds)
    usual = float(np.quantile(steps[steps > 0], 0.5, method="lower"))
    longest = (
        max(max_gap_ns / SECOND, usual) if max_gap_ns else max(_HOLE_STEPS * usual, 2 * stamps.resolution)
    )
    paused = steps > longest * 1.001
    resumes = np.flatnonzero(paused) + 1
    _check_size(stamps, rate or 1 / usual, rough=True)
    for counts, tolerance in _tick_counts(stamps, steps, paused, usual, rate):
        if grid := _steady_grid(stamps, counts, tolerance, resumes, rate, origin_s):
            break
    else:
        mean = float(steps[~paused].mean())
        period = usual if abs(usual / mean - 1) < 0.25 else mean
        grid = _uneven_grid(stamps, resumes, rate or _roundest_rate(period, 0.03 * period), origin_s)
    _check_size(stamps, grid.rate)
    return grid


def _check_size(stamps: Stamps, rate: float, rough: bool = False) -> None:
    margin = 2 if rough else 1
    span = stamps.seconds[-1]
    if not MIN_RATE / margin <= rate <= MAX_RATE * margin:
        raise InputError(
            f"rows are {1 / rate:.4g} s apart, outside the limits of {MIN_RATE:g} to {MAX_RATE:,.0f} samples "
            "a second; check the time column's unit"
        )
    if round(span * rate) >= MAX_SAMPLES * margin:
        raise InputError(
            f"{span:.6g} s at {rate:.6g} Hz is more than the limit of {MAX_SAMPLES:,} samples; "
            "split the file, or look for a stray timestamp"
        )


def _resolution(values: np.ndarray) -> float:
    """Judged on the largest stamps, which a fixed number of significant digits rounds most."""
    largest = values[-200:] if abs(values[-1]) >= abs(values[0]) else values[:200]
    top = np.abs(largest).max()
    noise = 2 * np.spacing(top)
    decimals = (10.0**power for power in range(9, -13, -1) if noise < 10.0**power <= np.ptp(values) + noise)
    step = next((s for s in decimals if np.abs(largest - np.rint(largest / s) * s).max() <= noise), noise)
    if top < 1e30:
        single = float(np.spacing(np.float32(top)))
        if single > step and np.abs(largest.astype(np.float32) - largest).max() <= step / 2:
            return single + step
    return float(step)


def _tick_counts(
    stamps: Stamps, steps: np.ndarray, paused: np.ndarray, usual: float, rate: float | None
) -> list[tuple[np.ndarray, float]]:
    """Guesses at the ticks between neighbouring rows, likeliest first, with the rounding to allow each.

    Either every row is the next tick, or rows are missing or repeated. Stamps that count in whole periods
    could hide a missing row in their rounding, so they are taken at their word unless many are equal.
    """
    period = 1 / rate if rate else steps[np.abs(steps - usual) < 0.51 * usual].mean()
    counted = np.rint(steps / period)
    consecutive = (np.ones(len(steps), np.int8), stamps.resolution / 2)
    if (counted[~paused] == 1).all():
        return [consecutive]
    guesses = [consecutive, (counted, min(stamps.resolution / 2, _JITTER * period))]
    whole_periods = stamps.resolution > 0.75 * usual and np.mean(steps == 0) <= 0.01
    return guesses[::-1] if whole_periods else guesses


def _steady_grid(
    stamps: Stamps,
    counts: np.ndarray,
    rounding_s: float,
    resumes: np.ndarray,
    rate: float | None,
    origin_s: float,
) -> Grid | None:
    """Fit a clock whose phase may change at each hole. None if the stamps stray too far from it."""
    starts = np.concatenate([[0], resumes])
    sizes = np.diff(starts, append=len(stamps.seconds))
    ticks = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
    mean_ticks, mean_times = (np.add.reduceat(x, starts) / sizes for x in (ticks, stamps.seconds))
    centred = ticks - np.repeat(mean_ticks, sizes)
    late = stamps.seconds - np.repeat(mean_times, sizes)
    if not centred.any():
        return None
    period = 1 / rate if rate else float(np.sum(centred * late) / np.sum(centred**2))
    late -= centred * period
    strays = np.flatnonzero(np.abs(late) > _JITTER * period + rounding_s)
    if len(strays) > (0.1 * len(late) if rounding_s < _JITTER * period or counts.dtype == float else 0):
        return None
    blur = late.std() + (rounding_s if rounding_s < 0.025 * period else 0) + 1e-9 * period
    rate = rate or _roundest_rate(period, blur / centred.std())
    phases = mean_times * rate - mean_ticks
    slack = min(3 * blur * rate, _JITTER + rounding_s * rate, 0.5)
    ticks += np.repeat(np.ceil(phases - (origin_s * rate or phases[0]) - slack).astype(np.int64), sizes)
    ticks[strays] += np.ceil(late[strays] / period - _JITTER).astype(np.int64)
    ticks = np.maximum.accumulate(ticks - (0 if origin_s else ticks[0]))
    return Grid(rate, ticks, int(ticks[-1]) + 1, resumes, steady=True)


def _uneven_grid(stamps: Stamps, resumes: np.ndarray, rate: float, origin_s: float) -> Grid:
    slack = min(0.99 * stamps.resolution * rate, _JITTER) + 1e-7
    positions = (stamps.seconds - origin_s) * rate
    ticks = np.ceil(positions - slack).astype(np.int64)
    return Grid(rate, ticks, int(np.floor(positions[-1] + slack)) + 1, resumes, steady=False)


def _roundest_rate(period: float, tolerance: float) -> float:
    """The rate within `tolerance` of this period that takes the fewest digits, as a rate or as a period."""
    for digits in range(12):
        for rate in (float(f"{1 / period:.{digits}e}"), 1 / float(f"{period:.{digits}e}")):
            if abs(1 / rate - period) <= tolerance:
                return float(f"{rate:.15g}")
    return 1 / period
