"""One stream as its sender sees it: which samples leave, and in which packets."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from tisim.clock import NEVER
from tisim.endpoints.packing import Packing
from tisim.endpoints.sender import Sender
from tisim.network.link import Link
from tisim.network.packet import Block, Flow, Packet


class Outgoing:
    """`samples` (ticks, 3, axes) are taken at the times `sent`. Without `open_sender`, all are sent."""

    def __init__(
        self,
        samples: np.ndarray,
        sent: np.ndarray,
        packing: Packing,
        flow: Flow,
        flow_id: Any,
        open_sender: Callable[[], Sender] | None,
    ) -> None:
        self.samples, self.sent, self.flow = samples, sent, flow
        self.selected = np.ones(len(samples), bool)
        self._packing, self._flow_id, self._open_sender = packing, flow_id, open_sender
        self._chosen = 0 if open_sender else len(samples)
        self._count, self._previous = 0, -1
        """The packets sent so far, or in blocks the samples, and the last tick in them."""

    @cached_property
    def _sender(self) -> Sender:
        return self._open_sender() if self._open_sender else Sender()

    def choose(self, stop: int) -> None:
        """Decide which samples before `stop` are sent. They must have been taken."""
        if stop > self._chosen:
            ticks, self._chosen = slice(self._chosen, stop), stop
            self.selected[ticks] = self._sender.select(self.samples[ticks])

    def choose_as(self, other: "Outgoing") -> None:
        """Spare the work of choosing, where `other` has chosen among the same samples in the same way."""
        self.selected, self._chosen = other.selected, other._chosen

    def packet(self, tick: int, time: float) -> Packet | None:
        """The packet that leaves at `tick`, if any. `time` is that of the environment."""
        self.choose(tick + 1)
        count = self._packing.leaving(tick, tick + 1 == len(self.samples))
        if not (count and self.selected[tick]):
            return None
        number, previous, size = self._count, self._previous, self._packing.bytes_of(count)
        self._count, self._previous = number + 1, tick
        self.flow.count(1, size)
        payload = self.samples[tick + 1 - count : tick + 1].copy()  # an element may alter it
        return Packet(time, size, number, self._flow_id, self.flow, tick, previous, payload)

    def schedule(self) -> tuple[np.ndarray, np.ndarray]:
        """When each packet of the whole run leaves, and its bytes."""
        ticks, packing = len(self.samples), self._packing
        self.choose(ticks)
        if packing.bundle > 1:
            stops = np.minimum(np.arange(0, ticks, packing.bundle) + packing.bundle, ticks)
            return self.sent[stops - 1], packing.bytes_of(np.diff(stops, prepend=0))
        times = self.sent[self.selected] if self._open_sender else self.sent
        return times, np.broadcast_to(packing.size, len(times))

    def book(self, link: Link, waits: np.ndarray | None) -> np.ndarray:
        """Book `link` for the whole run, so that blocks can follow. Returns each tick's arrival time.

        `waits` is each packet's time in a bottleneck on the way to the link, or NEVER.
        """
        times, sizes = self.schedule()
        if waits is not None:
            times = np.minimum(times + waits, NEVER)
        fates = link.book(times, sizes, self._packing.bundle)
        self.flow.count(fates.packets_sent, fates.bytes_sent)
        if not self._open_sender:
            return fates.arrival[: len(self.sent)]
        self._order = np.r_[-1, np.flatnonzero(self.selected)]
        arrival = np.full(len(self.sent), NEVER)
        arrival[self.selected] = fates.arrival
        return arrival

    def block(self, stop: int) -> Block | None:
        """The samples before tick `stop` that are still to be sent, if there are any."""
        first = self._count
        if self._open_sender:
            order = self._order[first : self._order.searchsorted(stop)]
            rows: np.ndarray | slice = order[1:]
        else:
            order, rows = np.arange(first - 1, stop), slice(first, stop)
        if len(order) == 1:
            return None
        self._count += len(order) - 1
        payloads = self.samples[rows].reshape(len(order) - 1, -1)
        return Block(first, order[1:], order[:-1], payloads, self.sent[rows])
