"""Time-domain passivity control: the link never gives out more energy than has been put into it.

The link has two ports. At the device, the displayed force works on the handle's motion. At the follower,
the commanded motion works against the measured force. Each end observes its port, keeps what comes in
in a tank, and pays from that tank for what goes out. The tanks even out over the link: every packet carries
the total that its sender has given so far, so loss only delays energy and a forecast never creates any.
"""

from typing import Any

import numpy as np

from tisim.jit import exact
from tisim.plant.stepper import HUMAN, ROBOT, Physics, Plant, integrate, sense, smooth
from tisim.traces.trace import FORCE, POS, VEL

SHARING_TIME_S = 0.05
"""A tank gives the other end its level divided by this, in watts."""
CAPACITY = 2.0
"""In reserves. The rest is thrown away, or a long quiet spell would pay for a burst of oscillation."""
KEPT = 0.5
"""In reserves: what the device never gives away, so that the follower is held back before the force fades."""
FADE = 0.25
"""In reserves. Below this level the displayed force fades out."""
MAX_DAMPING_PER_KG = 200.0
"""Per second: an empty tank's damper, for each kilogram of the device."""


class PassivityControl:
    """Steps a plant, changing what was rendered where the link cannot pay for it."""

    def __init__(self, plant: Plant, reserve_j: float) -> None:
        self.plant, self.reserve_j = plant, reserve_j
        self.applied = np.zeros_like(plant.signals)
        """What acted on the plant during each step, per stream."""
        self.applied[HUMAN, 0, POS] = plant.path[0]
        self._tanks_j = np.zeros((2, 2))
        """Per end, its level and the total that it has been given."""
        self._given_j = np.zeros(plant.signals.shape[:2])
        """The packets' energy channel."""

    def advance(self, stop: int, rendered: np.ndarray, lag: int, anchors: tuple[np.ndarray, ...]) -> None:
        """As `Plant.advance`. `anchors` has each stream's newest earlier sample to have arrived, by tick."""
        plant = self.plant
        control = self.reserve_j, self._tanks_j, self._given_j, self.applied
        _advance(plant.tick, stop, lag, plant.physics, rendered, anchors, *control)
        plant.tick = stop


@exact
def _advance(
    start: int,
    stop: int,
    lag: int,
    physics: Physics,
    rendered: np.ndarray,
    anchors: tuple[np.ndarray, ...],
    reserve: float,
    tanks: np.ndarray,
    given: np.ndarray,
    applied: np.ndarray,
) -> None:
    constants, state, path, signals = physics
    p = constants[0]
    for n in range(start, stop):
        sense(p, state, signals, n)
        received, m = rendered if n >= lag else signals, max(n - lag, 0)
        for end in range(2):
            total = given[1 - end, anchors[1 - end][m]] if n >= lag else 0.0
            level = min(tanks[end, 0] + total - tanks[end, 1], CAPACITY * reserve)
            if end == HUMAN:
                level = _guard_device(p, level, reserve, signals, applied, n, received[ROBOT, m, FORCE])
            else:
                level = _guard_follower(p, level, signals, applied, n, received[HUMAN, m, POS])
            spare = level - KEPT * reserve if end == HUMAN else level
            gift = max(spare, 0.0) * p.dt / (SHARING_TIME_S + p.dt)
            given[end, n] = given[end, max(n - 1, 0)] + gift
            tanks[end, 0], tanks[end, 1] = level - gift, total
        integrate(p, state, path, n, applied, n)


@exact
def _guard_device(
    p: Any, level: float, reserve: float, signals: np.ndarray, applied: np.ndarray, n: int, force: np.ndarray
) -> float:
    """Settle the last step's work, choose this step's force, and return the tank's level.

    A low tank adds a damper, through which the operator refills it.
    """
    last, expected_work = max(n - 1, 0), 0.0
    for axis in range(len(force)):
        moved = signals[HUMAN, n, POS, axis] - signals[HUMAN, last, POS, axis]
        level -= applied[ROBOT, last, FORCE, axis] * moved
        expected_work += max(force[axis] * moved, 0.0) + abs(force[axis]) * p.encoder_step
    share = min(max(level, 0.0) / max(FADE * reserve, 2 * expected_work), 1.0)
    full_damping = p.device_mass * min(MAX_DAMPING_PER_KG, 0.5 / p.dt) / max(p.force_gain, 1.0)
    damping = full_damping * min(max(1 - level / reserve, 0.0), 1.0)
    for axis in range(len(force)):
        moved = signals[HUMAN, n, POS, axis] - signals[HUMAN, last, POS, axis]
        before = signals[HUMAN, last, POS, axis] - signals[HUMAN, max(n - 2, 0), POS, axis]
        if level <= 2 * damping * moved * moved / p.dt and moved * before <= 0:
            moved = 0.0  # Damping an encoder that flickers between two counts gives out energy.
        applied[ROBOT, n, FORCE, axis] = share * force[axis] - damping * moved / p.dt
    return level


@exact
def _guard_follower(
    p: Any, level: float, signals: np.ndarray, applied: np.ndarray, n: int, target: np.ndarray
) -> float:
    """Move the command as far toward `target` as the tank can pay for, and return the tank's level.

    The commanded velocity follows from the command, or a forecast of it would drive the servo unobserved.
    """
    last = max(n - 1, 0)
    for axis in range(len(target)):
        command, resistance = applied[HUMAN, last, POS, axis], -signals[ROBOT, n, FORCE, axis]
        step = target[axis] - command
        if resistance * step > max(level, 0.0):
            step = max(level, 0.0) / resistance
        level -= resistance * step
        applied[HUMAN, n, POS, axis] = command + step
        applied[HUMAN, n, VEL, axis] = smooth(applied[HUMAN, last, VEL, axis], step / p.dt, p.velocity_weight)
    return level
