"""Telling the samples that a receiver drew in, along a line across a hole, from those that it received."""

import numpy as np

from tisim.core.jit import vectorised

PACING = 6
"""Features of how densely the newest samples were received."""
RECENT = 128


@vectorised
def mark_drawn(x: np.ndarray, drawn: np.ndarray) -> None:
    """Fill `drawn` (samples,) with 1 where all of `x` (3, samples) is on a line that is not level, else 0."""
    pos, vel, force = x[0], x[1], x[2]
    drawn[0] = drawn[-1] = 0
    for i in range(len(drawn) - 2):
        straight = _straight(pos[i], pos[i + 1], pos[i + 2])
        straight &= _straight(vel[i], vel[i + 1], vel[i + 2])
        straight &= _straight(force[i], force[i + 1], force[i + 2])
        moving = (pos[i] != pos[i + 2]) | (vel[i] != vel[i + 2]) | (force[i] != force[i + 2])
        drawn[i + 1] = straight & moving


@vectorised
def _straight(before: float, at: float, after: float) -> bool:
    return abs(before + after - 2 * at) <= 1e-13 * abs(at) + 1e-7 * abs(after - before)


@vectorised
def describe_pacing(window: np.ndarray, drawn: np.ndarray, pacing: np.ndarray) -> None:
    """Fill `pacing` (PACING,): the last three steps between received samples, and three shares drawn in.

    `window` is (3, samples), and `drawn` (RECENT,) is scratch space.
    """
    mark_drawn(window[:, window.shape[1] - RECENT :], drawn)
    age = 0
    for k in range(3):
        step = 1
        while age + step < RECENT - 1 and drawn[RECENT - 1 - age - step]:
            step += 1
        age += step
        pacing[k] = np.log(np.float32(step))
    for k, length in enumerate((8, 32, RECENT)):
        pacing[3 + k] = drawn[RECENT - length :].sum() / length
