"""Orientations that jump although the body moves smoothly. Such jumps would count as errors, and as range."""

from collections.abc import Sequence

import numpy as np

from tisim.core.trace import POS

_ANGLES = ("roll", "pitch", "yaw")
_QUATERNION = ("qx", "qy", "qz", "qw")


def make_continuous(stream: str, signal: np.ndarray, axes: Sequence[str]) -> list[str]:
    """Remove the jumps from `signal` (samples, 3, axes) in place, using only the past. Returns notes."""
    notes = []
    for axis in filter(axes.__contains__, _ANGLES):
        angle = signal[:, POS, axes.index(axis)]
        steps, span = np.abs(np.diff(angle)), np.ptp(angle)
        for turn in (2 * np.pi, 360):
            wraps = steps > turn / 2
            if wraps.any() and span <= 1.001 * turn and steps[wraps].min() > 0.9 * turn:
                angle[:] = np.unwrap(angle, period=turn)
                notes.append(f"The {stream}'s {axis} wraps round at a full turn, and is unwrapped.")
    if set(_QUATERNION) <= set(axes):
        columns = [axes.index(axis) for axis in _QUATERNION]
        quaternion = signal[:, POS, columns]
        likeness = np.sum(quaternion[1:] * quaternion[:-1], axis=1)
        if (likeness < 0).any() and np.allclose(np.linalg.norm(quaternion, axis=1), 1, atol=0.01):
            signs = np.cumprod(np.where(likeness < 0, -1, 1))
            signal[1:, POS, columns] = quaternion[1:] * signs[:, None]
            notes.append(
                f"The {stream}'s quaternion changes sign, which is the same rotation, and is kept to one."
            )
    return notes
