"""The perceptual deadband of haptic codecs: by Weber's law, a small relative change is not felt."""

import numpy as np

from tisim.core.jit import exact


@exact
def _select(values: np.ndarray, last: np.ndarray, weber: float, selected: np.ndarray) -> None:
    for tick in range(len(values)):
        for quantity in range(values.shape[1]):
            change = size = 0.0
            for axis in range(values.shape[2]):
                change += (values[tick, quantity, axis] - last[quantity, axis]) ** 2
                size += last[quantity, axis] ** 2
            if change > weber * weber * size:
                selected[tick] = True
        if selected[tick]:
            for quantity in range(values.shape[1]):
                for axis in range(values.shape[2]):
                    last[quantity, axis] = values[tick, quantity, axis]


class Deadband:
    """Selects the first sample, and each one in which a vector differs enough from the last selected."""

    def __init__(self, weber: float) -> None:
        self._weber = weber
        self._last: np.ndarray | None = None

    def select(self, values: np.ndarray) -> np.ndarray:
        """Which of the next samples, shape (n, 3, axes), to send."""
        selected = np.zeros(len(values), bool)
        if not len(values):
            return selected
        if self._last is None:
            self._last, selected[0] = np.array(values[0], float, order="C"), True
        _select(np.ascontiguousarray(values, float), self._last, self._weber, selected)
        return selected
