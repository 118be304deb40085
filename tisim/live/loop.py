"""Closed loop across two processes."""

from dataclasses import replace

import numpy as np

from tisim.core.trace import STREAMS, Stream, Trace
from tisim.live.record import Record
from tisim.plant.passivity import Arrivals
from tisim.simulation.loop import ClosedLoop


class LiveLoop(ClosedLoop):
    """The two sides of a plant touch only through the link. So each end steps a whole plant, and reads only
    its own side of it.
    """

    def begin(self, side: Stream, record: Record) -> None:
        """The end renders into the `record`, whose `samples` and `rendered` these become."""
        self._own, self._record = STREAMS.index(side), record
        self._far = 1 - self._own
        self._forecasts = np.zeros(len(self.given), np.int8)
        anchors = [np.zeros_like(record.anchor)] * 2
        anchors[self._far] = record.anchor
        self._open_control(Arrivals(tuple(anchors), self._forecasts))
        if self._control:
            self._control.given_j.fill(0.0)  # takes its memory now
            self._control.advance(1, self.rendered, self.lag)  # takes no step, but loads its kernel now
            record.applied = self._control.applied[self._far]
        self.rendered[:] = self.plant.signals[:, :1]
        record.samples, record.rendered = self.plant.signals[self._own], self.rendered[self._far]

    @property
    def looks_ahead(self) -> bool:
        """Whether taking a sample needs the rendering that falls due at that very moment."""
        return self._control is not None

    def take(self, tick: int, forecasts: bool) -> float:
        """Step to the sample of `tick`, and return the energy that this end has given by then.

        Passivity control makes a tick's gift as it chooses the following step's force, so it takes that
        step too. `forecasts` says whether the predictor makes any.
        """
        control, record = self._control, self._record
        if control is None:
            self.plant.advance(tick + 1, self.rendered, self.lag)
            return 0.0
        if (acting := tick - self.lag) >= 0:
            anchor = record.anchor[acting]
            control.given_j[self._far, anchor] = record.energy[anchor]
            self._forecasts[acting] = record.source[acting] * forecasts
        control.advance(min(tick + 2, len(self.given)), self.rendered, self.lag)
        return control.given_j.item(self._own, tick)

    def gather(self, given: Trace, samples: np.ndarray, rendered: np.ndarray, applied: list) -> None:
        """Take both ends' arrays, per stream, for the ticks of `given`."""
        self.given, self.rendered = given, rendered
        self.plant.signals, self.plant.path = samples, self.plant.path[: len(given)]
        self.trace = replace(self.trace, signals=dict(zip(STREAMS, samples, strict=True)), holes=given.holes)
        if self._control:
            self._control.applied = np.stack(applied)
