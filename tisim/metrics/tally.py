"""What became of a stream's ticks, sorted and counted."""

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
    failures: int
    """Gaps longer than the survival time."""

    @property
    def missed(self) -> int:
        return self.late + self.lost


def tally(record: StreamRecord, recorded: np.ndarray, survival_ticks: int) -> Tally:
    ticks = len(recorded)
    status, concealed, delays = np.empty(ticks, np.int8), np.empty(ticks, np.int64), np.empty(ticks)
    fates = record.source, record.withheld, record.sent, record.arrival
    hidden, arrived, *counts = _tally(*fates, recorded, survival_ticks, status, concealed, delays)
    return Tally(status, concealed[:hidden], delays[:arrived], *counts)


@lean
def _tally(
    source: np.ndarray,
    kept_back: np.ndarray,
    sent: np.ndarray,
    arrival: np.ndarray,
    recorded: np.ndarray,
    survival_ticks: int,
    status: np.ndarray,
    concealed: np.ndarray,
    delays: np.ndarray,
) -> tuple[int, ...]:
    """Fills the last three arrays. It has no branches, since a random link would defeat their prediction."""
    hidden = arrived = withheld = 0
    for tick in range(len(source)):
        counts, silent, came = recorded[tick], kept_back[tick], arrival[tick] < NEVER
        missing = (source[tick] != PACKET) & (not silent)
        status[tick] = WITHHELD * silent + missing * (LOST - came)
        concealed[np.uint64(hidden)] = tick
        hidden += (source[tick] != PACKET) & counts
        delays[np.uint64(arrived)] = (arrival[tick] - sent[tick]) / MILLISECOND
        arrived += came & counts & (not silent)
        withheld += silent & counts
    late = lost = uncovered = gaps = length = squared_lengths = longest = failures = 0
    previous = -1
    for place in range(hidden):
        tick = concealed[place]
        missed = status[tick] != WITHHELD
        late += status[tick] == LATE
        lost += status[tick] == LOST
        uncovered += missed & (source[tick] == HELD)
        length = (length * (tick == previous + 1) + 1) * missed
        previous = tick
        gaps += length == 1
        failures += length == survival_ticks + 1
        squared_lengths += (2 * length - 1) * missed
        longest = max(longest, length)
    return hidden, arrived, late, lost, withheld, uncovered, gaps, squared_lengths, longest, failures


@lean
def mean_age(sent: np.ndarray, arrival: np.ndarray, recorded: np.ndarray, least_delay: int) -> float:
    """The time since the newest sample that has arrived was taken, averaged over time, in nanoseconds.

    The span averaged over is that of the sending, `least_delay` later. It begins with sample 0, which both
    ends know. Going backwards, each sample is the newest from its arrival until that of any later one.
    """
    area = span = 0.0
    replaced = sent[-1] + least_delay
    for tick in range(len(sent) - 1, -1, -1):
        came = min(arrival[tick] if tick else sent[0] + least_delay, replaced)
        lasts = np.float64((replaced - came) * recorded[tick])
        area += lasts * np.float64(came + replaced - 2 * sent[tick])
        span += lasts
        replaced = came
    return area / (2 * span)
