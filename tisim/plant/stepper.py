"""The plant: a hand on a haptic device at one end, a follower and a wall at the other.

Position and velocity go forward and force comes back. Each step first takes both sides' samples, then
integrates one tick under what was rendered `lag` samples earlier.
"""

import math
from copy import copy
from typing import Any, NamedTuple, cast

import numpy as np

from tisim.core.errors import InputError
from tisim.core.jit import exact
from tisim.core.trace import FORCE, POS, VEL
from tisim.plant.settings import PlantSettings

HUMAN, ROBOT = range(2)
MAX_FORCE_N = 1e6
"""Stands in for a force limit that is switched off, so that an unstable loop stays finite."""
MAX_SUBSTEPS = 2000
RIPPLE_RAD_PER_M = 2 * math.pi / 0.004

_DERIVED = ("dt", "substeps", "velocity_weight", "force_weight", "wall_axis", "wall_position", "wall_side")
_CONSTANTS = np.dtype([(name, float) for name in (*PlantSettings.model_fields, *_DERIVED)])

Physics = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The constants, each side's true position, velocity and sensed force (2, 3, axes), the path, the signals."""


class Wall(NamedTuple):
    axis: int = 2
    position: float = 0.0
    side: int = -1
    """The solid side: -1 below `position`, +1 above."""

    def depth(self, positions: np.ndarray) -> np.ndarray:
        """How far `positions` (..., axes) lie behind the surface; negative in front of it."""
        return self.side * (positions[..., self.axis] - self.position)


class Plant:
    """Both sides' physics, from rest at the start of the operator's `path`, shape (samples, axes)."""

    def __init__(
        self, settings: PlantSettings, path: np.ndarray, rate: float, wall: Wall, rng: np.random.Generator
    ) -> None:
        self.settings, self.path, self.wall = settings, path, wall
        self._constants = _constants(settings, rate, wall)
        self._noise_seeds = cast(np.random.SeedSequence, rng.bit_generator.seed_seq).spawn(2)
        self._come_to_rest()

    def _come_to_rest(self) -> None:
        samples, axes = self.path.shape
        self.signals = np.empty((2, samples, 3, axes))
        """The human's and the robot's samples. Ahead of the plant, the force channels hold sensor noise."""
        for side, seed in zip(self.signals, self._noise_seeds, strict=True):
            noise_rng = np.random.default_rng(seed)
            for part in np.array_split(side[:, FORCE], samples // 2**16 + 1):
                part[:] = self.settings.force_noise * noise_rng.standard_normal(part.shape)
        state = np.zeros((2, 3, axes))
        state[:, POS] = self.path[0]
        self.physics: Physics = self._constants, state, self.path, self.signals
        self.tick = 0

    def advance(self, stop: int, rendered: np.ndarray, lag: int) -> None:
        """Take the samples before `stop`. `rendered` is like `signals`, and read before `stop - 1 - lag`."""
        _advance(self.tick, stop, lag, self.physics, rendered)
        self.tick = stop

    def on_ideal_link(self) -> np.ndarray:
        """The signals that the same plant, with the same noise, gives when each sample acts a step later."""
        twin = copy(self)
        twin._come_to_rest()
        twin.advance(len(self.path), twin.signals, lag=1)
        return twin.signals


def filter_weight(corner_hz: float | None, rate: float) -> float:
    """The weight of the newest sample in a first-order low-pass filter."""
    return 1.0 if corner_hz is None else -math.expm1(-2 * math.pi * corner_hz / rate)


def _constants(settings: PlantSettings, rate: float, wall: Wall) -> np.ndarray:
    """The settings as one record, which numba takes faster than a tuple and reads by name."""
    values = dict(settings) | {
        "dt": 1 / rate,
        "substeps": _substeps(settings, rate),
        "velocity_weight": filter_weight(settings.velocity_filter_hz, rate),
        "force_weight": filter_weight(settings.force_filter_hz, rate),
        "wall_axis": wall.axis,
        "wall_position": wall.position,
        "wall_side": wall.side,
    }
    record = tuple(MAX_FORCE_N if values[name] is None else values[name] for name in _CONSTANTS.names or ())
    return np.array([record], _CONSTANTS)


def _substeps(p: PlantSettings, rate: float) -> int:
    """How many integration steps in a tick keep the fastest pole under a tenth of a radian a step."""
    leader, follower = p.hand_mass + p.device_mass, p.follower_mass + p.tool_mass
    fastest_rad_per_s = max(
        math.sqrt(p.hand_stiffness / leader),
        (p.hand_damping + p.device_damping) / leader,
        math.sqrt((p.follower_stiffness + p.wall_stiffness) / follower),
        (p.follower_damping + p.wall_damping + p.drag) / follower,
    )
    substeps = max(2, math.ceil(10 * fastest_rad_per_s / rate))
    if substeps > MAX_SUBSTEPS:
        raise InputError(
            f"the plant is too stiff to simulate at {rate:g} Hz: "
            "raise the device's or the follower's mass, or lower a stiffness or a damping"
        )
    return substeps


@exact
def _advance(start: int, stop: int, lag: int, physics: Physics, rendered: np.ndarray) -> None:
    constants, state, path, signals = physics
    for n in range(start, stop):
        if n:
            # Until the first rendered sample acts, both ends use sample 0, which they know from set-up.
            integrate(constants[0], state, path, n - 1, rendered if n > lag else signals, max(n - 1 - lag, 0))
        sense(constants[0], state, signals, n)


@exact
def integrate(p: Any, state: np.ndarray, path: np.ndarray, n: int, received: np.ndarray, m: int) -> None:
    """Move both sides from tick `n` to the next, under sample `m` of what they `received`."""
    axes, normal = path.shape[1], int(p.wall_axis)
    following = min(n + 1, len(path) - 1)
    surface = p.wall_position
    for axis in range(axes):
        if axis != normal:
            surface += p.wall_roughness * math.sin(RIPPLE_RAD_PER_M * state[ROBOT, POS, axis])
    pressure = abs(_wall_force(p, surface, state[ROBOT, POS, normal], state[ROBOT, VEL, normal]))
    for axis in range(axes):
        aim_velocity = (path[following, axis] - path[n, axis]) / p.dt
        _move_device(p, state, axis, path[n, axis], aim_velocity, received[ROBOT, m, FORCE, axis])
        target, target_velocity = received[HUMAN, m, POS, axis], received[HUMAN, m, VEL, axis]
        _move_follower(p, state, axis, target, target_velocity, surface, pressure)


@exact
def sense(p: Any, state: np.ndarray, signals: np.ndarray, n: int) -> None:
    """Read both sides' encoders and force sensors into `signals[:, n]`."""
    for side in range(2):
        for axis in range(state.shape[2]):
            position = state[side, POS, axis]
            if p.encoder_step > 0:
                position = np.rint(position / p.encoder_step) * p.encoder_step
            velocity, force = 0.0, state[side, FORCE, axis] + signals[side, n, FORCE, axis]
            if n > 0:
                slope = (position - signals[side, n - 1, POS, axis]) / p.dt
                velocity = smooth(signals[side, n - 1, VEL, axis], slope, p.velocity_weight)
                force = smooth(signals[side, n - 1, FORCE, axis], force, p.force_weight)
            signals[side, n, POS, axis] = position
            signals[side, n, VEL, axis] = velocity
            signals[side, n, FORCE, axis] = force


@exact
def _move_device(p: Any, state: np.ndarray, axis: int, aim: float, aim_velocity: float, force: float) -> None:
    """One tick of the hand and the handle. The sensor between them reads the hand's push."""
    mass, h = p.hand_mass + p.device_mass, p.dt / p.substeps
    displayed = _limit(p.force_gain * force, p.force_limit)
    x, v, push = state[HUMAN, POS, axis], state[HUMAN, VEL, axis], 0.0
    for substep in range(int(p.substeps)):
        muscle = p.hand_stiffness * (aim + aim_velocity * substep * h - x) + p.hand_damping * (
            aim_velocity - v
        )
        new_v = v + (muscle + displayed - p.device_damping * v) * (h / mass)
        new_v -= _limit(new_v, p.device_friction * (h / mass))
        push = muscle - (new_v - v) * (p.hand_mass / h)
        x, v = x + new_v * h, new_v
    state[HUMAN, POS, axis], state[HUMAN, VEL, axis], state[HUMAN, FORCE, axis] = x, v, push


@exact
def _move_follower(
    p: Any,
    state: np.ndarray,
    axis: int,
    target: float,
    target_velocity: float,
    surface: float,
    pressure: float,
) -> None:
    """One tick of the follower. Its sensor reads what the surroundings and the tool's inertia exert on it."""
    mass, h = p.follower_mass + p.tool_mass, p.dt / p.substeps
    facing_wall = axis == p.wall_axis
    grip = 0.0 if facing_wall else p.wall_friction * pressure
    friction = p.follower_friction + grip
    grip_share = grip / friction if grip > 0 else 0.0
    x, v, sensed = state[ROBOT, POS, axis], state[ROBOT, VEL, axis], 0.0
    for _ in range(int(p.substeps)):
        servo = p.follower_stiffness * (target - x) + p.follower_damping * (target_velocity - v)
        outside = (_wall_force(p, surface, x, v) if facing_wall else 0.0) - p.drag * v
        new_v = v + (_limit(servo, p.follower_force_limit) + outside) * (h / mass)
        braking = _limit(new_v, friction * (h / mass))
        new_v -= braking
        sensed = outside - braking * (grip_share * mass / h) - (new_v - v) * (p.tool_mass / h)
        x, v = x + new_v * h, new_v
    state[ROBOT, POS, axis], state[ROBOT, VEL, axis], state[ROBOT, FORCE, axis] = x, v, sensed


@exact
def _wall_force(p: Any, surface: float, x: float, v: float) -> float:
    """A Kelvin-Voigt wall's force on the tool."""
    depth = p.wall_side * (x - surface)
    push = p.wall_stiffness * depth + p.wall_damping * p.wall_side * v
    return -p.wall_side * push if p.wall_pulls or (depth > 0 and push > 0) else 0.0


@exact
def _limit(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)


@exact
def smooth(last: float, value: float, weight: float) -> float:
    smoothed = last + weight * (value - last)
    return smoothed if abs(smoothed) > 1e-12 else 0.0  # At rest it would decay into slow subnormal numbers.
