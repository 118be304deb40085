"""Long generated runs for training, from ever new plants, by operators who may stop between strokes."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import argrelmin

from tisim.plant.operator import intended_path
from tisim.plant.settings import PlantSettings
from tisim.plant.stepper import Plant, Wall
from tisim.traces.generate import RATE, random_plant
from tisim.training.augment import between

GENERATED_TASKS = ("tapping", "dragging", "free_motion")
"""The tap-and-hold tasks are kept for testing."""
TASK_SHARES = (0.6, 0.2, 0.2)
SETTLING = 500
"""Samples at the start that are left out."""


def generated_runs(rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Each side of each run, (samples, 3, 3)."""
    while True:
        task, plant = str(rng.choice(GENERATED_TASKS, p=TASK_SHARES)), random_plant(rng)
        path = _path(task, int(between(rng, 6_000, 30_000)), plant, rng)
        stepper = Plant(plant, path, RATE, Wall(), rng)
        stepper.advance(len(path), stepper.signals, lag=1)
        yield from stepper.signals[:, SETTLING:]


def _path(task: str, samples: int, plant: PlantSettings, rng: np.random.Generator) -> np.ndarray:
    """The task's own path or, more often, one that pauses. The tremor goes on through a pause."""
    if rng.random() < 0.35:
        return intended_path(task, samples, RATE, plant, rng)
    strokes = intended_path(task, samples, RATE, plant.model_copy(update={"tremor": 0.0}), rng)
    tremor = intended_path(
        task, samples, RATE, plant.model_copy(update={"reach": 0.0, "press_depth": 0.0}), rng
    )
    return paused(strokes, rng) + tremor


def paused(path: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`path` (samples, axes), with rests where it turns. They are alike at every other turn."""
    speed = np.linalg.norm(np.diff(path, axis=0), axis=1)
    turns = argrelmin(speed, order=60)[0]
    habits = np.array([between(rng, 30, 2500), between(rng, 30, 2500)])
    rests = habits[np.arange(len(turns)) % 2] * np.exp(between(rng, 0.05, 0.8) * rng.normal(size=len(turns)))
    repeats = np.ones(len(path), int)
    repeats[turns] += (rests * (rng.random(len(turns)) < rng.uniform(0.3, 1.6))).astype(int)
    return gaussian_filter1d(np.repeat(path, repeats, axis=0)[: len(path)], 12, axis=0, mode="nearest")
