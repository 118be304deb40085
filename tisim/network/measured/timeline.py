"""From a log of probes to their delays and losses on an even timeline."""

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

Outcomes = tuple[np.ndarray, np.ndarray]
"""Delays in nanoseconds, NaN where unknown, and whether each was lost."""


def lay_out(logs: Logs, interval: int | None, offset: int) -> tuple[Measured, Measured, list[str]]:
    """The probes of each direction, and a summary of them."""
    if offset and logs.round_trips:
        raise InputError("round trips are timed by one clock, so clock_offset does not apply")
    own_logs = [logs.forward, logs.backward] if logs.backward else [logs.forward]
    if all(np.isnan(log.delay).all() for log in own_logs):
        raise InputError("no packet in it arrived, so it holds no delay; link.loss=100% gives such a link")
    length = max(0 if log.starts is None else int(log.starts.max()) + 1 for log in own_logs)
    forward, summary = _direction(logs, logs.forward, interval, offset, length)
    backward, summaries = forward, [summary]
    if logs.backward:
        backward, other = _direction(logs, logs.backward, interval, -offset, length)
        summaries = [f"forward {summary}", f"backward {other}"]
    if logs.round_trips:
        summaries.append(HALVED)
    return forward, backward, summaries


def _direction(
    logs: Logs, log: ProbeLog, interval: int | None, offset: int, length: int
) -> tuple[Probes, str]:
    """One of `logs`, and its summary. If it is laid out by time, it takes `length` intervals."""
    delay, lost = _in_sequence(log, log.delay / 2 if logs.round_trips else log.delay, offset)
    spacing = interval or _interval(log)
    is_by_time = log.starts is not None and not interval
    extent = f"of {format_duration(spacing) if spacing else 'one tick'} each"
    if is_by_time and not logs.round_trips and length != len(lost):
        extent = f"over {length:,} ticks"
    summary = f"{len(lost):,} probes {extent}, {_loss_and_delay(delay, lost)}"
    if is_by_time:
        longest_loss = max(TIMEOUT, _LONGEST_LOSS // (spacing or MILLISECOND))
        delay, lost = _in_time(log, (delay, lost), length, longest_loss)
    paired = logs.round_trips or logs.backward is not None
    return Probes(_held(delay), lost, spacing, paired), summary


def check_delays(delay: np.ndarray, offset: int) -> np.ndarray:
    """One-way delays in nanoseconds, less the receiver's clock `offset`. NaN passes through."""
    corrected = delay - offset
    np.rint(corrected, out=corrected)
    shortest, longest = np.fmin.reduce(corrected), np.fmax.reduce(corrected)
    if max(-shortest, longest) > MAX_DURATION:
        raise InputError("a delay is longer than any link's; check the units, and that the clocks agree")
    if shortest < 0:
        raise InputError(
            f"a one-way delay of {format_duration(int(shortest))} shows a clock offset; set "
            "clock_offset to the far clock minus the sender's, such as -5ms if the far one is 5 ms behind"
        )
    return corrected


def _gather(places: np.ndarray, fates: Outcomes, length: int) -> Outcomes:
    """The fate at each place: lost where nothing arrived, and else the earliest arrival."""
    if length > MAX_SAMPLES:
        raise InputError(f"its numbering spans more than the limit of {MAX_SAMPLES:,} packets")
    places = places.astype(np.int64)
    delay, lost = np.full(length, np.nan), np.ones(length, bool)
    np.fmin.at(delay, places, fates[0])
    lost[places[~fates[1]]] = False
    return delay, lost


def _rises_by_1(numbers: np.ndarray) -> bool:
    """Whether the numbers are consecutive, so that there is nothing to sort or to fill."""
    return numbers[-1] - numbers[0] == len(numbers) - 1 and bool((numbers[1:] > numbers[:-1]).all())


def _in_sequence(log: ProbeLog, delay: np.ndarray, offset: int) -> Outcomes:
    places = log.sequence - log.sequence.min()
    fates = check_delays(delay, offset), log.lost
    return fates if _rises_by_1(places) else _gather(places, fates, int(places.max()) + 1)


def _in_time(log: ProbeLog, fates: Outcomes, length: int, longest_loss: int) -> Outcomes:
    """Each interval takes the fate of the latest probe. Unlogged probes lie evenly between the logged."""
    assert log.starts is not None
    if len(log.starts) == length and _rises_by_1(log.starts) and _rises_by_1(log.sequence):
        return fates
    numbers, rows = np.unique(log.sequence - log.sequence.min(), return_index=True)
    places = np.rint(np.interp(np.arange(len(fates[0])), numbers, log.starts[rows]))
    delay, lost = _gather(places, fates, length)
    probed = np.zeros(length, bool)
    probed[places.astype(np.int64)] = True
    gaps, latest = _gaps(probed)
    lost[gaps] = lost[latest] & (latest >= 0) & (gaps - latest < longest_loss)
    return delay, lost if not fates[1].all() else np.ones(length, bool)


def _gaps(filled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places that are not filled, and the latest filled one before each, which is -1 if there is none."""
    gaps = np.flatnonzero(~filled)
    opens_run = np.diff(gaps, prepend=-2) > 1
    return gaps, np.maximum.accumulate(np.where(opens_run, gaps - 1, -1))


def _held(delay: np.ndarray) -> np.ndarray:
    """As int64, where each unknown delay is the latest known one, wrapping round."""
    known = ~np.isnan(delay)
    if not known.any():
        return np.zeros(len(delay), np.int64)
    gaps, latest = _gaps(known)
    latest[latest < 0] = len(known) - 1 - np.argmax(known[::-1])
    with np.errstate(invalid="ignore"):
        whole = delay.astype(np.int64)
    whole[gaps] = whole[latest]
    return whole


def _interval(log: ProbeLog) -> int | None:
    """The time from one sequence number to the next."""
    if log.starts is not None:
        return round(log.interval) if log.interval else None
    known = ~np.isnan(log.sent)
    sequence, sent = (log.sequence, log.sent) if known.all() else (log.sequence[known], log.sent[known])
    steps, times = np.diff(sequence), np.diff(sent)
    if (steps <= 0).any():
        order = np.argsort(sequence, kind="stable")
        steps, times = np.diff(sequence[order]), np.diff(sent[order])
        if len(twice := sequence[order][1:][(steps == 0) & (times != 0)]):
            raise InputError(f"sequence number {twice[0]:.0f} was sent twice; keep one run in each file")
        steps, times = steps[steps > 0], times[steps > 0]
    spacing = _usual(np.divide(times, steps, out=times)) if len(steps) else log.interval
    if spacing is None:
        return None
    if not 1 <= spacing <= MAX_DURATION:
        raise InputError(
            "the send times do not advance evenly; keep all their digits, or set replay_interval"
        )
    return round(float(f"{spacing:.4g}"))


def _usual(gaps: np.ndarray) -> float:
    """The median gap, or the mean without pauses if bursts or a coarse clock make the two differ."""
    (median,) = _percentiles(gaps, 50)
    several = max(3, len(gaps) / 100)
    if median and np.count_nonzero((gaps < 0.9 * median) | (gaps > 1.1 * median)) < several:
        return median
    pauses = gaps > 10 * median
    if not median or np.count_nonzero(pauses) >= several:  # Long gaps that recur lie between bursts.
        pauses &= gaps > 2 * SECOND
    mean = median if pauses.all() else float(gaps[~pauses].mean())
    return mean if abs(mean - median) > 0.05 * mean else median


def _percentiles(values: np.ndarray, *percents: float) -> list[float]:
    """`np.nanpercentile` to seven digits, in a tenth of its time."""
    with np.errstate(over="ignore"):
        values = values.astype(np.float32)
    last = np.count_nonzero(~np.isnan(values)) - 1
    found: list[float] = []
    for percent in percents:
        rank, share = divmod(int(last) * percent / 100, 1)
        values.partition(int(rank))
        below = float(values[int(rank)])
        above = float(np.nanmin(values[int(rank) + 1 :])) if share else below
        found.append(below + share * (above - below))
    return found


def _loss_and_delay(delay: np.ndarray, lost: np.ndarray) -> str:
    share = np.count_nonzero(lost) / len(lost)
    if np.isnan(delay).all():
        return f"{share:.2%} lost"
    median, p99 = _percentiles(delay, 50, 99)
    return f"{share:.2%} lost, delay {quantiles(median / MILLISECOND, p99 / MILLISECOND)}"


def quantiles(median: float, p99: float) -> str:
    """Both in milliseconds."""
    return f"p50 {float(f'{median:.3g}'):g} ms and p99 {float(f'{p99:.3g}'):g} ms"
