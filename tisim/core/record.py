"""What became of one stream: the engine's output, and the metrics' input."""

from dataclasses import dataclass

import numpy as np

PACKET, FORECAST, HELD = range(3)
SOURCES = ("packet", "forecast", "held")
"""Where a rendered sample came from."""


@dataclass(frozen=True, eq=False)
class StreamRecord:
    """Each array has a row per tick. Times are int64 nanoseconds."""

    truth: np.ndarray
    """(ticks, 3, axes): the sender's samples."""
    rendered: np.ndarray
    """(ticks, 3, axes)"""
    sent: np.ndarray
    """When each sample was taken."""
    deadline: int
    """From then to its rendering."""
    arrival: np.ndarray
    """Of its earliest copy; `clock.NEVER` if it was lost or withheld."""
    withheld: np.ndarray
    """Whether the sender kept it back."""
    source: np.ndarray
    """PACKET, FORECAST or HELD."""
    anchor: np.ndarray
    """The newest earlier sample that the receiver could use."""
    packets_sent: int
    """Copies included."""
    bytes_sent: int
    intact: bool = False
    """Whether every packet is known to have been rendered as it was sent, which spares a check."""
