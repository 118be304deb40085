"""Readers for the output of irtt, nlmt and ping. Each gives the forward log, the backward log and notes."""

import json
import re
import unicodedata
from typing import Any

import numpy as np

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.network.measured.probe_log import ProbeLog, unwrap

Logs = tuple[ProbeLog, ProbeLog, list[str]]

HALVED = "round trips are halved for each direction, and a lost probe is lost in both"
PING = re.compile(r"(?i)seq=\d|\bttl=\d|\btime[=<]\d|\d packets transmitted|Request timed? ?out")

_REPLY = re.compile(r"\btime ?([=<]) ?(\d+(?:[.,]\d+)?) ?ms", re.IGNORECASE)
_SEQUENCE = re.compile(r"(?:icmp_req|seq)[= ](\d+)", re.IGNORECASE)
_STAMP = re.compile(r"\s*\[(\d+[.,]\d+)\]")
_WINDOWS_FAILURE = re.compile(r"timed out|unreachable|failure|transmit failed|expired", re.IGNORECASE)
_SUMMARY = re.compile(r"(?i)(\d+) packets transmitted, (\d+) (?:packets )?received(?:.*\btime (\d+) ?ms)?")
_BSD_HEADER = re.compile(r"(?m)^\s*PING.*(: \d+ data bytes|-->)")


def read_irtt(text: str) -> Logs:
    try:
        result = json.loads(text)
        if "oneway_trips" in result:
            return _nlmt_logs(result["oneway_trips"])
        return _irtt_logs(result["round_trips"])
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno} is not valid JSON: {error.msg}") from None
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError("not irtt or nlmt output, which lists round_trips or oneway_trips") from None


def _send_times(trips: list[dict[str, Any]]) -> np.ndarray:
    stamps = [trip.get("timestamps", {}).get("client", {}).get("send", {}) for trip in trips]
    clock = "monotonic" if any("monotonic" in stamp for stamp in stamps) else "wall"
    return np.array([stamp.get(clock) for stamp in stamps], float)


def _delays(trips: list[dict[str, Any]], kind: str) -> np.ndarray:
    return np.array([trip.get("delay", {}).get(kind) for trip in trips], float)


def _sequence(trips: list[dict[str, Any]]) -> np.ndarray:
    return np.array([int(trip["seqno"]) for trip in trips], float)


def _nlmt_logs(trips: list[dict[str, Any]]) -> Logs:
    trips = trips if trips[-1].get("delay") else trips[:-1]  # nlmt closes the list with an empty entry.
    delay = _delays(trips, "send")
    log = ProbeLog(_sequence(trips), _send_times(trips), delay, np.isnan(delay))
    return log, log, []


def _irtt_logs(trips: list[dict[str, Any]]) -> Logs:
    sequence, sent = _sequence(trips), _send_times(trips)
    up, down, both = (_delays(trips, kind) for kind in ("send", "receive", "rtt"))
    if np.isnan(up).all():  # The server gave no wall-clock timestamps.
        log = ProbeLog(sequence, sent, both / 2, np.isnan(both), paired=True)
        return log, log, [HALVED]
    status = np.array([str(trip.get("lost")) for trip in trips])
    forward = ProbeLog(sequence, sent, up, np.isnan(up) & (status != "true_down"), paired=True)
    backward = ProbeLog(sequence, sent, down, np.isnan(down) & (status != "true_up"), paired=True)
    return forward, backward, []


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _ping_probes(text: str) -> np.ndarray:
    """Sequence number, send time and round trip of each line about a probe, shape (lines, 3)."""
    numbered = _SEQUENCE.search(text) is not None
    rows: list[tuple[float, float, float]] = []
    for line in text.splitlines():
        number, reply, stamp = _SEQUENCE.search(line), _REPLY.search(line), _STAMP.match(line)
        if not (number if numbered else reply or _WINDOWS_FAILURE.search(line)) or "DUP!" in line:
            continue
        if not reply and "ttl=" in line.lower():
            raise InputError(
                f"no time=... ms in {line.strip()!r}; run ping with LC_ALL=C and its default size"
            )
        round_trip = _number(reply[2]) * MILLISECOND / (2 if reply[1] == "<" else 1) if reply else np.nan
        sent = _number(stamp[1]) * SECOND - round_trip if stamp else np.nan
        rows.append((int(number[1]) if number else len(rows) + 1, sent, round_trip))
    return np.reshape(rows, (-1, 3))


def read_ping(text: str) -> Logs:
    """From iputils, BSD, macOS, BusyBox or Windows."""
    text = unicodedata.normalize("NFKC", text)  # Pasted output has no-break spaces.
    sequence, sent, round_trip = _ping_probes(text).T
    answered = ~np.isnan(round_trip)
    if not answered.any():
        raise InputError("this ping output holds no reply with a time=... ms; run ping without -q or -f")
    first = 0 if _BSD_HEADER.search(text) or 0 in sequence[:100] else 1
    sequence = unwrap(sequence)
    if len(np.unique(sequence[answered])) < answered.sum() or len(_SUMMARY.findall(text)) > 1:
        raise InputError("sequence numbers repeat; keep one run of ping in each file")
    last, interval, notes = sequence.max(), None, [HALVED]
    if summary := _SUMMARY.search(text):
        if int(summary[2]) > answered.sum():
            notes.append(f"ping counted {summary[2]} replies, but those missing from the file count as lost")
        last = max(last, first + int(summary[1]) - 1)
        if summary[3] and last > first:
            interval = max(float(summary[3]), 1) * MILLISECOND / (last - first)
    if interval is None and np.count_nonzero(~np.isnan(sent)) < 2:
        notes.append("it states no interval, so ping's default of 1s stands unless replay_interval is set")
    # Unanswered entries at both ends make the log span every probe that was sent.
    delay = np.append(round_trip / 2, [np.nan, np.nan])
    sequence, sent = np.append(sequence, [first, last]), np.append(sent, [np.nan, np.nan])
    log = ProbeLog(sequence, sent, delay, np.isnan(delay), paired=True, interval=interval or SECOND)
    return log, log, notes
