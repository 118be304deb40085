"""OMNeT++ output vectors: a .vec file, or the CSV that `opp_scavetool export -F CSV-R` makes of one."""

import io
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.units import TIME_SPELLINGS
from tisim.formats.headings import plain_name
from tisim.network.measured.flows import choose_flow, matching
from tisim.network.measured.probe_log import Logs, ProbeLog, unwrap

_WORD = r'("[^"\n]*"|\S+)'
_DECLARATION = re.compile(
    rf"(?m)^[ \t]*vector\s+(\d+)\s+{_WORD}[ \t]+{_WORD}(?:[ \t]+([ETV]+))?.*((?:\s+attr\s.*)*)"
)
_EXPORT_HEADER = re.compile(r"(?im)^(?=.*\bvecvalue\b)[^,;\t|\n]*([,;\t|])")
_EXPORTED = ("run", "type", "module", "name", "attrname", "attrvalue", "vectime", "vecvalue")
_ANY_DELAY = re.compile(r"(?i)delay|latency|lifetime|rtt|round_?trip")
_PACKET_DELAY = re.compile(
    r"(?i)endToEndDelay|rcvdPkLifetime|(meanBit|packet)LifeTime(PerPacket)?|(ping)?rtt"
)
"""INET's statistics of whole paths, which are preferred to those of a queue or a hop."""
_NOT_DELAY = re.compile(r"(?i)variation|jitter|difference")
_ROUND_TRIP = re.compile(r"(?i)rtt|round_?trip")
_SEQUENCE = re.compile(r"(?i)(rcvd|rx|received).*seq")
_SENDING = re.compile(r"(?i)packetSent|sentPk|pingTxSeq")
_SAME_TIME = 10
"""Nanoseconds by which a send time that is worked out may miss the recorded one."""


class _Vector(NamedTuple):
    module: str
    statistic: str
    unit: str
    times: np.ndarray
    """Nanoseconds."""
    values: np.ndarray


def read_omnet(text: str, flow: str | None) -> Logs:
    header = _EXPORT_HEADER.search(text, endpos=1 << 16)
    try:
        vectors = _read_export(text[header.start() :], header[1]) if header else _read_vec(text)
    except ValueError as error:
        raise InputError(f"its vectors cannot be read: {str(error).strip()[:200]}") from None
    delays = _delay_vectors(vectors, flow)
    flows = choose_flow({name: len(vector.times) for name, vector in delays.items()}, flow)
    chosen = delays[flows[0]]
    if chosen.unit not in TIME_SPELLINGS:
        raise InputError(f"{flows[0]} is in {chosen.unit!r}, which is no unit of time")
    delay = chosen.values * TIME_SPELLINGS[chosen.unit]
    log, notes = _number_packets(chosen, chosen.times - delay, delay, vectors)
    is_round_trip = _ROUND_TRIP.search(chosen.statistic) is not None
    return Logs("OMNeT++ vectors", log, notes=notes, round_trips=is_round_trip, flows=flows)


def _statistic(name: str) -> str:
    return name.strip('"').partition(":")[0]


def _read_vec(text: str) -> list[_Vector]:
    if len(re.findall(r"(?m)^run ", text)) > 1:
        raise InputError("it holds several runs; keep one in each file")
    data = re.sub(r"(?m)^[ \t]*[^\d\s].*", "", text)
    rows = pd.read_csv(io.StringIO(data), sep=r"\s+", names=range(4), dtype=float, index_col=False)
    by_number, cells = rows.groupby(0).indices, rows.to_numpy()
    vectors = []
    for number, module, name, layout, attributes in _DECLARATION.findall(text):
        if float(number) in by_number:
            own = cells[by_number[float(number)], 1:]
            times, values = (own[:, (layout or "TV").index(column)] for column in "TV")
            if np.isnan(times + values).any() and _ANY_DELAY.search(name):
                raise InputError(f"a line of vector {number} lacks its time or its value")
            unit = re.search(r"attr\s+unit\s+(\S+)", attributes)
            vectors.append(
                _Vector(module.strip('"'), _statistic(name), unit[1] if unit else "s", times * SECOND, values)
            )
    return vectors


def _read_export(text: str, separator: str) -> list[_Vector]:
    rows = pd.read_csv(io.StringIO(text), sep=separator, dtype=str, skipinitialspace=True, index_col=False)
    rows = rows.rename(columns=plain_name).apply(lambda column: column.str.strip())
    if missing := [name for name in _EXPORTED if name not in rows]:
        raise InputError(f"scavetool's column {missing[0]!r} is missing")
    is_unit = (rows["type"] == "attr") & (rows["attrname"] == "unit")
    units = {(row.module, row.name): str(row.attrvalue) for row in rows[is_unit].itertuples()}
    rows = rows[rows["type"] == "vector"].dropna(subset=["vectime", "vecvalue"])
    has_runs = rows["run"].nunique() > 1
    vectors = []
    for row in rows.itertuples():
        module = f"{row.run!s} {row.module!s}" if has_runs else str(row.module)
        times, values = (np.array(str(cell).split(), float) for cell in (row.vectime, row.vecvalue))
        if len(times) != len(values):
            raise InputError(f"{row.name!s} has {len(times):,} times for {len(values):,} values")
        unit = units.get((row.module, row.name), "s")
        vectors.append(_Vector(module, _statistic(str(row.name)), unit, times * SECOND, values))
    return vectors


def _delay_vectors(vectors: list[_Vector], flow: str | None) -> dict[str, _Vector]:
    """By name. `flow` may pick any vector. Without it, only vectors of delays are considered."""
    named = {f"{vector.module} {vector.statistic}": vector for vector in vectors}
    delays = [
        name
        for name, vector in named.items()
        if _ANY_DELAY.search(vector.statistic) and not _NOT_DELAY.search(vector.statistic)
    ]
    of_packets = [name for name in delays if _PACKET_DELAY.fullmatch(named[name].statistic)]
    for names in (of_packets, delays, list(named) if flow else []):
        if matching(names, flow):
            return {name: named[name] for name in names}
    if delays:
        return {name: named[name] for name in delays}
    raise InputError("it holds no vector of delays, such as endToEndDelay; replay_flow may name another")


def _number_packets(
    chosen: _Vector, sent: np.ndarray, delay: np.ndarray, vectors: list[_Vector]
) -> tuple[ProbeLog, list[str]]:
    """A delay vector lists only arrivals. Losses show against the sender's record, or in the numbering."""
    senders = [vector for vector in vectors if _SENDING.match(vector.statistic)]
    for sender in sorted(senders, key=lambda vector: len(vector.times)):
        places = np.minimum(np.searchsorted(sender.times, sent - _SAME_TIME), len(sender.times) - 1)
        is_sender = (np.abs(sender.times[places] - sent) <= _SAME_TIME).all()
        if is_sender and (np.diff(sender.times) > _SAME_TIME).all():
            end = max(vector.times[-1] for vector in vectors if len(vector.times))
            in_time = np.searchsorted(sender.times, end - delay.max() + _SAME_TIME)
            last = max(places.max(), in_time - 1)  # Later ones were under way when the simulation ended.
            log = ProbeLog.spanning(0, last, places.astype(float), sender.times[places], delay)
            return log, [f"losses are those of the packets that {sender.module} sent"]
    for vector in vectors:
        is_beside = vector.module == chosen.module and np.array_equal(vector.times, chosen.times)
        if is_beside and _SEQUENCE.search(vector.statistic) and np.isfinite(vector.values).all():
            sequence = unwrap(vector.values)
            first = 0 if sequence.min() == 1 else sequence.min()
            log = ProbeLog.spanning(first, sequence.max(), sequence, np.round(sent, -1), delay)
            return log, [f"losses are the gaps in {vector.statistic}"]
    order = np.argsort(sent, kind="stable")
    sent, delay = sent[order], delay[order]
    gaps = np.diff(sent)
    if len(gaps) and gaps.min() > 100 * _SAME_TIME:
        periods = gaps / gaps.min()
        if np.allclose(periods, np.rint(periods), rtol=1e-3):
            sequence = np.append(0, np.cumsum(np.rint(periods)))
            return ProbeLog.of(sequence, sent, delay), ["losses are the gaps in its even send times"]
    note = "it shows no losses, as it records neither packetSent nor rcvdPkSeqNo, and was sent unevenly"
    return ProbeLog.of(np.arange(len(sent), dtype=float), sent, delay), [note]
