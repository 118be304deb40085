"""python -m benchmarks DATA_FOLDER [GROUP ...]: prints a Markdown table."""

import compileall
import os
import sys
from functools import partial
from pathlib import Path

if hasattr(os, "sched_setaffinity"):  # before any library counts the cores
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

from benchmarks import budgets, capacity, commands, engine, library, measured, reading, sweeps
from benchmarks.timing import ROOT

GROUPS = {
    "links": library.links,
    "decompose": partial(library.decomposition, Path(sys.argv[1])),
    "forecasts": library.forecasts,
    "simulation": engine.simulation,
    "packets": engine.per_packet,
    "concealer": engine.concealer,
    "reading": reading.reading,
    "link_logs": measured.link_logs,
    "budgets": budgets.budgets,
    "crowds": capacity.crowds,
    "commands": commands.commands,
    "demo": commands.demo,
    "sweeps": sweeps.sweeps,
}


def _three_digits(number: float) -> str:
    return f"{float(f'{number:.3g}'):g}"


def _time(seconds: float) -> str:
    return f"{_three_digits(seconds)} s" if seconds >= 1 else f"{_three_digits(1000 * seconds)} ms"


compileall.compile_dir(ROOT / "tisim", quiet=1)  # pip has done so for the peers
print("| Work | tisim | Peer | Peer's time | Times as fast | Target |\n|---|---|---|---|---|---|")
for group in sys.argv[2:] or GROUPS:
    for row in GROUPS[group]():
        ratio = row.peer_seconds / row.seconds
        target = "" if row.target is None else f"{row.target:.3g}{'' if ratio >= row.target else ', missed'}"
        cells = (
            row.work,
            _time(row.seconds),
            row.peer,
            _time(row.peer_seconds),
            _three_digits(ratio),
            target,
        )
        print(f"| {' | '.join(cells)} |", flush=True)
