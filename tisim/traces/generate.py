"""Generated traces: the plant, run over an ideal link with a lag of one step."""

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.limits import MAX_SAMPLES
from tisim.core.trace import STREAMS, Origin, Trace
from tisim.plant.operator import CYCLES, intended_path
from tisim.plant.settings import PlantSettings
from tisim.plant.stepper import Plant, Wall
from tisim.plant.variety import random_plant

__all__ = ["RATE", "TASKS", "generate", "random_plant", "task_plant"]

TASKS = tuple(CYCLES)
RATE = 1000.0


def generate(task: str, duration_ns: int, seed: int, plant: PlantSettings | None = None) -> Trace:
    """A three-axis trace of both sides at 1 kHz. A longer trace starts with the shorter one."""
    samples = round(duration_ns * RATE / SECOND)
    if task not in TASKS:
        raise InputError(f"there is no generated task '{task}'; the tasks are {', '.join(TASKS)}")
    if not 2 <= samples <= MAX_SAMPLES:
        raise InputError(
            f"duration: a generated trace lasts from 2ms to {MAX_SAMPLES / RATE:g}s, "
            f"not {duration_ns / SECOND:g}s"
        )
    if seed < 0:
        raise InputError(f"the seed of a generated trace must be 0 or more, not {seed}")
    plant = plant or PlantSettings()
    stepper = task_plant(task, samples, seed, plant)
    stepper.advance(samples, stepper.signals, lag=1)
    signals = dict(zip(STREAMS, stepper.signals, strict=True))
    origin = Origin(task, seed, plant.model_dump(exclude_defaults=True))
    return Trace(f"generated/{task}", RATE, signals, generated=True, origin=origin)


def task_plant(task: str, samples: int, seed: int, settings: PlantSettings) -> Plant:
    """The plant at rest, with an operator about to carry out `task`."""
    operator_rng, sensor_rng = np.random.default_rng([seed, TASKS.index(task)]).spawn(2)
    path = intended_path(task, samples, RATE, settings, operator_rng)
    return Plant(settings, path, RATE, Wall(), sensor_rng)
