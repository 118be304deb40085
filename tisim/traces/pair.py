"""A trace from a client file and a server file, each with its own timestamps."""

from pathlib import Path

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.trace import STREAMS, Trace
from tisim.formats.tables import open_table
from tisim.traces.columns import TIME_COLUMNS
from tisim.traces.grid import Stamps, find_grid
from tisim.traces.reading import ReadingSettings
from tisim.traces.rows import check_length, gather, grid_notes, hole_notes, naming, read_stamps, resample

_ENDINGS = ("client.csv", "server.csv")
_STAMP_UNIT_S = TIME_COLUMNS["time_us"]


def is_pair(folder: Path) -> bool:
    """Whether the folder holds a client or a server file, as in the paper's data set."""
    return any(_ending_in(folder, ending) for ending in _ENDINGS)


def pair_folders(root: Path) -> list[Path]:
    """The client/server folders at any depth below `root`."""
    return sorted(folder for folder in root.glob("[!.]*/**/") if is_pair(folder))


def read_pair(folder: Path, name: str, reading: ReadingSettings) -> Trace:
    """Align the two files by their timestamps and keep the overlap. The client is the human."""
    if reading.columns:
        raise InputError(
            f"{folder}: read.columns does not apply; client and server files are read by position"
        )
    (client, client_stamps), (server, server_stamps) = (_read_side(folder, end) for end in _ENDINGS)
    signals, stamps = [client, server], (client_stamps, server_stamps)
    written = (server_stamps.start - client_stamps.start) * _STAMP_UNIT_S
    lead = round(written + reading.clock_offset / SECOND, 9)
    origins = (max(lead, 0), max(-lead, 0))
    start = (
        f"The server file starts {abs(written):.6f} s {'before' if written < 0 else 'after'} the client file"
    )
    with naming(folder):
        gap = reading.max_gap
        rate = reading.rate or max(find_grid(side, None, gap).rate for side in stamps)
        if min(side.seconds[-1] - origin for side, origin in zip(stamps, origins, strict=True)) < 0.5 / rate:
            raise InputError(
                f"the files do not overlap in time. {start}; if their clocks differ, "
                f"read.clock_offset={-written + 0:.6f}s makes them start together"
            )
        grids = [find_grid(side, rate, gap, origin) for side, origin in zip(stamps, origins, strict=True)]
        length = min(grid.length for grid in grids)
        check_length(length)
    offset = f", with {reading.clock_offset / SECOND:g} s added to its clock," if reading.clock_offset else ""
    human = "server" if reading.swap_sides else "client"
    notes = [f"{start}. The {length / rate:g} s of overlap{offset} are kept, and the {human} is the human."]
    for side, owner in enumerate(("The client's", "The server's")):
        signals[side] = resample(signals[side], grids[side], length).reshape(length, 3, 3)
        notes += grid_notes(owner, stamps[side], grids[side], length)
    holes = _merge(np.concatenate([grid.holes(length) for grid in grids]))
    sides = dict(zip(STREAMS, signals[::-1] if reading.swap_sides else signals, strict=True))
    return Trace(name, rate, sides, holes=holes, notes=(*notes, *hole_notes(holes, rate)))


def _ending_in(folder: Path, ending: str) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if file.name.lower().endswith(ending))


def _read_side(folder: Path, ending: str) -> tuple[np.ndarray, Stamps]:
    """Microseconds, then position, velocity and force, each in x, y and z."""
    files = _ending_in(folder, ending)
    if len(files) != 1:
        raise InputError(f"{folder}: expected one file ending in {ending}, but found {len(files)}")
    table = open_table(files[0])
    if table.width < 10:
        raise InputError(f"{files[0]}: {table.width} columns, where a timestamp and nine signals are needed")
    signal, times = gather(files[0], table, [range(1, 10), [0]])
    return signal, read_stamps(files[0], table, times[:, 0], _STAMP_UNIT_S)


def _merge(holes: np.ndarray) -> np.ndarray:
    merged: list[list[int]] = []
    for start, stop in sorted(holes.tolist()):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], stop)
        else:
            merged.append([start, stop])
    return np.array(merged, np.int64).reshape(-1, 2)
