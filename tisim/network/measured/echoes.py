"""What ping and fping share: numbered round trips, checked against the tool's own totals."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.network.measured.probe_log import ProbeLog, refuse_repeats, unwrap

NONE_ANSWERED = "no probe was answered, so it holds no delay; link.loss=100% gives such a link"

_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_STAMP = re.compile(r"\[(\d+[.,]\d+)\]")
_REPLY = re.compile(
    r"(?i)([=<]) ?(\d+(?:[.,]\d+)?) ?(?:ms(?:ec)?\b|\u043c\u0441|毫秒|ミリ秒|[^\s\d=.,]{1,6}(?= TTL ?=))"
)
"""The last choice takes any unit before Windows' TTL, since some languages cut "ms" short."""


class Totals(NamedTuple):
    sent: int
    answered: int
    elapsed: float | None = None
    """Nanoseconds from the first probe to the last."""


def lines_of(text: str) -> Iterator[str]:
    """The lines that hold something, with plain spaces and punctuation and no colours."""
    text = _COLOUR.sub("", text)
    return (unicodedata.normalize("NFKC", line[0]).strip() for line in re.finditer(r"\S[^\r\n]{0,999}", text))


def number(text: str) -> float:
    return float(text.replace(",", "."))


def round_trip_of(line: str) -> float:
    """In nanoseconds, or NaN if this line of ping's is no reply. "<1ms" is taken as half of that."""
    if reply := _REPLY.search(line):
        return number(reply[2]) * MILLISECOND / (2 if reply[1] == "<" else 1)
    if re.search(r"(?i)\bttl=\d", line):
        raise InputError(
            f"the reply {line[:80]!r} has no time; it is cut short, or has under 16 bytes of data"
        )
    return np.nan


def send_time(line: str, round_trip: float) -> float:
    """From the time of the reply, which -D prints."""
    stamp = _STAMP.match(line)
    return number(stamp[1]) * SECOND - round_trip if stamp else np.nan


def numbered_log(
    tool: str,
    rows: Sequence[float],
    first: int,
    from_start: bool,
    totals: Totals | None,
    interval: float | None = None,
) -> tuple[ProbeLog, list[str]]:
    """`rows` holds a sequence number, send time and round trip for each line about a probe, end to end.

    The tool numbers its probes from `first`, and `from_start` tells that the file has the run's heading.
    `interval` is used where the totals give none.
    """
    sequence, sent, round_trip = np.reshape(rows, (-1, 3)).T
    answered = ~np.isnan(round_trip)
    if not answered.any():
        if len(sequence) or (totals and not totals.answered):
            raise InputError(NONE_ANSWERED)
        raise InputError(f"it holds no line for each reply; run {tool} without -q or -f")
    sequence = unwrap(sequence)
    refuse_repeats(sequence[answered], tool)
    low, high = int(sequence.min()), int(sequence.max())
    if totals:
        low, high, notes = _span_by_totals(tool, first, low, high, int(answered.sum()), totals)
    elif low <= first + 1:
        low, notes = min(first, low), []
    elif from_start and low - first <= max(high - low, 10):
        low, notes = first, [f"its first {low - first:,} probes have no line, and count as lost"]
    else:
        notes = [f"it starts at probe {low:,}, so it is read as an excerpt"]
    if totals and totals.elapsed and totals.sent > 1:
        interval = totals.elapsed / (totals.sent - 1)
    elif not interval and np.count_nonzero(~np.isnan(sent)) < 2:
        notes.append(f"it states no interval, so {tool}'s default of 1s stands unless replay_interval is set")
    return replace(
        ProbeLog.spanning(low, high, sequence, sent, round_trip), interval=interval or SECOND
    ), notes


def _span_by_totals(
    tool: str, first: int, low: int, high: int, replies: int, totals: Totals
) -> tuple[int, int, list[str]]:
    """The first and last probe that the file covers, given that it has lines from `low` to `high`."""
    counted = f"{tool} counted {totals.answered:,} replies to {totals.sent:,} probes"
    absent = totals.answered - replies
    if absent > max(1, totals.sent / 100):
        if high - low + 1 - replies > totals.sent - totals.answered:
            raise InputError(
                f"{counted}, but the file holds {replies:,}, so lines were cut out of it; "
                "give an unbroken stretch, or delete the totals to have the gaps count as lost"
            )
        return low, high, [f"{counted}, and the file is read as an excerpt of them, from probe {low:,}"]
    last = first + totals.sent - 1
    notes = []
    if absent > 0:
        notes.append(f"{counted}, but those missing from the file count as lost")
    elif absent < 0 or high > last:
        notes.append(f"{counted}, but the file holds {replies:,} replies, up to probe {high:,}")
    return min(first, low), max(last, high), notes
