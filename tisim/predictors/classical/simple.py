"""References that fit nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from tisim.core.settings import Settings
from tisim.predictors.stages import StagedPredictor


class Hold(StagedPredictor):
    """Repeats the newest sample."""

    window = 1
    horizon = 0
    fastest_rate = None

    def predict(self, windows: np.ndarray, fits: Sequence[Any]) -> np.ndarray:
        return windows[:, -1:]


class Interpolate(Hold):
    """Draws a line to a later sample, where a long deadline has let one arrive; otherwise holds."""

    uses_later_samples = True


class LinearOptions(Settings):
    span: int = Field(10, ge=1, le=10_000)


class Linear(StagedPredictor):
    """Continues the mean slope of the last `span` steps."""

    Options = LinearOptions
    batch = 512

    def __init__(self, options: LinearOptions) -> None:
        self.window = options.span + 1
        self._spans_ahead = np.arange(1, self.horizon + 1)[:, None, None] / options.span

    def predict(self, windows: np.ndarray, fits: Sequence[Any]) -> np.ndarray:
        newest, oldest = windows[:, -1:], windows[:, :1]
        return newest + (newest - oldest) * self._spans_ahead
