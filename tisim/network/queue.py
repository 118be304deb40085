"""The part of a link where packets affect each other: the queue, its bottleneck, and their order."""

from typing import Any

import numpy as np

from tisim.clock import MILLISECOND, NEVER, SECOND
from tisim.core.jit import exact, inlined
from tisim.network.measured.measurement import SLOT_BYTES, Capacity
from tisim.network.model import LinkModel

_STATE = np.dtype(
    [(name, np.int64) for name in ("departure", "arrival", "used", "since_reorder", "head", "tail")]
    + [("gap", np.int64), ("period", np.int64), ("ns_per_byte", float), ("netem", bool), ("fifo", bool)],
    align=True,
)
"""The latest departure and arrival, the slots' bytes used up, the ends of the ring; then the settings."""

BACKLOG_SPAN = 120 * SECOND
"""How far before a run the traffic that left its backlog is followed."""

Queue = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The state; a Mahimahi trace's slots, if any; a ring of the queued packets' departure times, ascending,
whose length is the limit, or 0 for none."""


def bottleneck(rate: float | None, capacity: Capacity | None, start: float) -> Queue:
    """It has no limit. `start` is how far into a Mahimahi trace to begin, as a share of its length."""
    state, slots = np.zeros(1, _STATE), np.zeros(0, np.int64)
    if rate:
        state["ns_per_byte"] = 8 * SECOND / rate
    if capacity:
        state["period"] = period = int(capacity.slots[-1])
        # The trace counts whole milliseconds, so no start may give a sender a luckier phase than another.
        slots = capacity.slots - int(start * period) // MILLISECOND * MILLISECOND
        state["used"] = np.searchsorted(slots, -BACKLOG_SPAN) * SLOT_BYTES
    return state, slots, np.empty(0, np.int64)


def empty_queue(link: LinkModel, start: float) -> Queue:
    state, slots, _ = bottleneck(
        link.rate, link.measured if isinstance(link.measured, Capacity) else None, start
    )
    state["netem"], state["fifo"], state["gap"] = link.netem, link.fifo, link.gap
    return state, slots, np.empty(link.queue or 0, np.int64)


def add_backlog(queue: Queue, start: float, size: int, rate: float) -> None:
    """Leave in a Mahimahi trace's queue what `size` bytes a tick, sent since its beginning, would have."""
    span = min(int(start * queue[0]["period"][0]), BACKLOG_SPAN)
    ticks = np.arange(-int(span * rate / SECOND), 0)
    _carry_all(queue, np.round(ticks * SECOND / rate).astype(np.int64), size)


@exact
def _carry_all(queue: Queue, times: np.ndarray, size: int) -> None:
    for time in times:
        carry(queue, time, size, 0, False, False)


@inlined
def _slot_time(state: Any, slots: np.ndarray, slot: int) -> int:
    return slots[slot % len(slots)] + slot // len(slots) * state.period


@inlined
def serve(state: Any, slots: np.ndarray, ready: int, size: int) -> int:
    """When the last byte of a packet that is `ready` has passed the bottleneck."""
    if state.departure > NEVER // 2:
        return NEVER
    if len(slots):
        slot = state.used // SLOT_BYTES
        while _slot_time(state, slots, slot) <= ready:  # as in mm-link, a slot at that very time has gone
            slot += 1
            state.used = slot * SLOT_BYTES
        state.used += size
        state.departure = _slot_time(state, slots, (state.used - 1) // SLOT_BYTES)
    elif state.ns_per_byte:
        state.departure = max(ready, state.departure) + round(size * state.ns_per_byte)
    else:
        return ready
    return state.departure


@inlined
def _is_full(state: Any, ring: np.ndarray, now: int) -> bool:
    while state.head < state.tail and ring[state.head % len(ring)] <= now:
        state.head += 1
    return len(ring) > 0 and state.tail - state.head == len(ring)


@inlined
def _hold(state: Any, ring: np.ndarray, departure: int) -> None:
    limit, place = len(ring), state.tail
    if limit:
        while place > state.head and ring[(place - 1) % limit] > departure:
            ring[place % limit] = ring[(place - 1) % limit]
            place -= 1
        ring[place % limit] = departure
        state.tail += 1


@inlined
def carry(queue: Queue, now: int, size: int, delay: int, lost: bool, may_overtake: bool) -> int:
    """The arrival time of a packet of `size` bytes sent `now`. Packets must come in the order of sending."""
    state, slots, ring = queue[0][0], queue[1], queue[2]
    if (lost and state.netem) or _is_full(state, ring, now):
        return NEVER
    overtakes = may_overtake and state.since_reorder >= state.gap - 1
    state.since_reorder = 0 if overtakes else state.since_reorder + 1
    if overtakes and state.netem:
        return now
    departure = serve(state, slots, now + delay if state.netem else now, size)
    _hold(state, ring, departure)
    if lost or departure == NEVER:
        return NEVER
    if overtakes:
        return departure
    arrival = departure if state.netem else departure + delay
    if state.fifo:
        arrival = state.arrival = max(arrival, state.arrival)
    return arrival
