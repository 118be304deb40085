"""One side of a pair as a SimPy element: it sends its own stream, and renders the other side's."""

from functools import cached_property
from typing import Any

import numpy as np
import simpy

from tisim.clock import NEVER
from tisim.core.errors import InputError
from tisim.core.record import PACKET, StreamRecord
from tisim.core.trace import Stream
from tisim.endpoints.gaps import Span
from tisim.endpoints.receiver import Receiver
from tisim.endpoints.sender import Sender
from tisim.network.link import Link, now
from tisim.network.packet import Block, Element, Flow, Packet


class Outgoing:
    """One stream as its sender sees it. `samples` (ticks, 3, axes) are taken at the times `sent`."""

    def __init__(
        self, samples: np.ndarray, sent: np.ndarray, sender: Sender, size: int, flow: Flow, flow_id: Any
    ) -> None:
        self.samples, self.sent, self.flow = samples, sent, flow
        self.selected = np.ones(len(samples), bool)
        self._sender, self._size, self._flow_id = sender, size, flow_id
        self._chosen = 0 if sender.withholds else len(samples)
        self._packets, self._previous = 0, -1

    def choose(self, stop: int) -> None:
        """Decide which samples before `stop` are sent. They must have been taken."""
        if stop > self._chosen:
            ticks, self._chosen = slice(self._chosen, stop), stop
            self.selected[ticks] = self._sender.select(self.samples[ticks])

    def packet(self, tick: int, time: float) -> Packet | None:
        """The packet of `tick`, unless it is withheld. `time` is that of the environment."""
        self.choose(tick + 1)
        if not self.selected[tick]:
            return None
        number, previous, payload = self._packets, self._previous, self.samples[tick]
        self._packets, self._previous = number + 1, tick
        self.flow.count(1, self._size)
        return Packet(time, self._size, number, self._flow_id, self.flow, tick, previous, payload)

    def book(self, link: Link) -> np.ndarray:
        """Book `link` for the whole run, so that blocks can follow. Returns each tick's arrival time."""
        self.choose(len(self.samples))
        self._payloads = self.samples.reshape(len(self.samples), -1)
        self._order, self._times = np.arange(-1, len(self.sent)), self.sent
        if self._sender.withholds:
            self._order, self._times = self._order[np.r_[True, self.selected]], self.sent[self.selected]
        fates = link.book(self._times, np.full(len(self._times), self._size))
        self.flow.count(fates.packets_sent, fates.bytes_sent)
        if not self._sender.withholds:
            return fates.arrival
        arrival = np.full(len(self.sent), NEVER)
        arrival[self.selected] = fates.arrival
        return arrival

    def block(self, stop: int) -> Block | None:
        """The packets before tick `stop` that have not been sent, if there are any."""
        first, withholds = self._packets, self._sender.withholds
        self._packets = last = int(self._order.searchsorted(stop)) - 1 if withholds else stop
        if first == last:
            return None
        ticks = self._order[first + 1 : last + 1]
        payloads = self._payloads[ticks] if withholds else self._payloads[first:last]
        return Block(first, ticks, self._order[first:last], payloads, self._times[first:last])


class Incoming:
    """One stream as its receiver sees it, with a record of the whole run. `rendered` is (ticks, 3, axes)."""

    def __init__(self, receiver: Receiver, flow: Flow, rendered: np.ndarray) -> None:
        self.receiver, self.flow, self.rendered = receiver, flow, rendered
        self.source = np.full(len(rendered), PACKET, np.int8)
        self.anchor = np.zeros(len(rendered), np.int32)
        self._flat = rendered.reshape(len(rendered), -1)
        self._unread: list[tuple[int, int, int, np.ndarray]] = []

    @cached_property
    def arrival(self) -> np.ndarray:
        """Per tick, that of its earliest copy. For a booked link, the booking is put in its place."""
        return np.full(len(self.rendered), NEVER)

    def take_packet(self, packet: Packet, time: int) -> None:
        """Single packets wait until a tick is rendered, which costs less than entering each."""
        self._unread.append((packet.tick, packet.previous, time, packet.payload))

    def take_block(self, block: Block) -> None:
        self.receiver.accept(block.ticks, block.previous, block.payloads, block.times)

    def render(self, stop: int) -> None:
        """Render the ticks before `stop`. All that arrives by the time they are due must have been taken."""
        if self._unread:
            self._read()
        start = self.receiver.done
        if stop > start:
            ticks = slice(start, stop)
            self.receiver.render(Span(start, self._flat[ticks], self.source[ticks], self.anchor[ticks]))

    def _read(self) -> None:
        ticks, previous, times, payloads = map(np.array, zip(*self._unread, strict=True))
        self._unread.clear()
        np.minimum.at(self.arrival, ticks, times)
        self.receiver.accept(ticks, previous, payloads.reshape(len(ticks), -1), times)


class Endpoint:
    """Set `out` to the element that carries this side's packets, and have the other side's `put` here.

    Packets of any other flow are counted in `strays`, and ignored.
    """

    def __init__(self, env: simpy.Environment, side: Stream, origin: int) -> None:
        self.env, self.side, self.strays = env, side, 0
        self.out: Element | None = None
        self.outgoing: Outgoing | None = None
        self.incoming: Incoming | None = None
        """One of the two is None for a one-sided trace."""
        self._origin = origin

    def put(self, packet: Any) -> None:
        incoming = self.incoming
        if incoming and isinstance(packet, Block):
            incoming.take_block(packet)
        elif incoming and getattr(packet, "flow", None) is incoming.flow:
            incoming.take_packet(packet, now(self.env) - self._origin)
        elif self.outgoing and getattr(packet, "flow", None) is self.outgoing.flow:
            raise InputError(f"the {self.side} got its own packet; its link must lead to the other side")
        else:
            self.strays += 1

    def send(self, packet: Packet | Block | None) -> None:
        if self.out is None:
            raise InputError(f"{self.side}.out is not set; connect it to a link before running")
        if packet is not None:
            self.out.put(packet)


def record(outgoing: Outgoing, incoming: Incoming) -> StreamRecord:
    return StreamRecord(
        truth=outgoing.samples,
        rendered=incoming.rendered,
        sent=outgoing.sent,
        deadline=incoming.receiver.timing.deadline,
        arrival=incoming.arrival,
        withheld=~outgoing.selected,
        source=incoming.source,
        anchor=incoming.anchor,
        packets_sent=outgoing.flow.packets_sent,
        bytes_sent=outgoing.flow.bytes_sent,
    )
