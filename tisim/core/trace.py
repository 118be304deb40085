"""A haptic trace on an even time grid."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from tisim.core.arrays import real_array
from tisim.core.errors import InputError

Stream = Literal["human", "robot"]
STREAMS: tuple[Stream, Stream] = ("human", "robot")
QUANTITIES = ("pos", "vel", "force")
AXES = ("x", "y", "z")
ROTATIONS = ("rx", "ry", "rz")
AXIS_FAMILIES = (AXES, ROTATIONS, ("roll", "pitch", "yaw"), ("qx", "qy", "qz", "qw"), ("gripper",))
"""Axes that share a unit. Joints, and any others, make one more family."""
MAX_AXES = 64
POS, VEL, FORCE = range(3)


def other_stream(stream: Stream) -> Stream:
    return "robot" if stream == "human" else "human"


def default_axes(count: int) -> tuple[str, ...]:
    """The first of x, y and z, or joint numbers if there are more than three."""
    return AXES[:count] if count <= len(AXES) else tuple(str(number) for number in range(1, count + 1))


def axis_groups(axes: Sequence[str]) -> list[np.ndarray]:
    """The indices of the axes of each family that has any: translations, then joints, then rotations."""
    translations, *others = (np.isin(axes, family) for family in AXIS_FAMILIES)
    joints = ~np.any([translations, *others], axis=0)
    return [np.flatnonzero(mask) for mask in (translations, joints, *others) if mask.any()]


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
    """The axes' names; by default those of `default_axes`."""
    absent: frozenset[str] = frozenset()
    """Columns that the recording lacks, such as "human_force_x". They hold zeros and are never reported."""
    holes: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """Half-open tick ranges, shape (holes, 2), in which nothing was recorded. They are never scored."""
    notes: tuple[str, ...] = ()
    """What a reader of the results should know about how the trace was read."""
    origin: Origin | None = None

    def __post_init__(self) -> None:
        signals = self._checked_signals()
        count = signals["human"].shape[2]
        axes = tuple(map(str, self.axes)) or default_axes(count)
        if len(set(axes)) != len(axes) or len(axes) != count:
            raise InputError(f"{self.name}: {count} axes need {count} different names, not {', '.join(axes)}")
        object.__setattr__(self, "axes", axes)
        unrecorded = {
            f"{stream}_{name}" for stream in STREAMS if stream not in self.signals for name in self.channels
        }
        object.__setattr__(self, "absent", frozenset(self.absent) | unrecorded)
        object.__setattr__(self, "signals", signals)

    def _checked_signals(self) -> dict[Stream, np.ndarray]:
        """Both streams as float64, with zeros for one that is left out."""
        given = {stream: real_array(x, f"{self.name}, {stream}") for stream, x in self.signals.items()}
        if not given or not given.keys() <= set(STREAMS):
            raise InputError(f"{self.name}: the signals' keys must be human, robot or both")
        shape, *others = {x.shape for x in given.values()}
        if others or len(shape) != 3 or shape[1] != len(QUANTITIES):
            shapes = " and ".join(str(x.shape) for x in given.values())
            raise InputError(f"{self.name}: the signals need one shape, (samples, 3, axes), not {shapes}")
        return {stream: given[stream] if stream in given else np.zeros(shape) for stream in STREAMS}

    def __len__(self) -> int:
        return len(self.signals["human"])

    def __repr__(self) -> str:
        sides, axes = " and ".join(self.streams), ", ".join(self.axes)
        return f"<Trace {self.name}: {len(self):,} samples at {self.rate:g} Hz, of {sides}, on {axes}>"

    @property
    def channels(self) -> list[str]:
        """Names such as "pos_x", in the order of a flattened (3, axes) sample."""
        return [f"{quantity}_{axis}" for quantity in QUANTITIES for axis in self.axes]

    @property
    def streams(self) -> tuple[Stream, ...]:
        """The sides that were recorded. A one-sided log has zeros for the other, which is not sent."""
        return tuple(stream for stream in STREAMS if self.present(stream).any())

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """The indices of the axes that share a unit, and so form a vector, as `axis_groups` gives them."""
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

    @property
    def digest(self) -> str:
        """A SHA-256 of the rate, the holes and the samples as they are now, whatever file held them."""
        digest = hashlib.sha256(repr(float(self.rate)).encode())
        digest.update(self.holes.astype(np.int64).tobytes())
        for stream in STREAMS:
            digest.update(np.ascontiguousarray(self.signals[stream]).data)
        return digest.hexdigest()
