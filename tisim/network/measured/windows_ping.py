"""The output of Windows' ping, in any language: a line for each probe, in order, with no numbers."""

import re
from array import array
from dataclasses import replace

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.network.measured.echoes import NONE_ANSWERED, Totals, lines_of, round_trip_of
from tisim.network.measured.probe_log import ProbeLog

TIMEOUT = 4
"""Seconds that Windows waits for a reply before it sends the next probe."""

_HEADING = re.compile(r"(?<![\w.:])\d+ ?[^\W\d].*:$")
"""It states a number of bytes, and ends in a colon."""
_TOTALS = re.compile(r"= ?(\d{1,18}) ?[,\u3001;][^=\d]+= ?(\d{1,18}) ?[,\u3001;][^=\d]+= ?\d+")
_STATISTICS = re.compile(r"(= ?\d+(?:[.,]\d+)? ?[^\W\d]+\b[^=]*){3}$")
_FAILURE = re.compile(r"(?i)[^.][.\u3002]$|timed out|unreachable|general failure")
_FAILS_AT_ONCE = re.compile(
    r"(?i)fail|erro|unreachable|resources|fehler|erreur|fout|hata|b[łl][ąa]d|chyba"
    r"|\u0441\u0431\u043e\u0439|\u043e\u0448\u0438\u0431\u043a|故障|失败|失敗|错误|錯誤|エラー|오류|실패"
)
_ADDRESS = re.compile(r"(\d+\.){3}\d+|[\da-f]::[\da-f]|([\da-f]+:){7}")


class _Transcript:
    """What the lines say, as they are read."""

    def __init__(self) -> None:
        self.round_trips, self.waits = array("d"), array("d")
        self.totals: dict[int, Totals] = {}
        """The latest of each run, since Ctrl-Break prints them along the way."""
        self.from_routers = 0
        """Errors that a router sent back, which Windows counts as replies."""
        self._runs, self._is_running = 0, True

    def read(self, line: str) -> None:
        if found := _TOTALS.search(line):
            self.totals[self._runs] = Totals(int(found[1]), int(found[2]))
            self._is_running = False
        elif _HEADING.search(line):
            self._start_run()
        elif line.startswith("#") or ("TTL" not in line.upper() and _STATISTICS.search(line)):
            return
        elif not np.isnan(round_trip := round_trip_of(line)):
            self._add(round_trip, 1)
        elif line == "Control-Break":
            self._is_running = True
        elif self._is_running and _FAILURE.search(line):
            is_from_router = _ADDRESS.search(line) is not None
            self.from_routers += is_from_router
            self._add(np.nan, 1 if is_from_router or _FAILS_AT_ONCE.search(line) else TIMEOUT)

    def _start_run(self) -> None:
        if not self._runs and np.isnan(self.round_trips).all():  # Sentences above it are not probes.
            self.round_trips, self.waits, self.from_routers = array("d"), array("d"), 0
        self._runs += 1
        self._is_running = True

    def _add(self, round_trip: float, wait: int) -> None:
        self.round_trips.append(round_trip)
        self.waits.append(wait)
        self._is_running = True


def read_windows_ping(text: str) -> tuple[ProbeLog, list[str]]:
    transcript = _Transcript()
    for line in lines_of(text):
        transcript.read(line)
    delay, waits = np.array(transcript.round_trips), np.array(transcript.waits)
    if np.isnan(delay).all():
        if any(run.answered > transcript.from_routers for run in transcript.totals.values()):
            raise InputError("its totals count replies, but no line shows one as ping does, with time=")
        raise InputError(NONE_ANSWERED)
    waits[-1] = 1  # The log ends with its last probe.
    log = ProbeLog.of(np.arange(len(delay), dtype=float), np.full(len(delay), np.nan), delay)
    notes = _check_totals(log, transcript)
    if (waits > 1).any():
        down = waits[log.lost].sum() / waits.sum()
        notes.append(
            f"Windows waits {TIMEOUT}s for a probe that times out, so the link is down for {down:.2%} "
            "of the time, unless replay_interval spaces the probes evenly"
        )
    return replace(log, interval=SECOND, starts=np.cumsum(waits) - waits), notes


def _check_totals(log: ProbeLog, transcript: _Transcript) -> list[str]:
    runs = list(transcript.totals.values())
    if not runs:
        return []
    sent, answered = sum(run.sent for run in runs), sum(run.answered for run in runs)
    probes, replies = len(log.lost), np.count_nonzero(~log.lost)
    counted = f"ping counted {answered:,} replies to {sent:,} probes"
    notes = [f"{len(runs):,} runs of ping are joined"] if len(runs) > 1 else []
    if answered == replies and sent > probes + 1:  # Ctrl-C may leave one probe without a line.
        raise InputError(f"{counted}, but the file has lines for only {probes - replies:,} of the lost")
    if sent != probes or not replies <= answered <= replies + transcript.from_routers:
        notes.append(f"{counted}, but the file holds {replies:,} replies to {probes:,}")
    elif answered > replies:
        notes.append(
            f"ping counted {answered - replies:,} errors from routers as replies, but they are losses"
        )
    return notes
