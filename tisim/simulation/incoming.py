"""One stream as its receiver sees it, with a record of the whole run."""

import numpy as np

from tisim.core.record import PACKET
from tisim.endpoints.gaps import Span
from tisim.endpoints.receiver import Receiver


class Incoming:
    """`rendered` (ticks, 3, axes), `source` and `anchor` are filled as the run goes on."""

    def __init__(self, receiver: Receiver, rendered: np.ndarray) -> None:
        self.receiver, self.rendered = receiver, rendered
        self.source = np.full(len(rendered), PACKET, np.int8)
        self.anchor = np.zeros(len(rendered), np.int32)
        self._flat = rendered.reshape(len(rendered), -1)

    def render(self, stop: int) -> None:
        """Render the ticks before `stop`. All that arrives by the time they are due must have been taken."""
        start = self.receiver.done
        if stop > start:
            ticks = slice(start, stop)
            self.receiver.render(Span(start, self._flat[ticks], self.source[ticks], self.anchor[ticks]))
