"""A plant whose operator follows the human positions of a recording."""

import numpy as np

from tisim.core.errors import InputError
from tisim.core.trace import FORCE, POS, Trace
from tisim.plant.settings import LoopSettings
from tisim.plant.stepper import Plant, Wall

CONTACT_SHARE = 0.2
"""The part of the recorded travel that lies behind the wall."""
MAX_TRAVEL_M = 10.0
EASE_IN_S = 0.3


def recorded_plant(trace: Trace, settings: LoopSettings) -> Plant:
    """The plant at rest, at the recording's rate and with its axes."""
    path = _positions(trace)
    wall = place_wall(trace, settings)
    depth = wall.depth(path[0])
    if depth > 0 or settings.wall_pulls:
        # Starting anywhere but on the surface would fire the tool off it.
        fading = 0.5 + 0.5 * np.cos(np.pi * np.minimum(np.arange(len(path)) / (EASE_IN_S * trace.rate), 1))
        path[:, wall.axis] -= wall.side * depth * fading
    return Plant(settings, path, trace.rate, wall, np.random.default_rng(0))


def place_wall(trace: Trace, settings: LoopSettings) -> Wall:
    """Across the axis with the widest remote force, at the end of the travel where that force was larger."""
    positions = trace.signals["human"][trace.recorded, POS]
    forces = trace.signals["robot"][trace.recorded, FORCE]
    if settings.wall_axis is None:
        axis = int(np.lexsort((np.ptp(positions, axis=0), np.ptp(forces, axis=0)))[-1])
    elif settings.wall_axis in trace.axes:
        axis = trace.axes.index(settings.wall_axis)
    else:
        raise InputError(f"loop.wall_axis: {trace.name} has only {', '.join(trace.axes)}")
    position, force = positions[:, axis], np.abs(forces[:, axis])
    if settings.wall_position is not None:
        middle = (position.min() + position.max()) / 2
        return Wall(axis, settings.wall_position, 1 if settings.wall_position > middle else -1)
    margin = CONTACT_SHARE * np.ptp(position)
    low, high = float(position.min() + margin), float(position.max() - margin)
    if force[position >= high].mean() > force[position <= low].mean():
        return Wall(axis, high, 1)
    return Wall(axis, low, -1)


def _positions(trace: Trace) -> np.ndarray:
    """The human's positions (samples, axes), with straight lines across the recording's holes."""
    if not trace.present("human")[POS].any():
        raise InputError(f"{trace.name}: closed loop needs the human's positions, which this trace lacks")
    ticks, known = np.arange(len(trace)), trace.recorded
    path = np.column_stack(
        [np.interp(ticks, ticks[known], x[known]) for x in trace.signals["human"][:, POS].T]
    )
    if (travel := np.ptp(path, axis=0).max()) > MAX_TRAVEL_M:
        raise InputError(
            f"{trace.name}: closed loop takes positions in metres, and the human's span {travel:.3g}; "
            f"the most is {MAX_TRAVEL_M:g}"
        )
    return path
