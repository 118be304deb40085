"""The queue and the scheduler of a shared bottleneck. Like `Transport`, it keeps no clock of its own."""

from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

import numpy as np

from tisim.clock import NEVER, SECOND
from tisim.core.jit import inlined, lean
from tisim.core.trace import Stream
from tisim.network.agenda import COPY, PACKET, SIZE, TIME, add, remove_first
from tisim.network.background import Video
from tisim.network.draw import Draw
from tisim.network.queue import Queue, bottleneck, serve
from tisim.network.scenario.options import Scheduler, Shared

FIFO, ROUND_ROBIN, DEADLINE = range(len(get_args(Scheduler)))
BACKGROUND = -1
"""The packet number of other traffic, and its flow, which has the last row of the table of flows."""
_RANK, _FLOW = TIME, COPY
"""Waiting packets are kept as an agenda, with these two columns in other roles."""
_WAITING, _BUSY_UNTIL, _ROUND = range(3)
_QUEUED, _LAST_ROUND = range(2)
"""Columns of the table of flows."""


class Offered(NamedTuple):
    """Packets in order of their times. All arrays are int64."""

    times: np.ndarray
    sizes: np.ndarray
    flows: np.ndarray
    """Numbered from 0."""
    latest: np.ndarray
    """The last time at which each could leave the bottleneck and still meet its deadline."""


NO_PACKETS = Offered(*np.empty((4, 0), np.int64))


class Server:
    """Sends one packet at a time, and drops arrivals while `shared.queue` are waiting or being sent.

    `fifo` takes them as they came. `round_robin` takes one of each flow in turn. `deadline` takes the most
    urgent, other traffic last, and drops one that is too late if a newer one of its flow is waiting.
    """

    def __init__(self, shared: Shared, stream: Stream, draw: Draw) -> None:
        self._rules = get_args(Scheduler).index(shared.scheduler), shared.queue or NEVER
        self._wire = bottleneck(shared.rate, shared.capacity, shared_start(shared, draw))
        self._video = None
        if shared.background:
            self._video = Video(shared.background, draw.generator(f"{stream} background"))
        self._state, self._taken, self._undecided = np.zeros(3, np.int64), 0, 0
        self._waiting, self._flows = np.empty((0, 4), np.int64), np.zeros((1, 2), np.int64)

    @property
    def next_time(self) -> int:
        """When the next waiting packet will be chosen; NEVER if none is waiting."""
        return int(self._state[_BUSY_UNTIL]) if self._state[_WAITING] else NEVER

    def offer(self, packets: Offered, until: int) -> tuple[np.ndarray, np.ndarray]:
        """Take further packets, numbered on from 0, and work up to `until`, which is no earlier than they.

        Returns the numbers of those whose fate is now known, and when each has left; NEVER if dropped.
        """
        numbers = np.arange(self._taken, self._taken + len(packets.times))
        self._taken += len(numbers)
        self._undecided += len(numbers)
        self._make_room_for_flows(packets.flows.max(initial=0) + 1)
        if self._video:
            packets, numbers = _merged(packets, numbers, *self._video.until(until))
        most = self._state[_WAITING] + len(numbers)
        if most > len(self._waiting):
            self._waiting = np.resize(self._waiting, (2 * most, 4))
        fates = np.empty((2, most), np.int64)
        kept = self._wire, self._state, self._waiting, self._flows
        count = _work(*packets, numbers, until, *self._rules, *kept, fates)
        own = fates[0, :count] != BACKGROUND
        self._undecided -= int(np.count_nonzero(own))
        return fates[0, :count][own], fates[1, :count][own]

    def drain(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Work on, with the background still coming, until every packet's fate is known."""
        while self._undecided:
            yield self.offer(NO_PACKETS, self.next_time + SECOND)

    def _make_room_for_flows(self, count: int) -> None:
        missing = count + 1 - len(self._flows)
        if missing > 0:
            self._flows = np.insert(self._flows, [-1] * missing, 0, axis=0)


def shared_start(shared: Shared, draw: Draw) -> float:
    """How far into a Mahimahi trace a run begins, as a share of its length."""
    return draw.start_in("shared start") if shared.capacity else 0.0


def _merged(
    packets: Offered, numbers: np.ndarray, times: np.ndarray, sizes: np.ndarray
) -> tuple[Offered, np.ndarray]:
    """With the background's packets among them, each ahead of any at the same time."""
    places = packets.times.searchsorted(times)
    columns: Any = zip(
        (*packets, numbers), (times, sizes, BACKGROUND, NEVER // 2 + times, BACKGROUND), strict=True
    )
    *merged, numbers = (np.insert(own, places, other) for own, other in columns)
    return Offered(*merged), numbers


@lean
def _work(
    times: np.ndarray,
    sizes: np.ndarray,
    flows: np.ndarray,
    latest: np.ndarray,
    numbers: np.ndarray,
    until: int,
    scheduler: int,
    limit: int,
    wire: Queue,
    state: np.ndarray,
    waiting: np.ndarray,
    table: np.ndarray,
    fates: np.ndarray,
) -> int:
    """Fill `fates` (2, packets) with numbers and departure times, and return how many there are."""
    count = 0
    for i in range(len(times) + 1):
        now = times[i] if i < len(times) else until
        while state[_WAITING] and state[_BUSY_UNTIL] <= now:
            fates[0, count] = waiting[0, PACKET]
            fates[1, count] = _send_next(scheduler, wire, state, waiting, table)
            count += 1
        if i == len(times):
            break
        flow = flows[i]
        if state[_BUSY_UNTIL] <= now:
            state[_BUSY_UNTIL] = serve(wire[0][0], wire[1], now, sizes[i])
            table[flow, _LAST_ROUND] = state[_ROUND] = state[_ROUND] + 1
            fates[0, count], fates[1, count] = numbers[i], state[_BUSY_UNTIL]
            count += 1
        elif state[_WAITING] + 1 >= limit:
            fates[0, count], fates[1, count] = numbers[i], NEVER
            count += 1
        else:
            rank = _rank(scheduler, state, table, flow, now, latest[i])
            state[_WAITING] = add(waiting, state[_WAITING], rank, numbers[i], flow, sizes[i])
            table[flow, _QUEUED] += 1
    return count


@inlined
def _rank(scheduler: int, state: np.ndarray, table: np.ndarray, flow: int, now: int, latest: int) -> int:
    """The lowest is sent first."""
    if scheduler == ROUND_ROBIN:
        table[flow, _LAST_ROUND] = max(table[flow, _LAST_ROUND] + 1, state[_ROUND])
        return table[flow, _LAST_ROUND]
    return latest if scheduler == DEADLINE else now


@inlined
def _send_next(scheduler: int, wire: Queue, state: np.ndarray, waiting: np.ndarray, table: np.ndarray) -> int:
    """Take the first waiting packet. Returns when it has left, or NEVER if it is dropped."""
    rank, flow, size = waiting[0, _RANK], waiting[0, _FLOW], waiting[0, SIZE]
    state[_WAITING] = remove_first(waiting, state[_WAITING])
    table[flow, _QUEUED] -= 1
    soonest = state[_BUSY_UNTIL] + round(size * wire[0][0].ns_per_byte)
    if scheduler == DEADLINE and soonest > rank and table[flow, _QUEUED]:
        return NEVER
    if scheduler == ROUND_ROBIN:
        state[_ROUND] = rank
    # It was waiting before the last packet left, so it may use the rest of that one's Mahimahi slot.
    state[_BUSY_UNTIL] = serve(wire[0][0], wire[1], state[_BUSY_UNTIL] - 1, size)
    return state[_BUSY_UNTIL]
