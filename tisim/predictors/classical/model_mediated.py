"""`model_mediated`: learns the wall from the robot's samples, and renders it at the local position."""

from typing import Any

import numpy as np
from pydantic import Field

from tisim.core.jit import exact
from tisim.core.settings import Settings
from tisim.core.trace import FORCE, POS, VEL
from tisim.core.units import Duration
from tisim.plant.settings import PlantSettings
from tisim.predictors.local import LocalPredictor

SETTLING_S = 0.03
"""A push must last this long to count as contact. The tool's own inertia gives shorter ones."""
FADE_IN_S = 0.2
"""The contact time over which a new model takes over from the held force, to spare the hand a jolt."""
SLIDING_M_PER_S = 0.005
"""Above this speed along the wall, the force along it is taken for sliding friction."""

_MODEL = np.dtype(
    [
        (name, float)
        for name in (
            *("threshold", "settling", "fade_in", "memory", "servo_compliance"),
            *("axis", "sign", "streak", "count", "slides"),
            *("position", "force", "covariance", "variance", "friction"),
        )
    ]
)
"""Constants, with times in samples; the current push; and the running moments of the contact."""


class ModelMediatedOptions(Settings):
    contact_force: float = Field(0.5, gt=0)
    memory: Duration = Field(2_000_000_000, gt=0)


class ModelMediated(LocalPredictor):
    """One flat wall across one axis, with a stiffness and dry friction. The follower's side holds."""

    Options = ModelMediatedOptions

    def __init__(self, options: ModelMediatedOptions) -> None:
        self.options = options

    def connect(self, plant: PlantSettings) -> None:
        rate = self.info.rate
        self._newest = np.empty(0)
        self._model = np.zeros(1, _MODEL)
        self._model["threshold"] = self.options.contact_force
        self._model["settling"], self._model["fade_in"] = SETTLING_S * rate, FADE_IN_S * rate
        self._model["memory"] = max(self.options.memory * 1e-9 * rate, 1)
        self._model["servo_compliance"] = 1 / plant.follower_stiffness

    def mediate(self, arrived: np.ndarray, local: np.ndarray) -> np.ndarray | None:
        if self.info.stream == "human":
            return None
        if len(arrived):
            self._newest = arrived[-1]
        sample = self._newest.copy()
        return sample if _mediate(self._model, arrived, local, sample) else None


@exact
def _mediate(models: np.ndarray, arrived: np.ndarray, local: np.ndarray, sample: np.ndarray) -> bool:
    """Learn from `arrived`, then move `sample` from the newest one to the model's. False without a model."""
    model = models[0]
    for n in range(len(arrived)):
        _learn(model, arrived[n])
    if model.count == 0:
        return False
    # Position is regressed on force, not the reverse, which stays well conditioned for a rigid wall.
    compliance = max(-model.covariance / (model.variance + (model.threshold / 3) ** 2), 0.0)
    surface, normal = model.position + compliance * model.force, int(model.axis)
    push = (surface - local[POS, normal]) / (compliance + model.servo_compliance)
    if push * model.force < 0:
        push = 0.0
    trust = min(model.count / model.fade_in, 1.0)
    for axis in range(sample.shape[1]):
        position, velocity = local[POS, axis], local[VEL, axis]
        # Along the wall, the tool is taken to stick where it was last seen, until friction gives way.
        grip = model.friction * abs(push)
        force = min(max((sample[POS, axis] - position) / model.servo_compliance, -grip), grip)
        if axis == normal and push != 0:
            position, force = surface - compliance * push, push
            velocity *= compliance / (compliance + model.servo_compliance)
        sample[POS, axis] += trust * (position - sample[POS, axis])
        sample[VEL, axis] += trust * (velocity - sample[VEL, axis])
        sample[FORCE, axis] += trust * (force - sample[FORCE, axis])
    return True


@exact
def _learn(model: Any, sample: np.ndarray) -> None:
    """Add one of the robot's samples to the exponentially weighted moments, if it shows settled contact."""
    axis = 0
    for other in range(sample.shape[1]):
        if abs(sample[FORCE, other]) > abs(sample[FORCE, axis]):
            axis = other
    force = sample[FORCE, axis]
    direction = (axis + 1) * np.sign(force) if abs(force) > model.threshold else 0.0
    model.streak = model.streak + 1 if direction == model.sign else 0
    model.sign = direction
    if direction == 0 or model.streak < model.settling:
        return
    if axis != model.axis or force * model.force < 0:
        model.count = model.slides = model.friction = 0
    model.axis, model.count = axis, model.count + 1
    weight = 1 / min(model.count, model.memory)
    moved, pushed = sample[POS, axis] - model.position, force - model.force
    model.position += weight * moved
    model.force += weight * pushed
    model.covariance = (1 - weight) * (model.covariance + weight * moved * pushed)
    model.variance = (1 - weight) * (model.variance + weight * pushed * pushed)
    for other in range(sample.shape[1]):
        if other != axis and abs(sample[VEL, other]) > SLIDING_M_PER_S:
            model.slides = min(model.slides + 1, model.memory)
            model.friction += (abs(sample[FORCE, other] / force) - model.friction) / model.slides
