"""What the link and the predictor did to the hand, the tool and the wall."""

from functools import cached_property
from typing import Any

import numpy as np

from tisim.core.trace import FORCE, POS
from tisim.metrics.scores import ratio
from tisim.plant.stepper import HUMAN, ROBOT
from tisim.simulation.loop import ClosedLoop
from tisim.simulation.result import Result

TRAVEL_WINDOW_S = 2.0
MAX_TRAVEL_RATIO = 1.5
"""A run is stable while `travel_ratio` stays under this."""
LEAST_TRAVEL_M = 0.002
"""An operator who aims to move less in a window is credited with this much."""


class LoopResult(Result):
    """A closed-loop run. `trace` holds what both sides really did, and `metrics` has more columns."""

    def __init__(self, loop: ClosedLoop, *run: Any) -> None:
        super().__init__(loop.trace, *run)
        self.wall, self._given = loop.plant.wall, loop.given
        self.metrics = self.metrics.assign(**loop_metrics(loop))

    @cached_property
    def provenance(self) -> dict[str, Any]:
        provenance: dict[str, Any] = super().provenance | {"trace_sha256": self._given.digest}
        if self._given.origin is None:
            side, axis = "above" if self.wall.side > 0 else "below", self.trace.axes[self.wall.axis]
            provenance["notes"].append(
                f"{self.trace.name}: both sides are simulated; the operator aims at the recorded human "
                f"positions, and the wall is solid {side} {axis} = {self.wall.position:.4g} m"
            )
        return provenance


def loop_metrics(loop: ClosedLoop) -> dict[str, Any]:
    """The figures of the whole loop, which both streams' rows share."""
    plant, scored = loop.plant, loop.given.recorded
    signals, reference, applied = plant.signals, loop.reference(), loop.applied()

    def rms_error(side: int, quantity: int) -> float:
        errors = signals[side, scored, quantity] - reference[side, scored, quantity]
        return float(np.sqrt(np.square(errors).sum(axis=1).mean()))

    travel = travel_ratio(signals[:, :, POS], plant.path, loop.given.rate)
    return {
        "position_error_mm": 1e3 * rms_error(ROBOT, POS),
        "force_error_n": rms_error(HUMAN, FORCE),
        "penetration_mm": 1e3 * plant.wall.depth(signals[ROBOT, scored, POS]).max(initial=0),
        "peak_force_n": np.linalg.norm(signals[ROBOT, scored, FORCE], axis=1).max(),
        "displayed_stiffness_n_per_m": _displayed_stiffness(loop, applied[ROBOT, :, FORCE]),
        "injected_energy_j": injected_energy(signals, applied).sum(),
        "travel_ratio": travel,
        "stable": travel < MAX_TRAVEL_RATIO,
    }


def injected_energy(signals: np.ndarray, applied: np.ndarray) -> np.ndarray:
    """Per step, the net joules that leave the link's two ports. Both arrays are (2, ticks, 3, axes)."""
    on_handle = applied[ROBOT, :-1, FORCE] * np.diff(signals[HUMAN, :, POS], axis=0)
    on_wall = -signals[ROBOT, 1:, FORCE] * np.diff(applied[HUMAN, :, POS], axis=0)
    return (on_handle + on_wall).sum(axis=1)


def travel_ratio(positions: np.ndarray, aim: np.ndarray, rate: float) -> float:
    """How many times as far as intended the handle or the tool moves, in its worst window.

    `positions` is (2, ticks, axes) and `aim` is (ticks, axes). The handle is held against the aim's travel
    in the same window, or in an average one if that is more. The tool runs behind by the link's delay,
    so it is held against the busiest window.
    """
    window = max(1, min(round(TRAVEL_WINDOW_S * rate), len(aim) - 1))

    def travel(path: np.ndarray) -> np.ndarray:
        distance = np.r_[0.0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))]
        return distance[window:] - distance[:-window]

    intended = travel(aim)
    intended = np.maximum(intended, max(intended.mean(), LEAST_TRAVEL_M))
    return float(
        max((travel(positions[HUMAN]) / intended).max(), travel(positions[ROBOT]).max() / intended.max())
    )


def _displayed_stiffness(loop: ClosedLoop, force: np.ndarray) -> float:
    """The least-squares slope, through zero, of the displayed force on the handle's depth in the wall."""
    wall, limit = loop.plant.wall, loop.settings.force_limit
    depth = wall.depth(loop.plant.signals[HUMAN, :, POS])
    depth = depth * (loop.given.recorded & ((depth > 0) | loop.settings.wall_pulls))
    push = -wall.side * loop.settings.force_gain * force[:, wall.axis]
    if limit is not None:
        push = push.clip(-limit, limit)
    return float(ratio(push @ depth, depth @ depth))
