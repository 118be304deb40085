"""When each tick is due, and so which samples it may use."""

from typing import NamedTuple

import numpy as np

from tisim.core.jit import exact, inlined, lean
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
    return int(np.rint(tick * timing[0]))


@inlined
def ready(timing: tuple, tick: int) -> int:
    """As `Timing.ready`."""
    return taken(timing, tick) + timing[2]


@inlined
def _first_ready(timing: tuple, earliest: int, arrival: int) -> int:
    """The first tick from `earliest` on whose forecast can use a sample that comes at `arrival`."""
    tick = np.int64((arrival - timing[2] - 1) * (1 / timing[0]))
    return max(tick + (ready(timing, tick) < arrival), earliest)


@exact
def anchors_ahead(timing: tuple, arrival: np.ndarray, least_age: int) -> np.ndarray:
    """Per tick, the newest sample that its forecast could use, of those `least_age` or more ticks before it.

    `arrival` (ticks,) is known for a whole run. The age may be negative.
    """
    newest = np.zeros(len(arrival), np.int64)
    for tick in range(len(arrival)):
        first = _first_ready(timing, max(tick + least_age, 0), arrival[tick])
        if first < len(arrival):
            newest[first] = tick
    for tick in range(1, len(arrival)):
        newest[tick] = max(newest[tick], newest[tick - 1])
    return newest


@lean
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
    ticks, absent = len(rendered), 0
    current = newest_before(log, count, start, ready(timing, start))
    for i in range(ticks):
        anchor[i] = 0
    # Which packets are on time is as good as random, so these loops choose by arithmetic, not by branching.
    for row in range(current, place_of(log, count, start + ticks)):
        first = _first_ready(timing, max(log[row, TICK] + 1, start), log[row, ARRIVAL]) - start
        if first < ticks:
            anchor[np.uint64(first)] = row
    own = min(place_of(log, count, start), count - 1)
    for i in range(ticks):
        current = max(current, anchor[i])
        is_here = log[own, TICK] == start + i
        on_time = is_here & (log[own, ARRIVAL] <= taken(timing, start + i) + timing[1])
        copy_row(values, current + on_time * (own - current), rendered, i)
        source[i], anchor[i] = HELD + on_time * (PACKET - HELD), log[current, TICK]
        own, absent = min(own + is_here, count - 1), absent + 1 - on_time
    return absent


@exact
def look_ahead(
    timing: tuple, log: np.ndarray, count: int, start: int, source: np.ndarray, anchor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per tick without a packet: the row of the nearest later sample that has arrived, or NO_ROW; and
    whether the sender was silent, as far as the receiver can tell. A silent tick has no later sample.

    A loss is known once a heartbeat is overdue, or a later packet names one that is due and has not come.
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
        has_later = has_later and log[row, TICK] <= tick + reach
        previous = log[row, PREVIOUS] if has_later else tick + 1
        if heartbeat:
            silent[i] = previous <= anchor[i] or (previous > tick and tick - anchor[i] < heartbeat)
        if has_later and not silent[i]:
            later[i] = row
    return later, silent
