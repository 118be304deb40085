"""A sender's redundant copies and retransmissions, over elements whose behaviour tisim cannot foresee.

`Transport` makes the same copies over a built-in link, where it can work out each acknowledgement's fate.
"""

from collections.abc import Callable, Generator

import simpy

from tisim.clock import SECOND
from tisim.network.packet import Packet, separate_copy
from tisim.network.scenario.options import TransportOptions


class Copier:
    """Gives each packet and its copies to `send`. A retry is left out once the packet is acknowledged."""

    def __init__(
        self, env: simpy.Environment, transport: TransportOptions, send: Callable[[Packet], None]
    ) -> None:
        self._env, self._send = env, send
        self._later = sorted(
            (retry * transport.retransmit + repeat * transport.spacing, retry > 0)
            for retry in range(transport.retries + 1)
            for repeat in range(transport.redundancy)
        )[1:]
        """For each copy: the nanoseconds after its packet at which it leaves, and whether it is a retry."""
        self._unacknowledged: set[int] = set()

    def put(self, packet: Packet) -> None:
        self._unacknowledged.add(packet.packet_id)
        self._env.process(self._repeat(separate_copy(packet)))
        self._send(packet)

    def acknowledge(self, packet_id: int) -> None:
        self._unacknowledged.discard(packet_id)

    def _repeat(self, spare: Packet) -> Generator[simpy.Event, None, None]:
        waited = 0
        for lag, is_retry in self._later:
            yield self._env.timeout((lag - waited) / SECOND)
            waited = lag
            if is_retry:
                yield self._env.timeout(0)  # lets in an acknowledgement that arrives at this very moment
            if not is_retry or spare.packet_id in self._unacknowledged:
                spare.flow.count(1, spare.size)
                self._send(separate_copy(spare))
        self._unacknowledged.discard(spare.packet_id)
