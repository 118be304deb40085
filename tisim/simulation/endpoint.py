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
from tisim.network.carrier import now
from tisim.network.packet import Block, Element, Flow, Packet
from tisim.simulation.outgoing import Outgoing


class Incoming:
    """One stream as its receiver sees it, with a record of the whole run. `rendered` is (ticks, 3, axes)."""

    def __init__(self, receiver: Receiver, flow: Flow, rendered: np.ndarray) -> None:
        self.receiver, self.flow, self.rendered = receiver, flow, rendered
        self.source = np.full(len(rendered), PACKET, np.int8)
        self.anchor = np.zeros(len(rendered), np.int32)
        self._flat = rendered.reshape(len(rendered), -1)
        self._unread: list[tuple[int, int, int, np.ndarray]] = []
        self._end = len(rendered)
        """The ticks from this one on need no rendering."""

    @cached_property
    def arrival(self) -> np.ndarray:
        """Per tick, that of its earliest copy. For a booked link, the booking is put in its place."""
        return np.full(len(self.rendered), NEVER)

    def take_packet(self, packet: Packet, time: int) -> None:
        """Single packets wait until a tick is rendered, which costs less than entering each."""
        tick, previous = packet.tick - len(packet.payload), packet.previous
        for i in range(len(packet.payload)):
            tick += 1
            self._unread.append((tick, previous, time, packet.payload[i]))
            previous = tick

    def take_block(self, block: Block) -> None:
        if self.receiver.done < self._end:
            self.receiver.accept(block.ticks, block.previous, block.payloads, block.times)

    def adopt(self, other: "Incoming") -> None:
        """Before the run: take the rendering of another, which is known to be the same."""
        self.rendered, self.source, self.anchor, self._end = other.rendered, other.source, other.anchor, 0

    def assume_exact(self, start: int, truth: np.ndarray) -> None:
        """Before the run: count the ticks from `start` on as delivered, for a quick bound on the scores."""
        self.rendered[start:], self._end = truth[start:], start

    def render(self, stop: int) -> None:
        """Render the ticks before `stop`. All that arrives by the time they are due must have been taken."""
        if self._unread:
            self._read()
        start, stop = self.receiver.done, min(stop, self._end)
        if stop > start:
            ticks = slice(start, stop)
            self.receiver.render(Span(start, self._flat[ticks], self.source[ticks], self.anchor[ticks]))

    def awaited(self, sent: np.ndarray) -> int:
        """The newest of the ticks marked in `sent` whose packet has not arrived, or -1."""
        if self._unread:
            self._read()
        return int(np.flatnonzero(sent & (self.arrival == NEVER)).max(initial=-1))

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
        incoming, flow = self.incoming, getattr(packet, "flow", None)
        number = flow.number if isinstance(flow, Flow) else None
        if incoming and isinstance(packet, Block):
            incoming.take_block(packet)
        elif incoming and number == incoming.flow.number:
            incoming.take_packet(packet, now(self.env) - self._origin)
        elif self.outgoing and number == self.outgoing.flow.number:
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
