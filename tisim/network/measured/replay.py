"""Reading the file that `replay` names, whose kind is told by its content."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.formats.tables import check_file, open_table
from tisim.network.measured.measurement import SLOT_BYTES, Measured, Measurement
from tisim.network.measured.probe_log import describe, timeline
from tisim.network.measured.probe_tools import HALVED, PING, Logs, read_irtt, read_ping
from tisim.network.measured.request import Replay
from tisim.network.measured.tables import find_columns, read_capacity, read_histogram, read_packets

Reading = tuple[Measured, Measured, list[str]]


def _from_logs(logs: Logs, interval: int | None, offset: int) -> Reading:
    forward_log, backward_log, notes = logs
    if offset and HALVED in notes:
        raise InputError("round trips are timed by one clock, so clock_offset does not apply")
    forward = timeline(forward_log, interval, offset)
    if backward_log is forward_log:
        return forward, forward, [describe(forward), *notes]
    backward = timeline(backward_log, interval, -offset)
    return forward, backward, [f"forward {describe(forward)}", f"backward {describe(backward)}", *notes]


def _from_table(path: Path, interval: int | None, offset: int) -> Reading:
    table = open_table(path)
    columns = find_columns(table)
    is_histogram = "count" in columns and not columns.keys() & {"sequence", "sent", "received"}
    if is_histogram or (table.width == 2 and not table.names):
        if interval:
            raise InputError("this is a histogram, to which replay_interval does not apply")
        histogram = read_histogram(table, columns.get("count", 1), offset)
        median, p99 = histogram.quantile(np.array([0.5, 0.99])) / MILLISECOND
        return (
            histogram,
            histogram,
            [f"a histogram of one-way delay, p50 {median:.3g} ms and p99 {p99:.3g} ms"],
        )
    if table.width == 1 and not columns.keys() & {"delay", "round_trip"}:
        if interval or offset:
            raise InputError(
                "this is a Mahimahi trace, to which replay_interval and clock_offset do not apply"
            )
        capacity = read_capacity(table)
        seconds = capacity.slots[-1] / SECOND
        megabits = len(capacity.slots) * SLOT_BYTES * 8 / seconds / 1e6
        return capacity, capacity, [f"a Mahimahi trace of {seconds:g} s at a mean of {megabits:.3g} Mbit/s"]
    return _from_logs(read_packets(table, columns), interval, offset)


@lru_cache(maxsize=8)
def _read(path: Path, digest: str, interval: int | None, offset: int) -> Measurement:
    """Cached by content, since a sweep builds a scenario for each of its jobs."""
    with pa.input_stream(path) as file:
        text = file.read().decode("utf-8-sig", errors="replace")
    if text.lstrip().startswith("{"):
        forward, backward, notes = _from_logs(read_irtt(text), interval, offset)
    elif PING.search(text, endpos=1 << 16):
        forward, backward, notes = _from_logs(read_ping(text), interval, offset)
    else:
        forward, backward, notes = _from_table(path, interval, offset)
    return Measurement(
        forward, backward, (f"{path.name} is replayed: {'; '.join(notes)}.",), {str(path): digest}
    )


def read_measurement(request: Replay) -> Measurement:
    path, interval, offset = request.paths[0], request.interval, request.offset
    check_file(path)
    try:
        with path.open("rb") as file:
            return _read(path, hashlib.file_digest(file, "sha256").hexdigest(), interval, offset)
    except (InputError, OSError) as error:
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from None
