"""The SimPy model: two endpoints and two links, which pass blocks of packets."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np
import simpy

from tisim.network.transport import Transport
from tisim.receiver.receiver import Receiver

Process = Generator[simpy.Event, slice, None]


@dataclass
class Direction:
    """One stream's way from its sender to its receiver."""

    payloads: np.ndarray
    """(ticks, 3, axes)"""
    transport: Transport
    receiver: Receiver
    withheld: np.ndarray
    """Booleans (ticks,): the samples that the deadband kept back."""


def run(directions: list[Direction], sent: np.ndarray, block: int, advance: Callable[[float], None]) -> None:
    """Carry every tick, `block` at a time. `advance` is told of each number of ticks rendered."""
    env = simpy.Environment()
    for direction in directions:
        outbox = simpy.Store(env)
        env.process(_endpoint(env, outbox, sent, block))
        env.process(_link(direction, outbox, sent, advance))
    env.run()


def _endpoint(env: simpy.Environment, outbox: simpy.Store, sent: np.ndarray, block: int) -> Process:
    """Hands a block to the link once its last sample has been taken."""
    for start in range(0, len(sent), block):
        stop = min(start + block, len(sent))
        yield env.timeout(int(sent[stop - 1]) - env.now)
        outbox.put(slice(start, stop))


def _link(
    direction: Direction, outbox: simpy.Store, sent: np.ndarray, advance: Callable[[float], None]
) -> Process:
    """Stamps each packet with its arrival time, which the receiver then honours."""
    while True:
        ticks = yield outbox.get()
        selected = direction.transport.select(direction.payloads[ticks])
        if selected is not None:
            direction.withheld[ticks] = ~selected
        direction.receiver.accept(direction.transport.transmit(sent[ticks], selected))
        direction.receiver.render(ticks.stop)
        advance(ticks.stop - ticks.start)
