"""The sending half of an end: what the sender selects goes through the scenario, and onto the wire."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, Protocol

import numpy as np

from tisim.clock import NEVER, send_time
from tisim.core.errors import InputError
from tisim.endpoints.side import Side
from tisim.live import wire
from tisim.live.fits import Fitter
from tisim.live.wire import MessageType
from tisim.network.draw import Draw
from tisim.network.emulation import Emulation, real_time_emulation


class Line(Protocol):
    def now(self) -> int: ...

    def send(self, kind: MessageType, body: bytes) -> None: ...


class _Packet(NamedTuple):
    tick: int
    """Of its first sample."""
    samples: int
    previous: int
    content: bytes
    size: int
    """The bytes that it counts for."""


def packet_bytes(side: Side, samples: int, header_bytes: int | None) -> int:
    """The scenario's size or, on a real path that adds `header_bytes`, a datagram's, padded to it."""
    size = side.packing.bytes_of(samples)
    if header_bytes is None:
        return size
    padded = max(size - header_bytes, wire.samples_size(samples, len(side.axes)))
    return min(padded, wire.LARGEST_DATAGRAM) + header_bytes


class Outbox:
    """A packet that the scenario loses is not sent. One that it delays is sent at once, and names the delay,
    which the receiver waits out. So no packet's delay depends on when a process happens to wake.
    """

    def __init__(
        self, side: Side, draw: Draw, first: np.ndarray, line: Line, header_bytes: int | None
    ) -> None:
        """`header_bytes` is what the path adds to a datagram; None where the scenario is the whole path."""
        self._side, self._line, self._header_bytes = side, line, header_bytes
        self._emulation: Emulation[_Packet] = real_time_emulation(side.scenario, side.name, draw, side.rate)
        self._packing, bundle = side.packing, side.scenario.transport.bundle
        self._size_of = cache(partial(packet_bytes, side, header_bytes=header_bytes))
        if wire.samples_size(bundle, len(side.axes)) > wire.LARGEST_DATAGRAM:
            raise InputError(f"scenario.transport.bundle: {bundle} samples do not fit one datagram")
        self.fitter = Fitter(side)
        self._sender = side.open_sender(first, self.fitter.open_fits)
        self._bundled: list[tuple[int, float, bytes]] = []
        self._transport = side.scenario.transport
        if header_bytes is None:
            self._transport = replace(self._transport, retries=0)
        self._unacknowledged: OrderedDict[int, tuple[int, int, int, _Packet]] = OrderedDict()
        """By first tick, in order of time: when to send it again, how often yet, its delay, and itself."""
        self._next, self._previous, self._latest = 0, -1, 0
        self.packets_sent = self.bytes_sent = 0

    @property
    def next_time(self) -> int:
        """When `send_copies` must next be called."""
        retry = next(iter(self._unacknowledged.values()))[0] if self._unacknowledged else NEVER
        return min(self._emulation.next_time, retry)

    def put(self, tick: int, sample: np.ndarray, energy: float = 0.0) -> bool:
        """Take the sample (3, axes) of `tick`, and say whether it is sent. Skipped ticks count as lost."""
        if tick > self._next:
            self._skip(tick, sample)
        self._next = tick + 1
        is_sent = not self._transport.withholds or bool(self._sender.select(sample[None])[0])
        if is_sent:
            self._bundled.append((tick, energy, sample.tobytes()))
            if self._packing.leaving(tick):
                self.flush()
        self.fitter.refresh(tick)
        return is_sent

    def flush(self) -> None:
        """Send the samples that wait for their bundle to fill."""
        if self._bundled:
            ticks, energy, values = zip(*self._bundled, strict=True)
            packet = self._packed(ticks, energy, b"".join(values))
            self._bundled, self._previous = [], ticks[-1]
            time = self._latest = max(self._latest, send_time(ticks[-1], self._side.rate))
            self._dispatch(self._emulation.carry([packet], [time], [packet.size], time))

    def send_copies(self, until: int) -> None:
        """The redundant copies and the retransmissions that are due by then."""
        if self._emulation.next_time <= until:
            self._latest = max(self._latest, until)
            self._dispatch(self._emulation.carry([], [], [], self._latest))
        waiting = self._unacknowledged
        while waiting and next(iter(waiting.values()))[0] <= until:
            _, (_, retries, delay, packet) = waiting.popitem(last=False)
            self._count(packet)
            self._transmit(packet, self._line.now(), delay, retries - 1)

    def acknowledge(self, body: bytes, arrival: int) -> None:
        (tick,) = wire.ACKNOWLEDGEMENT.unpack(body)
        self._unacknowledged.pop(tick, None)

    def _skip(self, tick: int, sample: np.ndarray) -> None:
        """A sender counts ticks, so it is shown `sample` for each one up to `tick` that had none."""
        self.flush()
        lost = np.flatnonzero(self._sender.select(np.repeat(sample[None], tick - self._next, axis=0)))
        if len(lost):
            self._previous = self._next + lost.item(-1)

    def _packed(self, ticks: Sequence[int], energy: Sequence[float], values: bytes) -> _Packet:
        content, size = wire.pack_samples(ticks, energy, values), self._size_of(len(ticks))
        if self._header_bytes is not None:
            content += bytes(size - self._header_bytes - wire.samples_size(len(ticks), len(self._side.axes)))
        return _Packet(ticks[0], len(ticks), self._previous, content, size)

    def _dispatch(self, copies: list[tuple[_Packet, int, int]]) -> None:
        for packet, arrival, copy in copies:
            if not self._emulation.is_duplicate[copy]:
                self._count(packet)
            if arrival < NEVER:
                now = self._line.now()
                self._transmit(packet, now, max(arrival - now, 0), self._transport.retries)

    def _transmit(self, packet: _Packet, now: int, delay: int, retries: int) -> None:
        """The scenario's own losses have their retries from the emulation. These are for the real path's."""
        fields = wire.SAMPLES.pack(now, delay, packet.samples, packet.previous)
        self._line.send(MessageType.SAMPLES, fields + packet.content)
        if retries:
            self._unacknowledged.setdefault(
                packet.tick, (now + self._transport.retransmit, retries, delay, packet)
            )

    def _count(self, packet: _Packet) -> None:
        self.packets_sent += 1
        self.bytes_sent += packet.size
