"""What a transport has yet to send, in order of time: a binary heap in an array, which kernels can keep."""

import numpy as np

from tisim.core.jit import inlined

TIME, PACKET, COPY, SIZE = range(4)
"""The columns of an entry, in the order by which entries are sorted."""


@inlined
def _precedes(agenda: np.ndarray, one: int, other: int) -> bool:
    for column in range(SIZE):
        if agenda[one, column] != agenda[other, column]:
            return agenda[one, column] < agenda[other, column]
    return False


@inlined
def _swap(agenda: np.ndarray, one: int, other: int) -> None:
    for column in range(SIZE + 1):
        agenda[one, column], agenda[other, column] = agenda[other, column], agenda[one, column]


@inlined
def add(agenda: np.ndarray, count: int, time: int, packet: int, copy: int, size: int) -> int:
    """Add an entry to the first `count` rows of `agenda`, and return their new number."""
    row = count
    agenda[row, TIME], agenda[row, PACKET], agenda[row, COPY], agenda[row, SIZE] = time, packet, copy, size
    while row and _precedes(agenda, row, (row - 1) // 2):
        _swap(agenda, row, (row - 1) // 2)
        row = (row - 1) // 2
    return count + 1


@inlined
def remove_first(agenda: np.ndarray, count: int) -> int:
    """Remove the entry in row 0, and return the new number of entries."""
    row, count = 0, count - 1
    _swap(agenda, 0, count)
    while 2 * row + 1 < count:
        child = 2 * row + 1
        if child + 1 < count and _precedes(agenda, child + 1, child):
            child += 1
        if not _precedes(agenda, child, row):
            break
        _swap(agenda, row, child)
        row = child
    return count
