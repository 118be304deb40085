"""What a receiver asks of a predictor that also sees its own side."""

import numpy as np

from tisim.core.errors import InputError
from tisim.plant.settings import PlantSettings
from tisim.predictors.base import Predictor


class LocalPredictor(Predictor):
    """Computes each missed sample from what has arrived and from its own side's sample of the same tick.

    Only closed loop runs it: a recording of its own side was made over a working link, and so would give
    the other side away.
    """

    horizon = 0

    def connect(self, plant: PlantSettings) -> None:
        """Called before a run, with the equipment's settings. Reading the wall's would be cheating."""

    def mediate(self, arrived: np.ndarray, local: np.ndarray) -> np.ndarray | None:
        """The sample (3, axes) to render, or None to hold the newest one.

        `arrived` (samples, 3, axes) is what has come since the last call, and begins with sample 0.
        `local` (3, axes) is the receiving side's own sample.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement mediate(arrived, local)")

    def refusal(self) -> InputError:
        return InputError(
            f"predictor {self.name}: needs mode=closed_loop, because it reads its own side's signals, "
            "and in a recording those give away the other side"
        )

    def forecast(self, history: np.ndarray, steps: int) -> np.ndarray:
        raise self.refusal()
