"""One side of a pair as a SimPy element: it sends its own stream, and takes the other side's packets."""

from functools import cached_property
from typing import Any

import numpy as np
import simpy

from tisim.clock import NEVER
from tisim.core.blame import Blame
from tisim.core.errors import InputError
from tisim.core.record import PACKET
from tisim.endpoints.receiver import Receiver
from tisim.endpoints.side import Side
from tisim.network.carrier import now, origin_of
from tisim.network.copies import Copier
from tisim.network.link import Link
from tisim.network.packet import Element, Flow, Packet
from tisim.simulation.incoming import Incoming


class IncomingPackets(Incoming):
    """Packets wait until a tick is rendered, which costs less than giving each to the receiver."""

    def __init__(self, receiver: Receiver, rendered: np.ndarray, flow: Flow, link: Blame) -> None:
        """`link` is blamed for a payload that cannot be rendered."""
        super().__init__(receiver, rendered)
        self.flow, self.link = flow, link
        self.arrival = np.full(len(rendered), NEVER)
        """Per tick, that of its earliest copy, as of the last call of `read`."""
        self._sample_shape = rendered.shape[1:]
        self._unread: list[tuple[int, int, int, np.ndarray]] = []
        self._first: np.ndarray | None = None
        """Sample 0 as its packet brought it. The receiver keeps the one that it knew from the start."""

    def take(self, packet: Packet, time: int) -> None:
        payload, shape = packet.payload, (packet.samples, *self._sample_shape)
        if type(payload) is not np.ndarray or payload.shape != shape:
            payload = self.link.array(payload, shape, "payload")
        self._unread.append((packet.tick, packet.previous, time, payload))

    def read(self) -> None:
        """Give the receiver the packets that wait, a row for each sample."""
        if not self._unread:
            return
        newest, before, arrivals, bundles = zip(*self._unread, strict=True)
        self._unread.clear()
        counts = np.fromiter(map(len, bundles), np.int64)
        ends, payloads = counts.cumsum(), np.concatenate(bundles)
        payloads = self.link.array(payloads, payloads.shape, "payload")
        ticks = np.repeat(newest - ends + 1, counts) + np.arange(len(payloads))
        previous, times = ticks - 1, np.repeat(arrivals, counts)
        previous[ends - counts] = before
        if self._first is None and not ticks.all():
            self._first = payloads[ticks.argmin()].copy()
        np.minimum.at(self.arrival, ticks, times)
        self.receiver.accept(ticks, previous, payloads.reshape(len(ticks), -1), times)

    def render(self, stop: int) -> None:
        self.read()
        starts = self.receiver.done == 0 and stop > 0
        super().render(stop)
        if starts and self.source[0] == PACKET:
            self.rendered[0] = self._first


class Node:
    """Set `out` to the element that carries this side's packets, and have the other side's `put` here.

    Packets of any other flow are counted in `strays`, and ignored.
    """

    def __init__(
        self, env: simpy.Environment, side: Side, flow: Flow | None, incoming: IncomingPackets | None
    ) -> None:
        """`flow` is that of its own packets. With a one-sided trace, it or `incoming` is None."""
        self.env, self.side, self.strays = env, side.name, 0
        self.out: Element | None = None
        self.on_arrival: simpy.Event | None = None
        """Where set, the next packet of the other side triggers it."""
        self._transport, self._flow, self._incoming = side.scenario.transport, flow, incoming
        self._origin = origin_of(env)

    def put(self, packet: Any) -> None:
        flow = getattr(packet, "flow", None)
        number = flow.number if isinstance(flow, Flow) else None
        if self._incoming and number == self._incoming.flow.number and packet.samples:
            self._incoming.take(packet, now(self.env) - self._origin)
            if self._transport.retries and packet.flow.copied_by_sender:
                self._connected().put(packet.acknowledgement(self.env.now))
            if self.on_arrival and not self.on_arrival.triggered:
                self.on_arrival.succeed()
        elif self._flow and number == self._flow.number:
            if not (packet.is_acknowledgement and self._copier):
                raise InputError(f"the {self.side} got its own packet; its link must lead to the other side")
            self._copier.acknowledge(packet.packet_id)
        elif self._incoming and isinstance(packet, np.ndarray | tuple | None):
            found = type(packet).__name__
            raise InputError(f"{self._incoming.link.label}: it must pass on the packet itself, not a {found}")
        else:
            self.strays += 1

    def send(self, packet: Packet) -> None:
        (self._copier or self._connected()).put(packet)

    @cached_property
    def _copier(self) -> Copier | None:
        """The scenario's copies are made here, unless each whole path is one `Link` that makes them."""
        far = self._beyond_link()
        if not self._transport.makes_copies or (far and (far.out is None or far._beyond_link())):
            return None
        assert self._flow
        self._flow.copied_by_sender = True
        return Copier(self.env, self._transport, self._connected().put)

    def _beyond_link(self) -> "Node | None":
        """The far side, if all that leads there is a `Link` that makes copies."""
        link = self.out
        return (
            link.out if isinstance(link, Link) and link.makes_copies and isinstance(link.out, Node) else None
        )

    def _connected(self) -> Element:
        if self.out is None:
            raise InputError(f"{self.side}.out is not set; connect it to a link before running")
        return self.out
