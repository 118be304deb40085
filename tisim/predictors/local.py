"""The base of a predictor that also reads its own side."""

import numpy as np

from tisim.predictors.base import Predictor, own_side_refusal


class LocalPredictor(Predictor):
    """Implement `mediate`, which computes each missed sample from what has arrived and from the own side's.

    Only closed loop runs it: a recording of its own side was made over a working link, and so would give
    the other side away.
    """

    reads_own_side = True
    horizon = 0

    def forecast(self, history: np.ndarray, steps: int) -> np.ndarray:
        raise own_side_refusal(self)
