"""Reading what `replay` names, whatever its kind."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.core.extras import import_extra
from tisim.core.files import sha256
from tisim.formats.opening import check_file, naming, open_bytes
from tisim.formats.tables import TableFile
from tisim.formats.text import CONSOLE_ENCODINGS, read_text
from tisim.network.measured.columns import RoleColumns, renamed, roles_of
from tisim.network.measured.kinds import recognise
from tisim.network.measured.measurement import SLOT_BYTES, Measured, Measurement, Reading
from tisim.network.measured.packets import read_packets
from tisim.network.measured.probe_log import Logs
from tisim.network.measured.request import Replay
from tisim.network.measured.tables import read_capacity, read_histogram
from tisim.network.measured.timeline import lay_out, quantiles

if TYPE_CHECKING:
    from tisim.network.measured.captures import Capture

Found = tuple[Measured, Measured, Reading]

_NEEDS_TWO = (
    "one capture shows neither delay nor loss; name the sender's and the receiver's, "
    "as in replay=[sender.pcap,receiver.pcap]"
)


def read_measurement(request: Replay) -> Measurement:
    return _read(request, tuple(map(_digest, request.paths)))


def looks_like_link(path: Path) -> bool:
    """Whether it is meant as a link log, by its tool or its column names. It may still be a bad one."""
    try:
        kind = recognise(path)
        return not isinstance(kind, TableFile) or _has_delays(roles_of(kind)) or "received" in roles_of(kind)
    except InputError:
        return False


def _has_delays(roles: dict[str, int]) -> bool:
    return any("delay" in role or role == "round trip" for role in roles)


def _digest(path: Path) -> str:
    check_file(path)
    with naming(path):
        return sha256(path)


@lru_cache(maxsize=8)
def _read(request: Replay, digests: tuple[str, ...]) -> Measurement:
    """Cached by content, since a sweep builds a scenario for each of its jobs."""
    with naming(*request.paths):
        if len(digests) == 2 and digests[0] == digests[1]:
            raise InputError(_NEEDS_TWO)
        forward, backward, reading = _read_pair(request) if len(digests) == 2 else _read_one(request)
        _refuse_idle_keys(request, reading)
    names = " with ".join(path.name for path in request.paths)
    note = f"{names} is replayed: {'; '.join(reading.findings)}."
    return Measurement(
        forward, backward, (note,), dict(zip(map(str, request.paths), digests, strict=True)), reading
    )


def _refuse_idle_keys(request: Replay, reading: Reading) -> None:
    given = {
        "replay_interval": request.interval,
        "clock_offset": request.offset,
        "replay_flow": request.flow,
        "replay_columns": request.columns,
    }
    for key, value in given.items():
        if value and key not in reading.keys:
            raise InputError(f"{key} does not apply to this {reading.kind}")


def _read_one(request: Replay) -> Found:
    path = request.paths[0]
    kind = recognise(path)
    if kind == "capture":
        raise InputError(_NEEDS_TWO)
    if kind == "tc":
        raise InputError(
            f'this is tc\'s output, not a measurement; give it as scenario.link.netem="$(cat {path})"'
        )
    if isinstance(kind, TableFile):
        return _from_table(renamed(kind, request.columns), request)
    read = resolve_name(f"{__package__}.{kind}:read_{kind}")  # Each loads only its own libraries.
    return _from_logs(read(read_text(path, CONSOLE_ENCODINGS), request.flow), request)


def _read_pair(request: Replay) -> Found:
    from tisim.network.measured.captures import match_captures

    sender, receiver = (_capture(path, request.columns) for path in request.paths)
    logs = match_captures(sender, receiver, request.flow, request.offset)
    return _from_logs(logs, request, has_columns=bool(request.columns))


def _capture(path: Path, names: tuple[str, ...]) -> "Capture":
    with naming(path):
        kind = recognise(path)
        if isinstance(kind, TableFile):
            from tisim.network.measured.tshark import read_export

            return read_export(renamed(kind, names))
        if kind != "capture":
            raise InputError(
                "this is no capture; for a log of each direction, set forward.replay and backward.replay"
            )
        import_extra("dpkt", "pcap", "reading captures")
        from tisim.network.measured.pcap import read_pcap

        with open_bytes(path) as file:
            while file.read(1 << 20):  # One that unpacks past the limits is refused before it is decoded.
                pass
        with open_bytes(path) as file:
            return read_pcap(file)


def _from_logs(logs: Logs, request: Replay, has_columns: bool = False) -> Found:
    forward, backward, findings = lay_out(logs, request.interval, request.offset)
    if len(logs.flows) > 1:
        findings.append(f"of its {len(logs.flows):,} flows, this is {logs.flows[0]}")
    applies = {
        "replay_interval": True,
        "clock_offset": not logs.round_trips,
        "replay_flow": bool(logs.flows),
        "replay_columns": has_columns,
    }
    keys = tuple(key for key in applies if applies[key])
    return forward, backward, Reading(logs.kind, (*findings, *logs.notes), keys, logs.flows, logs.columns)


def _from_table(table: TableFile, request: Replay) -> Found:
    roles = roles_of(table)
    has_delays = _has_delays(roles)
    has_counts = "count" in roles and not roles.keys() & {"sequence", "sent", "received"}
    if has_counts or (table.width == 2 and not table.names):
        return _from_histogram(table, roles, request.offset)
    if table.width == 1 and not has_delays:
        capacity = read_capacity(table)
        seconds = capacity.slots[-1] / SECOND
        megabits = len(capacity.slots) * SLOT_BYTES * 8 / seconds / 1e6
        finding = f"a Mahimahi trace of {seconds:g} s at a mean of {megabits:.3g} Mbit/s"
        return capacity, capacity, Reading("Mahimahi trace", (finding,), ("replay_columns",))
    if not has_delays and any(name.startswith("frame.time") for name in table.names):
        raise InputError(_NEEDS_TWO)
    return _from_logs(read_packets(RoleColumns(table, roles), request.flow), request, has_columns=True)


def _from_histogram(table: TableFile, roles: dict[str, int], offset: int) -> Found:
    histogram = read_histogram(table, roles.get("count", 1), offset)
    measure, keys = "one-way delay", ["replay_columns", "clock_offset"]
    if "round trip" in roles:
        histogram = replace(histogram, edges=histogram.edges / 2)
        measure, keys = "round trips, which are halved", ["replay_columns"]
    median, p99 = histogram.quantile(np.array([0.5, 0.99])) / MILLISECOND
    finding = f"a histogram of {measure}, {quantiles(median, p99)}"
    return histogram, histogram, Reading("histogram", (finding,), tuple(keys))
