"""The ways to fill the ticks that have no packet, other than by a forecast."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tisim.core.jit import exact
from tisim.core.record import FORECAST, PACKET
from tisim.endpoints.history import TICK, History
from tisim.endpoints.timing import NO_ROW, Timing, look_ahead
from tisim.plant.settings import PlantSettings
from tisim.predictors.base import Predictor


@dataclass(slots=True)
class Span:
    """Consecutive ticks being rendered. Each array has a row per tick, and is filled in place."""

    start: int
    rendered: np.ndarray
    """(ticks, 3 * axes)"""
    source: np.ndarray
    anchor: np.ndarray

    @classmethod
    def of(cls, ticks: int, axes: int) -> "Span":
        """Room for so many ticks. It starts at -1 until it has been rendered."""
        return cls(-1, np.empty((ticks, 3 * axes)), np.zeros(ticks, np.int8), np.zeros(ticks, np.int64))


class Holding:
    """Leaves each gap at its anchor. The base of the other ways."""

    def __init__(self, history: History, timing: Timing) -> None:
        self.history, self.timing, self._timing = history, timing, tuple(timing)

    def fill(self, span: Span) -> None:
        """Improve on the ticks of `span` that hold their anchor."""

    def lookback(self, done: int) -> tuple[int, int]:
        """After `done` ticks: the earliest tick from whose anchor it may yet read back, and how far."""
        return done, 1

    def _look_ahead(self, span: Span) -> tuple[np.ndarray, np.ndarray]:
        history = self.history
        return look_ahead(self._timing, history.log, history.count, span.start, span.source, span.anchor)


class Interpolation(Holding):
    """Draws a line from the anchor to the nearest later sample that has arrived."""

    def fill(self, span: Span) -> None:
        later, _ = self._look_ahead(span)
        history = self.history
        _interpolate(history.log, history.values, later, span.start, span.rendered, span.source, span.anchor)


@exact
def _interpolate(
    log: np.ndarray,
    values: np.ndarray,
    later: np.ndarray,
    start: int,
    rendered: np.ndarray,
    source: np.ndarray,
    anchor: np.ndarray,
) -> None:
    for i in range(len(later)):
        if later[i] != NO_ROW:
            share = (start + i - anchor[i]) / (log[later[i], TICK] - anchor[i])
            for channel in range(rendered.shape[1]):
                rendered[i, channel] += share * (values[later[i], channel] - rendered[i, channel])
            source[i] = FORECAST


class OwnSide(NamedTuple):
    """What the receiving side knows of itself in closed loop."""

    samples: np.ndarray
    """(ticks, 3, axes), filled as they are taken."""
    plant: PlantSettings


class Mediation(Holding):
    """Asks a predictor that also reads its own side."""

    def __init__(self, history: History, timing: Timing, predictor: Predictor, own_side: OwnSide) -> None:
        super().__init__(history, timing)
        self._predictor, self._blame = predictor, predictor.blame
        self._local, self._told = own_side.samples, 0
        with self._blame:
            predictor.connect(own_side.plant)

    def lookback(self, done: int) -> tuple[int, int]:
        return self._told, 1

    def fill(self, span: Span) -> None:
        absent = span.source != PACKET
        if self.timing.heartbeat:
            absent &= ~self._look_ahead(span)[1]
        for i in np.flatnonzero(absent).tolist():
            tick = span.start + i
            if tick == 0:
                continue
            first, self._told = self._told, span.anchor.item(i) + 1
            arrived = self.history.between(first, self._told, self.timing.ready(tick))
            with self._blame:
                sample = self._predictor.mediate(arrived, self._local[tick])
            if sample is not None:
                span.rendered[i] = self._blame.array(sample, self._local.shape[1:], "sample").ravel()
                span.source[i] = FORECAST
