"""A trace from one file that holds both sides."""

from pathlib import Path

import numpy as np

from tisim.core.errors import InputError
from tisim.core.trace import QUANTITIES, STREAMS, Trace
from tisim.traces.columns import GENERATED, TIME_COLUMNS, match_columns, signal_axes, time_column
from tisim.traces.formats import Arrays, Columns, open_columns
from tisim.traces.grid import find_grid
from tisim.traces.reading import ReadingSettings
from tisim.traces.rows import check_length, gather, grid_notes, hole_notes, naming, read_stamps, resample

_OTHER_SIDE = {"human": "robot", "robot": "human"}


def read_file(path: Path, name: str, reading: ReadingSettings) -> Trace:
    if reading.clock_offset:
        raise InputError(f"{path}: read.clock_offset applies only to a client/server folder")
    file = open_columns(path)
    with naming(path, file.unread if isinstance(file, Arrays) else ""):
        found = match_columns(file.names, file.width, reading.columns or {})
        if reading.swap_sides:
            found = {_OTHER_SIDE.get(key[:5], key[:5]) + key[5:]: index for key, index in found.items()}
        axes = signal_axes(found, file.names, reading.partial)
        time = time_column(found, file.names)
        rate = reading.rate if time else reading.rate or _saved_rate(file)
    wanted = [
        [f"{stream}_{quantity}_{axis}" for quantity in QUANTITIES for axis in axes] for stream in STREAMS
    ]
    groups = [[found.get(key) for key in keys] for keys in (*wanted, [time or ""])]
    *signals, times = gather(path, file, groups)
    absent = [key for keys in wanted for key in keys if key not in found]
    notes = [f"The recording has no {', '.join(absent)}; only the rest is scored."] if absent else []
    holes = np.empty((0, 2), np.int64)
    if time:
        stamps = read_stamps(path, file, times[:, 0], TIME_COLUMNS[time])
        with naming(path):
            grid = find_grid(stamps, rate, reading.max_gap)
            check_length(grid.length)
        for side in range(2):
            signals[side] = resample(signals[side], grid, grid.length)
        rate, holes = grid.rate, grid.holes(grid.length)
        notes += grid_notes("The", stamps, grid, grid.length)
    assert rate is not None
    return Trace(
        name,
        rate,
        {stream: x.reshape(len(x), 3, -1) for stream, x in zip(STREAMS, signals, strict=True)},
        generated=GENERATED in found and _marked(file, found[GENERATED]),
        axes=axes,
        absent=frozenset(absent),
        holes=holes,
        notes=(*notes, *hole_notes(holes, rate)),
    )


def _marked(file: Columns, column: int) -> bool:
    return bool(gather(Path(), file, [[column]])[0].any())


def _saved_rate(file: Columns) -> float | None:
    if isinstance(file, Arrays) and file.rate is not None:
        return ReadingSettings.parse({"rate": file.rate}).rate
    raise InputError(
        "missing column time_s (or time_ms, time_us); without one, set a rate, as in read.rate=1kHz"
    )
