"""The fast path: samples travel in blocks, each with the arrival time that was booked for it."""

from collections.abc import Mapping

import numpy as np
import simpy

from tisim.clock import NEVER
from tisim.core.jit import lean
from tisim.core.trace import Stream
from tisim.endpoints.cache import StreamCache
from tisim.endpoints.receiver import Receiver
from tisim.network.carrier import at
from tisim.simulation.booking import Delivery
from tisim.simulation.incoming import Incoming
from tisim.simulation.pair import Pair, Process
from tisim.simulation.setup import Setup
from tisim.simulation.source import SampleSource

BLOCK = 4096
"""Samples that are passed on together, few enough to stay in the processor's cache."""


class BlockPair(Pair):
    """A block reaches the receiver when its first sample does, and no sample is used before its own time."""

    _keeps_payloads = True

    def __init__(
        self,
        setup: Setup,
        source: SampleSource,
        bookings: Mapping[Stream, Delivery],
        block: int = BLOCK,
        caches: Mapping[Stream, StreamCache] | None = None,
        rendered: Mapping[Stream, Incoming] | None = None,
    ) -> None:
        """The streams in `rendered` are not run again, since their rendering is known to be the same."""
        super().__init__(simpy.Environment(), setup, source, block)
        self._bookings, caches, rendered = bookings, caches or {}, rendered or {}
        running = {
            stream: Incoming(self._open_receiver(stream, caches.get(stream)), source.room_to_render(stream))
            for stream in bookings
            if stream not in rendered
        }
        self.incoming = {**rendered, **running}
        self._streams = [
            _Blocks(self.env, self._samples[stream], bookings[stream], incoming.receiver)
            for stream, incoming in running.items()
        ]
        source.couple(running, {stream: booking.arrival for stream, booking in bookings.items()})

    def _send(self, start: int, stop: int) -> None:
        for blocks in self._streams:
            blocks.send(start, stop)

    def _await_last_packets(self) -> Process:
        yield at(self.env, self._due(self._source.ticks - 1) + 1)

    def _delivery(self, stream: Stream) -> Delivery:
        return self._bookings[stream]


class _Blocks:
    """One stream on its way."""

    def __init__(
        self, env: simpy.Environment, samples: np.ndarray, booking: Delivery, receiver: Receiver
    ) -> None:
        self._env, self._receiver = env, receiver
        self._samples, self._arrival = samples.reshape(len(samples), -1), booking.arrival
        self._order = None if booking.selected.all() else np.r_[-1, np.flatnonzero(booking.selected)]
        """Where samples are withheld: -1, and then the ticks of those that are sent."""

    def send(self, start: int, stop: int) -> None:
        rows: np.ndarray | slice
        if self._order is None:
            order, rows = np.arange(start - 1, stop), slice(start, stop)
        else:
            order = self._order[self._order.searchsorted(start) - 1 : self._order.searchsorted(stop)]
            rows = order[1:]
        times = self._arrival[rows]
        if (earliest := _earliest(times)) < NEVER:
            block = order[1:], order[:-1], self._samples[rows], times
            at(self._env, earliest, block).callbacks.append(self._deliver)

    def _deliver(self, arrival: simpy.Event) -> None:
        self._receiver.accept(*arrival.value)  # type: ignore[misc]


@lean
def _earliest(times: np.ndarray) -> int:
    """`times.min()`, without the overhead that the short blocks of a closed loop would feel."""
    earliest = NEVER
    for i in range(len(times)):
        earliest = min(earliest, times[i])
    return earliest
