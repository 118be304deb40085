"""Where a run's samples come from: a trace that is replayed, or devices in closed loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from tisim.core.trace import Stream, Trace
from tisim.endpoints.gaps import OwnSide
from tisim.simulation.incoming import Incoming
from tisim.simulation.result import Result

CATCH_UP = 1024
"""Ticks between the times at which a replay renders, and at which progress is reported."""


class SampleSource(ABC):
    """Takes both sides' samples. It also has the receivers render, since it knows when that is needed."""

    trace: Trace
    """What both sides do."""
    ticks: int
    """How many samples each side sends."""
    taken: int
    """The samples before this tick are in `trace`."""
    incoming: Mapping[Stream, Incoming]

    @abstractmethod
    def room_to_render(self, stream: Stream) -> np.ndarray:
        """The array (ticks, 3, axes) that the receiver of `stream` fills."""

    @abstractmethod
    def own_side(self, side: Stream) -> OwnSide | None:
        """What the receiver of `side` may know of its own side."""

    def couple(
        self, incoming: Mapping[Stream, Incoming], arrivals: Mapping[Stream, np.ndarray] | None
    ) -> None:
        """Take the receivers and, if it is known before the run, when each tick's sample will arrive."""
        self.incoming = incoming

    @abstractmethod
    def next_block(self, start: int, limit: int) -> tuple[int, int]:
        """Of the block from tick `start`: where it stops, up to `limit`, and the tick at which it leaves."""

    @abstractmethod
    def advance(self, start: int, stop: int) -> None:
        """Take the samples of that block, at the time of its leaving."""

    def finish(self) -> None:
        """Render what is left, once nothing more can arrive in time."""
        self._render(self.ticks)

    @abstractmethod
    def result(self, *run: Any) -> Result:
        """`run` holds the arguments of `Result` that follow the trace."""

    def _render(self, stop: int) -> None:
        for incoming in self.incoming.values():
            incoming.render(stop)


class TraceSource(SampleSource):
    """A trace. No sample depends on what is rendered, so blocks may be long and rendering may wait."""

    def __init__(self, trace: Trace, lag: int) -> None:
        self.trace, self._lag = trace, lag
        self.ticks = self.taken = len(trace)
        self._rendered = 0

    def room_to_render(self, stream: Stream) -> np.ndarray:
        return self._rooms[stream]

    @cached_property
    def _rooms(self) -> dict[Stream, np.ndarray]:
        """Parts of one array. glibc keeps up to twice its largest block for the next run, so with an array
        for each stream, every run would fetch its memory from the system again and take a fifth longer.
        """
        streams = self.trace.streams
        rooms = np.empty((len(streams), *self.trace.signals[streams[0]].shape))
        return dict(zip(streams, rooms, strict=True))

    def own_side(self, side: Stream) -> None:
        """Nothing: a recording of its own side would give the other side away."""

    def next_block(self, start: int, limit: int) -> tuple[int, int]:
        return limit, start

    def advance(self, start: int, stop: int) -> None:
        due = start - self._lag
        if due - self._rendered >= CATCH_UP:
            self._render(due)
            self._rendered = due

    def result(self, *run: Any) -> Result:
        return Result(self.trace, *run)


class PartialTraceSource(TraceSource):
    """Renders the ticks before `stop`, and counts the rest as delivered: a quick bound on a run's scores."""

    def __init__(self, trace: Trace, lag: int, stop: int) -> None:
        super().__init__(trace, lag)
        self.ticks, self._stop = min(stop + lag, len(trace)), stop

    def room_to_render(self, stream: Stream) -> np.ndarray:
        return np.array(self.trace.signals[stream], float, order="C")

    def finish(self) -> None:
        self._render(self._stop)
