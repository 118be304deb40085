"""Two ends that have met: their authentic datagrams, the beats that show life, and one clock for both."""

import struct
from collections import Counter
from collections.abc import Callable
from select import select
from time import monotonic_ns, sleep
from typing import Any

from tisim.clock import MILLISECOND, SECOND
from tisim.core.units import format_duration
from tisim.live import wire
from tisim.live.clocks import PeerClock
from tisim.live.ports import Port
from tisim.live.wire import MessageType, Refused, Session

BEAT_EVERY = 100 * MILLISECOND
MOST_AT_ONCE = 256

Handler = Callable[[bytes, int], None]
"""Takes a datagram's body, and its arrival on this end's monotonic clock."""


class PeerGone(ConnectionError):
    """The other end never came, or can no longer be heard."""


class Connection:
    """Nothing happens between calls of `poll`. The run's time is that of the listener's clock."""

    def __init__(
        self, port: Port, peer: Any, session: Session, silence: int, dropped: Counter[str], follows: bool
    ) -> None:
        """An end that `follows` keeps to the peer's clock. After `silence`, the peer counts as gone."""
        self.port, self.silence, self.dropped, self.follows = port, silence, dropped, follows
        self._peer, self._session = peer, session
        self.handlers: dict[int, Handler] = {MessageType.BEAT: self._take_beat}
        self.clock, self.beat_every = PeerClock(), BEAT_EVERY
        self.is_eager = not port.stamps
        """Whether datagrams are read as they come, and not only at the next tick."""
        self.origin = self._start = 0
        """The run's time 0 on this end's clock, and on the listener's."""
        self.taken, self.fetched, self.ended = 0, 0, False
        """What beats tell: the ticks that this end has taken, the messages it has, and if it has stopped."""
        self.peer_taken, self.peer_fetched, self.peer_ended = 0, 0, False
        self.heard = self._beaten = monotonic_ns()
        self._echo = (0, 0)

    def now(self) -> int:
        """The run's time."""
        return monotonic_ns() - self.origin

    def on_listeners_clock(self, time: int) -> int:
        return time + self.clock.estimate.offset_at(time) if self.follows else time

    def begin_at(self, start: int) -> None:
        """Set the run's time 0, on the listener's clock."""
        self._start = start
        self._keep_in_step(monotonic_ns())

    def send(self, kind: MessageType, body: bytes) -> None:
        self.port.send(self._session.seal(kind, body), self._peer)

    def beat(self) -> None:
        self._beaten = monotonic_ns()
        self.send(
            MessageType.BEAT, wire.BEAT.pack(self._beaten, *self._echo, self.taken, self.fetched, self.ended)
        )

    def poll(self, patience: int | None = None) -> None:
        """Hand over what has come, and beat if it is time. `patience` stands in for `silence`."""
        heard = False
        for datagram, _, arrival in self.port.receive(MOST_AT_ONCE):
            try:
                _, kind, _, body = self._session.unseal(datagram)
                heard = True
                if handler := self.handlers.get(kind):
                    handler(body, arrival)
            except Refused as reason:
                if not self._is_late_greeting(datagram):
                    self.dropped[str(reason)] += 1
            except struct.error:
                self.dropped[wire.GARBAGE] += 1
        now, patience = monotonic_ns(), patience or self.silence
        if heard:
            self.heard = now
        elif now - self.heard > patience:
            silent = f"has not been heard for {format_duration(patience)}"
            raise PeerGone(f"the peer {'has stopped' if self.peer_ended else silent}")
        if now - self._beaten >= self.beat_every:
            self.beat()
            self._keep_in_step(now)

    def listen(self, longest: int, patience: int | None = None) -> None:
        """Poll once something has come, or after `longest` nanoseconds."""
        select([self.port], [], [], min(longest, self.beat_every) / SECOND)
        self.poll(patience)

    def wait_until(self, time: int) -> None:
        """Return no sooner than the run's `time`."""
        while (left := time - self.now()) > 0:
            if self.is_eager or left > BEAT_EVERY:
                self.listen(left)
            else:
                sleep(left / SECOND)

    def end(self) -> None:
        """Tell the peer that no further tick will be taken."""
        if not self.ended:
            self.ended = True
            self.beat()

    def _is_late_greeting(self, datagram: bytes) -> bool:
        """Greetings are repeated, so some are still on their way when the ends have met."""
        is_greeting = datagram.startswith(wire.MAGIC) and datagram[5:6] in (b"\1", b"\2")
        return is_greeting and not self._start

    def _keep_in_step(self, now: int) -> None:
        self.origin = self._start - (self.on_listeners_clock(now) - now)

    def _take_beat(self, body: bytes, arrival: int) -> None:
        left_there, left, came_there, taken, fetched, ended = wire.BEAT.unpack(body)
        if left:
            self.clock.observe(left, came_there, left_there, arrival)
        self._echo = (left_there, arrival)
        self.peer_taken, self.peer_fetched = max(self.peer_taken, taken), max(self.peer_fetched, fetched)
        self.peer_ended |= ended
