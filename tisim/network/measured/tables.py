"""Tables that have no row for each packet: delay histograms and Mahimahi traces."""

import re

import numpy as np

from tisim.clock import MILLISECOND
from tisim.core.errors import InputError
from tisim.core.units import MAX_DURATION
from tisim.formats.headings import stem_and_unit
from tisim.formats.tables import TableFile
from tisim.network.delay import Histogram
from tisim.network.measured.columns import HEADER_ADVICE, require
from tisim.network.measured.measurement import Capacity
from tisim.network.measured.timeline import check_delays

_FEW_BINS = 20
_OR_HISTOGRAM = f"{HEADER_ADVICE}; a histogram's are delay_ms,count"


def read_capacity(table: TableFile) -> Capacity:
    times = table.numbers()[:, 0]
    advice = "; if these are delays, head the column delay_ms or rtt_ms"
    require(table, (times >= 0) & (times % 1 == 0), "a Mahimahi trace holds whole milliseconds" + advice)
    require(table, np.diff(times, prepend=0) >= 0, "times in a Mahimahi trace cannot decrease" + advice)
    if not 0 < times[-1] <= MAX_DURATION / MILLISECOND:
        raise InputError("a Mahimahi trace counts milliseconds from its start, and must end after 0")
    return Capacity(times.astype(np.int64) * MILLISECOND)


def read_histogram(table: TableFile, counts_column: int, offset: int) -> Histogram:
    """Each bin reaches from its edge to the next; the last is as wide as the one before."""
    above = table.titles[-1].split(table.separator) if table.titles else []
    if len(above) == 2 and any(re.fullmatch(r"\s*\d[\d.,]*\s*", cell) for cell in above):
        raise InputError(f"line {len(table.titles)}: a bin needs an edge and a count")
    edges_column = 0 if counts_column else 1
    edges, counts = table.numbers([edges_column, counts_column]).T
    advice = "" if table.names else f"; if this is no histogram, {HEADER_ADVICE}"
    require(table, counts >= 0, "a histogram's count cannot be negative" + advice)
    require(table, np.diff(edges, prepend=-np.inf) > 0, "a histogram's bin edges must rise" + advice)
    total = counts.sum()
    if not total or len(edges) < 2:
        raise InputError("a histogram needs two bins or more, and a count above 0")
    if not table.names:
        _refuse_a_log(edges, counts)
    unit = (stem_and_unit(table.names[edges_column])[1] if table.names else None) or MILLISECOND
    if table.names and _is_cumulative(table.names[counts_column], counts):
        require(table, np.diff(counts, prepend=0) >= 0, "a cumulative share cannot fall")
        return Histogram(
            check_delays(np.append(edges[0], edges) * unit, offset), np.append(0, counts / counts[-1])
        )
    edges = np.append(edges, 2 * edges[-1] - edges[-2]) * unit
    first = np.flatnonzero(counts)[0]
    return Histogram(check_delays(edges[first:], offset), np.append(0, np.cumsum(counts[first:])) / total)


def _is_cumulative(name: str, shares: np.ndarray) -> bool:
    """Whether the column is a CDF: by its name, or because its shares rise to a total of one."""
    whole = 100 if "percent" in name.lower() else 1
    rises_to_whole = (np.diff(shares) >= 0).all() and 0.99 * whole <= shares[-1] <= whole
    is_share = not name.lower().startswith(("count", "freq"))
    return bool(
        re.match(r"(?i)cdf|cumul", name) or (is_share and rises_to_whole and shares.sum() > 1.05 * whole)
    )


def _refuse_a_log(edges: np.ndarray, counts: np.ndarray) -> None:
    """Refuse two unnamed columns that could be a log of delays. A histogram's counts fall off at its end."""
    is_whole = not (counts % 1).any()
    if not is_whole and not np.isclose(counts.sum(), [1, 100], rtol=0.01).any():
        raise InputError(f"the second column holds neither counts nor shares of a histogram; {_OR_HISTOGRAM}")
    tails_off = np.median(counts[-max(1, len(counts) // 20) :]) < 0.3 * np.median(
        np.sort(counts)[-len(counts) // 3 :]
    )
    is_numbering = edges[0] in (0, 1) and np.median(np.diff(edges)) == 1
    is_plain = len(counts) <= _FEW_BINS and not (is_numbering and is_whole and counts.sum() != 100)
    if not (tails_off or is_plain or np.isclose(counts.sum(), 1, rtol=1e-3)):
        raise InputError(f"two columns without a header could be a log or a histogram; {_OR_HISTOGRAM}")
