"""One direction of a scenario at work: packets go in with their times and sizes, and arrival times come out.

It makes the copies that `transport.redundancy` and `transport.retransmit` ask for. It keeps no clock, so it
serves a SimPy link, a whole run worked out ahead, and real traffic alike.
"""

from typing import NamedTuple

import numpy as np

from tisim.clock import NEVER
from tisim.core.jit import lean
from tisim.core.trace import Stream, other_stream
from tisim.network.agenda import COPY, PACKET, SIZE, TIME, add, remove_first
from tisim.network.channel import ACKNOWLEDGEMENT, DRAWS, Channel, Copy, is_drawn, meet
from tisim.network.draw import Draw
from tisim.network.measured.measurement import Capacity
from tisim.network.packet import ACKNOWLEDGEMENT_BYTES
from tisim.network.queue import Queue, add_backlog, carry, empty_queue
from tisim.network.scenario.scenario import Scenario

_COPIES_AT_ONCE = 16_384
_ACKNOWLEDGE = -1
"""In place of a copy's number, on the agenda."""
_LAG, _IS_RETRY, _IS_DUPLICATE = range(3)
_TAKEN, _PENDING, _WRITTEN, _OLDEST, _SENDING = range(5)
"""Places in `counts`: packets taken in, entries on the agenda, rows written by this call, the packet that
`acknowledged` starts with, and whether the copy that a duplicate would follow was sent."""


class Fates(NamedTuple):
    arrival: np.ndarray
    """Per packet, that of its earliest copy; NEVER if none arrives."""
    packets_sent: int
    """The copies that the sender made are included."""
    bytes_sent: int


class Transport:
    """`stream` names the sender: "human" takes the forward link. `rate` is in ticks a second."""

    def __init__(
        self, scenario: Scenario, stream: Stream, draw: Draw, rate: float, ticks: int = DRAWS
    ) -> None:
        """`ticks` is the run's likely length, which changes only the speed."""
        link, options = scenario.link(stream), scenario.transport
        self.copies = [
            Copy(retry, repeat, duplicate)
            for retry in range(options.retries + 1)
            for repeat in range(options.redundancy)
            for duplicate in ((False, True) if link.duplicate else (False,))
        ]
        lags = [copy.retry * options.retransmit + copy.repeat * options.spacing for copy in self.copies]
        self._plan = np.array([(lag, c.retry, c.duplicate) for lag, c in zip(lags, self.copies, strict=True)])
        self._retries, self._own_copies = options.retries, 2 if link.duplicate else 1
        self._out = self._back = Channel(link, stream, draw, rate, self.copies, ticks)
        self._out_queue = self._back_queue = empty_queue(link, self._out.start)
        sends_every_tick = not options.withholds and options.bundle == 1
        if draw.start and isinstance(link.measured, Capacity) and sends_every_tick:
            add_backlog(self._out_queue, draw.start, link.packet_size * options.redundancy, rate)
        if options.retries:
            returning = other_stream(stream)
            self._back = Channel(scenario.link(returning), returning, draw, rate, [ACKNOWLEDGEMENT], ticks)
            self._back_queue = empty_queue(scenario.link(returning), self._back.start)
        self._counts = np.zeros(5, np.int64)
        self._agenda = np.empty((0, 4), np.int64)
        self._acknowledged = np.empty(0, np.int64)
        self._sent = np.empty((3, 0), np.int64)

    @property
    def next_time(self) -> int:
        """When the next copy or acknowledgement is due to leave; NEVER if none is waiting."""
        return int(self._agenda[0, TIME]) if self._counts[_PENDING] else NEVER

    @property
    def oldest_pending(self) -> int:
        """The number of the oldest packet of which a copy may yet be sent."""
        counts = self._counts
        return int(self._agenda[: counts[_PENDING], PACKET].min() if counts[_PENDING] else counts[_TAKEN])

    def send(self, times: np.ndarray, sizes: np.ndarray, until: int, copied: bool = True) -> np.ndarray:
        """Take further packets, and send every copy that is due by `until`, which is no earlier than they.

        `times` are int64 nanoseconds that never fall, also from call to call, and `sizes` int64 bytes.
        Unless they are to be `copied`, these packets get only the duplicates that the link itself makes.

        Returns three rows, valid until the next call, with a column for each copy that has left: the number
        of its packet, counted from 0; its arrival, or NEVER; and its place in `copies`.
        """
        self._make_room(len(times))
        first, counts = self._counts[_TAKEN], self._counts
        counts[_WRITTEN], wanted = 0, len(self.copies) if copied else self._own_copies
        while True:
            out, back = (self._out.tables, self._out_queue), (self._back.tables, self._back_queue)
            work = self._plan, counts, self._agenda, self._acknowledged, self._sent
            undrawn = _send(times, sizes, first, wanted, until, *out, *back, *work)
            if undrawn == NEVER:
                return self._sent[:, : counts[_WRITTEN]]
            self._out.cover(undrawn)
            self._back.cover(undrawn)

    def transmit(self, times: np.ndarray, sizes: np.ndarray) -> Fates:
        """The fates of a whole run's packets, on a transport that has carried nothing yet.

        `times` may be in any order, and NEVER for a packet that was dropped on its way here.
        """
        if not len(times) or (times[-1] < NEVER and (times[1:] >= times[:-1]).all()):
            return self._transmit_in_order(times, sizes)
        order, arrival = np.argsort(times, kind="stable")[: np.count_nonzero(times < NEVER)], times.copy()
        arrival[order], packets, total = self._transmit_in_order(times[order], sizes[order])
        dropped = times == NEVER
        return Fates(arrival, packets + int(dropped.sum()), int(total + sizes[dropped].sum()))

    def _transmit_in_order(self, times: np.ndarray, sizes: np.ndarray) -> Fates:
        arrival, packets, total = np.full(len(times), NEVER), 0, 0
        step = max(_COPIES_AT_ONCE // len(self.copies), 1)
        for start in range(0, len(times), step):
            stop = start + step
            until = times[stop - 1] if stop < len(times) else NEVER - 1
            sent = self.send(times[start:stop], sizes[start:stop].copy(), until)
            made, made_bytes = _gather(*sent, self._plan, sizes, arrival)
            packets, total = packets + made, total + made_bytes
        return Fates(arrival, packets, total)

    def _make_room(self, packets: int) -> None:
        counts = self._counts
        most = counts[_PENDING] + packets * len(self.copies)
        if most > len(self._agenda):  # an acknowledgement takes the place of its copy
            self._agenda = np.resize(self._agenda, (2 * most, 4)) if len(self._plan) > 1 else self._agenda
        if most > self._sent.shape[1]:
            self._sent = np.empty((3, most), np.int64)
        if self._retries and counts[_TAKEN] + packets > counts[_OLDEST] + len(self._acknowledged):
            oldest = self.oldest_pending
            kept = self._acknowledged[oldest - counts[_OLDEST] : counts[_TAKEN] - counts[_OLDEST]]
            self._acknowledged = np.concatenate([kept, np.full(packets + len(kept), NEVER)])
            counts[_OLDEST] = oldest


@lean
def _send(
    times: np.ndarray,
    sizes: np.ndarray,
    first: int,
    copies: int,
    until: int,
    tables: tuple,
    queue: Queue,
    back_tables: tuple,
    back_queue: Queue,
    plan: np.ndarray,
    counts: np.ndarray,
    agenda: np.ndarray,
    acknowledged: np.ndarray,
    sent: np.ndarray,
) -> int:
    """Work through the packets, numbered from `first`, and the agenda, in order of time.

    Each packet gets the first so many `copies` of the plan. Returns NEVER when done, or the time for which
    a channel must draw before it is called again.
    """
    taken, pending, written = counts[_TAKEN], counts[_PENDING], counts[_WRITTEN]
    undrawn = NEVER
    while True:
        is_new = taken - first < len(times)
        limit = times[taken - first] if is_new else until
        if pending and agenda[0, TIME] <= limit:
            is_new = False
            now, packet, copy, size = agenda[0, TIME], agenda[0, PACKET], agenda[0, COPY], agenda[0, SIZE]
        elif is_new:
            now, packet, copy, size = limit, taken, 0, sizes[taken - first]
        else:
            break
        if not (is_drawn(back_tables, 0, now) if copy == _ACKNOWLEDGE else is_drawn(tables, copy, now)):
            undrawn = now
            break
        if is_new:
            taken += 1
            for later in range(1, copies):
                pending = add(agenda, pending, now + plan[later, _LAG], packet, later, size)
        else:
            pending = remove_first(agenda, pending)
        place = packet - counts[_OLDEST]
        if copy == _ACKNOWLEDGE:
            delay, lost, _, may_overtake = meet(back_tables, 0, False, now)
            returned = carry(back_queue, now, size, delay, lost, may_overtake)
            acknowledged[place] = min(acknowledged[place], returned)
            continue
        is_duplicate = plan[copy, _IS_DUPLICATE] == 1
        if not is_duplicate:
            counts[_SENDING] = not plan[copy, _IS_RETRY] or acknowledged[place] > now
        if not counts[_SENDING]:
            continue
        delay, lost, exists, may_overtake = meet(tables, copy, is_duplicate, now)
        if not exists:
            continue
        arrival = carry(queue, now, size, delay, lost, may_overtake)
        sent[0, written], sent[1, written], sent[2, written] = packet, arrival, copy
        written += 1
        if len(acknowledged) and arrival <= now + plan[-1, _LAG]:  # a later one could stop no retry
            pending = add(agenda, pending, arrival, packet, _ACKNOWLEDGE, ACKNOWLEDGEMENT_BYTES)
    counts[_TAKEN], counts[_PENDING], counts[_WRITTEN] = taken, pending, written
    return undrawn


@lean
def _gather(
    packets: np.ndarray,
    arrivals: np.ndarray,
    copies: np.ndarray,
    plan: np.ndarray,
    sizes: np.ndarray,
    earliest: np.ndarray,
) -> tuple[int, int]:
    """Keep each packet's `earliest` arrival. Returns how many copies the sender made, and their bytes."""
    count = total = 0
    for row in range(len(packets)):
        earliest[packets[row]] = min(earliest[packets[row]], arrivals[row])
        if not plan[copies[row], _IS_DUPLICATE]:
            count, total = count + 1, total + sizes[packets[row]]
    return count, total
