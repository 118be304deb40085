"""Closed loop: the plant as the source of both streams, driven by what the receivers render."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tisim.core.errors import InputError
from tisim.core.trace import STREAMS, Stream, Trace
from tisim.endpoints.receiver import Receiver
from tisim.plant.passivity import Arrivals, PassivityControl
from tisim.plant.recorded import recorded_plant
from tisim.plant.settings import LoopSettings
from tisim.plant.stepper import Plant
from tisim.predictors.base import Predictor
from tisim.predictors.local import LocalPredictor
from tisim.simulation.engine import Direction, Source
from tisim.traces.generate import task_plant

TASK_KEYS = ("tempo", "reach", "press_depth", "irregularity", "tremor", "tremor_hz")
RECORDING_KEYS = ("wall_axis", "wall_position")


def refuse_changed(settings: LoopSettings, keys: Sequence[str], reason: str) -> None:
    """A key that would be ignored is an error, unless it has its default."""
    changed = settings.model_dump(exclude_defaults=True)
    for key in keys:
        if key in changed:
            raise InputError(f"loop.{key}: {reason}")


class ClosedLoop(Source):
    """The operator of the `given` trace, at work on a plant that `connect` couples to two receivers."""

    def __init__(self, given: Trace, options: Mapping[str, Any], lag: int) -> None:
        self.given, self.lag = given, lag
        self.settings = LoopSettings.parse(
            {**(given.origin.plant if given.origin else {}), **options}, "loop"
        )
        self.plant = self._plant_at_rest()
        signals = dict(zip(STREAMS, self.plant.signals, strict=True))
        self.trace = replace(given, signals=signals, absent=frozenset(), origin=None)
        """What both sides really do. It fills as the plant advances."""
        self.rendered = np.empty_like(self.plant.signals)
        self._control: PassivityControl | None = None

    def receiver(self, stream: Stream, predictor: Predictor, due: np.ndarray) -> Receiver:
        """The receiver of `stream`, whose rendering will act on the plant."""
        sender, signals = STREAMS.index(stream), self.plant.signals
        if isinstance(predictor, LocalPredictor):
            predictor.connect(self.settings)
        return Receiver(predictor, signals[sender], due, self.lag, self.rendered[sender], signals[1 - sender])

    def connect(self, directions: Sequence[Direction], sent: np.ndarray) -> None:
        """Learn what can be known of both links before the first sample is taken."""
        for direction in directions:
            direction.foresee(sent)
        forward, backward = self._receivers = [direction.receiver for direction in directions]
        ticks = np.arange(len(sent))
        missed = np.flatnonzero(np.maximum(forward.arrival, backward.arrival) > forward.due)
        self._on_time_until = np.append(missed, len(ticks))[missed.searchsorted(ticks - self.lag)] + self.lag
        """Per step, the first step from it on that acts on a missed tick, or on one of unknown fate."""
        if self.settings.passivity:
            forecast = forward.source if forward.predictor.horizon else np.zeros_like(forward.source)
            arrivals = Arrivals((forward.anchor, backward.anchor), forecast)
            self._control = PassivityControl(self.plant, self.settings.energy_reserve, arrivals)

    def reach(self, start: int) -> int:
        """At least `lag` ticks on; further while no rendering waits for a sample that is yet to be taken."""
        forward, backward = self._receivers
        rendered = min(forward.renderable(start), backward.renderable(start))
        return max(rendered + self.lag, int(self._on_time_until[start]))

    def advance(self, stop: int) -> None:
        plant = self.plant
        if stop == plant.tick:
            return
        # A packet that is on time is rendered unchanged, so a run of them needs no receiver in between.
        rendered = plant.signals if stop <= self._on_time_until[plant.tick] else self.rendered
        (self._control or plant).advance(stop, rendered, self.lag)

    def applied(self) -> np.ndarray:
        """What acted on the plant during each step, shaped like its signals."""
        if self._control:
            return self._control.applied
        return self.rendered[:, np.maximum(np.arange(len(self.given)) - self.lag, 0)]

    def reference(self) -> np.ndarray:
        """The plant's signals on an ideal link, without passivity control."""
        plant = self._plant_at_rest()
        plant.advance(len(self.given), plant.signals, lag=1)
        return plant.signals

    def _plant_at_rest(self) -> Plant:
        if origin := self.given.origin:
            refuse_changed(self.settings, RECORDING_KEYS, "a generated task has its wall at z = 0")
            return task_plant(origin.task, len(self.given), origin.seed, self.settings)
        refuse_changed(
            self.settings, TASK_KEYS, f"shapes a generated task, but {self.given.name} is a recording"
        )
        return recorded_plant(self.given, self.settings)
