"""Random plants, so that training data covers rigs and operators that no recording does."""

import numpy as np

from tisim.core.trace import POS
from tisim.plant.settings import PlantSettings
from tisim.plant.stability import delay_margin_s
from tisim.plant.stepper import HUMAN, Plant, Wall

MIN_DELAY_MARGIN_S = 0.005
"""Well beyond the generator's round trip of two ticks."""


def random_plant(rng: np.random.Generator) -> PlantSettings:
    """A plant that is stable on an ideal link, from a light desktop device to a heavy, slow arm."""

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def sometimes(chance: float, low: float, high: float) -> float:
        return between(low, high) if rng.random() < chance else 0.0

    heft = between(1, 25) if rng.random() < 0.35 else 1.0
    device_mass, hand_mass = heft * between(0.05, 0.5), between(0.1, 0.8)
    mass, follower_mass = device_mass + hand_mass, heft * between(0.08, 0.8)
    hand_rad_per_s, servo_rad_per_s = between(15, 50) / heft**0.3, between(35, 200) / heft**0.4
    hand_stiffness, follower_stiffness = mass * hand_rad_per_s**2, follower_mass * servo_rad_per_s**2
    wall_stiffness = follower_stiffness * between(0.03, 40)
    reach = between(0.005, 0.06) * heft**0.5
    effort = hand_stiffness * reach
    plant = PlantSettings(
        tempo=rng.triangular(0.25, 1.3, 2.2) / heft**0.25,
        reach=reach,
        press_depth=reach * between(0.1, 1.2),
        irregularity=between(0.025, 0.6),
        tremor=reach * between(2e-4, 6e-3),
        tremor_hz=rng.uniform(6, 12),
        hand_mass=hand_mass,
        hand_stiffness=hand_stiffness,
        hand_damping=2 * mass * hand_rad_per_s * between(0.3, 0.9),
        device_mass=device_mass,
        device_damping=device_mass * between(1, 30) / heft**0.3,
        device_friction=effort * sometimes(0.85, 0.002, 0.08),
        force_gain=1.0 if rng.random() < 0.6 else between(0.1, 1),
        force_limit=effort * between(0.4, 5),
        follower_mass=follower_mass,
        follower_stiffness=follower_stiffness,
        follower_damping=2 * follower_mass * servo_rad_per_s * between(0.3, 1.1),
        follower_friction=follower_stiffness * reach * sometimes(0.85, 0.001, 0.04),
        follower_force_limit=None,
        tool_mass=follower_mass * between(0.02, 0.5),
        drag=follower_mass * between(0.3, 20),
        wall_stiffness=wall_stiffness,
        wall_damping=2 * np.sqrt(wall_stiffness * follower_mass) * between(0.03, 0.5),
        wall_friction=between(0.05, 0.6),
        wall_roughness=reach * sometimes(0.5, 1e-4, 2e-3),
        wall_pulls=wall_stiffness < follower_stiffness and rng.random() < 0.25,
        encoder_step=reach * sometimes(0.9, 3e-5, 5e-3),
        velocity_filter_hz=between(8, 300),
        force_filter_hz=between(25, 500),
        force_noise=effort * between(5e-5, 8e-3),
    )
    while not (_has_margin(plant) and _settles(plant)):
        plant = plant.model_copy(update={"force_gain": 0.7 * plant.force_gain})
    return plant


def _has_margin(plant: PlantSettings) -> bool:
    """Whether the loop is stable with gain to spare, both on the wall and off it."""
    harder = plant.model_copy(update={"force_gain": 1.5 * plant.force_gain})
    free = harder.model_copy(update={"wall_stiffness": 0.0, "wall_damping": 0.0})
    return min(delay_margin_s(harder), delay_margin_s(free)) > MIN_DELAY_MARGIN_S


def _settles(settings: PlantSettings) -> bool:
    """Whether the handle comes to rest after a tap and hold. The follower's friction can keep it bouncing."""
    for depth in (0.5 * settings.press_depth, 2 * settings.press_depth):
        path = np.interp(np.arange(4000), [0, 200], [settings.reach, -depth])[:, None]
        plant = Plant(settings, path, 1000.0, Wall(axis=0), np.random.default_rng(0))
        plant.advance(len(path), plant.signals, lag=1)
        if np.ptp(plant.signals[HUMAN, -1000:, POS]) > 0.01 * settings.reach + 2 * settings.encoder_step:
            return False
    return True
