"""A log of probes as a tool wrote it, and the even timeline made from it."""

from dataclasses import dataclass

import numpy as np

from tisim.clock import MILLISECOND
from tisim.core.errors import InputError
from tisim.core.limits import MAX_SAMPLES
from tisim.core.units import MAX_DURATION, format_duration
from tisim.network.measured.measurement import Probes

_SEQUENCE_WRAP = 2**16


@dataclass(frozen=True)
class ProbeLog:
    """Each array has a float per logged probe. Times are in nanoseconds, and NaN where unknown."""

    sequence: np.ndarray
    """Numbers that are missing are lost probes."""
    sent: np.ndarray
    delay: np.ndarray
    lost: np.ndarray
    """Booleans. A probe may have arrived although its delay is unknown."""
    paired: bool = False
    """Whether the same probes measured the other direction."""
    interval: float | None = None
    """The spacing that the tool states, for a log without send times."""


def unwrap(sequence: np.ndarray) -> np.ndarray:
    """Undo the wrapping of 16-bit sequence numbers."""
    wrapped = (np.diff(sequence, prepend=sequence[:1]) < -_SEQUENCE_WRAP * 0.75).any()
    return (
        np.unwrap(sequence, period=_SEQUENCE_WRAP)
        if wrapped and sequence.max() < _SEQUENCE_WRAP
        else sequence
    )


def check_delays(delay: np.ndarray, offset: int) -> np.ndarray:
    """One-way delays in nanoseconds, less the receiver's clock `offset`. NaN passes through."""
    corrected = np.rint(delay - offset)
    if np.nanmax(np.abs(corrected)) > MAX_DURATION:
        raise InputError("a delay is longer than any link's; check the units, and that the clocks agree")
    if np.nanmin(corrected) < 0:
        raise InputError(
            f"a one-way delay of {format_duration(int(np.nanmin(corrected)))} shows a clock offset; set "
            "clock_offset to the far clock minus the sender's, such as -5ms if the far one is 5 ms behind"
        )
    return corrected


def _interval(log: ProbeLog) -> int | None:
    """The usual time from one sequence number to the next. A median, so that pauses do not count."""
    known = np.flatnonzero(~np.isnan(log.sent))
    known = known[np.argsort(log.sequence[known], kind="stable")]
    steps, times = np.diff(log.sequence[known]), np.diff(log.sent[known])
    if times[steps == 0].any():
        repeated = log.sequence[known][1:][(steps == 0) & (times != 0)][0]
        raise InputError(f"sequence number {repeated:.0f} was sent twice; keep one run in each file")
    spacing = np.median(times[steps > 0] / steps[steps > 0]) if steps.any() else log.interval
    if spacing is None:
        return None
    if not 1 <= spacing <= MAX_DURATION:
        raise InputError(
            "the send times do not advance evenly; keep all their digits, or set replay_interval"
        )
    return round(float(f"{spacing:.4g}"))


def timeline(log: ProbeLog, interval: int | None, offset: int) -> Probes:
    """Put the probes in sequence, one `interval` apart. Of a probe that arrived twice, the first counts."""
    if np.isnan(log.delay).all():
        raise InputError("no packet in it arrived")
    place = log.sequence - log.sequence.min()
    if place.max() >= MAX_SAMPLES:
        raise InputError(f"the sequence numbers span more than the limit of {MAX_SAMPLES:,} packets")
    place = place.astype(np.int64)
    delay, lost = np.full(place.max() + 1, np.nan), np.ones(place.max() + 1, bool)
    np.fmin.at(delay, place, check_delays(log.delay, offset))
    lost[place[~log.lost]] = False
    known = np.flatnonzero(~np.isnan(delay))
    latest = known[np.searchsorted(known, np.arange(len(delay)), side="right") - 1]
    return Probes(delay[latest].astype(np.int64), lost, interval or _interval(log), log.paired)


def describe(probes: Probes) -> str:
    median, p99 = np.percentile(probes.delay[~probes.lost], [50, 99]) / MILLISECOND
    spacing = format_duration(probes.interval) if probes.interval else "one tick"
    return (
        f"{len(probes.lost):,} probes of {spacing} each, {probes.lost.mean():.2%} lost, "
        f"delay p50 {median:.3g} ms and p99 {p99:.3g} ms"
    )
