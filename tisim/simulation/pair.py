"""The loop of every simulated run: take the samples, send them, and render the rest at the end."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping

import numpy as np
import simpy

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.record import StreamRecord
from tisim.core.trace import Stream, other_stream
from tisim.endpoints.cache import StreamCache
from tisim.endpoints.receiver import Receiver
from tisim.network.carrier import at, origin_of
from tisim.network.scenario.scenario import Scenario
from tisim.simulation.booking import Delivery
from tisim.simulation.incoming import Incoming
from tisim.simulation.result import Result
from tisim.simulation.setup import Setup
from tisim.simulation.source import CATCH_UP, SampleSource

Process = Generator[simpy.Event, None, None]


class Pair(ABC):
    """Two sides and their source in a SimPy environment. A subclass says how the samples travel."""

    incoming: Mapping[Stream, Incoming]
    _keeps_payloads: bool
    """Whether nothing on the way can alter a sample."""

    def __init__(self, env: simpy.Environment, setup: Setup, source: SampleSource, block: int) -> None:
        """At most `block` ticks are sent at a time."""
        self.env, self.setup, self.trace = env, setup, source.trace
        self.scenario: Scenario | None = setup.scenario
        """What the result names; None where the user has given none."""
        self._source, self._block, self._sides = source, block, setup.sides(source.trace)
        self._origin, self._sent = origin_of(env), setup.sent
        self._samples = {s: np.ascontiguousarray(self.trace.signals[s], float) for s in self.trace.streams}
        self._on_progress: Callable[[float], None] = lambda ticks: None
        self.finished = env.process(self._run())
        """The event of the last tick's rendering."""

    def run(self, on_progress: Callable[[float], None] | None = None) -> Result:
        """For a pair that has its environment to itself."""
        self._on_progress = on_progress or self._on_progress
        try:
            self._run_environment()
        except SystemError as copy:  # SimPy's copy would hide the Ctrl-C that compiled code wrapped in it
            raise (copy.__cause__ or copy)  # noqa: B904
        return self.result()

    def result(self) -> Result:
        """The scores of a finished run. A packet that is overdue and still on its way counts as lost."""
        if not self.finished.triggered:
            raise InputError(self._why_unfinished())
        records = {stream: self._record(stream) for stream in self._samples}
        predictors = [self.incoming[stream].receiver.predictor for stream in records]
        setup = self.setup
        result = self._source.result(self.scenario, setup.draw, predictors[0], records, *setup.scoring)
        result.predictors = predictors
        return result

    def _run(self) -> Process:
        source, start, reported = self._source, 0, 0
        while start < source.ticks:
            stop, leaving = source.next_block(start, min(start + self._block, source.ticks))
            yield at(self.env, self._origin + self._sent.item(leaving))
            source.advance(start, stop)
            self._send(start, stop)
            if stop - reported >= CATCH_UP:
                self._on_progress(stop - reported)
                reported = stop
            start = stop
        yield from self._await_last_packets()
        source.finish()

    @abstractmethod
    def _send(self, start: int, stop: int) -> None:
        """Send what the senders choose of these ticks."""

    @abstractmethod
    def _await_last_packets(self) -> Process:
        """Wait until nothing more can arrive in time."""

    @abstractmethod
    def _delivery(self, stream: Stream) -> Delivery: ...

    def _run_environment(self) -> None:
        self.env.run()

    def _why_unfinished(self) -> str:
        last = (self._origin + self._sent.item(-1)) / SECOND
        return f"the pair sends until {last:.10g} s; run the environment further first"

    def _due(self, tick: int) -> int:
        """In the environment's nanoseconds."""
        return self._origin + self._sent.item(tick) + self.setup.scenario.deadline

    def _open_receiver(self, stream: Stream, cache: StreamCache | None = None) -> Receiver:
        side = self._sides[other_stream(stream)]
        return side.open_receiver(self._samples[stream][0], self._source.own_side(side.name), cache=cache)

    def _record(self, stream: Stream) -> StreamRecord:
        selected, arrival, packets_sent, bytes_sent = self._delivery(stream)
        incoming = self.incoming[stream]
        return StreamRecord(
            truth=self._samples[stream],
            rendered=incoming.rendered,
            sent=self._sent,
            deadline=self.setup.scenario.deadline,
            arrival=arrival,
            withheld=~selected,
            source=incoming.source,
            anchor=incoming.anchor,
            packets_sent=packets_sent,
            bytes_sent=bytes_sent,
            intact=self._keeps_payloads,
        )
