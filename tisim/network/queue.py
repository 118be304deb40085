"""The part of a link where packets affect each other: the queue, its bottleneck, and their order."""

from typing import NamedTuple

import numpy as np

from tisim.clock import NEVER, SECOND
from tisim.core.jit import exact
from tisim.network.measured.measurement import SLOT_BYTES, Capacity
from tisim.network.model import LinkModel

_DEPARTURE, _ARRIVAL, _BYTES, _SINCE_REORDER, _HEAD, _TAIL = range(6)


class Queue(NamedTuple):
    """A link's settings and state, in the form that compiled code takes."""

    netem: bool
    fifo: bool
    gap: int
    packet_size: int
    service_ns: int
    slots: np.ndarray
    period_ns: int
    """Of the slots; 0 if there are none."""
    departures: np.ndarray
    """A ring of the queued packets' departure times, ascending. Its length is the limit; 0 for none."""
    state: np.ndarray
    """The latest departure and arrival, slot bytes used up, packets since a reordering, the ring's ends."""


def empty_queue(link: LinkModel, start: float) -> Queue:
    """`start` is how far into a Mahimahi trace to begin, as a share of its length."""
    slots, period = np.zeros(0, np.int64), 0
    if isinstance(link.measured, Capacity):
        period = int(link.measured.slots[-1])
        slots = link.measured.slots - int(start * period)
        slots = np.concatenate([slots[slots >= 0], slots[slots < 0] + period])
    service = round(link.packet_size * 8 * SECOND / link.rate) if link.rate else 0
    ring = np.empty(link.queue or 0, np.int64)
    return Queue(
        link.netem, link.fifo, link.gap, link.packet_size, service, slots, period, ring, np.zeros(6, np.int64)
    )


@exact
def _serve(queue: Queue, ready: int) -> int:
    """When the last byte of a packet that is `ready` has passed the bottleneck."""
    state, count = queue.state, len(queue.slots)
    if state[_DEPARTURE] > NEVER // 2:
        return NEVER
    if count:
        slot = state[_BYTES] // SLOT_BYTES
        while queue.slots[slot % count] + slot // count * queue.period_ns < ready:
            slot += 1
            state[_BYTES] = slot * SLOT_BYTES
        state[_BYTES] += queue.packet_size
        slot = (state[_BYTES] - 1) // SLOT_BYTES
        state[_DEPARTURE] = queue.slots[slot % count] + slot // count * queue.period_ns
    elif queue.service_ns:
        state[_DEPARTURE] = max(ready, state[_DEPARTURE]) + queue.service_ns
    else:
        return ready
    return state[_DEPARTURE]


@exact
def _is_full(queue: Queue, now: int) -> bool:
    state, limit = queue.state, len(queue.departures)
    while state[_HEAD] < state[_TAIL] and queue.departures[state[_HEAD] % limit] <= now:
        state[_HEAD] += 1
    return limit > 0 and state[_TAIL] - state[_HEAD] == limit


@exact
def _hold(queue: Queue, departure: int) -> None:
    state, ring, limit = queue.state, queue.departures, len(queue.departures)
    if limit:
        place = state[_TAIL]
        while place > state[_HEAD] and ring[(place - 1) % limit] > departure:
            ring[place % limit] = ring[(place - 1) % limit]
            place -= 1
        ring[place % limit] = departure
        state[_TAIL] += 1


@exact
def carry(queue: Queue, now: int, delay: int, lost: bool, may_overtake: bool) -> int:
    """The arrival time of a packet sent `now`. Packets must be given in the order of sending."""
    state = queue.state
    if (lost and queue.netem) or _is_full(queue, now):
        return NEVER
    overtakes = may_overtake and state[_SINCE_REORDER] >= queue.gap - 1
    state[_SINCE_REORDER] = 0 if overtakes else state[_SINCE_REORDER] + 1
    if overtakes and queue.netem:
        return now
    departure = _serve(queue, now + delay if queue.netem else now)
    _hold(queue, departure)
    if lost:
        return NEVER
    if overtakes:
        return departure
    arrival = departure if queue.netem else departure + delay
    if queue.fifo:
        arrival = state[_ARRIVAL] = max(arrival, state[_ARRIVAL])
    return arrival
