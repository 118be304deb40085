"""What SimPy elements pass on. They follow ns.py: an element has `put(packet)`, and an `out` of its own."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol

import numpy as np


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
    number: int = field(default_factory=count().__next__)
    """By this a receiver knows its packets, also after an element has copied or pickled them."""

    def count(self, packets: int, size: int) -> None:
        self.packets_sent += packets
        self.bytes_sent += size


class Packet:
    """A sample on its way, or a bundle of them. Elements may add attributes of their own."""

    color = None
    current_time = 0.0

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
        self.tick = tick
        """Of its newest sample."""
        self.previous = previous
        """The last tick of the packet sent before it, which tells a withheld sample from a lost one."""
        self.payload = payload
        """(samples, 3, axes), of consecutive ticks."""
        self.perhop_time: dict[Any, float] = {}  # for ns.py's ports
        self.prio: dict[Any, int] = {}  # for its priority scheduler

    def __repr__(self) -> str:
        return f"Packet(flow_id={self.flow_id!r}, tick={self.tick}, time={self.time:.9g}, size={self.size})"


@dataclass(eq=False, slots=True)
class Block:
    """Consecutive packets of one sender, which built-in elements pass on as one. Arrays have a row a sample.

    A block moves on when the first of its packets does, and each packet keeps a time of its own.
    """

    first: int
    """How many samples were sent before it."""
    ticks: np.ndarray
    previous: np.ndarray
    payloads: np.ndarray
    """(samples, 3 * axes)"""
    times: np.ndarray
    """When each gets to the element that holds the block, in nanoseconds; NEVER once it is lost."""
