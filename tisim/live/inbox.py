"""The receiving half of an end: `simulate`'s receiver, fed from the wire."""

import numpy as np

from tisim.clock import send_time
from tisim.endpoints.gaps import OwnSide, Span
from tisim.endpoints.side import Side
from tisim.live.fits import Fitter
from tisim.live.wire import SampleMessage


class Inbox:
    def __init__(self, side: Side, first: np.ndarray, own_side: OwnSide | None) -> None:
        """`first` is the peer's sample 0."""
        self.fitter, self._rate = Fitter(side), side.rate
        self.receiver = side.open_receiver(first, own_side, self.fitter.open_fits)
        self.span = Span.of(1, len(side.axes))
        """The tick that was rendered last, or sample 0 before any."""
        self.span.rendered[0] = first.ravel()
        self.closed_until = -1
        """That tick's deadline. What is read after a rendering cannot count as in time for it."""

    def take(self, samples: SampleMessage, arrival: int) -> None:
        times = np.array([arrival] * len(samples.ticks))
        self.receiver.accept(samples.ticks, samples.previous, samples.values, times)

    def render(self, tick: int) -> None:
        """Fill `span`."""
        self.span.start = tick
        self.receiver.render(self.span)
        self.closed_until = send_time(tick, self._rate) + self.receiver.timing.deadline
