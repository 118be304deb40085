"""From timestamps to an even grid of ticks, without reading the future.

Each tick takes the latest row at or before it. Stamps that differ from a steady clock only by rounding and
a little jitter are first moved onto that clock, so that those errors shift no row to another tick.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.limits import MAX_SAMPLES

MIN_RATE, MAX_RATE = 1.0, 1e5

_JITTER = 0.15
"""How far from its tick a stamp of a steady clock may lie, in periods, rounding aside."""
_HOLE_STEPS = 10
_SPARSEST = 2.5
"""Rows that are on average more periods apart than this come in bursts, not from a clock with gaps."""


@dataclass(frozen=True)
class Stamps:
    """A file's time column."""

    seconds: np.ndarray
    """Since the first row, never decreasing, and not all equal."""
    start: float
    """The first row's stamp as written, since converting an epoch time would round it."""
    resolution: float
    """The step in seconds to which the stamps were rounded."""

    @classmethod
    def of(cls, values: np.ndarray, unit_s: float) -> "Stamps":
        return cls((values - values[0]) * unit_s, float(values[0]), _resolution(values) * unit_s)


@dataclass(frozen=True)
class TimeGrid:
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


class _Guess(NamedTuple):
    """Which tick of a steady clock each row is."""

    ticks: np.ndarray
    rounding_s: float
    """What the stamps may be off by, beside jitter."""
    stray_share: float
    """The share of rows that may be off by more."""


def find_grid(
    stamps: Stamps, rate: float | None = None, max_gap_ns: int | None = None, origin_s: float = 0.0
) -> TimeGrid:
    """The grid at `rate`, or at the stamps' own, whose tick 0 lies `origin_s` after the first row."""
    steps = np.diff(stamps.seconds)
    usual, pace = _usual_steps(steps)
    coarse = _is_coarse(steps, usual, stamps.resolution)
    if coarse:
        pace *= np.count_nonzero(steps) / len(steps)
    longest = max(_HOLE_STEPS * pace, 2 * stamps.resolution, 1.5 * usual)
    longest = max(max_gap_ns / SECOND, (1.5 if coarse else 1) * usual) if max_gap_ns else longest
    paused = steps > longest * 1.001
    resumes = np.flatnonzero(paused) + 1
    _check_size(stamps, rate or 1 / pace, margin=2)
    guesses = _guesses(stamps, steps, paused, usual, rate)
    for guess in [_Guess(np.arange(len(stamps.seconds)), usual, 0.0)] if coarse else guesses:
        if grid := _steady_grid(stamps, guess, resumes, rate, origin_s):
            break
    else:
        if coarse:
            stamps = _spread(stamps, usual)
        mean = float(steps[~paused].mean())
        period = usual if abs(usual / mean - 1) < 0.25 else mean
        grid = _uneven_grid(stamps, resumes, rate or _roundest_rate(period, 0.03 * period), origin_s)
    _check_size(stamps, grid.rate, margin=1)
    return grid


def merge_holes(holes: Sequence[np.ndarray]) -> np.ndarray:
    """The union of several arrays of holes."""
    merged: list[list[int]] = []
    for start, stop in sorted(np.concatenate(holes).tolist()):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], stop)
        else:
            merged.append([start, stop])
    return np.array(merged, np.int64).reshape(-1, 2)


def _is_coarse(steps: np.ndarray, usual: float, resolution: float) -> bool:
    """Whether the clock moves in steps longer than the rows', as Windows' does every 15.6 ms.

    Stamps that are rounded to about one step repeat anyway, so more of them must repeat to show this.
    """
    repeats = np.mean(steps == 0)
    return bool(repeats > (0.8 if resolution > 0.75 * usual else 0.1))


def _spread(stamps: Stamps, clock_step: float) -> Stamps:
    """Rows that share a stamp, spaced evenly over the step of the clock."""
    times, firsts, counts = np.unique(stamps.seconds, return_index=True, return_counts=True)
    spans = np.diff(times, append=times[-1] + clock_step * counts[-1] / counts.mean())
    spans[spans > 1.5 * clock_step] = clock_step
    within = np.arange(len(stamps.seconds)) - np.repeat(firsts, counts)
    return replace(stamps, seconds=stamps.seconds + within * np.repeat(spans / counts, counts))


def _usual_steps(steps: np.ndarray) -> tuple[float, float]:
    """The median step, and the larger of that and the mean without pauses, which bursts of rows raise."""
    ordered = np.sort(steps[steps > 0])
    middle = (len(ordered) - 1) // 2
    common = ordered[: max(middle + 1, len(ordered) - max(5, len(ordered) // 50))]
    return float(ordered[middle]), float(max(ordered[middle], common.mean()))


def _check_size(stamps: Stamps, rate: float, margin: int) -> None:
    span = float(stamps.seconds[-1])
    if not MIN_RATE / margin <= rate <= MAX_RATE * margin:
        raise InputError(
            f"rows are {1 / rate:.4g} s apart, outside the limits of {MIN_RATE:g} to {MAX_RATE:,.0f} samples "
            "a second; check the time column's unit"
        )
    if span * rate + 0.5 >= MAX_SAMPLES * margin:
        raise InputError(
            f"{span:.6g} s at {rate:.6g} Hz is more than the limit of {MAX_SAMPLES:,} samples; "
            "split the file, or look for a stray timestamp"
        )


def _resolution(values: np.ndarray) -> float:
    """The step to which the stamps were rounded. It is read from the largest, which are rounded most."""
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


def _guesses(
    stamps: Stamps, steps: np.ndarray, paused: np.ndarray, usual: float, rate: float | None
) -> Iterator[_Guess]:
    """Either every row is the next tick, or some are missing, repeated or late. The likelier comes first.

    Stamps in whole periods could hide a missing row in their rounding, so a longer step is first
    taken for missing rows, unless many stamps are equal.
    """
    consecutive = _Guess(np.arange(len(stamps.seconds)), stamps.resolution / 2, 0.0)
    whole_periods = stamps.resolution > 0.75 * usual and np.mean(steps == 0) <= 0.01
    period = 1 / rate if rate else steps[np.abs(steps - usual) < 0.51 * usual].mean()
    doubtful = whole_periods and ((np.abs(steps - period) > period / 2) & ~paused).any()
    if not doubtful:
        yield consecutive
    if rate or steps[~paused].mean() < _SPARSEST * period:
        ticks = _count_ticks(stamps.seconds / period, paused)
        yield _Guess(ticks, min(stamps.resolution / 2, _JITTER * period) * (not whole_periods), 0.1)
    if doubtful:
        yield consecutive


def _count_ticks(positions: np.ndarray, paused: np.ndarray) -> np.ndarray:
    """Count whole periods from one punctual row to the next, so that a late row upsets no later count."""
    whole = (np.abs((np.diff(positions) + 0.5) % 1 - 0.5) < 2 * _JITTER) | paused
    anchors = positions[np.concatenate([[True], whole[1:] & whole[:-1], [True]])]
    counted = np.concatenate([[0], np.cumsum(np.rint(np.diff(anchors)))])
    return np.rint(np.interp(positions, anchors, counted)).astype(np.int64)


def _steady_grid(
    stamps: Stamps, guess: _Guess, resumes: np.ndarray, rate: float | None, origin_s: float
) -> TimeGrid | None:
    """Fit a clock whose phase may change at each hole. None if the stamps stray too far from it."""
    ticks, rounding_s, stray_share = guess
    starts = np.concatenate([[0], resumes])
    sizes = np.diff(starts, append=len(ticks))
    mean_ticks, mean_times = (np.add.reduceat(x, starts) / sizes for x in (ticks, stamps.seconds))
    centred = ticks - np.repeat(mean_ticks, sizes)
    late = stamps.seconds - np.repeat(mean_times, sizes)
    if not centred.any():
        return None
    period = 1 / rate if rate else float(np.sum(centred * late) / np.sum(centred**2))
    late -= centred * period
    strays = np.flatnonzero(np.abs(late) > _JITTER * period + rounding_s)
    if len(strays) > stray_share * len(late) or 0 in strays[:1]:  # Row 0 defines where the ticks lie.
        return None
    blur = late.std() + (rounding_s if rounding_s < 0.025 * period else 0) + 1e-9 * period
    rate = rate or _roundest_rate(period, blur / centred.std())
    phases = mean_times * rate - mean_ticks
    slack = min(3 * blur * rate + 1e-6, _JITTER + rounding_s * rate, 0.5)
    ticks = ticks + np.repeat(
        np.ceil(phases - (origin_s * rate or phases[0]) - slack).astype(np.int64), sizes
    )
    ticks[strays] += np.ceil(late[strays] / period - _JITTER).astype(np.int64)
    ticks = np.maximum.accumulate(ticks - (0 if origin_s else ticks[0]))
    return TimeGrid(rate, ticks, int(ticks[-1]) + 1, resumes, steady=True)


def _uneven_grid(stamps: Stamps, resumes: np.ndarray, rate: float, origin_s: float) -> TimeGrid:
    slack = min(0.99 * stamps.resolution * rate, _JITTER) + 1e-7
    positions = (stamps.seconds - origin_s) * rate
    ticks = np.ceil(positions - slack).astype(np.int64)
    return TimeGrid(rate, ticks, int(np.floor(positions[-1] + slack)) + 1, resumes, steady=False)


def _roundest_rate(period: float, tolerance: float) -> float:
    """The rate within `tolerance` of this period whose value or period, such as 3 ms, has fewest digits."""
    for digits in range(12):
        for rate in (float(f"{1 / period:.{digits}e}"), 1 / float(f"{period:.{max(digits - 1, 0)}e}")):
            if abs(1 / rate - period) <= tolerance:
                return float(f"{rate:.15g}")
    return 1 / period
