"""The packets of a whole run, and their fates on a built-in link, worked out before it starts."""

from typing import NamedTuple

import numpy as np

from tisim.clock import NEVER
from tisim.core.trace import Stream
from tisim.endpoints.side import Side
from tisim.network.transport import Transport
from tisim.simulation.setup import Setup
from tisim.simulation.source import SampleSource


class Schedule(NamedTuple):
    """What one side sends."""

    selected: np.ndarray
    """Per tick, whether its sample is sent."""
    times: np.ndarray
    """Per packet, when it leaves."""
    sizes: np.ndarray


class Delivery(NamedTuple):
    """What becomes of it."""

    selected: np.ndarray
    arrival: np.ndarray
    """Per tick, that of its sample's earliest copy; NEVER if it is lost or withheld."""
    packets_sent: int
    bytes_sent: int


def can_book(setup: Setup) -> bool:
    """Not over a user's class, nor where what is sent depends on what arrives."""
    scenario = setup.scenario
    return not scenario.elements and (setup.is_replay or not scenario.transport.withholds)


def schedules(setup: Setup, source: SampleSource) -> dict[Stream, Schedule]:
    trace, sides = source.trace, setup.sides(source.trace)
    return {name: _schedule(sides[name], trace.signals[name], setup.sent) for name in trace.streams}


def _schedule(side: Side, samples: np.ndarray, sent: np.ndarray) -> Schedule:
    selected = side.open_sender().select(samples)
    return Schedule(selected, *side.packing.schedule(sent if selected.all() else sent[selected]))


def book(setup: Setup, stream: Stream, schedule: Schedule, waits: np.ndarray | None = None) -> Delivery:
    """`waits` is each packet's time in a shared bottleneck on the way to the link, or NEVER."""
    selected, times, sizes = schedule
    if waits is not None:
        times = np.minimum(times + waits, NEVER)
    transport = Transport(setup.scenario, stream, setup.draw, setup.trace.rate, len(times))
    arrival, packets, total = transport.transmit(times, sizes)
    if (bundle := setup.scenario.transport.bundle) > 1:
        arrival = arrival.repeat(bundle)[: np.count_nonzero(selected)]
    if len(arrival) < len(selected):
        of_sent, arrival = arrival, np.full(len(selected), NEVER)
        arrival[selected] = of_sent
    return Delivery(selected, arrival, packets, total)
