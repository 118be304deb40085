"""The SimPy model: two endpoints and two links, which pass blocks of packets."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np
import simpy

from tisim.core.record import StreamRecord
from tisim.endpoints.receiver import Receiver
from tisim.network.transport import Transport

Process = Generator[simpy.Event, slice, None]

LARGEST_BLOCK = 16_384
REPORT_INTERVAL = 256
"""Ticks between reports of progress, each of which costs more than a tick of closed loop."""


@dataclass
class Direction:
    """One stream's way from its sender to its receiver."""

    payloads: np.ndarray
    """(ticks, 3, axes)"""
    transport: Transport
    receiver: Receiver
    withheld: np.ndarray
    """Booleans (ticks,): the samples that the deadband kept back."""

    def transmit(self, ticks: slice, sent: np.ndarray) -> None:
        """Stamp each packet with its arrival time, which the receiver then honours."""
        selected = self.transport.select(self.payloads[ticks])
        if selected is not None:
            self.withheld[ticks] = ~selected
        self.receiver.accept(self.transport.transmit(sent[ticks], selected))

    def record(self, sent: np.ndarray, deadline: int) -> StreamRecord:
        return StreamRecord(
            truth=self.payloads,
            rendered=self.receiver.rendered,
            sent=sent,
            deadline=deadline,
            arrival=self.receiver.arrival,
            withheld=self.withheld,
            source=self.receiver.source,
            anchor=self.receiver.anchor,
            packets_sent=self.transport.packets_sent,
            bytes_sent=self.transport.bytes_sent,
        )

    def foresee(self, sent: np.ndarray) -> None:
        """Draw every packet's fate ahead, unless a deadband makes the fates depend on the samples."""
        if not self.transport.has_deadband:
            self.transmit(slice(None), sent)
            self.receiver.plan()


class Source:
    """Where both streams' samples come from. This one is a replay's: they all exist already."""

    def reach(self, start: int) -> int:
        """The tick before which samples can be taken, once those before `start` have been carried."""
        return start + LARGEST_BLOCK

    def advance(self, stop: int) -> None:
        """Take both sides' samples up to tick `stop`, unless that has been done."""


def run(
    source: Source, directions: list[Direction], sent: np.ndarray, block: int, report: Callable[[float], None]
) -> None:
    """Carry every tick, at most `block` at a time. `report` is told of each number of ticks carried."""
    env = simpy.Environment()
    for direction in directions:
        outbox = simpy.Store(env)
        env.process(_endpoint(env, source, outbox, sent, block))
        env.process(_link(direction, outbox, sent, report))
    env.run()


def _endpoint(
    env: simpy.Environment, source: Source, outbox: simpy.Store, sent: np.ndarray, block: int
) -> Process:
    """Hands a block to the link once its last sample has been taken."""
    start = 0
    while start < len(sent):
        stop = min(source.reach(start), start + block, len(sent))
        yield env.timeout(int(sent[stop - 1]) - env.now)
        source.advance(stop)
        outbox.put(slice(start, stop))
        start = stop


def _link(
    direction: Direction, outbox: simpy.Store, sent: np.ndarray, report: Callable[[float], None]
) -> Process:
    """Carries each block, and has the receiver render all that it then can."""
    reported = 0
    while reported < len(sent):
        ticks = yield outbox.get()
        if direction.receiver.accepted < ticks.stop:
            direction.transmit(ticks, sent)
        direction.receiver.render(ticks.stop)
        if ticks.stop >= min(reported + REPORT_INTERVAL, len(sent)):
            report(ticks.stop - reported)
            reported = ticks.stop
