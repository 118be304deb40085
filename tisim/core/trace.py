"""A two-sided haptic trace on an even time grid."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

Stream = Literal["human", "robot"]
STREAMS: tuple[Stream, Stream] = ("human", "robot")
QUANTITIES = ("pos", "vel", "force")
AXES = ("x", "y", "z")
ROTATIONS = ("rx", "ry", "rz")
POS, VEL, FORCE = range(3)


def other_stream(stream: Stream) -> Stream:
    return "robot" if stream == "human" else "human"


def axis_groups(axes: Sequence[str]) -> list[np.ndarray]:
    """The indices of the axes that are not rotations, then of those that are. No group is empty."""
    rotates = np.isin(axes, ROTATIONS)
    return [np.flatnonzero(mask) for mask in (~rotates, rotates) if mask.any()]


class Origin(NamedTuple):
    """What a trace was generated from, so that closed loop can set the same operator to work."""

    task: str
    seed: int
    plant: dict[str, Any]
    """The plant's settings that differ from the defaults."""


@dataclass(frozen=True, eq=False)
class Trace:
    """What each side sends. `stream` always names the sender."""

    name: str
    rate: float
    """Samples a second."""
    signals: dict[Stream, np.ndarray]
    """Per stream, finite float64 of shape (samples, 3, axes): position, velocity, force."""
    generated: bool = False
    axes: tuple[str, ...] = ()
    """The axes' names; by default the first of x, y, z."""
    absent: frozenset[str] = frozenset()
    """Columns that the recording lacks, such as "human_force_x". They hold zeros and are never reported."""
    holes: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """Half-open tick ranges, shape (holes, 2), in which nothing was recorded. They are never scored."""
    notes: tuple[str, ...] = ()
    """What a reader of the results should know about how the trace was read."""
    origin: Origin | None = None

    def __post_init__(self) -> None:
        if not self.axes:
            object.__setattr__(self, "axes", AXES[: self.signals["human"].shape[2]])

    def __len__(self) -> int:
        return len(self.signals["human"])

    @property
    def channels(self) -> list[str]:
        """Names such as "pos_x", in the order of a flattened (3, axes) sample."""
        return [f"{quantity}_{axis}" for quantity in QUANTITIES for axis in self.axes]

    @property
    def streams(self) -> tuple[Stream, ...]:
        """The sides that were recorded. A one-sided log has zeros for the other, which is not sent."""
        return tuple(stream for stream in STREAMS if self.present(stream).any())

    @property
    def groups(self) -> list[np.ndarray]:
        """The indices of the axes that share a unit, and so form a vector: the others, then rotations."""
        return axis_groups(self.axes)

    def present(self, stream: Stream) -> np.ndarray:
        """Which channels were recorded, as booleans of shape (3, axes)."""
        return np.array([f"{stream}_{name}" not in self.absent for name in self.channels]).reshape(3, -1)

    @cached_property
    def recorded(self) -> np.ndarray:
        """Which ticks lie outside the holes, as booleans of shape (samples,)."""
        mask = np.ones(len(self), bool)
        for start, stop in self.holes:
            mask[start:stop] = False
        return mask

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the rate, the holes and the samples, whatever file format held them."""
        digest = hashlib.sha256(repr(float(self.rate)).encode())
        digest.update(self.holes.astype(np.int64).tobytes())
        for stream in STREAMS:
            digest.update(np.ascontiguousarray(self.signals[stream]).data)
        return digest.hexdigest()
