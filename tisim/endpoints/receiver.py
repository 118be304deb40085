"""One end's rendering of the other end's stream. It serves blocks of ticks and single ones alike."""

import numpy as np

from tisim.clock import SECOND, lag_steps
from tisim.endpoints.cache import StreamCache
from tisim.endpoints.fits import Fits, OpenFits
from tisim.endpoints.forecasts import Forecasting
from tisim.endpoints.gaps import Holding, Interpolation, Mediation, OwnSide, Span
from tisim.endpoints.history import TICK, History
from tisim.endpoints.timing import Timing, render_or_hold
from tisim.network.scenario.options import TransportOptions
from tisim.predictors.base import Predictor, own_side_refusal
from tisim.predictors.stages import Stages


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
        *,
        first: np.ndarray | None = None,
        own_side: OwnSide | None = None,
        open_fits: OpenFits = Fits,
        cache: StreamCache | None = None,
    ) -> None:
        """`first` is sample 0, where both ends know it before any packet. Only closed loop has `own_side`."""
        self.predictor, self.timing, self.history = predictor, timing, History(axes, first)
        self.done = 0
        """The ticks before this one have been rendered, or passed over."""
        self._timing = tuple(timing)
        if predictor.reads_own_side:
            if own_side is None:
                raise own_side_refusal(predictor)
            self._gaps: Holding = Mediation(self.history, timing, predictor, own_side)
        elif predictor.horizon:
            # With a memory, one lost packet would keep a predictive sender out of step for as long.
            stages = Stages(predictor, remembers=not transport.predictive)
            self._gaps = Forecasting(self.history, timing, stages, transport.deadband > 0, open_fits, cache)
        elif predictor.uses_later_samples:
            self._gaps = Interpolation(self.history, timing)
        else:
            self._gaps = Holding(self.history, timing)

    def accept(
        self, ticks: np.ndarray, previous: np.ndarray, payloads: np.ndarray, times: np.ndarray
    ) -> None:
        """Take packets in any order, with their arrival `times`. `payloads` is (packets, 3 * axes)."""
        history = self.history
        if not history.has_room(len(ticks)):
            tick, length = self._gaps.lookback(self.done)
            time = self.timing.ready(tick)
            history.make_room(len(ticks), history.anchor(tick, time) - length + 1, time)
        history.add(ticks, previous, payloads, times)

    def render(self, span: Span) -> None:
        """Fill `span`, which starts no earlier than `done`. All that arrives by its end must be accepted."""
        history, arrays = self.history, (span.rendered, span.source, span.anchor)
        if render_or_hold(self._timing, history.log, history.values, history.count, span.start, *arrays):
            self._gaps.fill(span)
        self.done = span.start + len(span.source)

    def resume_at(self, tick: int) -> None:
        """Render `tick` next: pass over those before it, or take back a rendering of those from it on."""
        self.done = tick

    def keep_at_most(self, samples: int) -> None:
        """Pass over the ticks that lie more than so many samples back, so that they can be forgotten."""
        history = self.history
        if history.count > samples:
            self.done = max(self.done, history.log.item(history.count - samples, TICK))


def timing_of(rate: float, deadline: int, compute_time: int, transport: TransportOptions) -> Timing:
    """The timing of a stream whose samples are due `deadline` after they are taken."""
    reach = lag_steps(deadline, rate) - 1  # a sample taken at the very moment of rendering comes too late
    return Timing(SECOND / rate, deadline, deadline - compute_time, reach, transport.heartbeat_ticks(rate))
