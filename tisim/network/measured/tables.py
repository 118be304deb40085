"""Readers for measurements in columns: per-packet logs, delay histograms and Mahimahi traces."""

import re

import numpy as np

from tisim.clock import MILLISECOND
from tisim.core.errors import InputError
from tisim.core.units import MAX_DURATION, TIME_SPELLINGS
from tisim.formats.tables import Table, plain_name
from tisim.network.delay import Histogram
from tisim.network.measured.measurement import Capacity
from tisim.network.measured.probe_log import ProbeLog, check_delays, unwrap
from tisim.network.measured.probe_tools import HALVED, Logs

_TIME = "(_?(time|timestamp|ts|at))?"
_ROLES = {
    "sequence": "((icmp_|packet_|pkt_)?(seq|sequence)|packet|pkt)(_?(no|nr|num|number|id))?",
    "sent": f"(sent|send|tx){_TIME}|(time|t)_(sent|send|tx)|time|timestamp|t",
    "received": f"(received?|recv|rx|arrival|arrived){_TIME}|(time|t)_(received?|recv|rx)",
    "delay": "(one_?way_)?(delay|latency)|owd",
    "round_trip": "rtt|round_trip(_time)?",
    "lost": "(is_)?lost|loss|dropped",
    "count": "counts?|fraction|share|freq(uency)?|prob(ability)?|pdf|pmf|percent",
}
"""The column names of each role, once a unit of time is taken off their end."""
_HEADER_ADVICE = "name the columns, as in seq,sent_s,received_s or seq,delay_ms"


def _stem_and_unit(name: str) -> tuple[str, int | None]:
    stem, _, unit = plain_name(name).rpartition("_")
    stem = stem.removesuffix(f"_{unit}")  # A row of units may repeat the one in the name.
    return (stem, TIME_SPELLINGS[unit]) if unit in TIME_SPELLINGS else (plain_name(name), None)


def find_columns(table: Table) -> dict[str, int]:
    """The column that has each role."""
    columns: dict[str, int] = {}
    for column, name in enumerate(table.names):
        role = next((r for r, names in _ROLES.items() if re.fullmatch(names, _stem_and_unit(name)[0])), None)
        if role and role in columns:
            raise InputError(f"{table.label(columns[role])} and {table.label(column)} say the same; keep one")
        if role:
            columns[role] = column
    return columns


def _unit(table: Table, column: int) -> int:
    stem, unit = _stem_and_unit(table.names[column])
    if unit is None:
        raise InputError(f"{table.label(column)} has no unit; name it {stem}_s, {stem}_ms or {stem}_us")
    return unit


def _require(table: Table, right: np.ndarray, cause: str) -> None:
    if not right.all():
        raise InputError(f"{table.place(int(np.argmin(right)))}: {cause}")


def read_capacity(table: Table) -> Capacity:
    times = table.numbers()[:, 0]
    advice = "; if these are delays, head the column delay_ms"
    _require(table, (times >= 0) & (times % 1 == 0), "a Mahimahi trace holds whole milliseconds" + advice)
    _require(table, np.diff(times, prepend=0) >= 0, "times in a Mahimahi trace cannot decrease" + advice)
    if not 0 < times[-1] <= MAX_DURATION / MILLISECOND:
        raise InputError("a Mahimahi trace counts milliseconds from its start, and must end after 0")
    return Capacity(times.astype(np.int64) * MILLISECOND)


def read_histogram(table: Table, counts_column: int, offset: int) -> Histogram:
    """Each bin reaches from its edge to the next; the last is as wide as the one before."""
    above = table.titles[-1].split(table.separator) if table.titles else []
    if len(above) == 2 and any(re.fullmatch(r"\s*\d[\d.,]*\s*", cell) for cell in above):
        raise InputError(f"line {len(table.titles)}: a bin needs an edge and a count")
    edges_column = 0 if counts_column else 1
    edges, counts = table.numbers([edges_column, counts_column]).T
    total = counts.sum()
    if not table.names and (counts % 1).any() and not np.isclose(total, [1, 100], rtol=0.01).any():
        raise InputError(
            f"the second column holds neither counts nor shares of a histogram; {_HEADER_ADVICE}"
        )
    _require(table, counts >= 0, "a histogram's count cannot be negative")
    _require(table, np.diff(edges, prepend=-np.inf) > 0, "a histogram's bin edges must rise")
    if not total or len(edges) < 2:
        raise InputError("a histogram needs two bins or more, and a count above 0")
    unit = (_stem_and_unit(table.names[edges_column])[1] if table.names else None) or MILLISECOND
    edges = np.append(edges, 2 * edges[-1] - edges[-2:][0]) * unit
    first = np.flatnonzero(counts)[0]
    return Histogram(check_delays(edges[first:], offset), np.append(0, np.cumsum(counts[first:])) / total)


def _times(table: Table, columns: dict[str, int]) -> tuple[np.ndarray, np.ndarray, bool]:
    """Send times and delays in nanoseconds, and whether those are halved round trips."""
    stamps = [columns[role] for role in ("sent", "received") if role in columns]
    stated = next((role for role in ("delay", "round_trip") if role in columns), None)
    if stated and (stated == "delay" or len(stamps) < 2):
        delay = table.numbers([columns[stated]], blanks=True)[:, 0] * _unit(table, columns[stated])
        sent = np.full(len(delay), np.nan)
        if "sent" in columns:
            sent = table.offsets([columns["sent"]], blanks=True)[:, 0] * _unit(table, columns["sent"])
        return (sent, delay, False) if stated == "delay" else (sent, delay / 2, True)
    if len(stamps) < 2:
        raise InputError(f"found no delay, nor times of sending and receiving; {_HEADER_ADVICE}")
    if _unit(table, stamps[0]) != _unit(table, stamps[1]):
        raise InputError(f"{table.label(stamps[0])} and {table.label(stamps[1])} must have the same unit")
    sent, received = table.offsets(stamps, blanks=True).T * _unit(table, stamps[0])
    _require(table, ~np.isnan(sent) | np.isnan(received), "a received packet has no send time")
    return (sent, (received - sent) / 2, True) if stated else (sent, received - sent, False)


def read_packets(table: Table, columns: dict[str, int]) -> Logs:
    sent, delay, halved = _times(table, columns)
    if len(columns) == 1 < table.width and len(delay) > 2 and (np.diff(delay) > 0).all():
        raise InputError("the delays only rise; if this is a histogram, head its other column count")
    notes = [HALVED] if halved else []
    if "lost" in columns:
        lost = np.nan_to_num(table.numbers([columns["lost"]], blanks=True)[:, 0])
        _require(table, np.isin(lost, [0, 1]), f"{table.label(columns['lost'])} must hold 0 or 1")
        delay[lost == 1] = np.nan
    if "sequence" in columns:
        sequence = unwrap(table.numbers([columns["sequence"]])[:, 0])
        _require(table, sequence % 1 == 0, "a sequence number must be whole")
    else:
        order = np.arange(len(sent)) if np.isnan(sent).any() else np.argsort(sent, kind="stable")
        sequence = np.argsort(order).astype(float)
        notes.append("it has no seq column, so a missing row does not count as a lost packet")
    if ignored := [
        name for column, name in enumerate(table.names) if name and column not in columns.values()
    ]:
        notes.append(f"these columns are not used: {', '.join(ignored)}")
    log = ProbeLog(sequence, sent, delay, np.isnan(delay), paired=halved)
    return log, log, notes
