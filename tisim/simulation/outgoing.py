"""One stream as its sender sees it, packet by packet."""

from typing import Any

import numpy as np

from tisim.endpoints.side import Side
from tisim.network.packet import Flow, Packet


class Outgoing:
    """Makes packets of `samples` (ticks, 3, axes). Give `selected` if the sender's choice is known."""

    def __init__(self, side: Side, samples: np.ndarray, flow_id: Any, selected: np.ndarray | None) -> None:
        self._samples, self._packing, self._flow_id = samples, side.packing, flow_id
        self.flow = Flow(side.rate)
        if selected is None:
            self._sender, self.selected, self._chosen = side.open_sender(), np.ones(len(samples), bool), 0
        else:
            self.selected, self._chosen = selected, len(samples)
        self._count, self._previous = 0, -1
        """The packets sent so far, and the last tick in them."""

    def packet(self, tick: int, taken: int, time: float) -> Packet | None:
        """The one that leaves at `tick`, if any. The samples before `taken` exist. `time` is in seconds."""
        if taken > self._chosen:
            ticks, self._chosen = slice(self._chosen, taken), taken
            self.selected[ticks] = self._sender.select(self._samples[ticks])
        count = self._packing.leaving(tick, tick + 1 == len(self._samples))
        if not (count and self.selected[tick]):
            return None
        number, previous, size = self._count, self._previous, self._packing.bytes_of(count)
        self._count, self._previous = number + 1, tick
        self.flow.count(1, size)
        payload = self._samples[tick + 1 - count : tick + 1].copy()  # an element may alter it
        return Packet(time, size, number, self._flow_id, self.flow, tick, previous, payload)
