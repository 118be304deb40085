"""A trace from a client file and a server file, each with its own timestamps."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.trace import STREAMS, Stream, Trace
from tisim.formats.opening import naming
from tisim.formats.tables import open_table
from tisim.traces.description import Description, trace_advice
from tisim.traces.grid import Stamps, find_grid, merge_holes
from tisim.traces.names import TIME_COLUMNS
from tisim.traces.notes import grid_notes, hole_notes
from tisim.traces.readers.text import Text
from tisim.traces.reading import ReadingSettings
from tisim.traces.rows import check_length, gather, read_stamps
from tisim.traces.sampling import blank_holes, resample

_ENDINGS = ("client.csv", "server.csv")
_STAMP_UNIT_S = TIME_COLUMNS["time_us"]


class _Side(NamedTuple):
    file: Text
    signal: np.ndarray
    stamps: Stamps
    incomplete: np.ndarray
    """Which rows had a blank. They repeat the row before."""


def is_pair(folder: Path) -> bool:
    """Whether the folder holds a client or a server file, as in the paper's data set."""
    return any(_ending_in(folder, ending) for ending in _ENDINGS)


def pair_folders(root: Path) -> list[Path]:
    """The client/server folders at any depth below `root`."""
    return sorted(folder for folder in root.glob("[!.]*/**/") if is_pair(folder))


def read_pair(folder: Path, name: str, reading: ReadingSettings) -> Description:
    """Align the two files by their timestamps and keep the overlap. The client is the human."""
    for key in ("columns", "axes", "sheet"):
        if getattr(reading, key):
            raise InputError(
                f"{folder}: read.{key} does not apply; client and server files are read by position"
            )
    client, server = (_read_side(folder, ending) for ending in _ENDINGS)
    stamps = (client.stamps, server.stamps)
    written = (server.stamps.start - client.stamps.start) * _STAMP_UNIT_S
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
    signals, gaps = [], []
    for side, grid, owner in zip((client, server), grids, ("The client's", "The server's"), strict=True):
        signals.append(resample(side.signal, grid, length).reshape(length, 3, 3))
        gaps += [grid.holes(length), blank_holes(side.incomplete[grid.rows(length)])]
        notes += grid_notes(owner, side.stamps, grid, length)
    holes = merge_holes(gaps)
    streams = STREAMS[::-1] if reading.swap_sides else STREAMS
    by_stream = dict(zip(streams, signals, strict=True))
    trace = Trace(name, rate, by_stream, holes=holes, notes=(*notes, *hole_notes(holes, rate)))
    return _describe(trace, dict(zip(streams, (client, server), strict=True)), written)


def _describe(trace: Trace, sides: dict[Stream, _Side], start_difference: float) -> Description:
    columns = {"time_us": "the first column of each file"}
    unused = []
    for stream, side in sides.items():
        labels = [f"{side.file.path.name}: {side.file.label(column)}" for column in range(1, side.file.width)]
        columns |= {
            f"{stream}_{channel}": label for channel, label in zip(trace.channels, labels, strict=False)
        }
        unused += labels[len(trace.channels) :]
    advice = {f"read.clock_offset={-start_difference + 0:.6f}s": "if the two files began together"}
    rows = sum(len(side.signal) for side in sides.values())
    return Description(
        trace, "client and server files", rows, columns, tuple(unused), advice | trace_advice(trace)
    )


def _ending_in(folder: Path, ending: str) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if file.name.lower().endswith(ending))


def _read_side(folder: Path, ending: str) -> _Side:
    """Microseconds, then position, velocity and force, each in x, y and z."""
    files = _ending_in(folder, ending)
    if len(files) != 1:
        raise InputError(f"{folder}: expected one file ending in {ending}, but found {len(files)}")
    file = Text(open_table(files[0]))
    if file.width < 10:
        raise InputError(f"{file.path}: {file.width} columns, where a timestamp and nine signals are needed")
    signal, times = gather(file, [range(1, 10), [0]])
    timed = np.flatnonzero(~np.isnan(times[:, 0]))
    complete = timed[~np.isnan(signal).any(axis=1)[timed]]
    with naming(file.path):
        check_length(len(complete))
    rows = timed[(complete[0] <= timed) & (timed <= complete[-1])]
    latest = complete[np.searchsorted(complete, rows, side="right") - 1]
    stamps = read_stamps(file, times[rows, 0], _STAMP_UNIT_S, rows)
    return _Side(file, signal if len(complete) == len(signal) else signal[latest], stamps, latest != rows)
