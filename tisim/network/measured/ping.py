"""The output of ping, in any language: its lines are known by their shape, not by their words."""

import re
from array import array

from tisim.clock import MILLISECOND
from tisim.core.errors import InputError
from tisim.network.measured.echoes import Totals, lines_of, numbered_log, round_trip_of, send_time
from tisim.network.measured.probe_log import Logs, ProbeLog
from tisim.network.measured.windows_ping import read_windows_ping

_SEQUENCE = re.compile(r"(?i)(?:icmp_[rs]eq[= ]|\bseq=)(\d{1,18})(?![\d/])")
_ENGLISH_TOTALS = re.compile(r"(?i)\b(\d{1,18}) packets transmitted, (\d{1,18})(?:.*\btime (\d+) ?ms)?")
_ANY_TOTALS = re.compile(r"^\D*(\d{1,18})[^\d,]*,\D*(\d{1,18})[^\d,]*,[^%]*%(?:\D*(\d+) ?ms)?")
_RULE = re.compile(r"--- .{0,99}(?i:ping).{0,99} ---")
_HEADING = re.compile(r"\bPING6?[ (]")
_BSD_HEADING = re.compile(r"PING \S+ \(\S+\)( from \S+)?: \d+ data bytes|PING6\(")
"""iputils writes a colon there only after the source and a space."""


def read_ping(text: str, flow: str | None) -> Logs:
    """From iputils, BSD, macOS and BusyBox, which number their probes, or from Windows."""
    is_numbered = any(sign.search(text) for sign in (_SEQUENCE, _ENGLISH_TOTALS, _RULE))
    log, notes = _read_numbered(text) if is_numbered else read_windows_ping(text)
    return Logs("ping output", log, notes=notes, round_trips=True)


def _read_numbered(text: str) -> tuple[ProbeLog, list[str]]:
    rows = array("d")
    heading = ""
    totals = None
    for line in lines_of(text):
        if sequence := _SEQUENCE.search(line):
            if "(DUP" not in line.upper():
                round_trip = round_trip_of(line)
                rows.extend((int(sequence[1]), send_time(line, round_trip), round_trip))
        elif found := _ENGLISH_TOTALS.search(line) or (rows and _ANY_TOTALS.search(line)):
            if totals:
                raise InputError("it holds several runs; keep one run of ping in each file")
            elapsed = max(float(found[3]), 1) * MILLISECOND if found[3] else None
            totals = Totals(int(found[1]), int(found[2]), elapsed)
        elif _HEADING.search(line):
            heading = line
    counts_from_0 = 0 in rows[:30:3] or (
        _BSD_HEADING.search(heading) if heading else "packets received" in text
    )
    if totals and totals.sent in rows[-30::3]:
        counts_from_0 = False
    return numbered_log("ping", rows, 0 if counts_from_0 else 1, bool(heading), totals)
