"""When each tick is due, and so which samples it may use."""

from typing import NamedTuple

import numpy as np

from tisim.core.jit import exact, inlined
from tisim.core.record import HELD, PACKET
from tisim.endpoints.history import ARRIVAL, PREVIOUS, TICK, copy_row, newest_before, place_of

NO_ROW = -1


class Timing(NamedTuple):
    """Times are in nanoseconds. Kernels take it as a plain tuple, which numba recognises faster."""

    period: float
    deadline: int
    """From the taking of a sample to its rendering."""
    lead: int
    """From the taking of a sample to the start of its forecast: the deadline less the compute time."""
    reach: int
    """The most ticks by which a sample that is used may be later than the one being rendered."""
    heartbeat: int
    """The most ticks from one packet to the next; 0 if the sender withholds nothing."""

    def ready(self, tick: int) -> int:
        """When the forecast for `tick` must begin."""
        return round(tick * self.period) + self.lead


@inlined
def taken(timing: tuple, tick: int) -> int:
    return np.int64(np.rint(tick * timing[0]))


@inlined
def ready(timing: tuple, tick: int) -> int:
    """As `Timing.ready`."""
    return taken(timing, tick) + timing[2]


@inlined
def _first_ready(timing: tuple, earliest: int, arrival: int) -> int:
    """The first tick from `earliest` on whose forecast can use a sample that comes at `arrival`."""
    if ready(timing, earliest) >= arrival:
        return earliest
    tick = np.int64((arrival - timing[2] - 1) / timing[0])
    return tick + (ready(timing, tick) < arrival)


@exact
def anchors_ahead(timing: tuple, arrival: np.ndarray, least_age: int) -> np.ndarray:
    """Per tick, the newest sample that its forecast could use, of those `least_age` or more ticks before it.

    `arrival` (ticks,) is known for a whole run. The age may be negative.
    """
    newest = np.zeros(len(arrival), np.int64)
    for tick in range(len(arrival)):
        if arrival[tick] <= ready(timing, len(arrival) - 1):
            first = _first_ready(timing, max(tick + least_age, 0), arrival[tick])
            if first < len(arrival):
                newest[first] = tick
    for tick in range(1, len(arrival)):
        newest[tick] = max(newest[tick], newest[tick - 1])
    return newest


@exact
def render_or_hold(
    timing: tuple,
    log: np.ndarray,
    values: np.ndarray,
    count: int,
    start: int,
    rendered: np.ndarray,
    source: np.ndarray,
    anchor: np.ndarray,
) -> int:
    """Render each tick from `start` on from its own packet, or else from its anchor: the newest earlier
    sample that has arrived. `rendered` is (ticks, channels). Returns the number of ticks without a packet.
    """
    stop, absent = start + len(rendered), 0
    last_ready = ready(timing, stop - 1)
    current = newest_before(log, count, start, ready(timing, start))
    source[:], anchor[:] = HELD, 0
    for row in range(current, count):
        tick, arrival = log[row, TICK], log[row, ARRIVAL]
        if tick >= stop:
            break
        if tick >= start and arrival <= taken(timing, tick) + timing[1]:
            source[tick - start] = PACKET
            copy_row(values, row, rendered, tick - start)
        if arrival <= last_ready:
            first = _first_ready(timing, max(tick + 1, start), arrival)
            if first < stop:
                anchor[first - start] = row
    for i in range(len(rendered)):
        current = max(current, anchor[i])
        anchor[i] = log[current, TICK]
        if source[i] != PACKET:
            copy_row(values, current, rendered, i)
            absent += 1
    return absent


@exact
def look_ahead(
    timing: tuple, log: np.ndarray, count: int, start: int, source: np.ndarray, anchor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per tick without a packet: the row of the nearest later sample that has arrived, or NO_ROW; and
    whether the sender was silent, as far as the receiver can tell. A silent tick has no later sample.

    A loss is known once a heartbeat is overdue, or a later packet names one that has not come.
    """
    _, _, _, reach, heartbeat = timing
    later, silent = np.full(len(source), NO_ROW), np.zeros(len(source), np.bool_)
    first, end = place_of(log, count, start + 1), place_of(log, count, start + len(source) + reach)
    soonest = log[first:end, ARRIVAL].copy()
    for i in range(len(soonest) - 2, -1, -1):
        soonest[i] = min(soonest[i], soonest[i + 1])
    following = first
    for i in range(len(source)):
        tick = start + i
        if source[i] == PACKET or tick <= anchor[i]:
            continue
        while following < end and log[following, TICK] <= tick:
            following += 1
        time, row = ready(timing, tick), following
        has_later = row < end and soonest[row - first] <= time
        while has_later and log[row, ARRIVAL] > time:
            row += 1
        if has_later and log[row, TICK] <= tick + reach:
            silent[i] = heartbeat > 0 and log[row, PREVIOUS] <= anchor[i]
            later[i] = NO_ROW if silent[i] else row
        else:
            silent[i] = tick - anchor[i] < heartbeat
    return later, silent
