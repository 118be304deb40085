"""Time-domain passivity control: the link never gives out more energy than has been put into it.

The link has two ports. At the device, the displayed force works on the handle's motion. At the follower,
the commanded motion works against the measured force. Each end observes its port, keeps what comes in
in a tank, and pays from that tank for what goes out. The tanks even out over the link: every packet carries
the total that its sender has given so far, so loss only delays energy and a forecast never creates any.
"""

from typing import Any, NamedTuple

import numpy as np

from tisim.core.jit import exact
from tisim.core.trace import FORCE, POS, VEL
from tisim.plant.stepper import HUMAN, ROBOT, Physics, Plant, integrate, sense, smooth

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
FORECAST_DRAG_PER_KG = 6.0
"""Per second: the drag charged for following a forecast, for each kilogram of the follower."""


class Arrivals(NamedTuple):
    """What the receivers know, by tick. They fill these arrays as the run goes on."""

    anchors: tuple[np.ndarray, ...]
    """Per stream, the newest earlier sample that has arrived."""
    forecast: np.ndarray
    """int8, nonzero where the follower's target is a forecast."""


class PassivityControl:
    """Steps a plant, changing what was rendered where the link cannot pay for it."""

    def __init__(self, plant: Plant, reserve_j: float, arrivals: Arrivals) -> None:
        self.plant, self.reserve_j, self.arrivals = plant, reserve_j, arrivals
        self.applied = np.zeros_like(plant.signals)
        """What acted on the plant during each step, per stream."""
        self.applied[HUMAN, 0, POS] = plant.path[0]
        self._tanks_j = np.zeros((2, 2))
        """Per end, its level and the total that it has been given."""
        self.given_j = np.zeros(plant.signals.shape[:2])
        """The packets' energy channel."""

    def advance(self, stop: int, rendered: np.ndarray, lag: int) -> None:
        """As `Plant.advance`."""
        plant, control = self.plant, (self.reserve_j, self._tanks_j, self.given_j, self.applied)
        _advance(plant.tick, stop, lag, plant.physics, rendered, tuple(self.arrivals), control)
        plant.tick = stop
        if stop == len(plant.path):  # no step follows the last sample
            self.applied[:, -1] = self.applied[:, -2]


@exact
def _advance(
    start: int, stop: int, lag: int, physics: Physics, rendered: np.ndarray, arrivals: tuple, control: tuple
) -> None:
    constants, state, path, signals = physics
    (anchors, forecast), (reserve, tanks, given, applied) = arrivals, control
    p = constants[0]
    if start == 0:
        sense(p, state, signals, 0)
    for n in range(max(start - 1, 0), stop - 1):
        received, m = rendered if n >= lag else signals, max(n - lag, 0)
        for end in range(2):
            total = given[1 - end, anchors[1 - end][m]] if n >= lag else 0.0
            level = min(tanks[end, 0] + total - tanks[end, 1], CAPACITY * reserve)
            if end == HUMAN:
                level = _guard_device(p, level, reserve, signals, applied, n, received[ROBOT, m, FORCE])
            else:
                drag = FORECAST_DRAG_PER_KG * p.follower_mass if n >= lag and forecast[m] else 0.0
                level = _guard_follower(p, level, drag, signals, applied, n, received[HUMAN, m, POS])
            spare = level - KEPT * reserve if end == HUMAN else level
            gift = max(spare, 0.0) * p.dt / (SHARING_TIME_S + p.dt)
            given[end, n] = given[end, max(n - 1, 0)] + gift
            tanks[end, 0], tanks[end, 1] = level - gift, total
        integrate(p, state, path, n, applied, n)
        sense(p, state, signals, n + 1)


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
    p: Any, level: float, drag: float, signals: np.ndarray, applied: np.ndarray, n: int, target: np.ndarray
) -> float:
    """Move the command as far toward `target` as the tank can pay for, and return the tank's level.

    Moving in free space does no work, so without `drag` a jittery forecast would shake the tool for nothing.
    The commanded velocity follows from the command, or a forecast of it would drive the servo unobserved.
    """
    last = max(n - 1, 0)
    for axis in range(len(target)):
        command, budget = applied[HUMAN, last, POS, axis], max(level, 0.0)
        direction, distance = np.sign(target[axis] - command), abs(target[axis] - command)
        resistance, toll = -direction * signals[ROBOT, n, FORCE, axis], drag / p.dt
        if distance * (resistance + toll * distance) > budget:
            root = np.sqrt(resistance**2 + 4 * toll * budget)
            distance = (root - resistance) / (2 * toll) if toll else budget / resistance
        level -= distance * (resistance + toll * distance)
        applied[HUMAN, n, POS, axis] = command + direction * distance
        velocity = direction * distance / p.dt
        applied[HUMAN, n, VEL, axis] = smooth(applied[HUMAN, last, VEL, axis], velocity, p.velocity_weight)
    return level
