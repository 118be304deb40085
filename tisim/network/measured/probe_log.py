"""A log of probes as a tool wrote it. Every reader of packets gives this."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from tisim.core.errors import InputError


@dataclass(frozen=True)
class ProbeLog:
    """Each array has a float per logged probe. Times are in nanoseconds, and NaN where unknown."""

    sequence: np.ndarray
    """Numbers that are missing are lost probes."""
    sent: np.ndarray
    delay: np.ndarray
    lost: np.ndarray
    """Booleans. A probe may have arrived although its delay is unknown."""
    interval: float | None = None
    """The spacing that the tool states, for a log without send times."""
    starts: np.ndarray | None = None
    """For probes that are not evenly spaced, how many intervals into the measurement each was sent."""

    @classmethod
    def of(cls, sequence: np.ndarray, sent: np.ndarray, delay: np.ndarray) -> Self:
        """A log in which every probe without a delay was lost."""
        return cls(sequence, sent, delay, np.isnan(delay))

    @classmethod
    def spanning(
        cls, first: float, last: float, sequence: np.ndarray, sent: np.ndarray, delay: np.ndarray
    ) -> Self:
        """Like `of`, where the probes numbered `first` to `last` are known to have been sent."""
        unknown = [np.nan, np.nan]
        return cls.of(np.append(sequence, [first, last]), np.append(sent, unknown), np.append(delay, unknown))


@dataclass(frozen=True)
class Logs:
    """What a reader found."""

    kind: str
    """The kind of file, such as "ping output"."""
    forward: ProbeLog
    backward: ProbeLog | None = None
    """None if the one log serves both directions."""
    notes: list[str] = field(default_factory=list)
    round_trips: bool = False
    """Whether its delays are round trips."""
    flows: tuple[str, ...] = ()
    """The flows that the file holds, starting with the one that was read."""
    columns: dict[str, str] = field(default_factory=dict)
    """What each column that was read stands for, by its name in the file."""


def unwrap(sequence: np.ndarray) -> np.ndarray:
    """Undo the wrapping of sequence numbers of 8, 16 or 32 bits. Those of 8 must reach 255."""
    greatest = sequence.max()
    period = next((2**bits for bits in (8, 16, 32) if greatest < 2**bits), np.inf)
    if greatest < max(0.75 * period, 255) or not (np.diff(sequence) < -0.75 * period).any():
        return sequence
    return np.unwrap(sequence, period=period)


def refuse_repeats(sequence: np.ndarray, tool: str) -> None:
    if len(np.unique(sequence)) < len(sequence):
        raise InputError(f"sequence numbers repeat; keep one run of {tool} in each file")
