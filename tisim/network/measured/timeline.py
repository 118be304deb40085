"""From a log of probes to an even timeline of their fates."""

import numpy as np

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.core.limits import MAX_SAMPLES
from tisim.core.units import MAX_DURATION, format_duration
from tisim.network.measured.measurement import Measured, Probes
from tisim.network.measured.probe_log import Logs, ProbeLog
from tisim.network.measured.windows_ping import TIMEOUT

HALVED = "round trips are halved for each direction, and a lost probe is lost in both"

_LONGEST_LOSS = SECOND
"""The longest that one lost packet stands for, so that a pause after it is no outage."""

Fates = tuple[np.ndarray, np.ndarray]
"""Delays in nanoseconds, NaN where unknown, and whether each was lost."""


def lay_out(logs: Logs, interval: int | None, offset: int) -> tuple[Measured, Measured, list[str]]:
    """The probes of each direction, and a summary of them."""
    if offset and logs.round_trips:
        raise InputError("round trips are timed by one clock, so clock_offset does not apply")
    directions = [(logs.forward, offset)]
    if logs.backward:
        directions.append((logs.backward, -offset))
    paired = logs.round_trips or logs.backward is not None
    length = max(0 if log.starts is None else int(log.starts.max()) + 1 for log, _ in directions)
    timelines, summaries = [], []
    for log, own_offset in directions:
        delay, lost = _in_sequence(log, log.delay / 2 if logs.round_trips else log.delay, own_offset)
        spacing = interval or _interval(log)
        is_uneven = log.starts is not None and not interval
        extent = f"of {format_duration(spacing) if spacing else 'one tick'} each"
        if is_uneven and not logs.round_trips and length != len(lost):
            extent = f"over {length:,} ticks"
        summaries.append(f"{len(lost):,} probes {extent}, {_loss_and_delay(delay, lost)}")
        if is_uneven:
            longest = max(TIMEOUT, _LONGEST_LOSS // (spacing or MILLISECOND))
            delay, lost = _in_time(log, (delay, lost), length, longest)
        timelines.append(Probes(_held(delay), lost, spacing, paired))
    if logs.backward:
        summaries = [f"forward {summaries[0]}", f"backward {summaries[1]}"]
    if logs.round_trips:
        summaries.append(HALVED)
    return timelines[0], timelines[-1], summaries


def check_delays(delay: np.ndarray, offset: int) -> np.ndarray:
    """One-way delays in nanoseconds, less the receiver's clock `offset`. NaN passes through."""
    corrected = np.rint(delay - offset)
    shortest, longest = np.nanmin(corrected), np.nanmax(corrected)
    if max(-shortest, longest) > MAX_DURATION:
        raise InputError("a delay is longer than any link's; check the units, and that the clocks agree")
    if shortest < 0:
        raise InputError(
            f"a one-way delay of {format_duration(int(shortest))} shows a clock offset; set "
            "clock_offset to the far clock minus the sender's, such as -5ms if the far one is 5 ms behind"
        )
    return corrected


def _gather(places: np.ndarray, fates: Fates, length: int) -> Fates:
    """The fate at each place: lost where nothing arrived, and else the earliest arrival."""
    if length > MAX_SAMPLES:
        raise InputError(f"its numbering spans more than the limit of {MAX_SAMPLES:,} packets")
    places = places.astype(np.int64)
    delay, lost = np.full(length, np.nan), np.ones(length, bool)
    np.fmin.at(delay, places, fates[0])
    lost[places[~fates[1]]] = False
    return delay, lost


def _in_sequence(log: ProbeLog, delay: np.ndarray, offset: int) -> Fates:
    if np.isnan(delay).all():
        raise InputError("no packet in it arrived, so it holds no delay; link.loss=100% gives such a link")
    places = log.sequence - log.sequence.min()
    return _gather(places, (check_delays(delay, offset), log.lost), int(places.max()) + 1)


def _in_time(log: ProbeLog, fates: Fates, length: int, longest_loss: int) -> Fates:
    """Each interval takes the fate of the latest probe. Unlogged probes lie evenly between the logged."""
    assert log.starts is not None
    numbers, rows = np.unique(log.sequence - log.sequence.min(), return_index=True)
    places = np.rint(np.interp(np.arange(len(fates[0])), numbers, log.starts[rows]))
    delay, lost = _gather(places, fates, length)
    probed = np.zeros(length, bool)
    probed[places.astype(np.int64)] = True
    latest = _latest(probed)
    age = np.arange(length) - latest
    return delay, lost[latest] & (latest >= 0) & (age < longest_loss)


def _latest(marked: np.ndarray) -> np.ndarray:
    """The index of the latest mark at or before each place, and -1 before the first."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), -1))


def _held(delay: np.ndarray) -> np.ndarray:
    """Each unknown delay is the latest known one, wrapping round."""
    latest = _latest(~np.isnan(delay))
    latest[latest < 0] = latest[-1]
    return delay[latest].astype(np.int64)


def _interval(log: ProbeLog) -> int | None:
    """The time from one sequence number to the next."""
    known = ~np.isnan(log.sent)
    sequence, sent = log.sequence[known], log.sent[known]
    steps, times = np.diff(sequence), np.diff(sent)
    if (steps <= 0).any():
        order = np.argsort(sequence, kind="stable")
        steps, times = np.diff(sequence[order]), np.diff(sent[order])
        if len(twice := sequence[order][1:][(steps == 0) & (times != 0)]):
            raise InputError(f"sequence number {twice[0]:.0f} was sent twice; keep one run in each file")
        steps, times = steps[steps > 0], times[steps > 0]
    if log.starts is not None:
        return round(log.interval) if log.interval else None
    spacing = _usual(times / steps) if len(steps) else log.interval
    if spacing is None:
        return None
    if not 1 <= spacing <= MAX_DURATION:
        raise InputError(
            "the send times do not advance evenly; keep all their digits, or set replay_interval"
        )
    return round(float(f"{spacing:.4g}"))


def _usual(gaps: np.ndarray) -> float:
    """The median, unless bursts or a coarse clock part it from the mean. Pauses count for neither."""
    median = float(np.median(gaps))
    long = gaps > 10 * median
    is_rhythm = median == 0 or np.count_nonzero(long) >= max(3, len(gaps) / 100)
    pauses = long & (gaps > 2 * SECOND) if is_rhythm else long
    mean = float(gaps[~pauses].mean()) if not pauses.all() else median
    is_uneven = np.count_nonzero(np.abs(gaps - median) > 0.1 * median) >= max(3, len(gaps) / 100)
    return mean if (is_uneven or not median) and abs(mean - median) > 0.05 * mean else median


def _loss_and_delay(delay: np.ndarray, lost: np.ndarray) -> str:
    median, p99 = np.percentile(delay[~np.isnan(delay)], [50, 99]) / MILLISECOND
    return f"{lost.mean():.2%} lost, delay {quantiles(median, p99)}"


def quantiles(median: float, p99: float) -> str:
    """Both in milliseconds."""
    return f"p50 {float(f'{median:.3g}'):g} ms and p99 {float(f'{p99:.3g}'):g} ms"
