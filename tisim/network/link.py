"""`Link`: one direction of a scenario as a SimPy element."""

from os import PathLike
from typing import Any, Literal

import numpy as np
import simpy

from tisim.clock import NEVER, SECOND
from tisim.core.errors import InputError
from tisim.core.jit import lean
from tisim.core.trace import Stream
from tisim.network.draw import Draw
from tisim.network.packet import Block, Element
from tisim.network.scenario.scenario import Scenario, as_scenario
from tisim.network.transport import Fates, Sent, Transport

SENDERS: dict[str, Stream] = {"forward": "human", "backward": "robot"}
DEFAULT_RATE = 1000.0
_NOTHING = np.empty(0, np.int64)


def now(env: simpy.Environment) -> int:
    """The time of an environment that counts seconds, in whole nanoseconds."""
    return round(env.now * SECOND)


def at(env: simpy.Environment, time: int, value: Any = None) -> simpy.Timeout:
    """An event at `time` in nanoseconds, or at once if that has passed."""
    return env.timeout(max(time / SECOND - env.now, 0.0), value)


class Link:
    """Delays, drops and copies what is `put` into it, and hands each copy that arrives to `out`.

    It takes any packet with a `size` in bytes. With the same `seed`, `clip` and `start`, a pair's packets
    meet the fates that `simulate` gives them. Bursts and correlated delays step `rate` times a second: by
    default at the rate of the first pair that sends, or at 1 kHz.
    """

    def __init__(
        self,
        env: simpy.Environment,
        scenario: Scenario | str | PathLike[str] = "outage",
        direction: Literal["forward", "backward"] = "forward",
        seed: int = 0,
        *,
        clip: int = 0,
        start: float | None = None,
        rate: float | None = None,
    ) -> None:
        if direction not in SENDERS:
            raise InputError(f"direction: must be forward or backward, not {direction!r}")
        self.env, self.scenario, self.direction, self.rate = env, as_scenario(scenario), direction, rate
        self.out: Element | None = None
        self._draw = Draw.parse({"seed": seed, "clip": clip, "start": start})
        self._transport: Transport | None = None
        self._waiting: dict[int, Any] = {}
        """The packets of which copies may yet be sent, by their number on this link."""
        self._taken = self._kept = 0
        self._alarm = NEVER
        self._booked = _NOTHING

    def put(self, packet: Any) -> None:
        if isinstance(packet, Block):
            self._put_block(packet)
            return
        if self.out is None:
            raise InputError(f"the {self.direction} link has no `out`; set it to what the link delivers to")
        if self.rate is None:
            self.rate = getattr(getattr(packet, "flow", None), "rate", None)
        self._waiting[self._taken] = packet
        self._taken += 1
        time = now(self.env)
        self._dispatch(self._opened().send(np.array([time]), np.array([round(packet.size)]), time))

    def book(self, times: np.ndarray, sizes: np.ndarray) -> Fates:
        """Work out the fates of all the packets that one sender will `put`, which may then come in blocks."""
        fates = self._opened(ticks=len(times)).transmit(times, sizes)
        self._booked = fates.arrival
        return fates

    def _opened(self, **hint: int) -> Transport:
        if self._transport is None:
            stream = SENDERS[self.direction]
            self._transport = Transport(self.scenario, stream, self._draw, self.rate or DEFAULT_RATE, **hint)
        return self._transport

    def _put_block(self, block: Block) -> None:
        block.times = self._booked[block.packet_id : block.packet_id + len(block.times)]
        self._deliver_at(_earliest(block.times), block)

    def _dispatch(self, sent: Sent) -> None:
        transport = self._opened()
        for number, arrival, copy in zip(*(column.tolist() for column in sent), strict=True):
            packet = self._waiting[number]
            if copy and not transport.copies[copy].duplicate and hasattr(packet, "flow"):
                packet.flow.count(1, packet.size)
            self._deliver_at(arrival, packet)
        due = transport.next_time
        if due == NEVER:
            self._waiting.clear()
        elif len(self._waiting) > 2 * self._kept + 64:
            oldest = transport.oldest_pending
            self._waiting = {number: packet for number, packet in self._waiting.items() if number >= oldest}
            self._kept = len(self._waiting)
        if due < self._alarm:
            self._alarm = due
            at(self.env, due, due).callbacks.append(self._send_copies)

    def _send_copies(self, alarm: simpy.Event) -> None:
        if alarm.value == self._alarm:
            time, self._alarm = self._alarm, NEVER
            self._dispatch(self._opened().send(_NOTHING, _NOTHING, time))

    def _deliver_at(self, time: int, packet: Any) -> None:
        if time < NEVER:
            at(self.env, time, packet).callbacks.append(self._deliver)

    def _deliver(self, arrival: simpy.Event) -> None:
        assert self.out is not None
        self.out.put(arrival.value)


@lean
def _earliest(times: np.ndarray) -> int:
    """`times.min()`, without the overhead that the short blocks of a closed loop would feel."""
    earliest = NEVER
    for i in range(len(times)):
        earliest = min(earliest, times[i])
    return earliest
