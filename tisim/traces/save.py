"""Writing a trace in the format that `load_trace` reads."""

from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.core.trace import STREAMS, Trace
from tisim.traces.names import GENERATED


def save_trace(trace: Trace, path: str | PathLike[str]) -> Path:
    """Write CSV or Parquet, by the suffix. Absent columns and the rows in holes are left out.

    A generated trace gets a column `generated`, by which it is known when it is read again.
    """
    from pyarrow import csv, parquet

    path = Path(path).expanduser()
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path}: a trace is saved as .csv or .parquet")
    ticks = np.flatnonzero(trace.recorded)
    columns = {"time_s": ticks / trace.rate}
    for stream in STREAMS:
        signals = trace.signals[stream].reshape(len(trace), -1).T
        for channel, signal in zip(trace.channels, signals, strict=True):
            if f"{stream}_{channel}" not in trace.absent:
                columns[f"{stream}_{channel}"] = signal[ticks]
    if trace.generated:
        columns[GENERATED] = np.ones(len(ticks), np.int8)
    table = pa.table(columns)
    try:
        with atomic(path) as scratch, scratch.open("wb") as file:
            if path.suffix.lower() == ".parquet":
                parquet.write_table(table, file)
            else:
                file.write(f"{','.join(columns)}\n".encode())
                csv.write_csv(table, file, csv.WriteOptions(include_header=False))
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    return path
