"""The output of fping -c, -C or -l."""

import re
from array import array
from collections import defaultdict

import numpy as np

from tisim.clock import MILLISECOND
from tisim.core.errors import InputError
from tisim.network.measured.echoes import Totals, lines_of, number, numbered_log, send_time
from tisim.network.measured.flows import choose_flow
from tisim.network.measured.probe_log import Logs

_PROBE = re.compile(r"(\S+) +: \[(\d{1,18})\], (?:\d+ bytes, (\d+(?:[.,]\d+)?) ms|timed out)")
_TOTALS = re.compile(r"(\S+) +: xmt/rcv/%\w+ = (\d{1,18})/(\d{1,18})/")
_LISTED = re.compile(r"(?m)^[ \t]*(\S+) +:((?:[ \t]+(?:\d+[.,]\d+|\d{3,}|-))+)[ \t\r]*$")
"""-C ends with all of a target's round trips on one line, and a dash for each that was lost."""


def read_fping(text: str, flow: str | None) -> Logs:
    rows: dict[str, array[float]] = defaultdict(lambda: array("d"))
    totals: dict[str, list[Totals]] = defaultdict(list)
    for line in lines_of(text):
        if probe := _PROBE.search(line):
            round_trip = number(probe[3]) * MILLISECOND if probe[3] else np.nan
            rows[probe[1]].extend((int(probe[2]), send_time(line, round_trip), round_trip))
        elif found := _TOTALS.search(line):
            totals[found[1]].append(Totals(int(found[2]), int(found[3])))
    for target, listed in _LISTED.findall(text.replace("\xa0", " ")):
        if target in totals:
            raise InputError("it holds several runs; keep one run of fping in each file")
        round_trips = [np.nan if cell == "-" else number(cell) * MILLISECOND for cell in listed.split()]
        totals[target].append(Totals(len(round_trips), int(np.isfinite(round_trips).sum())))
        if target not in rows:
            for sequence, round_trip in enumerate(round_trips):
                rows[target].extend((sequence, np.nan, round_trip))
    targets = {target: len(rows[target]) // 3 for target in [*rows, *totals]}
    if not targets:
        raise InputError("it holds no line for each reply; run fping with -c or -C")
    flows = choose_flow(targets, flow)
    # -Q prints totals as it goes, each for a stretch of the run.
    own_totals = totals[flows[0]][0] if len(totals[flows[0]]) == 1 else None
    log, notes = numbered_log("fping", rows[flows[0]], 0, False, own_totals)
    return Logs("fping output", log, notes=notes, round_trips=True, flows=flows)
