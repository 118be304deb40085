"""What a measured file says about a link."""

from dataclasses import dataclass, field

import numpy as np

from tisim.core.arrays import runs_of
from tisim.network.delay import Histogram

SLOT_BYTES = 1504


@dataclass(frozen=True, eq=False)
class Probes:
    """The fates of evenly spaced probes in one direction. Each stands for the time up to the next."""

    delay: np.ndarray
    """int64 nanoseconds, shape (probes,). A lost probe has the delay of the one before it."""
    lost: np.ndarray
    interval: int | None
    """Nanoseconds between probes; None if each stands for one tick."""
    paired: bool
    """Whether the same probes measured the other direction, so that the two must stay in step."""

    @property
    def bursts(self) -> np.ndarray:
        """The length of each run of lost probes."""
        starts, stops = runs_of(self.lost).T
        return stops - starts


@dataclass(frozen=True, eq=False)
class Capacity:
    """A Mahimahi trace: ascending times, in nanoseconds, at which SLOT_BYTES may leave. The last ends it."""

    slots: np.ndarray


Measured = Probes | Histogram | Capacity


@dataclass(frozen=True)
class Reading:
    """How a file was read."""

    kind: str
    findings: tuple[str, ...]
    """Its loss and delay, and then whatever was assumed or looks wrong."""
    keys: tuple[str, ...]
    """The link's keys that could change the reading."""
    flows: tuple[str, ...] = ()
    """The flows that it holds, starting with the one that was read."""
    columns: dict[str, str] = field(default_factory=dict)
    """What each column that was read stands for, by its name in the file."""


@dataclass(frozen=True)
class Measurement:
    forward: Measured
    backward: Measured
    notes: tuple[str, ...]
    digests: dict[str, str]
    """The SHA-256 of each file, by its path."""
    reading: Reading
