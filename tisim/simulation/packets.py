"""A pair whose samples travel packet by packet, through any SimPy elements."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import simpy

from tisim.clock import NEVER, SECOND
from tisim.core.blame import Blame
from tisim.core.trace import STREAMS, Stream, other_stream
from tisim.network.carrier import SENDERS, at, now
from tisim.network.link import Link
from tisim.network.packet import Element, Packet
from tisim.simulation.booking import Delivery
from tisim.simulation.node import IncomingPackets, Node
from tisim.simulation.outgoing import Outgoing
from tisim.simulation.pair import Pair, Process
from tisim.simulation.setup import Setup
from tisim.simulation.source import SampleSource

STRAGGLERS = SECOND
"""How long after the last deadline a user's link class may still deliver. Its processes need never end."""


class PacketPair(Pair):
    """`human` and `robot` are its two elements."""

    incoming: dict[Stream, IncomingPackets]
    _keeps_payloads = False

    def __init__(
        self,
        env: simpy.Environment,
        setup: Setup,
        source: SampleSource,
        flow_id: Any = 0,
        selected: Mapping[Stream, np.ndarray] | None = None,
    ) -> None:
        """`selected` spares the senders their choice, where it is known."""
        super().__init__(env, setup, source, block=1)
        selected = selected or {}
        self._outgoing, self.incoming = {}, {}
        for stream, samples in self._samples.items():
            outgoing = Outgoing(self._sides[stream], samples, flow_id, selected.get(stream))
            receiver, room = self._open_receiver(stream), source.room_to_render(stream)
            self._outgoing[stream] = outgoing
            self.incoming[stream] = IncomingPackets(receiver, room, outgoing.flow, self._link_blame(stream))
        self._nodes = {name: self._open_node(name) for name in STREAMS}
        self.human, self.robot = self._nodes.values()
        self._awaited_until: int | None = None
        source.couple(self.incoming, None)

    def connect(self, waits: Mapping[Stream, np.ndarray] | None = None) -> None:
        """Join the sides by the scenario's links. `waits` is each packet's time in a shared bottleneck."""
        setup = self.setup
        for direction, stream in SENDERS.items():
            link = Link(self.env, setup.scenario, direction, rate=self.trace.rate, **dict(setup.draw))
            link.out = self._nodes[other_stream(stream)]
            self._nodes[stream].out = _KnownWaits(self.env, waits[stream], link) if waits else link

    def _link_blame(self, stream: Stream) -> Blame:
        element = self.setup.scenario.link(stream).element
        return element.blame if element else Blame(f"the link from the {stream}")

    def _open_node(self, name: Stream) -> Node:
        flow = self._outgoing[name].flow if name in self._outgoing else None
        return Node(self.env, self._sides[name], flow, self.incoming.get(other_stream(name)))

    def _send(self, start: int, stop: int) -> None:
        taken, time = self._source.taken, self.env.now
        for stream, outgoing in self._outgoing.items():
            if (packet := outgoing.packet(start, taken, time)) is not None:
                self._nodes[stream].send(packet)

    def _await_last_packets(self) -> Process:
        """It ends with the last arrival that matters, or when no event is left in time for one.

        So an environment that is run `until` a time need not go on to the last deadline.
        """
        ticks = self._source.ticks
        recent = slice(max(ticks - 1 - self.setup.lag, 0), ticks)
        # A sample that is too late for its own tick can still fill a later one, even a withheld one.
        older = slice(recent.start)
        has_older = {stream: bool(self._on_their_way(stream, older).any()) for stream in self.incoming}
        timers: dict[int, simpy.Event] = {}
        while (tick := self._newest_open_tick(recent, has_older)) >= 0:
            due = self._awaited_until = self._due(tick)
            if due < now(self.env) or self.env.peek() * SECOND >= due + 0.5:
                return
            if due not in timers:
                timers[due] = at(self.env, due + 1)
            self.human.on_arrival = self.robot.on_arrival = arrival = self.env.event()
            yield arrival | timers[due]

    def _on_their_way(self, stream: Stream, ticks: slice) -> np.ndarray:
        """Which of these samples were sent and have not arrived."""
        self.incoming[stream].read()
        return self._outgoing[stream].selected[ticks] & (self.incoming[stream].arrival[ticks] == NEVER)

    def _newest_open_tick(self, recent: slice, has_older: Mapping[Stream, bool]) -> int:
        """The newest of the `recent` ticks whose rendering a further arrival could change, or -1."""
        newest = -1
        for stream, incoming in self.incoming.items():
            if self._on_their_way(stream, recent).any() or has_older[stream]:
                without_packet = recent.start + np.flatnonzero(incoming.arrival[recent] == NEVER)
                newest = int(without_packet.max(initial=newest))
        return newest

    def _delivery(self, stream: Stream) -> Delivery:
        outgoing, incoming = self._outgoing[stream], self.incoming[stream]
        incoming.read()  # a packet that came after the last rendering is late, and not lost
        flow = outgoing.flow
        return Delivery(outgoing.selected, incoming.arrival.copy(), flow.packets_sent, flow.bytes_sent)

    def _run_environment(self) -> None:
        labels = dict.fromkeys(element.blame.label for element in self.setup.scenario.elements)
        if not labels:
            self.env.run()
            return
        with Blame(" or ".join(labels)):
            self.env.run(until=(self._due(self._source.ticks - 1) + STRAGGLERS) / SECOND)

    def _why_unfinished(self) -> str:
        if self._awaited_until is None:
            return super()._why_unfinished()
        until = f"{self._awaited_until / SECOND:.10g} s"
        return f"packets may still arrive in time until {until}; run the environment past that"


class _KnownWaits:
    """Stands for a shared bottleneck, whose queue has been worked out for all users together."""

    def __init__(self, env: simpy.Environment, waits: np.ndarray, out: Element) -> None:
        self._env, self._waits, self._out = env, waits, out

    def put(self, packet: Packet) -> None:
        if (wait := self._waits.item(packet.packet_id)) < NEVER:
            at(self._env, now(self._env) + wait).callbacks.append(lambda _: self._out.put(packet))
