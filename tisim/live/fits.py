"""Fits on a thread of their own, so that none holds up a tick."""

from concurrent.futures import Executor, Future, ThreadPoolExecutor
from time import monotonic_ns
from typing import Any

from tisim.clock import MILLISECOND, SECOND
from tisim.endpoints.fits import Fits
from tisim.endpoints.history import History
from tisim.endpoints.side import Side
from tisim.endpoints.timing import Timing
from tisim.live.pacing import yield_to_ticks
from tisim.predictors.stages import PreparedFit, Stages

IN_STEP_AFTER = 10 * MILLISECOND
"""A predictive sender and its receiver must take up a new fit at the same tick: this long after its own."""


class BackgroundFits(Fits):
    """Forecasts use the latest fit that has finished. An update that comes while one runs waits for it."""

    def __init__(self, history: History, timing: Timing, stages: Stages, worker: Executor, lag: int) -> None:
        """The first fit is made at once. A later one serves no sooner than `lag` ticks after its own."""
        super().__init__(history, timing, stages)
        self._worker, self._lag = worker, min(lag, self.interval)
        self._running: Future[tuple[Any, int]] | None = None
        self.count = self.total_time = self.longest_time = 0
        """Of the fits after the first, in nanoseconds."""
        self._update = 0
        self._fit = self._worker.submit(self._prepare(0)).result()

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
                self._running = self._worker.submit(_timed, self._prepare(self._update))

    def _collect(self) -> None:
        if self._running and self._running.done():
            (self._fit, time), self._running = self._running.result(), None
            self.count, self.total_time = self.count + 1, self.total_time + time
            self.longest_time = max(self.longest_time, time)


class Fitter:
    """The thread for all the fits of one receiver, which takes `open_fits` and must know its sample 0."""

    def __init__(self, side: Side) -> None:
        self._worker = ThreadPoolExecutor(1, "fit", yield_to_ticks)
        self._lag = round(IN_STEP_AFTER * side.rate / SECOND) if side.scenario.transport.predictive else 0
        self.fits: list[BackgroundFits] = []

    def open_fits(self, history: History, timing: Timing, stages: Stages) -> Fits:
        if not stages.predictor.update_interval:
            return Fits(history, timing, stages)
        self.fits.append(BackgroundFits(history, timing, stages, self._worker, self._lag))
        return self.fits[-1]

    def refresh(self, tick: int) -> None:
        """Call when there is time, once `tick` has been rendered."""
        for fits in self.fits:
            fits.refresh(tick)

    def close(self) -> None:
        self._worker.shutdown(wait=False)


def _timed(fit: PreparedFit) -> tuple[Any, int]:
    began = monotonic_ns()
    return fit(), monotonic_ns() - began
