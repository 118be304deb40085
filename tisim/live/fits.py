"""Fits on a thread of their own, so that none holds up a tick."""

from concurrent.futures import Executor, Future, ThreadPoolExecutor
from time import monotonic_ns
from typing import Any

from tisim.clock import MILLISECOND
from tisim.endpoints.fits import Analysis, Fits
from tisim.endpoints.forecasts import Forecasting
from tisim.endpoints.history import History
from tisim.endpoints.receiver import Receiver
from tisim.endpoints.timing import Timing
from tisim.live.pacing import yield_to_ticks
from tisim.predictors.base import Predictor

IN_STEP_AFTER = 10 * MILLISECOND
"""A predictive sender and its receiver must take up a new fit at the same tick: this long after its own."""


class BackgroundFits(Fits):
    """Forecasts use the latest fit that has finished. An update that comes while one runs waits for it."""

    def __init__(
        self, history: History, timing: Timing, predictor: Predictor, worker: Executor, lag: int
    ) -> None:
        """The first fit is made at once. A later one serves no sooner than `lag` ticks after its own."""
        super().__init__(history, timing, predictor)
        self._worker, self._lag = worker, min(lag, predictor.update_interval or 0)
        self._running: Future[tuple[Any, int]] | None = None
        self.count = self.total_time = self.longest_time = 0
        """Of the fits after the first, in nanoseconds."""
        self._update = 0
        self._fit = self._worker.submit(self.analysis(0)).result()

    def at(self, tick: int) -> Any:
        if tick >= self._update + self._lag:
            self._collect()
        return self._fit

    def refresh(self, tick: int) -> None:
        """Begin the fit that is due, if any."""
        if self.update_of(tick) != self._update:
            self._collect()
            if self._running is None:
                self._update = self.update_of(tick)
                self._running = self._worker.submit(_timed, self.analysis(self._update))

    def _collect(self) -> None:
        if self._running and self._running.done():
            (self._fit, time), self._running = self._running.result(), None
            self.count, self.total_time = self.count + 1, self.total_time + time
            self.longest_time = max(self.longest_time, time)


class Fitter:
    """Makes all the fits of one receiver, which must know its sample 0."""

    def __init__(self, receiver: Receiver | None, in_step: bool) -> None:
        """`in_step` is for the two ends of a predictive sender's stream."""
        self._worker = ThreadPoolExecutor(1, "fit", yield_to_ticks)
        self.fits: list[BackgroundFits] = []
        if receiver and isinstance(gaps := receiver.gaps, Forecasting):
            lag = round(in_step * IN_STEP_AFTER / gaps.timing.period)
            for owner in (gaps, gaps.conditioning):
                if owner and (predictor := owner.fits.predictor).update_interval:
                    owner.fits = BackgroundFits(gaps.history, gaps.timing, predictor, self._worker, lag)
                    self.fits.append(owner.fits)

    def refresh(self, tick: int) -> None:
        """Call when there is time, once `tick` has been rendered."""
        for fits in self.fits:
            fits.refresh(tick)

    def close(self) -> None:
        self._worker.shutdown(wait=False)


def _timed(analysis: Analysis) -> tuple[Any, int]:
    began = monotonic_ns()
    return analysis(), monotonic_ns() - began
