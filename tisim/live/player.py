"""An end that takes its samples from a trace or a plant, paced by the real clock."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from threading import Event
from typing import Any

import numpy as np

from tisim.clock import MILLISECOND, NEVER, SECOND, send_time
from tisim.core.errors import InputError
from tisim.core.keys import flatten, without
from tisim.core.trace import Stream, Trace
from tisim.live.connection import PeerGone
from tisim.live.end import End
from tisim.live.greeting import Meeting
from tisim.live.loop import LiveLoop
from tisim.live.pacing import stop_requests
from tisim.live.ports import Port
from tisim.live.record import Record
from tisim.live.terms import predictor_terms
from tisim.simulation.setup import Setup

STRAGGLERS = 100 * MILLISECOND
"""How long after both ends have stopped a packet still counts as late, and not as lost."""
PACKING_PER_TICK = 50_000
"""The nanoseconds, for each tick of the run, that a peer may be silent while it packs its record."""
INTERRUPTED = "was interrupted"


class Player:
    """Making one warms it up. After `play`, it holds its own `record`, and its `peers` if that came."""

    def __init__(self, setup: Setup, name: Stream) -> None:
        self.setup, trace, own_side = setup, setup.trace, None
        self.record = Record(np.ascontiguousarray(trace.signals[name], float))
        self.peers: Record | None = None
        self.loop: LiveLoop | None = None
        if not setup.is_replay:
            self.loop = LiveLoop(trace, setup.loop or {}, setup.lag)
            self.loop.begin(name, self.record)
            trace, own_side = self.loop.trace, self.loop.own_side(name)
        self.side = setup.sides(trace)[name]
        self.end = End(self.side, setup.draw, self.record.samples[0], own_side)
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
        end, rate = self.end, self.side.rate
        take_at = send_time(self.taken, rate) if self.taken < last else NEVER
        render_at = send_time(self.rendered, rate) + self.setup.scenario.deadline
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
        patience = connection.silence + self.setup.scenario.deadline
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
        record, setup = self.record, self.setup
        patience = self.end.connection.silence + setup.scenario.deadline + record.ticks * PACKING_PER_TICK
        message = self.end.sharing.swap(record.packed(self.loop is not None) if shares else b"", patience)
        if message:
            replayed = None if self.loop else setup.trace.signals[self.side.far]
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
        setup, predictor = self.setup, self.end.predictor
        keys = without(setup.scenario.keys, ["notes"])
        links = {f"scenario.{key}": value for key, value in keys.items() if not key.endswith(".replay")}
        options = without(setup.predictor, ["weights"]) if isinstance(setup.predictor, Mapping) else {}
        perception, metrics = setup.scoring
        plant = self.loop.settings.model_dump() if self.loop else {}
        return {
            "the trace": _identity(setup.trace),
            "mode": setup.mode,
            "the measured link": sorted(digest[:12] for digest in setup.scenario.digests.values()),
            **links,
            **setup.draw.model_dump(),
            **predictor_terms(predictor),
            **flatten(
                {"perception": perception.model_dump(), "metrics": metrics.model_dump(include={"range"})}
            ),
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
