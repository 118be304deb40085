"""`Teleoperation`: a human and a robot as SimPy elements, with the links between them left open."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import replace
from functools import partial
from math import inf
from os import PathLike
from typing import Any, Literal

import numpy as np
import simpy
from pydantic import Field

from tisim.clock import SECOND, lag_steps, send_times
from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.core.trace import STREAMS, Stream, Trace, other_stream
from tisim.core.units import Duration
from tisim.endpoints.opening import open_sender
from tisim.endpoints.packing import Packing
from tisim.endpoints.predictive import Tolerance
from tisim.endpoints.receiver import Receiver, timing_of
from tisim.metrics.scores import MetricSettings, Perception
from tisim.network.carrier import SENDERS, at, now
from tisim.network.draw import Draw
from tisim.network.link import Link
from tisim.network.packet import Flow
from tisim.network.scenario.scenario import Scenario, as_scenario, parse_scenario
from tisim.plant.settings import LoopSettings
from tisim.predictors.base import Predictor
from tisim.predictors.load import PredictorSpec, load_predictor
from tisim.simulation.endpoint import Endpoint, Incoming, record
from tisim.simulation.loop import ClosedLoop, refuse_changed
from tisim.simulation.loop_result import LoopResult
from tisim.simulation.outgoing import Outgoing
from tisim.simulation.result import Result

BLOCK = 4096
"""Packets that are passed on together, few enough to stay in the processor's cache."""
CATCH_UP = 1024
"""Ticks between the times at which a replay renders, and at which progress is reported."""


class _Keys(Settings):
    mode: Literal["replay", "closed_loop"]
    deadline: Duration | None
    packet_size: int | None = Field(ge=1, le=65_535)
    seed: int = Field(ge=0)


class Teleoperation:
    """Sends both streams of `trace`, a packet a tick, from the environment's present time on.

    Connect `human.out` through any elements to `robot`, and `robot.out` to `human`, and run `env`, which
    counts seconds. The `deadline` is 1 ms and the `packet_size` 100 bytes, unless given here or by a
    `scenario`, which also says what the senders withhold. `seed` only labels the result. The other
    arguments are those of `simulate`.
    """

    def __init__(
        self,
        env: simpy.Environment,
        trace: Trace,
        predictor: PredictorSpec = "dmd_smv",
        deadline: str | None = None,
        *,
        scenario: Scenario | str | PathLike[str] | None = None,
        packet_size: int | None = None,
        flow_id: Any = 0,
        seed: int = 0,
        device: str = "auto",
        mode: str = "replay",
        loop: Mapping[str, Any] | None = None,
        perception: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
    ) -> None:
        keys = _Keys.parse({"mode": mode, "deadline": deadline, "packet_size": packet_size, "seed": seed})
        if not isinstance(trace, Trace):
            raise InputError(f"trace: expected what load_trace returns, not a {type(trace).__name__}")
        self.env, self.scenario = env, as_scenario(scenario) if scenario else None
        self._draw = Draw(seed=keys.seed)
        self._scoring = Perception.parse(perception or {}, "perception")
        self._ranges = MetricSettings.parse(metrics or {}, "metrics")
        terms = self.scenario or parse_scenario({}, "")
        self._terms = terms if keys.deadline is None else replace(terms, deadline=keys.deadline)
        self._lag = lag_steps(self._terms.deadline, trace.rate)
        self._loop = ClosedLoop(trace, loop or {}, self._lag) if mode == "closed_loop" else None
        if loop and not self._loop:
            settings = LoopSettings.parse(loop, "loop")
            refuse_changed(settings, list(loop), "has no effect without mode=closed_loop")
        self.trace = self._loop.trace if self._loop else trace
        self._origin, self._sent = now(env), send_times(0, len(trace), trace.rate)
        self.human, self.robot = (Endpoint(env, side, self._origin) for side in STREAMS)
        self.outgoing: dict[Stream, Outgoing] = {}
        self.incoming: dict[Stream, Incoming] = {}
        for stream in self.trace.streams:
            load = partial(
                load_predictor, predictor, stream, trace.rate, device, present=self.trace.present(stream)
            )
            self._open_sender(stream, load, keys.packet_size, flow_id)
            self._open_receiver(stream, load())
        if self._loop:
            self._loop.couple(self.incoming)
        self._block = 0
        """The most ticks in a block; 0 for single packets."""
        self.on_progress: Callable[[float], None] = lambda ticks: None
        self.finished = env.process(self._run())
        """The event of the last packet's leaving."""

    def endpoint(self, side: Stream) -> Endpoint:
        return self.human if side == "human" else self.robot

    def connect(self, scenario: Scenario, draw: Draw) -> dict[Stream, Link]:
        """Join the two sides by the scenario's own links, and return those."""
        self._draw, links = draw, {}
        for direction, stream in SENDERS.items():
            links[stream] = link = Link(self.env, scenario, direction, rate=self.trace.rate, **dict(draw))
            self.endpoint(stream).out, link.out = link, self.endpoint(other_stream(stream))
        return links

    def book(self, links: Mapping[Stream, Link], block: int, waits: Mapping[Stream, np.ndarray]) -> None:
        """Before the run, where `links` carry each stream alone: pass up to `block` ticks at a time.

        The result is the same. `waits` holds each packet's time in a shared bottleneck, if there is one.
        A closed loop that withholds samples cannot be booked, since what it sends depends on what arrives.
        """
        self._block = block
        for stream, outgoing in self.outgoing.items():
            self.incoming[stream].arrival = outgoing.book(links[stream], waits.get(stream))
        if self._loop:
            self._loop.plan()

    def result(self) -> Result:
        """The scores of a finished run. A packet that is overdue and still on its way counts as lost."""
        if not self.finished.triggered:
            seconds = (self._origin + self._sent[-1]) / SECOND
            raise InputError(f"the pair sends until {seconds:.10g} s; run the environment further first")
        self._refuse_undecided()
        self._render(len(self._sent))
        records = {stream: record(sent, self.incoming[stream]) for stream, sent in self.outgoing.items()}
        predictors = [incoming.receiver.predictor for incoming in self.incoming.values()]
        run = self.scenario, self._draw, predictors[0], records, self._scoring, self._ranges
        result = LoopResult(self._loop, *run) if self._loop else Result(self.trace, *run)
        result.predictors = predictors
        return result

    def _refuse_undecided(self) -> None:
        """Packets that may yet come in time must not be scored as lost."""
        if self.env.peek() == inf:
            return
        awaited = max(self.incoming[stream].awaited(each.selected) for stream, each in self.outgoing.items())
        due = self._origin + self._sent.item(awaited) + self._terms.deadline
        if awaited >= 0 and round(self.env.peek() * SECOND) <= due:
            until = f"{due / SECOND:.10g} s"
            raise InputError(f"packets may still arrive in time until {until}; run the environment past that")

    def _open_sender(
        self, stream: Stream, load: Callable[[], Predictor], size: int | None, flow_id: Any
    ) -> None:
        trace, transport, opener = self.trace, self._terms.transport, None
        if transport.withholds:
            ranges = self._ranges.range.table(len(trace.groups))
            tolerance = Tolerance(self._scoring.weber, self._scoring.floor, np.ascontiguousarray(ranges))
            opener = partial(open_sender, transport, trace.rate, trace.groups, load, tolerance)
        size = size or self._terms.link(stream).packet_size
        packing = Packing(size, int(trace.present(stream).sum()), transport.bundle)
        samples = np.ascontiguousarray(trace.signals[stream], np.float64)
        outgoing = Outgoing(samples, self._sent, packing, Flow(trace.rate), flow_id, opener)
        self.endpoint(stream).outgoing = self.outgoing[stream] = outgoing

    def _open_receiver(self, stream: Stream, predictor: Predictor) -> None:
        trace, transport, outgoing = self.trace, self._terms.transport, self.outgoing[stream]
        timing = timing_of(trace.rate, self._terms.deadline, predictor.compute_time, transport)
        if self._loop:
            rendered, local = self._loop.attach(stream, predictor)
        else:
            rendered, local = np.empty(outgoing.samples.shape), None
        receiver = Receiver(predictor, len(trace.axes), timing, transport, local)
        if not self._loop:
            receiver.history.set_up(outgoing.samples[0])
        incoming = Incoming(receiver, outgoing.flow, rendered)
        self.endpoint(other_stream(stream)).incoming = self.incoming[stream] = incoming

    def _run(self) -> Generator[simpy.Event, None, None]:
        """A replay's block leaves with its first sample. A plant's leaves once its last has been taken."""
        env, loop, sent, ticks = self.env, self._loop, self._sent, len(self._sent)
        senders = [(self.endpoint(stream), outgoing) for stream, outgoing in self.outgoing.items()]
        start = reported = 0
        for _, outgoing in senders:
            outgoing.choose(0 if loop else ticks)
        while start < ticks:
            stop = min(start + (self._block or 1), loop.reach(start) if loop else ticks, ticks)
            yield at(env, self._origin + sent.item(stop - 1 if loop else start))
            if loop:
                loop.advance(start, stop)
            for endpoint, outgoing in senders:
                endpoint.send(outgoing.block(stop) if self._block else outgoing.packet(start, env.now))
            if stop - reported >= CATCH_UP:
                if not loop:
                    self._render(start - self._lag)
                self.on_progress(stop - reported)
                reported = stop
            start = stop

    def _render(self, stop: int) -> None:
        for incoming in self.incoming.values():
            incoming.render(stop)
