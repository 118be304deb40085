"""One end's record of packets as a table: tshark's field export, or a program's own log."""

import re
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from tisim.core.errors import InputError
from tisim.formats.tables import TableFile
from tisim.network.measured.captures import PAYLOAD_BYTES, Capture, flow_name
from tisim.network.measured.columns import RoleColumns, require, roles_of

_EXPORT = "tshark -r FILE -Y udp -T fields -E header=y -e frame.time_epoch -e ip.id -e udp.payload"
_FIELDS = {
    "payload": r"udp\.payload|data\.data|data",
    "ip.id": r"ip\.id",
    "seq": r"(?!tcp).*\.(seq\w*|sequence\w*)",
    "source": r"ip(v6)?\.src",
    "source port": r"udp\.srcport",
    "destination": r"ip(v6)?\.dst",
    "destination port": r"udp\.dstport",
}
_ADDRESS = ("source", "source port", "destination", "destination port")


def read_export(table: TableFile) -> Capture:
    if not table.names:
        raise InputError(f"it has no header; export with `{_EXPORT}`, or name the fields with replay_columns")
    roles = roles_of(table)
    fields = {
        field: [column for column, name in enumerate(table.names) if re.fullmatch(pattern, name.lower())]
        for field, pattern in _FIELDS.items()
    }
    fields["seq"] = fields["seq"] or [roles[role] for role in ("sequence",) if role in roles]
    time = _time_column(table, roles)
    words = sorted({column for columns in fields.values() for column in columns})
    cells = table.read(stamps=[time], words=words)
    found = {field: _first_given([cells[c] for c in columns]) for field, columns in fields.items() if columns}
    unit = RoleColumns(table, {"sent": time}).unit("sent")
    packets = pd.DataFrame({"time": cells[time] * unit}).assign(**found)
    marks = [mark for mark in ("payload", "ip.id", "seq") if mark in found and (found[mark] != "").any()]
    if not marks:
        raise InputError(f"no field in it tells packets apart; export with `{_EXPORT}`")
    ports = [mark for mark in ("source port", "destination port") if mark in found]
    is_packet = (packets[ports or marks] != "").any(axis=1)
    if not is_packet.any():
        raise InputError("it holds no UDP packet")
    require(table, (packets["time"].notna() | ~is_packet).to_numpy(), f"{table.label(time)} is empty")
    origin = int(table.origin([time]) * unit)
    require(table, ~(np.abs(packets["time"].to_numpy() + float(origin)) > 2**62), "no clock shows this time")
    packets = packets[is_packet]
    packets["time"] = np.rint(packets["time"]).astype(np.int64) + origin
    packets["flow"] = _flows(packets)
    for mark in marks:
        packets[mark] = _spelled_alike(mark, packets[mark])
    return Capture(packets[["time", "flow", *marks]], [])


def _time_column(table: TableFile, roles: dict[str, int]) -> int:
    names = [name.lower() for name in table.names]
    if "frame.time_epoch" in names:
        return names.index("frame.time_epoch")
    time = roles.get("received", roles.get("sent"))
    if time is None or names[time] == "frame.time_relative" or time in table.dated:
        raise InputError("it needs times on a clock that both ends share, such as tshark's frame.time_epoch")
    return time


def _first_given(columns: list[Any]) -> pd.Series:
    """Each row's first cell that is not empty, as of ip.src and ipv6.src."""
    cells = [column.to_pandas() for column in columns]
    return reduce(pd.Series.fillna, cells).fillna("")


def _flows(packets: pd.DataFrame) -> np.ndarray:
    addresses = packets.reindex(columns=_ADDRESS, fill_value="")
    codes, distinct = pd.MultiIndex.from_frame(addresses).factorize()
    return np.array([flow_name(*address) for address in distinct], object)[codes]


def _spelled_alike(mark: str, cells: pd.Series) -> pd.Series:
    """As in a capture, whichever way this version of tshark writes it."""
    if mark == "payload":
        return cells.str.replace(":", "").str.lower().str[: 2 * PAYLOAD_BYTES]
    try:
        return cells.map(lambda cell: _number(cell.split(",")[0]))
    except ValueError as error:
        raise InputError(f"{mark} must hold whole numbers: {error}") from None


def _number(cell: str) -> float:
    return float(int(cell, 16) if cell.lower().startswith("0x") else cell or 0)
