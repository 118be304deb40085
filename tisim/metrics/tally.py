"""What became of a stream's ticks, sorted and counted in one pass."""

from typing import NamedTuple

import numpy as np

from tisim.clock import MILLISECOND, NEVER
from tisim.core.jit import lean
from tisim.core.record import HELD, PACKET, StreamRecord

ON_TIME, LATE, LOST, WITHHELD = range(4)
STATUSES = ("on_time", "late", "lost", "withheld")


class Tally(NamedTuple):
    """Only `status` covers the ticks in holes of the recording."""

    status: np.ndarray
    """Per tick, an index into STATUSES."""
    concealed: np.ndarray
    """The ticks that were not rendered from their own packet."""
    delays_ms: np.ndarray
    """Of the packets that arrived, in no order."""
    late: int
    lost: int
    withheld: int
    uncovered: int
    gaps: int
    """Runs of missed ticks."""
    squared_lengths: int
    """The sum over the gaps."""
    longest: int


def tally(record: StreamRecord, recorded: np.ndarray) -> Tally:
    ticks = len(recorded)
    status, concealed, delays = np.empty(ticks, np.int8), np.empty(ticks, np.int64), np.empty(ticks)
    fates = record.source, record.withheld, record.sent, record.arrival
    hidden, arrived, *counts = _tally(*fates, recorded, status, concealed, delays)
    return Tally(status, concealed[:hidden], delays[:arrived], *counts)


@lean
def _tally(
    source: np.ndarray,
    kept_back: np.ndarray,
    sent: np.ndarray,
    arrival: np.ndarray,
    recorded: np.ndarray,
    status: np.ndarray,
    concealed: np.ndarray,
    delays: np.ndarray,
) -> tuple[int, ...]:
    """Fills the last three arrays. It has no branches, since a random link would defeat their prediction."""
    hidden = arrived = late = lost = withheld = uncovered = 0
    gaps = length = squared_lengths = longest = 0
    for tick in range(len(source)):
        counts, silent, came = recorded[tick], kept_back[tick], arrival[tick] < NEVER
        missing = (source[tick] != PACKET) & (not silent)
        status[tick] = WITHHELD * silent + missing * (LOST - came)
        missed = missing & counts
        concealed[hidden] = tick
        hidden += (source[tick] != PACKET) & counts
        delays[arrived] = (arrival[tick] - sent[tick]) / MILLISECOND
        arrived += came & counts & (not silent)
        late += missed & came
        lost += missed & (not came)
        withheld += silent & counts
        uncovered += missed & (source[tick] == HELD)
        length = (length + 1) * missed
        gaps += length == 1
        squared_lengths += (2 * length - 1) * missed
        longest = max(longest, length)
    return hidden, arrived, late, lost, withheld, uncovered, gaps, squared_lengths, longest
