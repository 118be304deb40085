"""The delay that the linear plant tolerates in contact, from its characteristic equation.

With the tool on the wall and no friction, limit or encoder step, the loop obeys 1 + L(s) exp(-s T) = 0,
where T is the delay there and back. Nothing here runs the stepper, so each is a check on the other.
"""

import numpy as np

from tisim.plant.settings import PlantSettings
from tisim.plant.stepper import filter_weight


def open_loop(p: PlantSettings, omega: np.ndarray, rate: float) -> np.ndarray:
    """L at `omega` rad/s: the handle's motion, by way of the follower and the wall, back to its motion."""
    s = 1j * omega
    tick = np.exp(-s / rate)

    def low_pass(corner_hz: float | None) -> np.ndarray:
        weight = filter_weight(corner_hz, rate)
        return weight / (1 - (1 - weight) * tick)

    hold = (1 - tick) * rate / s
    command = p.follower_stiffness + p.follower_damping * (1 - tick) * rate * low_pass(p.velocity_filter_hz)
    load = p.wall_stiffness + (p.wall_damping + p.drag) * s + p.tool_mass * s**2
    follower = p.follower_mass * s**2 + p.follower_damping * s + p.follower_stiffness + load
    hand = (p.hand_mass + p.device_mass) * s**2 + (p.hand_damping + p.device_damping) * s + p.hand_stiffness
    return p.force_gain * hold**2 * command * load * low_pass(p.force_filter_hz) / (follower * hand)


def delay_margin_s(plant: PlantSettings, rate: float = 1000.0) -> float:
    """The least round-trip delay that is unstable: 0 if no delay is stable, infinite if every one is."""
    omega = np.geomspace(0.01, np.pi * rate, 4000)
    loop = open_loop(plant, omega, rate)
    phase_margin = np.pi + np.unwrap(np.angle(loop))
    crossovers = np.flatnonzero(np.diff(np.abs(loop) > 1))
    return max(0.0, float(np.min(phase_margin[crossovers] / omega[crossovers], initial=np.inf)))
