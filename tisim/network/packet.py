"""What SimPy elements pass on. They follow ns.py: an element has `put(packet)`, and an `out` of its own."""

from copy import copy
from dataclasses import dataclass, field
from itertools import count
from operator import attrgetter
from typing import Any, Protocol, TypeVar

import numpy as np

ACKNOWLEDGEMENT_BYTES = 64

AnyPacket = TypeVar("AnyPacket")


class Element(Protocol):
    def put(self, packet: Any) -> Any: ...


@dataclass(eq=False)
class Flow:
    """What all packets of one sender share."""

    rate: float
    """Ticks a second."""
    packets_sent: int = 0
    """A link that makes copies on the sender's behalf adds them."""
    bytes_sent: int = 0
    copied_by_sender: bool = False
    """Whether the sender makes its copies itself. Then a link makes none, and the far side acknowledges."""
    number: int = field(default_factory=count().__next__)
    """By this a receiver knows its packets, also after an element has copied or pickled them."""

    def count(self, packets: int, size: int) -> None:
        self.packets_sent += packets
        self.bytes_sent += size


class Packet:
    """A sample on its way, or a bundle of them. Elements may add attributes of their own."""

    color = None
    current_time = 0.0
    # Read-only, since with another tick a sample could be rendered before it was taken.
    tick = property(attrgetter("_tick"), doc="Of its newest sample.")
    previous = property(
        attrgetter("_previous"),
        doc="The last tick of the packet sent before it, which tells a withheld sample from a lost one.",
    )

    def __init__(
        self,
        time: float,
        size: int,
        packet_id: int,
        flow_id: Any,
        flow: Flow,
        tick: int,
        previous: int,
        payload: np.ndarray,
    ) -> None:
        self.time = time
        """When it was sent, in seconds."""
        self.size = size
        """In bytes, with its headers."""
        self.packet_id = packet_id
        self.src = self.flow_id = flow_id
        self.flow = flow
        self._tick, self._previous = tick, previous
        self.payload = payload
        """(samples, 3, axes), of consecutive ticks."""
        self.samples = len(payload)
        """How many it was sent with."""
        self.perhop_time: dict[Any, float] = {}  # for ns.py's ports
        self.prio: dict[Any, int] = {}  # for its priority scheduler

    @property
    def is_acknowledgement(self) -> bool:
        return not self.samples

    def acknowledgement(self, time: float) -> "Packet":
        """The packet without samples that tells the sender of this one's arrival."""
        nothing = np.empty((0, *np.shape(self.payload)[1:]))
        size, flow = ACKNOWLEDGEMENT_BYTES, self.flow
        return Packet(time, size, self.packet_id, self.flow_id, flow, self.tick, self.previous, nothing)

    def __repr__(self) -> str:
        return f"Packet(flow_id={self.flow_id!r}, tick={self.tick}, time={self.time:.9g}, size={self.size})"


def separate_copy(packet: AnyPacket) -> AnyPacket:
    """A copy of anyone's packet, with arrays, lists and dictionaries of its own."""
    twin = copy(packet)
    for name, value in getattr(packet, "__dict__", {}).items():
        if isinstance(value, np.ndarray | list | dict):
            vars(twin)[name] = value.copy()
    return twin
