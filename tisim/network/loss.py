"""Bursty loss: Markov chains that step once a tick, with a chance of loss in each state."""

from collections.abc import Sequence

import numpy as np

from tisim.core.jit import exact


class MarkovLoss:
    def __init__(self, transitions: Sequence[Sequence[float]], loss: Sequence[float]) -> None:
        """`transitions[i][j]` is the chance of a step from state i to j; `loss[i]`, of a loss in state i."""
        self.loss = np.array(loss, float)
        self.thresholds = np.cumsum(np.array(transitions, float), axis=1)
        # A chain that rests half the time has the same long run, and reaches it even if it is periodic.
        resting = (np.eye(len(loss)) + transitions) / 2
        long_run = np.linalg.matrix_power(resting, 2**44)[0]
        self.long_run = long_run / long_run.sum()


class GilbertElliott(MarkovLoss):
    """A good and a bad state: `p` is the chance of turning bad, and `r` of recovering."""

    def __init__(self, p: float, r: float, bad_loss: float = 1, good_loss: float = 0) -> None:
        super().__init__([[1 - p, p], [r, 1 - r]], [good_loss, bad_loss])


class FourState(MarkovLoss):
    """netem's states: 1 good, 2 delivered within a burst, 3 lost within a burst, 4 an isolated loss."""

    def __init__(self, p13: float, p31: float, p32: float = 0, p23: float = 1, p14: float = 0) -> None:
        transitions: list[list[float]] = [
            [1 - p13 - p14, 0, p13, p14],
            [0, 1 - p23, p23, 0],
            [p31, p32, 1 - p31 - p32, 0],
            [1, 0, 0, 0],
        ]
        super().__init__(transitions, [0, 0, 1, 1])


@exact
def _walk(draws: np.ndarray, state: int, thresholds: np.ndarray, loss: np.ndarray) -> int:
    """Take a step for each uniform draw, and replace the draw by the new state's chance of loss."""
    for tick in range(len(draws)):
        following = 0
        while following < len(loss) - 1 and draws[tick] >= thresholds[state, following]:
            following += 1
        state = following
        draws[tick] = loss[state]
    return state


class LossProcess:
    """One run of a chain. It starts in its long-run state, so its statistics hold from the first packet."""

    def __init__(self, chain: MarkovLoss, rng: np.random.Generator) -> None:
        self._chain, self._rng = chain, rng
        self._state = int(np.searchsorted(np.cumsum(chain.long_run)[:-1], rng.random(), side="right"))

    def chances(self, ticks: int) -> np.ndarray:
        """The chance of loss in each of the next `ticks`."""
        draws = self._rng.random(ticks)
        self._state = _walk(draws, self._state, self._chain.thresholds, self._chain.loss)
        return draws
