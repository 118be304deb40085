"""An end that takes its samples from a trace or a plant, paced by the real clock."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import numpy as np

from tisim.clock import MILLISECOND, NEVER, SECOND, lag_steps, send_time
from tisim.core.errors import InputError
from tisim.core.keys import flatten, without
from tisim.core.trace import STREAMS, Stream, Trace
from tisim.endpoints.predictive import Tolerance
from tisim.live.connection import PeerGone
from tisim.live.end import End
from tisim.live.greeting import Meeting
from tisim.live.loop import LiveLoop
from tisim.live.pacing import stop_requests
from tisim.live.ports import Port
from tisim.live.record import Record
from tisim.live.role import Role, predictor_terms
from tisim.metrics.scores import MetricSettings, Perception
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.base import Predictor
from tisim.predictors.load import PredictorSpec

STRAGGLERS = 100 * MILLISECOND
"""How long after both ends have stopped a packet still counts as late, and not as lost."""
PACKING_PER_TICK = 50_000
"""The nanoseconds, for each tick of the run, that a peer may be silent while it packs its record."""
INTERRUPTED = "was interrupted"


@dataclass(frozen=True, eq=False)
class Script:
    """All that decides a run. The fields are `simulate`'s arguments."""

    trace: Trace
    scenario: Scenario
    predictor: PredictorSpec
    draw: Draw = field(default_factory=Draw)
    device: str = "auto"
    mode: str = "replay"
    loop: Mapping[str, Any] | None = None
    perception: Mapping[str, Any] | None = None
    metrics: Mapping[str, Any] | None = None

    @property
    def scales(self) -> tuple[Perception, MetricSettings]:
        perception = Perception.parse(self.perception or {}, "perception")
        return perception, MetricSettings.parse(self.metrics or {}, "metrics")


class Player:
    """Making one warms it up. After `play`, it holds its own `record`, and its `peers` if that came."""

    def __init__(self, script: Script, side: Stream) -> None:
        self.script, trace, self.side = script, script.trace, side
        self.record = Record(np.ascontiguousarray(trace.signals[side], float))
        self.peers: Record | None = None
        self.loop: LiveLoop | None = None
        if script.mode == "closed_loop":
            self.loop = LiveLoop(trace, script.loop or {}, lag_steps(script.scenario.deadline, trace.rate))
            self.loop.begin(side, self.record)
            trace = self.loop.trace
        present = {stream: trace.present(stream) for stream in STREAMS}
        perception, metrics = script.scales
        ranges = np.ascontiguousarray(metrics.range.table(len(trace.groups)))
        self.role = Role(
            side,
            script.scenario,
            script.predictor,
            trace.rate,
            trace.axes,
            present,
            script.draw,
            script.device,
            Tolerance(perception.weber, perception.floor, ranges),
        )
        self.end = End(self.role, self.record.samples[0], self._equip)
        self.end.on_samples = self.record.take
        self.taken = self.rendered = 0
        self.trouble: str | None = None
        """What kept this end from a whole result, as a sentence's predicate."""

    def play(
        self, meeting: Meeting, port: Port, check: Callable[[], None] | None, shares: bool = True
    ) -> None:
        """Once the ticks have begun, nothing is raised. Unless it `shares`, it keeps its record to itself."""
        with self.end as end:
            end.connect(meeting, port, self._terms(), check)
            with stop_requests() as stop:
                try:
                    self._tick_through(stop)
                    self._finish(shares)
                except PeerGone as error:
                    self.trouble = self.trouble or f"lost its peer: {error}"
                    self._close_record()
                except KeyboardInterrupt:
                    self._close_record()
                if stop.is_set():
                    self.trouble = INTERRUPTED

    def _equip(self, predictor: Predictor) -> np.ndarray | None:
        return self.loop.attach(self.role.far, predictor)[1] if self.loop else None

    def _tick_through(self, stop: Event) -> None:
        """An end that falls behind catches up. It skips no tick, and counts those it renders late."""
        connection, last = self.end.connection, len(self.record.samples)
        try:
            while self.rendered < last:
                self._step(last)
                if stop.is_set() and self.taken < last:
                    self.trouble, last = INTERRUPTED, self.taken
                if connection.peer_ended:
                    last = min(last, connection.peer_taken)
                if self.taken >= last and not connection.ended:
                    self.end.stop_sending()
        except PeerGone:
            raise
        except Exception as error:  # a predictor's fault, which must not cost what has been measured
            named = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            self.trouble = f"failed: {named}{error}"

    def _step(self, last: int) -> None:
        """Take or render a tick, whichever is due first. In a tie, the sample leaves first if it can."""
        end, rate = self.end, self.role.rate
        take_at = send_time(self.taken, rate) if self.taken < last else NEVER
        render_at = send_time(self.rendered, rate) + self.script.scenario.deadline
        needs_rendering = self.loop is not None and self.loop.looks_ahead and self.rendered < self.taken
        end.wait_until(min(take_at, render_at))
        if take_at < render_at:
            self._take()
            end.connection.poll()
        elif take_at == render_at and not needs_rendering:
            self._take()
        else:
            end.connection.poll()
            self._render(render_at)

    def _take(self) -> None:
        end, record, tick = self.end, self.record, self.taken
        energy = self.loop.take(tick, end.predictor.horizon > 0) if self.loop else 0.0
        if end.outbox:
            record.selected[tick] = end.outbox.put(tick, record.samples[tick], energy)
        end.connection.taken = self.taken = tick + 1

    def _render(self, due: int) -> None:
        inbox, record, tick = self.end.inbox, self.record, self.rendered
        if inbox:
            began = self.end.connection.now()
            inbox.render(tick)
            ended, span = self.end.connection.now(), inbox.span
            record.rendered[tick].flat = span.rendered
            record.source[tick], record.anchor[tick] = span.source[0], span.anchor[0]
            record.lateness[tick], record.compute[tick] = ended - due, ended - began
            inbox.fitter.refresh(tick)
        self.rendered = tick + 1

    def _finish(self, shares: bool) -> None:
        """Let the last packets land, and then swap records with a peer that keeps one."""
        end, connection = self.end, self.end.connection
        end.stop_sending()
        self._send_last_copies()
        is_player = end.peer_terms["run"] is not None
        self._await_peer(is_player)
        settled = connection.now() + STRAGGLERS + connection.clock.round_trip
        with suppress(PeerGone):
            while connection.now() < settled:
                connection.listen(STRAGGLERS // 10)
        self._close_record()
        if is_player:
            self._swap_records(shares)

    def _await_peer(self, is_player: bool) -> None:
        """For as long as it makes progress: a busy host may be far behind. A user's loop need never end."""
        connection = self.end.connection
        patience = connection.silence + self.script.scenario.deadline
        reached, progressed = connection.peer_taken, connection.now()
        while not connection.peer_ended and connection.now() - progressed < patience:
            if not is_player and reached >= self.taken:
                return
            connection.listen(STRAGGLERS)
            if reached < min(connection.peer_taken, len(self.record.samples)):
                reached, progressed = connection.peer_taken, connection.now()

    def _send_last_copies(self) -> None:
        outbox, connection = self.end.outbox, self.end.connection
        while outbox and outbox.next_time < connection.now() + SECOND:
            self.end.wait_until(outbox.next_time + 1)

    def _swap_records(self, shares: bool) -> None:
        record, script = self.record, self.script
        patience = self.end.connection.silence + script.scenario.deadline + record.ticks * PACKING_PER_TICK
        message = self.end.sharing.swap(record.packed(self.loop is not None) if shares else b"", patience)
        if message:
            replayed = None if self.loop else script.trace.signals[self.role.far]
            self.peers = Record.unpacked(message, replayed, record.samples)

    def _close_record(self) -> None:
        end, connection = self.end, self.end.connection
        end.on_samples = lambda samples, arrival: None
        fits = [each for each in end.inbox.fitter.fits if each.count] if end.inbox else []
        connection.clock.settle()
        self.record.ticks = min(self.rendered, connection.peer_taken)
        self.record.facts = {
            "trouble": self.trouble,
            "device": end.predictor.device_used(),
            "packets_sent": end.outbox.packets_sent if end.outbox else 0,
            "bytes_sent": end.outbox.bytes_sent if end.outbox else 0,
            "fit_mean_ns": sum(each.total_time / each.count for each in fits),
            "fit_max_ns": max((each.longest_time for each in fits), default=0),
            "dropped": dict(connection.dropped),
            "unread": connection.port.overflows,
        }

    def _terms(self) -> dict[str, Any]:
        """Files are compared by their content, as their paths may differ from host to host."""
        script, predictor = self.script, self.end.predictor
        keys = without(script.scenario.keys, ["notes"])
        links = {f"scenario.{key}": value for key, value in keys.items() if not key.endswith(".replay")}
        options = without(script.predictor, ["weights"]) if isinstance(script.predictor, Mapping) else {}
        perception, metrics = script.scales
        plant = self.loop.settings.model_dump() if self.loop else {}
        return {
            "the trace": _identity(script.trace),
            "mode": script.mode,
            "the measured link": sorted(digest[:12] for digest in script.scenario.digests.values()),
            **links,
            **script.draw.model_dump(),
            **predictor_terms(predictor),
            **flatten({"perception": perception.model_dump(), "metrics": metrics.model_dump()}),
            **{f"predictor.{key}": value for key, value in options.items()},
            **{f"loop.{key}": value for key, value in plant.items()},
        }


def _identity(trace: Trace) -> str:
    """Two kinds of processor may generate a trace that differs in its last bits."""
    length = f"{len(trace):,} samples"
    if origin := trace.origin:
        return (
            f"{length} of generated/{origin.task} with trace_seed={origin.seed} {origin.plant or ''}".strip()
        )
    return f"{length} with the SHA-256 {trace.digest[:12]}"
