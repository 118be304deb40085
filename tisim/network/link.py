"""`Link`: one direction of a scenario as a SimPy element."""

from os import PathLike
from typing import Any

import numpy as np
import simpy

from tisim.clock import NEVER
from tisim.core.jit import lean
from tisim.network.carrier import Carrier, Direction
from tisim.network.draw import Draw
from tisim.network.packet import Block
from tisim.network.scenario.scenario import Scenario
from tisim.network.transport import Fates, Sent, Transport

DEFAULT_RATE = 1000.0
_NOTHING = np.empty(0, np.int64)


class Link(Carrier):
    """Delays, drops and copies what is `put` into it, and hands each copy that arrives to `out`.

    It takes any packet with a `size` in bytes. With the same `seed`, `clip` and `start`, a pair's packets
    meet the fates that `simulate` gives them. Bursts and correlated delays step `rate` times a second: by
    default at the rate of the first pair that sends, or at 1 kHz.
    """

    def __init__(
        self,
        env: simpy.Environment,
        scenario: Scenario | str | PathLike[str] = "outage",
        direction: Direction = "forward",
        seed: int = 0,
        *,
        clip: int = 0,
        user: int = 0,
        start: float | None = None,
        rate: float | None = None,
    ) -> None:
        super().__init__(env, scenario, direction)
        self.rate = rate
        self._draw = Draw.parse({"seed": seed, "clip": clip, "user": user, "start": start})
        self._transport: Transport | None = None
        self._waiting: dict[int, Any] = {}
        """The packets of which copies may yet be sent, by their number on this link."""
        self._taken = self._kept = 0
        self._booked = _NOTHING

    def put(self, packet: Any) -> None:
        if isinstance(packet, Block):
            self._put_block(packet)
            return
        if self.rate is None:
            self.rate = getattr(getattr(packet, "flow", None), "rate", None)
        self._waiting[self._taken] = packet
        self._taken += 1
        time = self._now()
        self._dispatch(self._opened().send(np.array([time]), np.array([round(packet.size)]), time))

    def book(self, times: np.ndarray, sizes: np.ndarray, bundle: int = 1) -> Fates:
        """Work out the fates of all the packets that one sender will `put`, which may then come in blocks.

        `times` is when each reaches the link, or NEVER. Each holds `bundle` of a block's samples.
        """
        transport = self._opened(ticks=len(times))
        if times[-1] < NEVER and _is_sorted(times):
            fates = transport.transmit(times, sizes)
        else:
            order, arrival = np.argsort(times, kind="stable")[: np.count_nonzero(times < NEVER)], times.copy()
            arrival[order], packets, total = transport.transmit(times[order], sizes[order])
            fates = Fates(
                arrival, packets + len(times) - len(order), int(total + sizes[times == NEVER].sum())
            )
        self._booked = fates.arrival.repeat(bundle) if bundle > 1 else fates.arrival
        return fates._replace(arrival=self._booked)

    def _opened(self, **hint: int) -> Transport:
        if self._transport is None:
            self._transport = Transport(
                self.scenario, self.stream, self._draw, self.rate or DEFAULT_RATE, **hint
            )
        return self._transport

    def _put_block(self, block: Block) -> None:
        block.times = self._booked[block.first : block.first + len(block.times)]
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
        self._wake_at(due)

    def _wake(self, time: int) -> None:
        self._dispatch(self._opened().send(_NOTHING, _NOTHING, time))


def _is_sorted(times: np.ndarray) -> bool:
    return bool((times[1:] >= times[:-1]).all())


@lean
def _earliest(times: np.ndarray) -> int:
    """`times.min()`, without the overhead that the short blocks of a closed loop would feel."""
    earliest = NEVER
    for i in range(len(times)):
        earliest = min(earliest, times[i])
    return earliest
