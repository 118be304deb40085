"""What the columns of a link log stand for, and their units, from their names."""

import re
from dataclasses import dataclass, replace

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.formats.headings import epoch_unit, plain_name, stem_and_unit
from tisim.formats.tables import TableFile

HEADER_ADVICE = (
    "name the columns in a header, such as seq,sent_s,received_s or seq,rtt_ms, "
    "or with a key such as replay_columns=[seq,rtt_ms]"
)

_TIME = "(_?(time|timestamp|ts|at))?"
_DELAY = "(delay|latency|owd)"
_ROLES = {
    "sequence": "((icmp_|packet_|pkt_|rtp_)?(seq|sequence)|packet|pkt)(_?(no|nr|num|number|id))?"
    "|icmpv6_echo_sequence_number",
    "sent": f"(sent|send|tx){_TIME}|(time|t|ts|timestamp)_(sent|send|tx)",
    "time": "time|timestamp|time_stamp|t|ts|date_?time|frame_time(_epoch|_relative)?",
    "received": f"(received?|recv|rx|arrival|arrived){_TIME}|(time|t|ts|timestamp)_(received?|recv|rx)",
    "delay": f"(one_?way_|e2e_|end_to_end_)?{_DELAY}",
    "forward delay": f"(forward|uplink|ul|up)(_{_DELAY})?|{_DELAY}_(forward|uplink|ul|up)",
    "backward delay": f"(backward|downlink|dl|down)(_{_DELAY})?|{_DELAY}_(backward|downlink|dl|down)",
    "round trip": "(ping_)?rtt|ping|round_?trip(_time|_delay)?|(response|reply)_?time|icmp(v6)?_resptime",
    "lost": "(is_|packet_)?lost|loss|dropped|timed_out",
    "arrived": "success|ok|delivered",
    "status": "status|result",
    "direction": "direction|dir",
    "tick": "tick",
    "flow": "(flow|stream|host|target|dst|dest|destination|src|source|sender|node|client|ue|user|device)"
    "(_?(id|ip|addr|address|name))?",
    "count": "counts?|fraction|share|freq(uency)?|prob(ability)?|pdf|pmf|percent|cdf|cumulative.*",
}
"""The column names of each role, once a unit of time is taken off their end."""
_COUNTER = "id|count|counter|probe|(msg|message|probe)_?id"
"""These number the packets only if they count up."""
_TOP_ROWS = 50
_DAMAGED_UNIT = re.compile(r"[^\x00-\x3e\x40-\x7f\u00b5\u03bc\s][\u00b5\u03bc]?s(ec\w*)?\W*$", re.IGNORECASE)
"""A question mark, or any foreign character but a micro sign, before the s."""


@dataclass(frozen=True)
class RoleColumns:
    table: TableFile
    roles: dict[str, int]
    """The column that has each role."""

    def unit(self, role: str) -> int:
        """In nanoseconds."""
        column = self.roles[role]
        stem, unit = stem_and_unit(self.table.names[column])
        if column in self.table.dated:
            return SECOND
        if unit is None and role in ("sent", "received"):
            unit = epoch_unit(float(self.table.origin([column])))
        if unit is None:
            raise InputError(
                f"{self.table.label(column)} has no unit; name it {stem}_s, {stem}_ms or {stem}_us, "
                "in the file or with replay_columns"
            )
        return unit

    def label(self, role: str) -> str:
        return self.table.label(self.roles[role])


def renamed(table: TableFile, names: tuple[str, ...]) -> TableFile:
    """With the names of `replay_columns`, if there are any."""
    if names and len(names) != table.width:
        raise InputError(f"replay_columns has {len(names)} names for {table.width} columns; _ skips one")
    return replace(table, names=names) if names else table


def roles_of(table: TableFile) -> dict[str, int]:
    roles: dict[str, int] = {}
    for column, name in enumerate(table.names):
        if _DAMAGED_UNIT.search(name):
            raise InputError(
                f"the unit of {table.label(column)} was saved wrongly; if it is microseconds, write us"
            )
        stem, unit = stem_and_unit(name)
        role = next((role for role, names in _ROLES.items() if re.fullmatch(names, stem)), None)
        if re.fullmatch(_COUNTER, stem) and _counts_up(table, column):
            role = "counter"
        if role == "time" and unit and "ttl" in map(plain_name, table.names) and not _rises(table, column):
            role = "round trip"  # ping's own name for it
        if role is None or (role.endswith("ward delay") and unit is None):
            continue
        if role == "received" and unit is None and column not in table.dated and _is_flag(table, column):
            role = "arrived"
        if role == "flow" and role in roles and _variety(table, column) > _variety(table, roles[role]):
            del roles[role]
        if role in roles and role not in ("time", "counter", "flow", "status"):
            raise InputError(f"{table.label(roles[role])} and {table.label(column)} say the same; keep one")
        roles.setdefault(role, column)
    if "time" in roles:  # A plain time is that of sending, unless another column says so.
        roles.setdefault("sent", roles.pop("time"))
    if "counter" in roles:
        roles.setdefault("sequence", roles.pop("counter"))
    return roles


def _is_flag(table: TableFile, column: int) -> bool:
    return {cell.lower() for cell in table.top(column, _TOP_ROWS)} <= {"0", "1", "true", "false", "yes", "no"}


def _variety(table: TableFile, column: int) -> int:
    return len(set(table.top(column, _TOP_ROWS)))


def _steps(table: TableFile, column: int) -> np.ndarray:
    """From each of the first plain numbers to the next."""
    cells = table.top(column, _TOP_ROWS)
    return np.diff([float(cell) for cell in cells if re.fullmatch(r"\d+(\.\d+)?", cell)])


def _rises(table: TableFile, column: int) -> bool:
    return bool((_steps(table, column) > 0).all())


def _counts_up(table: TableFile, column: int) -> bool:
    steps = _steps(table, column)
    return len(steps) > 5 and bool((steps > 0).all()) and np.median(steps) == 1


def require(table: TableFile, right: np.ndarray, cause: str) -> None:
    """Refuse the first row that is not right."""
    if not right.all():
        raise InputError(f"{table.place(int(np.argmin(right)))}: {cause}")
