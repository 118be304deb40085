"""A `Transport` that keeps the packets or datagrams that it carries until their last copy has left."""

from typing import Generic, TypeVar

import numpy as np

from tisim.clock import NEVER
from tisim.core.errors import InputError
from tisim.core.trace import Stream
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario
from tisim.network.transport import Transport

Item = TypeVar("Item")
Departure = tuple[Item, int, int]
"""A copy that has left: its item, its arrival time, which may be NEVER, and its number."""


class Emulation(Generic[Item]):
    """Takes items with their times and sizes, and says when each copy of them arrives."""

    def __init__(self, scenario: Scenario, stream: Stream, draw: Draw, rate: float) -> None:
        self._transport = Transport(scenario, stream, draw, rate)
        self.is_duplicate = [copy.duplicate for copy in self._transport.copies]
        """Per number of a copy, whether the link makes it rather than the sender."""
        self.next_time = NEVER
        """When `carry` must next be called for a copy to leave, with or without items."""
        self.waiting_bytes = 0
        """Of the items that it keeps for copies to come."""
        self._waiting: dict[int, tuple[Item, int]] = {}
        self._taken = self._kept = 0

    def carry(
        self, items: list[Item], times: list[int], sizes: list[int], until: int, copied: bool = True
    ) -> list[Departure[Item]]:
        """The copies that leave by `until`. The other arguments are as for `Transport.send`."""
        transport, waiting = self._transport, self._waiting
        for place, item in enumerate(items):
            waiting[self._taken + place] = item, sizes[place]
        self._taken += len(items)
        sent = transport.send(np.array(times, np.int64), np.array(sizes, np.int64), until, copied)
        departures = [(waiting[packet][0], arrival, copy) for packet, arrival, copy in sent.T.tolist()]
        self.next_time = transport.next_time
        self.waiting_bytes += sum(sizes)
        if self.next_time == NEVER:
            waiting.clear()
            self.waiting_bytes = 0
        elif len(waiting) > 2 * self._kept + 64:
            oldest = transport.oldest_pending
            self._waiting = {number: item for number, item in waiting.items() if number >= oldest}
            self._kept = len(self._waiting)
            self.waiting_bytes = sum(size for _, size in self._waiting.values())
        return departures


def real_time_emulation(scenario: Scenario, stream: Stream, draw: Draw, rate: float) -> Emulation:
    """For real datagrams, which cannot pass through what exists only in simulated time."""
    if scenario.shared:
        raise InputError("scenario.shared: its users exist only in `tisim run`; try scenario.link.rate")
    for element in scenario.elements:
        raise InputError(f"{element.blame.label}: a SimPy element cannot carry live traffic; use `tisim run`")
    return Emulation(scenario, stream, draw, rate)
