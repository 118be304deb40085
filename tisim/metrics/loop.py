"""What the link and the predictor did to the hand, the tool and the wall."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tisim.core.jit import exact, vectorised
from tisim.core.trace import FORCE, POS
from tisim.metrics.ringing import Press, judge
from tisim.metrics.scores import ratio
from tisim.plant.settings import PlantSettings
from tisim.plant.stepper import HUMAN, MAX_FORCE_N, ROBOT, Wall

TRAVEL_WINDOW_S = 2.0
LEAST_TRAVEL_M = 0.002
"""An operator who aims to move less in a window is credited with this much."""
PRESS_SHARE = 0.2
"""The operator presses while, on an ideal link, the handle is deeper than this share of its deepest."""


@dataclass(frozen=True)
class LoopRecord:
    """A closed-loop run. The first three arrays are (2, ticks, 3, axes): the human's, then the robot's."""

    signals: np.ndarray
    """What both sides did."""
    reference: np.ndarray
    """What they would have done on an ideal link."""
    applied: np.ndarray
    """What acted on the other side during each step."""
    aim: np.ndarray
    """(ticks, axes): where the operator wanted the hand."""
    round_trip: np.ndarray
    """(ticks,): the ages, in ticks, of the newest samples that had reached the two ends, added."""
    scored: np.ndarray
    """(ticks,): false in the holes of a recording."""
    axes: np.ndarray
    """The indices of the axes that lengths and forces are taken over, which leaves out rotations."""
    rate: float
    wall: Wall
    settings: PlantSettings


def loop_metrics(run: LoopRecord) -> dict[str, Any]:
    """The figures of the whole loop. `stable` is None where the run cannot tell."""
    position_error, force_error, peak_force = _lengths(run.signals, run.reference, run.scored, run.axes)
    handle = run.wall.depth(run.signals[HUMAN, :, POS])
    tool = run.wall.depth(run.signals[ROBOT, :, POS])
    push = _displayed_push(run, run.applied)
    travel = travel_ratio(run.signals[:, :, POS], run.aim, run.rate, run.axes)
    ideal_travel = travel_ratio(run.reference[:, :, POS], run.aim, run.rate, run.axes)
    growth, stable = judge(_press(run, handle, tool, push), travel, ideal_travel)
    inside = handle * (run.scored & ((handle > 0) | run.settings.wall_pulls))
    return {
        "position_error_mm": 1e3 * position_error,
        "force_error_n": force_error,
        "penetration_mm": 1e3 * tool.max(initial=0, where=run.scored),
        "peak_force_n": peak_force,
        "displayed_stiffness_n_per_m": float(ratio(push @ inside, inside @ inside)),
        "injected_energy_j": injected_energy(run.signals, run.applied).sum(),
        "travel_ratio": travel,
        "ringing_growth_per_s": growth,
        "stable": stable,
    }


def _displayed_push(run: LoopRecord, received: np.ndarray) -> np.ndarray:
    """The force with which the device pushes the hand out of the wall, (ticks,)."""
    push = -run.wall.side * run.settings.force_gain * received[ROBOT, :, FORCE, run.wall.axis]
    return push.clip(-_force_limit(run), _force_limit(run))


def _force_limit(run: LoopRecord) -> float:
    return MAX_FORCE_N if run.settings.force_limit is None else run.settings.force_limit


def _press(run: LoopRecord, handle: np.ndarray, tool: np.ndarray, push: np.ndarray) -> Press:
    fastened, limit = run.settings.wall_pulls, _force_limit(run)
    ideal = run.wall.depth(run.reference[HUMAN, :, POS])
    pressing = (ideal > max(PRESS_SHARE * ideal.max(), 0)) | fastened
    at_limit = (handle <= 0) & (not fastened)
    if (saturated := np.abs(push) >= limit).any():
        at_limit |= saturated & (np.abs(_displayed_push(run, run.reference)) < 0.8 * limit)
    return Press(
        handle=handle,
        aim=run.wall.depth(run.aim),
        pressing=pressing & (run.settings.wall_stiffness > 0),
        at_limit=at_limit,
        touched=fastened or bool(tool.max() > 0),
        round_trip=run.round_trip,
        rate=run.rate,
    )


@vectorised
def _lengths(
    signals: np.ndarray, reference: np.ndarray, scored: np.ndarray, axes: np.ndarray
) -> tuple[float, float, float]:
    """The RMS errors of the tool's position and of the hand's force, and the tool's greatest force."""
    position = force = peak = 0.0
    for n in range(len(scored)):
        if scored[n]:
            sensed = 0.0
            for axis in axes:
                position += (signals[ROBOT, n, POS, axis] - reference[ROBOT, n, POS, axis]) ** 2
                force += (signals[HUMAN, n, FORCE, axis] - reference[HUMAN, n, FORCE, axis]) ** 2
                sensed += signals[ROBOT, n, FORCE, axis] ** 2
            peak = max(peak, sensed)
    ticks = scored.sum()
    return np.sqrt(position / ticks), np.sqrt(force / ticks), np.sqrt(peak)


@exact
def injected_energy(signals: np.ndarray, applied: np.ndarray) -> np.ndarray:
    """Per step, the net joules that leave the link's two ports. Both arrays are (2, ticks, 3, axes)."""
    joules = np.zeros(signals.shape[1] - 1)
    for n in range(len(joules)):
        for axis in range(signals.shape[3]):
            handle_moves = signals[HUMAN, n + 1, POS, axis] - signals[HUMAN, n, POS, axis]
            command_moves = applied[HUMAN, n + 1, POS, axis] - applied[HUMAN, n, POS, axis]
            joules[n] += applied[ROBOT, n, FORCE, axis] * handle_moves
            joules[n] -= signals[ROBOT, n + 1, FORCE, axis] * command_moves
    return joules


def travel_ratio(
    positions: np.ndarray, aim: np.ndarray, rate: float, axes: np.ndarray | None = None
) -> float:
    """How many times as far as intended the handle or the tool moves, in its worst window.

    `positions` is (2, ticks, axes) and `aim` is (ticks, axes). The handle is held against the aim's travel
    in the same window, or in an average one if that is more. The tool runs behind by the link's delay,
    so it is held against the busiest window.
    """
    window = max(1, min(round(TRAVEL_WINDOW_S * rate), len(aim) - 1))
    chosen = np.arange(aim.shape[1]) if axes is None else axes
    intended, handle, tool = (_travel(path, chosen, window) for path in (aim, *positions))
    intended = np.maximum(intended, max(intended.mean(), LEAST_TRAVEL_M))
    return float(max((handle / intended).max(), tool.max() / intended.max()))


@vectorised
def _travel(path: np.ndarray, axes: np.ndarray, window: int) -> np.ndarray:
    """The length of `path` (ticks, axes) in every stretch of `window` steps."""
    distance = np.zeros(len(path))
    for n in range(1, len(path)):
        square = 0.0
        for axis in axes:
            square += (path[n, axis] - path[n - 1, axis]) ** 2
        distance[n] = distance[n - 1] + np.sqrt(square)
    return distance[window:] - distance[:-window]
