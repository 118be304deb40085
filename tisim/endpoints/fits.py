"""The costly analyses of the history, which belong to fixed ticks and are made only when needed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tisim.endpoints.history import History
from tisim.endpoints.timing import Timing
from tisim.predictors.base import Predictor, by_sample

Analysis = Callable[[], Any]
"""A fit with its input gathered, which no longer touches the history and so can run on any thread."""


class Fits:
    """A predictor's fit of the latest multiple of its `update_interval`, from what had arrived by then."""

    def __init__(self, history: History, timing: Timing, predictor: Predictor) -> None:
        self._history, self._timing, self.predictor = history, timing, predictor
        self._update, self._fit, self._remembered = -1, None, 0

    def update_of(self, tick: int) -> int:
        """The tick to which the fit that serves `tick` belongs."""
        return tick - tick % (self.predictor.update_interval or 1)

    def lookback(self, done: int) -> tuple[int, int]:
        """As `Holding.lookback`."""
        update = self.update_of(done)
        unremembered = min(done + 1 - self._remembered, self.predictor.memory)
        return done if update == self._update else update, max(self.predictor.window, unremembered)

    def at(self, tick: int) -> Any:
        """The fit that serves `tick`. Ticks must not fall from call to call."""
        update = self.update_of(tick)
        if self.predictor.update_interval and update != self._update:
            self._fit = self.analysis(update)()
            self._update = update  # only now, so that a fit which raised is tried again
        return self._fit

    def analysis(self, update: int) -> Analysis:
        """Gather the input of the fit at tick `update`. Analyses must run once each, in order."""
        predictor, time = self.predictor, self._timing.ready(update)
        end = self._history.anchor(update, time)
        new = min(end + 1 - self._remembered, predictor.memory)
        self._remembered = end + 1
        samples = self._history.windows(np.array([end]), np.array([time]), max(new, predictor.window))[0]

        def analyse() -> Any:
            if new > 0:
                predictor.remember(by_sample(samples[..., -new:]), end + 1 - new)
            return predictor.fit(by_sample(samples[..., -predictor.window :]))

        return analyse
