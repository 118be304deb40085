"""Where the operator wants the hand to be: overlapping minimum-jerk strokes, corrections and tremor.

The wall is the plane z = 0, and is solid below.
"""

from typing import NamedTuple

import numpy as np

from tisim.core.jit import exact
from tisim.plant.settings import PlantSettings


class Stroke(NamedTuple):
    """One movement of a task's cycle, at tempo 1."""

    interval_s: float
    """The time until the next stroke starts."""
    duration_s: float
    """Shorter than the interval leaves a pause; longer blends into the next stroke."""
    sweep: float = 0.0
    """The target along the wall, in reaches."""
    lift: float = 0.0
    """The target above the wall, in reaches."""
    press: float = 0.0
    """The target behind the wall, in press depths."""


CYCLES = {
    "tap_and_hold": (Stroke(1.4, 0.45, press=1), Stroke(0.8, 0.55, lift=1)),
    "tap_and_hold_fast": (Stroke(0.65, 0.28, press=1), Stroke(0.4, 0.35, lift=1)),
    "tap_and_hold_slow": (Stroke(2.8, 0.9, press=1), Stroke(1.6, 1.1, lift=1)),
    "tapping": (Stroke(0.27, 0.36, press=0.7), Stroke(0.33, 0.4, lift=0.7)),
    "dragging": (Stroke(0.8, 0.95, sweep=1, press=0.7), Stroke(0.8, 0.95, sweep=-1, press=0.6)),
    "free_motion": (Stroke(0.4, 0.52, sweep=0.5, lift=4), Stroke(0.4, 0.52, sweep=-0.5, lift=3)),
}
CORRECTION_INTERVAL_S = 0.3
TREMOR_BANDWIDTH_HZ = 3.0
MAX_DEVIATIONS = 2.0
"""Random draws are cut off here, which bounds how short a stroke can be."""


def intended_path(
    task: str, samples: int, rate: float, plant: PlantSettings, rng: np.random.Generator
) -> np.ndarray:
    """The hand's equilibrium position, shape (samples, 3). A longer path starts with the shorter one."""
    stroke_rng, correction_rng, tremor_rng = rng.spawn(3)
    seconds = samples / rate
    path = tremor_rng.standard_normal((samples, 3))
    _resonate(path, *_tremor_filter(plant, rate))
    path += _rest_position(task, plant)
    for starts, durations, targets in (
        _task_strokes(task, seconds, plant, stroke_rng),
        _corrections(seconds, plant, correction_rng),
    ):
        _add_strokes(path, starts * rate, durations * rate, np.diff(targets, axis=0, prepend=0.0))
    return path


def _rest_position(task: str, plant: PlantSettings) -> np.ndarray:
    height = 0.0 if plant.wall_pulls else plant.reach * max(CYCLES[task][-1].lift, 0.5)
    return np.array([0.0, 0.0, height])


def _task_strokes(
    task: str, seconds: float, plant: PlantSettings, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Start times (n,), durations (n,) and targets (n, 3), the last measured from the rest position."""
    cycle = np.array(CYCLES[task])
    heading = rng.uniform(0.3, 1.2)
    slant_x, slant_y = rng.uniform(0.1, 0.3, 2) * rng.choice([-1, 1], 2)
    shortest_cycle_s = cycle[:, 0].sum() / plant.tempo * np.exp(-MAX_DEVIATIONS * plant.irregularity)
    interval, duration, sweep, lift, press = np.tile(cycle, (int(seconds / shortest_cycle_s) + 2, 1)).T
    pace, haste, size, depth, aim_x, aim_y = plant.irregularity * _habits(len(interval), 6, rng)

    interval = interval / plant.tempo * np.exp(pace)
    duration = duration / plant.tempo * np.exp(0.7 * pace + 0.4 * haste)
    height = plant.reach * lift + plant.reach * np.minimum(lift, 1) * np.expm1(0.7 * size)
    along = plant.reach * sweep * np.exp(0.7 * size)
    targets = np.column_stack(
        [
            along * np.cos(heading) + slant_x * height + 0.6 * plant.reach * aim_x,
            along * np.sin(heading) + slant_y * height + 0.6 * plant.reach * aim_y,
            height - plant.press_depth * press * np.exp(depth),
        ]
    )
    return np.cumsum(interval) - interval, duration, targets - _rest_position(task, plant)


def _habits(strokes: int, kinds: int, rng: np.random.Generator) -> np.ndarray:
    """Deviations of about unit size, shape (kinds, strokes), that partly persist from stroke to stroke."""
    memory = np.r_[1.0, 0.35 * 0.85 ** np.arange(15)]
    draws = rng.standard_normal((strokes + len(memory) - 1, kinds)).T
    habits = np.array([np.convolve(row, memory / np.linalg.norm(memory), "valid") for row in draws])
    return habits.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)


def _corrections(
    seconds: float, plant: PlantSettings, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Small submovements at random times, in the form of `_task_strokes`."""
    draws = rng.uniform(-1, 1, (int(2 * seconds / CORRECTION_INTERVAL_S) + 1, 4))
    interval = CORRECTION_INTERVAL_S * (1 + 0.5 * draws[:, 0])
    size = 0.15 * plant.irregularity * plant.reach
    return np.cumsum(interval) - interval, 1.5 * interval, size * draws[:, 1:]


def _tremor_filter(plant: PlantSettings, rate: float) -> tuple[float, float, float]:
    """The gain and feedback of the resonator that turns unit white noise into tremor of the stated RMS."""
    radius = np.exp(-np.pi * TREMOR_BANDWIDTH_HZ / rate)
    first, second = 2 * radius * np.cos(2 * np.pi * plant.tremor_hz / rate), -(radius**2)
    variance = (1 - second) / ((1 + second) * ((1 - second) ** 2 - first**2))
    return plant.tremor / np.sqrt(variance), first, second


@exact
def _resonate(noise: np.ndarray, gain: float, first: float, second: float) -> None:
    for axis in range(3):
        last = before = 0.0
        for n in range(len(noise)):
            last, before = gain * noise[n, axis] + first * last + second * before, last
            noise[n, axis] = last


@exact
def _add_strokes(path: np.ndarray, starts: np.ndarray, durations: np.ndarray, moves: np.ndarray) -> None:
    """Add minimum-jerk moves (strokes, 3) to `path`. Times are in ticks, and `starts` ascend."""
    for axis in range(3):
        finished, oldest = 0.0, 0
        for n in range(len(path)):
            while oldest < len(starts) and n >= starts[oldest] + durations[oldest]:
                finished += moves[oldest, axis]
                oldest += 1
            position, stroke = finished, oldest
            while stroke < len(starts) and starts[stroke] < n:
                t = min((n - starts[stroke]) / durations[stroke], 1.0)
                position += moves[stroke, axis] * t * t * t * (10 - t * (15 - 6 * t))
                stroke += 1
            path[n, axis] += position
