"""One end's rendering of the other end's stream. It serves blocks of ticks and single ones alike."""

import numpy as np

from tisim.clock import SECOND, lag_steps
from tisim.endpoints.forecasts import Forecasting
from tisim.endpoints.gaps import Holding, Interpolation, Mediation, Span
from tisim.endpoints.history import History
from tisim.endpoints.timing import Timing, render_or_hold
from tisim.network.scenario.options import TransportOptions
from tisim.predictors.base import Predictor
from tisim.predictors.local import LocalPredictor


class Receiver:
    """Renders every tick from its packet or, without one, as its predictor fills the gap.

    It knows nothing of the run's length, and forgets the samples that can no longer matter.
    """

    def __init__(
        self,
        predictor: Predictor,
        axes: int,
        timing: Timing,
        transport: TransportOptions,
        local: np.ndarray | None = None,
    ) -> None:
        """`local` (ticks, 3, axes) is this side's own samples, which only closed loop may give."""
        self.predictor, self.timing, self.history = predictor, timing, History(axes)
        self.done = 0
        """The ticks before this one have been rendered, or passed over."""
        self._timing = tuple(timing)
        if transport.predictive:
            predictor.memory = 0  # or one lost packet would keep the two ends out of step for that long
        if isinstance(predictor, LocalPredictor):
            if local is None:
                raise predictor.refusal()
            self.gaps: Holding = Mediation(self.history, timing, predictor, local)
        elif predictor.horizon:
            self.gaps = Forecasting(self.history, timing, predictor, holds_silence=transport.deadband > 0)
        elif predictor.uses_later_samples:
            self.gaps = Interpolation(self.history, timing)
        else:
            self.gaps = Holding(self.history, timing)

    def accept(
        self, ticks: np.ndarray, previous: np.ndarray, payloads: np.ndarray, times: np.ndarray
    ) -> None:
        """Take packets in any order, with their arrival `times`. `payloads` is (packets, 3 * axes)."""
        history = self.history
        if not history.has_room(len(ticks)):
            tick, length = self.gaps.lookback(self.done)
            time = self.timing.ready(tick)
            history.make_room(len(ticks), history.anchor(tick, time) - length + 1, time)
        history.add(ticks, previous, payloads, times)

    def render(self, span: Span) -> None:
        """Fill `span`, which starts no earlier than `done`. All that arrives by its end must be accepted."""
        history, arrays = self.history, (span.rendered, span.source, span.anchor)
        if render_or_hold(self._timing, history.log, history.values, history.count, span.start, *arrays):
            self.gaps.fill(span)
        self.done = span.start + len(span.source)


def timing_of(rate: float, deadline: int, compute_time: int, transport: TransportOptions) -> Timing:
    """The timing of a stream whose samples are due `deadline` after they are taken."""
    reach = lag_steps(deadline, rate) - 1  # a sample taken at the very moment of rendering comes too late
    return Timing(SECOND / rate, deadline, deadline - compute_time, reach, transport.heartbeat_ticks(rate))
