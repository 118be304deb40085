"""One end of a live pair, from its warm-up to its leave. Who takes the samples, and when, is left open."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from struct import Struct
from time import monotonic_ns
from typing import Any, Self

import numpy as np

from tisim.clock import MILLISECOND, NEVER, SECOND, send_time
from tisim.core.errors import InputError
from tisim.endpoints.gaps import OwnSide
from tisim.endpoints.side import Side
from tisim.live import wire
from tisim.live.connection import BEAT_EVERY, Connection, PeerGone
from tisim.live.greeting import Meeting, meet
from tisim.live.inbox import Inbox
from tisim.live.outbox import Outbox
from tisim.live.pacing import punctual
from tisim.live.ports import Port
from tisim.live.sharing import Sharing
from tisim.live.terms import read_terms, terms_of
from tisim.live.warm_up import warm_up
from tisim.live.wire import MessageType, Refused, SampleMessage
from tisim.network.draw import Draw

EXCHANGES, EXCHANGE_EVERY = 32, 3 * MILLISECOND
"""The beats by which the clocks are compared before the start."""
NOTICE = 250 * MILLISECOND
"""From proposing a start to that start, beside a few round trips."""
FURTHEST_AHEAD = 10 * SECOND
"""A sample from further in the future is garbage."""
START = Struct("<q")


class End:
    """Making one warms it up, and `connect` returns shortly before the run's time 0."""

    connection: Connection
    sharing: Sharing
    peer_terms: dict[str, Any]
    header_bytes: int | None
    """As for an `Outbox`."""

    def __init__(self, side: Side, draw: Draw, first: np.ndarray, own_side: OwnSide | None = None) -> None:
        """`first` is this side's sample 0."""
        self.side, self._draw, self._first, self._own_side = side, draw, first, own_side
        self.predictor = side.predictor
        warm_up(side, first, own_side)
        self.outbox: Outbox | None = None
        self.inbox: Inbox | None = None
        """One of the two stays None for a one-sided trace."""
        self.on_samples: Callable[[SampleMessage, int], None] = lambda samples, arrival: None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def connect(
        self,
        meeting: Meeting,
        port: Port,
        run: dict[str, Any] | None = None,
        check: Callable[[], None] | None = None,
    ) -> None:
        """`run` holds further terms, and `check` is as for `meet`."""
        self._is_private = meeting.is_private
        self.connection = connection = meet(meeting, port, check)
        self.sharing = Sharing(connection)
        self._stack.callback(self._leave)
        connection.beat_every = EXCHANGE_EVERY
        connection.beat()
        terms = terms_of(self.side, self._first, run)
        self.peer_terms = read_terms(terms, self.sharing.swap(json.dumps(terms).encode(), meeting.silence))
        self.header_bytes = None if meeting.is_private else meeting.address.header_bytes
        self._open_boxes(self.header_bytes)
        self._stack.enter_context(punctual())
        self._compare_clocks()
        self._agree_on_start()

    def stop_sending(self) -> None:
        if self.outbox:
            self.outbox.flush()
        self.connection.end()

    def wait_until(self, time: int) -> None:
        """Return no sooner than the run's `time`, having sent the copies that fall due before it."""
        while self.outbox and (due := self.outbox.next_time) < time:
            self.connection.wait_until(due)
            self.connection.poll()
            self.outbox.send_copies(due)
        self.connection.wait_until(time)

    def _open_boxes(self, header_bytes: int | None) -> None:
        side, connection = self.side, self.connection
        self._acknowledges = bool(side.scenario.transport.retries) and header_bytes is not None
        connection.is_eager |= self._acknowledges
        if side.sends:
            self.outbox = Outbox(side, self._draw, self._first, connection, header_bytes)
            self._stack.callback(self.outbox.fitter.close)
            connection.handlers[MessageType.ACKNOWLEDGEMENT] = self.outbox.acknowledge
        if side.receives:
            self.inbox = Inbox(side, self.peer_terms["first"], self._own_side)
            self._stack.callback(self.inbox.fitter.close)
            connection.handlers[MessageType.SAMPLES] = self._take_samples

    def _compare_clocks(self) -> None:
        connection = self.connection
        given_up = monotonic_ns() + connection.silence // 2
        while connection.clock.exchanges < EXCHANGES and monotonic_ns() < given_up:
            connection.listen(EXCHANGE_EVERY)
        if not connection.clock.exchanges:
            raise PeerGone("the peer answers no beat, so the clocks cannot be compared")
        connection.clock.settle()

    def _agree_on_start(self) -> None:
        """Each end proposes a time that gives the other notice, and the later one holds."""
        connection = self.connection
        own = connection.on_listeners_clock(monotonic_ns()) + NOTICE + 4 * connection.clock.round_trip
        message = self.sharing.swap(START.pack(own), connection.silence)
        if len(message) != START.size or START.unpack(message)[0] > own + FURTHEST_AHEAD + connection.silence:
            raise InputError("the peer proposes no start that this end can keep")
        connection.begin_at(max(own, *START.unpack(message)))
        connection.beat_every = min(BEAT_EVERY, connection.silence // 10)
        while connection.now() < -NOTICE // 10:  # the peer may yet ask for this end's proposal
            connection.listen(NOTICE // 20)

    def _take_samples(self, body: bytes, came: int) -> None:
        connection, side = self.connection, self.side
        samples, came = wire.unpack_samples(body, len(side.axes)), came - connection.origin
        newest = samples.ticks.item(-1)
        is_plausible = 0 <= samples.delay < NEVER // 2 and abs(samples.sent) < NEVER // 2
        if not is_plausible or send_time(newest, side.rate) > came + FURTHEST_AHEAD:
            raise Refused(wire.GARBAGE)
        if self._acknowledges:
            connection.send(MessageType.ACKNOWLEDGEMENT, wire.ACKNOWLEDGEMENT.pack(samples.ticks.item(0)))
        if self._is_private:  # loopback's own delay is part of the scenario's
            arrival = max(came, samples.sent + samples.delay)
        else:
            arrival = max(came, samples.sent) + samples.delay
        connection.peer_taken = max(connection.peer_taken, newest + 1)
        assert self.inbox
        arrival = max(arrival, send_time(newest, side.rate), self.inbox.closed_until + 1)
        self.inbox.take(samples, arrival)
        self.on_samples(samples, arrival)

    def _leave(self) -> None:
        self.connection.handlers.pop(MessageType.SAMPLES, None)
        self.stop_sending()
        self.sharing.linger()
