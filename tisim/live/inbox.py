"""The receiving half of an end: `simulate`'s receiver, fed from the wire."""

import numpy as np

from tisim.clock import send_time
from tisim.endpoints.gaps import Span
from tisim.endpoints.receiver import Receiver, timing_of
from tisim.live.fits import Fitter
from tisim.live.role import Role
from tisim.live.wire import Samples
from tisim.predictors.base import Predictor


class Inbox:
    def __init__(self, role: Role, predictor: Predictor, first: np.ndarray, local: np.ndarray | None) -> None:
        """`first` is the peer's sample 0. `local` is as for a `Receiver`."""
        scenario, axes = role.scenario, len(role.axes)
        timing = timing_of(role.rate, scenario.deadline, predictor.compute_time, scenario.transport)
        self.receiver = Receiver(predictor, axes, timing, scenario.transport, local)
        self.receiver.history.set_up(first)
        self._rate = role.rate
        self.fitter = Fitter(self.receiver, scenario.transport.predictive)
        self.span = Span(-1, first.reshape(1, -1).copy(), np.zeros(1, np.int8), np.zeros(1, np.int64))
        """The tick that was rendered last."""
        self.closed_until = -1
        """That tick's deadline. What is read after a rendering cannot count as in time for it."""

    def take(self, samples: Samples, arrival: int) -> None:
        times = np.array([arrival] * len(samples.ticks))
        self.receiver.accept(samples.ticks, samples.previous, samples.values, times)

    def render(self, tick: int) -> None:
        """Fill `span`."""
        self.span.start = tick
        self.receiver.render(self.span)
        self.closed_until = send_time(tick, self._rate) + self.receiver.timing.deadline
