"""What a sender puts on the link."""

import numpy as np

from tisim.core.jit import exact


class Sender:
    """Sends every sample. The base of the senders that withhold some."""

    def select(self, samples: np.ndarray) -> np.ndarray:
        """Which of the next `samples` (n, 3, axes) to send, as booleans. No choice depends on a later one."""
        return np.ones(len(samples), bool)


class Deadband(Sender):
    """The perceptual deadband of haptic codecs: by Weber's law, a small relative change is not felt.

    It sends the first sample, each in which a vector differs from the last one sent by more than `weber`
    times that one's length, and any that ends a silence of `heartbeat` ticks.
    """

    def __init__(self, weber: float, heartbeat: int, groups: list[np.ndarray]) -> None:
        self._weber, self._heartbeat, self._age = weber, heartbeat, heartbeat
        self._members = membership(groups)
        self._last = np.zeros((3, self._members.shape[1]))

    def select(self, samples: np.ndarray) -> np.ndarray:
        selected, samples = np.zeros(len(samples), bool), np.ascontiguousarray(samples, float)
        rule = self._members, self._weber, self._heartbeat
        self._age = _select(samples, self._last, self._age, *rule, selected)
        return selected


def membership(groups: list[np.ndarray]) -> np.ndarray:
    """(groups, axes): whether an axis is in a group, from the indices of the axes that form each vector."""
    members = np.zeros((len(groups), sum(map(len, groups))), bool)
    for row, axes in zip(members, groups, strict=True):
        row[axes] = True
    return members


@exact
def _select(
    samples: np.ndarray,
    last: np.ndarray,
    age: int,
    members: np.ndarray,
    weber: float,
    heartbeat: int,
    selected: np.ndarray,
) -> int:
    """`age` is that of the `last` sample sent, at the first of `samples`. Returns it for the next one."""
    for tick in range(len(samples)):
        selected[tick] = age >= heartbeat or _leaves_band(samples[tick], last, members, weber)
        if selected[tick]:
            for quantity in range(3):
                for axis in range(last.shape[1]):
                    last[quantity, axis] = samples[tick, quantity, axis]
            age = 0
        age += 1
    return age


@exact
def _leaves_band(sample: np.ndarray, last: np.ndarray, members: np.ndarray, weber: float) -> bool:
    for quantity in range(3):
        for group in range(len(members)):
            change = size = 0.0
            for axis in range(last.shape[1]):
                if members[group, axis]:
                    change += (sample[quantity, axis] - last[quantity, axis]) ** 2
                    size += last[quantity, axis] ** 2
            if change > weber * weber * size:
                return True
    return False
