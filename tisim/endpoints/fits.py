"""The costly analyses of the history, which belong to fixed ticks and are made only when needed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tisim.endpoints.history import History
from tisim.endpoints.timing import Timing
from tisim.predictors.base import by_sample
from tisim.predictors.stages import PreparedFit, Stages


class Fits:
    """A predictor's fit of the latest multiple of its `update_interval`, from what had arrived by then."""

    def __init__(self, history: History, timing: Timing, stages: Stages) -> None:
        self._history, self._timing, self._stages = history, timing, stages
        self.interval = stages.predictor.update_interval or 0
        """Ticks between fits; 0 if there is nothing to fit."""
        self._update, self._fit = -1, None

    def update_of(self, tick: int) -> int:
        """The tick to which the fit that serves `tick` belongs."""
        return tick - tick % (self.interval or 1)

    def lookback(self, done: int) -> tuple[int, int]:
        """As `Holding.lookback`."""
        update = self.update_of(done)
        return done if update == self._update else update, self._stages.samples_to_fit(done + 1)

    def at(self, tick: int) -> Any:
        """The fit that serves `tick`. Ticks must not fall from call to call."""
        update = self.update_of(tick)
        if self.interval and update != self._update:
            self._fit = self._prepare(update)()
            self._update = update  # only now, so that a fit which raised is tried again
        return self._fit

    def _prepare(self, update: int) -> PreparedFit:
        time = self._timing.ready(update)
        end = self._history.anchor(update, time)
        length = self._stages.samples_to_fit(end + 1)
        samples = self._history.windows(np.array([end]), np.array([time]), length)[0]
        return self._stages.prepare_fit(by_sample(samples), end + 1)


OpenFits = Callable[[History, Timing, Stages], Fits]
"""`Fits` itself, or what makes a kind of them that runs at other moments."""
