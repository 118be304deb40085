"""A plant whose operator moves as the human of a recording did, and presses as hard as its robot did."""

from typing import NamedTuple

import numpy as np

from tisim.core.errors import InputError
from tisim.core.jit import exact
from tisim.core.trace import FORCE, POS, Stream, Trace
from tisim.plant.settings import LoopSettings
from tisim.plant.stepper import Plant, Wall, smooth

CONTACT_FORCE_N = 0.5
"""A recorded force that varies by less than this is taken for friction and offset."""
ONSET_SHARE = 0.25
"""Contact counts from this share of the way between the recording's resting force and its peak."""
END_SHARE = 0.2
"""The part of the travel that counts as one of its ends."""
PRESS_TIME_S = 0.15
"""The time in which the operator builds up a press. Faster changes of force are impacts, not intent."""
RESTORED = 0.75
"""How much of a peak that smoothing flattens is put back, as a power. A tap gets the rest from its impact."""
HEADROOM = 2.0
"""Force limits that were not set are raised to this multiple of the recorded peak."""
MAX_TRAVEL_M = 10.0
EASE_IN_S = 0.3


class Contact(NamedTuple):
    """What a recording shows of the robot's surroundings."""

    force: np.ndarray
    """(samples, axes): the force, without single glitches. Zeros if none was recorded."""
    strength: np.ndarray
    """(samples,): the length of that vector."""

    @property
    def peak(self) -> float:
        return float(self.strength.max())

    @property
    def happens(self) -> bool:
        return bool(np.ptp(self.strength) >= CONTACT_FORCE_N)


def recorded_plant(trace: Trace, settings: LoopSettings) -> Plant:
    """The plant at rest, at the recording's rate and with its axes."""
    path, contact = _positions(trace), recorded_contact(trace)
    wall = _place_wall(trace, path, contact, settings)
    settings = _strong_enough(settings, contact.peak)
    recorded_depth = depth = wall.depth(path)
    if contact.happens and not settings.wall_pulls:
        depth = _pressing(depth, contact.strength, settings, trace.rate)
    if depth[0] > 0 or settings.wall_pulls:
        # Starting anywhere but on the surface would fire the tool off it.
        eased = np.minimum(np.arange(len(path)) / (EASE_IN_S * trace.rate), 1)
        depth = depth - depth[0] * (0.5 + 0.5 * np.cos(np.pi * eased))
    path[:, wall.axis] += wall.side * (depth - recorded_depth)
    return Plant(settings, path, trace.rate, wall, np.random.default_rng(0))


def recorded_contact(trace: Trace) -> Contact:
    """From the robot's force or, where that was not recorded, the human's. Torques count only if all are."""
    moving = trace.groups[0]
    stream: Stream = "robot" if trace.present("robot")[FORCE, moving].any() else "human"
    force = np.zeros((len(trace), len(trace.axes)))
    force[:, moving] = _bridged(trace.signals[stream][:, FORCE, moving], trace.recorded)
    before, now, after = force[:-2], force[1:-1], force[2:]
    force[1:-1] = now.clip(np.minimum(before, after), np.maximum(before, after))  # a median of three
    if len(force) > 2:
        force[[0, -1]] = force[[1, -2]]
    return Contact(force, _lengths(force))


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def _place_wall(trace: Trace, path: np.ndarray, contact: Contact, settings: LoopSettings) -> Wall:
    """At the end of the travel where the force was larger, and where that force set in."""
    axis = _wall_axis(trace, path, contact, settings.wall_axis)
    position, strength = path[:, axis], contact.strength
    low, high = float(position.min()), float(position.max())
    if settings.wall_position is not None:
        return Wall(axis, settings.wall_position, 1 if settings.wall_position > (low + high) / 2 else -1)
    end = END_SHARE * (high - low)
    near_low, near_high = position <= low + end, position >= high - end
    side = 1 if np.mean(strength[near_high] ** 2) > np.mean(strength[near_low] ** 2) else -1
    furthest, clear = (high, near_low) if side > 0 else (low, near_high)
    if contact.happens:
        change = _lengths(contact.force - contact.force[clear].mean(axis=0))  # whatever the sensor's offset
        touching = change >= ONSET_SHARE * change.max()
        depths = side * position[touching]
        early = len(depths) // 10
        return Wall(axis, side * float(np.partition(depths, early)[early]), side)
    if contact.peak > 0 and not settings.wall_pulls:  # Free motion: the wall is out of reach.
        return Wall(axis, furthest + side * max(high - low, 0.01), side)
    return Wall(axis, furthest - side * end, side)


def _wall_axis(trace: Trace, path: np.ndarray, contact: Contact, chosen: str | None) -> int:
    """By default that of the widest force, or without one of the widest travel."""
    moving = [axis for axis in trace.groups[0] if trace.present("human")[POS, axis]]
    if not moving:
        raise InputError(f"{trace.name}: closed loop needs the human's positions, and has only rotations")
    names = [trace.axes[axis] for axis in moving]
    if chosen is None:
        return int(max(moving, key=lambda axis: (np.ptp(contact.force[:, axis]), np.ptp(path[:, axis]))))
    if chosen not in names:
        raise InputError(f"loop.wall_axis: in {trace.name} a wall can block only {', '.join(names)}")
    return trace.axes.index(chosen)


def _strong_enough(settings: LoopSettings, peak: float) -> LoopSettings:
    """A rig that recorded a force could exert it."""
    limits = {"force_limit", "follower_force_limit"} - settings.model_fields_set
    return settings.model_copy(
        update={name: max(getattr(settings, name), HEADROOM * peak) for name in limits}
    )


def _pressing(depth: np.ndarray, strength: np.ndarray, p: LoopSettings, rate: float) -> np.ndarray:
    """How far behind the wall to aim, (samples,), for the tool to press with the recorded force.

    A recorded position is where the hand was, not where it aimed: against a rigid wall it hardly moves.
    So behind the wall the aim follows the force, by the give of the hand, the servo and the wall in series.
    """
    # The hand's damping would turn a sudden aim into a blow, so the aim lags by the hand's time constant.
    lag = p.hand_damping / p.hand_stiffness * rate
    force = _smoothed(strength * (depth >= 0), PRESS_TIME_S * rate, lag)
    if not (force.any() and p.wall_stiffness):
        return depth
    force *= (strength[depth >= 0].max() / force.max()) ** RESTORED
    displayed = np.minimum(p.force_gain * force, np.inf if p.force_limit is None else p.force_limit)
    give = displayed / p.hand_stiffness + force / p.follower_stiffness + force / p.wall_stiffness
    return _smoothed(np.minimum(depth, 0), PRESS_TIME_S * rate / 3, 0.0) + give


@exact
def _smoothed(values: np.ndarray, span: float, lag: float) -> np.ndarray:
    """Three centred moving averages that together `span` so many samples, then a first-order `lag`."""
    half, last = round(span / 6), len(values) - 1
    for _ in range(3):
        before, values = values, np.empty(last + 1)
        total = before[0] * (half + 1) + before[np.minimum(np.arange(half), last)].sum()
        for n in range(last + 1):
            total += before[min(n + half, last)] - before[max(n - half - 1, 0)]
            values[n] = total / (2 * half + 1)
    for n in range(1, last + 1):
        values[n] = smooth(values[n - 1], values[n], 1 / (1 + lag))
    return values


def _positions(trace: Trace) -> np.ndarray:
    """The human's positions, (samples, axes)."""
    if not trace.present("human")[POS].any():
        raise InputError(f"{trace.name}: closed loop needs the human's positions, which this trace lacks")
    path = _bridged(trace.signals["human"][:, POS], trace.recorded)
    if (travel := max(np.ptp(path[:, axis]) for axis in trace.groups[0])) > MAX_TRAVEL_M:
        raise InputError(
            f"{trace.name}: closed loop takes positions in metres, and the human's span {travel:.3g}; "
            f"the most is {MAX_TRAVEL_M:g}"
        )
    return path


def _bridged(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A copy of `values` (samples, axes), with straight lines across the recording's holes."""
    if known.all():
        return np.array(values, float, order="C")
    ticks = np.arange(len(values))
    return np.column_stack([np.interp(ticks, ticks[known], column[known]) for column in values.T])
