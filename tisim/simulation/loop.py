"""Closed loop: the plant as the source of both streams, driven by what the receivers render."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tisim.clock import send_times
from tisim.core.errors import InputError
from tisim.core.trace import STREAMS, Stream, Trace
from tisim.endpoints.gaps import OwnSide
from tisim.endpoints.timing import anchors_ahead
from tisim.plant.passivity import Arrivals, PassivityControl
from tisim.plant.recorded import recorded_plant
from tisim.plant.settings import LoopSettings
from tisim.plant.stepper import Plant
from tisim.simulation.incoming import Incoming
from tisim.simulation.loop_result import LoopResult
from tisim.simulation.source import SampleSource
from tisim.traces.generate import task_plant

TASK_KEYS = ("tempo", "reach", "press_depth", "irregularity", "tremor", "tremor_hz")
RECORDING_KEYS = ("wall_axis", "wall_position")


def refuse_changed(settings: LoopSettings, keys: Sequence[str], reason: str) -> None:
    """A key that would be ignored is an error, unless it has its default."""
    changed = settings.model_dump(exclude_defaults=True)
    for key in keys:
        if key in changed:
            raise InputError(f"loop.{key}: {reason}")


class ClosedLoop(SampleSource):
    """The operator of the `given` trace, at work on a plant that `couple` ties to two receivers."""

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
        self.plant.advance(1, self.rendered, lag)  # both ends know sample 0 before any packet
        self.ticks, self.taken = len(given), 1
        self._control: PassivityControl | None = None
        self._renderable = np.arange(len(given))
        """Per number of samples sent, the ticks that no further sample could change."""
        self._direct_until = np.zeros(len(given), np.int64)
        """Per next sample, the tick before which all follow from packets known to be on time."""

    def room_to_render(self, stream: Stream) -> np.ndarray:
        """What is rendered there acts on the plant."""
        return self.rendered[STREAMS.index(stream)]

    def own_side(self, side: Stream) -> OwnSide:
        return OwnSide(self.plant.signals[STREAMS.index(side)], self.settings)

    def couple(
        self, incoming: Mapping[Stream, Incoming], arrivals: Mapping[Stream, np.ndarray] | None
    ) -> None:
        super().couple(incoming, arrivals)
        forward, backward = (incoming[stream] for stream in STREAMS)
        forecast = forward.source if forward.receiver.predictor.horizon else np.zeros_like(forward.source)
        self._open_control(Arrivals((forward.anchor, backward.anchor), forecast))
        if arrivals:
            self._plan(arrivals)

    def next_block(self, start: int, limit: int) -> tuple[int, int]:
        """As many samples as follow from those before `start`. They leave once the last has been taken."""
        reach = max(self._renderable.item(start) + self.lag + 1, self._direct_until.item(start), start + 1)
        stop = min(reach, limit)
        return stop, stop - 1

    def advance(self, start: int, stop: int) -> None:
        """Sample `n` follows from the rendering of tick `n - 1 - lag`."""
        self._render(min(stop - 1 - self.lag, self._renderable.item(start)))
        # A packet that is on time is rendered unchanged, so a run of them needs no receiver in between.
        rendered = self.plant.signals if stop <= self._direct_until.item(start) else self.rendered
        (self._control or self.plant).advance(stop, rendered, self.lag)
        self.taken = stop

    def result(self, *run: Any) -> LoopResult:
        return LoopResult(self, *run)

    def _open_control(self, arrivals: Arrivals) -> None:
        if self.settings.passivity:
            self._control = PassivityControl(self.plant, self.settings.energy_reserve, arrivals)

    def _plan(self, arrivals: Mapping[Stream, np.ndarray]) -> None:
        """Work out how far the plant can step without a receiver."""
        ticks = np.arange(len(self.given))
        needed, missed = np.zeros_like(ticks), np.zeros(len(ticks), bool)
        for stream, incoming in self.incoming.items():
            timing, arrival = incoming.receiver.timing, arrivals[stream]
            incoming.anchor[:] = anchors_ahead(tuple(timing), arrival, 1)
            absent = arrival > send_times(0, len(ticks), self.given.rate) + timing.deadline
            read = self._newest_read(incoming, arrival)
            needed, missed = np.maximum(needed, np.where(absent, read, ticks)), missed | absent
        self._renderable = np.maximum.accumulate(needed).searchsorted(ticks)
        gaps = np.flatnonzero(missed)
        next_gap = np.append(gaps, len(ticks))[gaps.searchsorted(ticks - 1 - self.lag)]
        self._direct_until = next_gap + self.lag + 1

    def _newest_read(self, incoming: Incoming, arrival: np.ndarray) -> np.ndarray:
        """Per tick, the newest sample of either side that filling it may read."""
        predictor, timing = incoming.receiver.predictor, incoming.receiver.timing
        if predictor.reads_own_side:
            return np.arange(len(arrival))
        if predictor.uses_later_samples:
            return anchors_ahead(tuple(timing), arrival, -timing.reach)
        return incoming.anchor

    def applied(self) -> np.ndarray:
        """What acted on the plant during each step, shaped like its signals."""
        if self._control:
            return self._control.applied
        return np.take(self.rendered, np.maximum(np.arange(len(self.given)) - self.lag, 0), axis=1)

    def _plant_at_rest(self) -> Plant:
        if origin := self.given.origin:
            refuse_changed(self.settings, RECORDING_KEYS, "a generated task has its wall at z = 0")
            return task_plant(origin.task, len(self.given), origin.seed, self.settings)
        refuse_changed(
            self.settings, TASK_KEYS, f"shapes a generated task, but {self.given.name} is a recording"
        )
        return recorded_plant(self.given, self.settings)
