"""What the columns of a link log stand for, and their units, from their names."""

import re
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.core.units import TIME_SPELLINGS
from tisim.formats.tables import Table, plain_name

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
    "round trip": "(ping_)?rtt|ping|round_?trip(_time|_delay)?|icmp(v6)?_resptime",
    "lost": "(is_|packet_)?lost|loss|dropped|timed_out",
    "arrived": "success|ok|delivered",
    "status": "status|result",
    "direction": "direction|dir",
    "tick": "tick",
    "flow": "flow(_id)?|host|target|dst|destination",
    "count": "counts?|fraction|share|freq(uency)?|prob(ability)?|pdf|pmf|percent",
}
"""The column names of each role, once a unit of time is taken off their end."""
_UNITS = TIME_SPELLINGS | {
    prefix + ending: scale
    for scale, prefixes in {
        SECOND: [""],
        MILLISECOND: ["milli", "m"],
        1000: ["micro", "u"],
        1: ["nano", "n"],
    }.items()
    for prefix in prefixes
    for ending in ("sec", "secs", "second", "seconds")
}
_UNITS |= {"millis": MILLISECOND, "micros": 1000, "nanos": 1}
_TSHARK_UNITS = {"frame_time_epoch": SECOND, "frame_time_relative": SECOND}
_TSHARK_UNITS |= {"icmp_resptime": MILLISECOND, "icmpv6_resptime": MILLISECOND}
_DAMAGED_UNIT = re.compile(r"[^\x00-\x3e\x40-\x7f\u00b5\u03bc\s][\u00b5\u03bc]?s(ec\w*)?\W*$", re.IGNORECASE)
"""A question mark, or any foreign character but a micro sign, before the s."""
_EPOCH_SECONDS = (946_684_800, 4_102_444_800)
"""The years 2000 to 2100."""


@dataclass(frozen=True)
class RoleColumns:
    table: Table
    roles: dict[str, int]
    """The column that has each role."""

    def unit(self, role: str) -> int:
        """In nanoseconds."""
        column = self.roles[role]
        stem, unit = stem_and_unit(self.table.names[column])
        if column in self.table.dated:
            return SECOND
        if unit is None and role in ("sent", "received"):
            unit = _epoch_unit(float(self.table.origin([column])))
        if unit is None:
            raise InputError(
                f"{self.table.label(column)} has no unit; name it {stem}_s, {stem}_ms or {stem}_us, "
                "in the file or with replay_columns"
            )
        return unit

    def label(self, role: str) -> str:
        return self.table.label(self.roles[role])


def renamed(table: Table, names: tuple[str, ...]) -> Table:
    """With the names of `replay_columns`, if there are any."""
    if names and len(names) != table.width:
        raise InputError(f"replay_columns has {len(names)} names for {table.width} columns; _ skips one")
    return replace(table, names=names) if names else table


def stem_and_unit(name: str) -> tuple[str, int | None]:
    words = plain_name(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", name))
    stem, _, unit = words.rpartition("_")
    if unit not in _UNITS:
        return words, _TSHARK_UNITS.get(words)
    stem = stem.removesuffix(f"_{unit}")  # A row of units may repeat the one in the name.
    return stem.removesuffix("_in"), _UNITS[unit]


def roles_of(table: Table) -> dict[str, int]:
    roles: dict[str, int] = {}
    for column, name in enumerate(table.names):
        if _DAMAGED_UNIT.search(name):
            raise InputError(
                f"the unit of {table.label(column)} was saved wrongly; if it is microseconds, write us"
            )
        stem, unit = stem_and_unit(name)
        role = next((role for role, names in _ROLES.items() if re.fullmatch(names, stem)), None)
        if role is None or (role.endswith("ward delay") and unit is None):
            continue
        if role == "received" and unit is None and column not in table.dated and _is_flag(table, column):
            role = "arrived"
        if role in roles and role not in ("time", "flow", "status"):
            raise InputError(f"{table.label(roles[role])} and {table.label(column)} say the same; keep one")
        roles.setdefault(role, column)
    if "time" in roles:  # A plain time is that of sending, unless another column says so.
        roles.setdefault("sent", roles.pop("time"))
    return roles


def _is_flag(table: Table, column: int) -> bool:
    cells = {"".join(cells[column:][:1]).lower() for _, cells in islice(table.rows(), 20)}
    return cells <= {"0", "1", "true", "false", "yes", "no"}


def _epoch_unit(stamp: float) -> int | None:
    """The one unit in which a timestamp is a date of this century."""
    low, high = _EPOCH_SECONDS
    return next(
        (unit for unit in (SECOND, MILLISECOND, 1000, 1) if low <= stamp * unit / SECOND < high), None
    )


def require(table: Table, right: np.ndarray, cause: str) -> None:
    """Refuse the first row that is not right."""
    if not right.all():
        raise InputError(f"{table.place(int(np.argmin(right)))}: {cause}")
