"""The output of ping, in any language: its lines are known by their shape, not by their words."""

import math
import re
from array import array
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.formats.dates import Calendar, is_date
from tisim.network.measured.echoes import Totals, lines_of, number, numbered_log, round_trip_of, send_time
from tisim.network.measured.probe_log import Logs, ProbeLog, unwrap
from tisim.network.measured.windows_ping import read_windows_ping

_SEQUENCE = re.compile(r"(?i)(?:icmp_[rs]eq[= ]|\bseq=)(\d{1,18})(?![\d/])")
_ENGLISH_TOTALS = re.compile(r"(?i)\b(\d{1,18}) packets transmitted, (\d{1,18})(?:.*\btime (\d+) ?ms)?")
_ANY_TOTALS = re.compile(
    r"^\D*(\d{1,18})[^\d,]*,\D*(\d{1,18})[^\d,]*,[^%]*%(?:\D*(\d+) ?(?:ms|\u043c\u0441|毫秒|ミリ秒))?"
)
_RULE = re.compile(r"--- .{0,99}(?i:ping).{0,99} ---")
_HEADING = re.compile(r"\bPING6?[ (]")
_COMMAND = re.compile(r"\bping6? (?:.* )?-[A-Za-z]*i ?(\d*\.?\d+)(?!\S)")
_PREFIX = re.compile(r"\[?(?P<stamp>[^\]]*?\d(?: ?[A-Z]{1,5})?)\]?[:|-]? [ |-]*\d+ (?i:bytes|octets)")
"""What stands before a reply's number of bytes."""
_YEAR_LAST = re.compile(r"(.*) (\d{4})$")
"""As `date` prints it."""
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
    replies: list[tuple[int, str]] = []  # The first and the latest, each with its row.
    asked = None
    for line in lines_of(text):
        if sequence := _SEQUENCE.search(line):
            if "(DUP" not in line.upper():
                round_trip = round_trip_of(line)
                rows.extend((int(sequence[1]), send_time(line, round_trip), round_trip))
                if not math.isnan(round_trip):
                    replies[1:] = [(len(rows) // 3 - 1, line)]
        elif found := _ENGLISH_TOTALS.search(line) or (rows and _ANY_TOTALS.search(line)):
            if totals:
                raise InputError("it holds several runs; keep one run of ping in each file")
            elapsed = max(float(found[3]), 1) * MILLISECOND if found[3] else None
            totals = Totals(int(found[1]), int(found[2]), elapsed)
        elif _HEADING.search(line):
            heading = line
        elif command := _COMMAND.search(line):
            asked = float(command[1]) * SECOND
    counts_from_0 = 0 in rows[:30:3] or (
        _BSD_HEADING.search(heading) if heading else "packets received" in text
    )
    if totals and totals.sent in rows[-30::3]:
        counts_from_0 = False
    interval = asked or _stamped_interval(rows, replies)
    return numbered_log("ping", rows, 0 if counts_from_0 else 1, bool(heading), totals, interval)


def _stamped_interval(rows: Sequence[float], replies: list[tuple[int, str]]) -> float | None:
    """In nanoseconds, from the times that `ts`, a shell loop or macOS put before the first and last reply."""
    found = [_PREFIX.match(line) for _, line in replies]
    stamps = [_YEAR_LAST.sub(r"\2 \1", each["stamp"]) for each in found if each]
    if len(stamps) < 2:
        return None
    try:
        if all(map(is_date, stamps)):
            first, last = Calendar().seconds(pa.array(stamps))
        else:
            first, last = map(number, stamps)
    except ValueError:
        return None
    sequence, _, round_trip = np.reshape(rows, (-1, 3)).T
    start, end = (row for row, _ in replies)
    sequence = unwrap(sequence)
    elapsed = (last - first) * SECOND - (round_trip[end] - round_trip[start])
    is_whole_seconds = first % 1 == last % 1 == 0
    if sequence[end] <= sequence[start] or elapsed <= (10 * SECOND if is_whole_seconds else 0):
        return None
    return float(f"{elapsed / (sequence[end] - sequence[start]):.{2 if is_whole_seconds else 3}g}")
