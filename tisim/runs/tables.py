"""A job's tables, written as its runs end, so that memory does not grow with their number."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from tisim.core.files import atomic
from tisim.core.trace import Trace
from tisim.runs.spreadsheet import write_rows
from tisim.runs.store import SAMPLES, refuse_cut_table
from tisim.simulation.result import Result

RUNS_AT_ONCE = 64
"""Their rows are written together, since pandas takes about as long for a few rows as for many."""

Part = tuple[dict[str, Any], pd.DataFrame]
"""A table of one run, and the labels of all its rows."""


@contextmanager
def job_tables(folder: Path, traces: Sequence[Trace], kept_seeds: set[int]) -> Iterator["JobTables"]:
    """The new tables begin with the stored rows of `kept_seeds`, and replace the old when the block ends."""
    with ExitStack() as stack:
        tables = JobTables(folder, traces, kept_seeds, stack)
        yield tables
        tables.flush()


class JobTables:
    def __init__(self, folder: Path, traces: Sequence[Trace], kept_seeds: set[int], stack: ExitStack) -> None:
        self._folder, self._kept_seeds, self._stack = folder, kept_seeds, stack
        self._channels = list(dict.fromkeys(channel for trace in traces for channel in trace.channels))
        self._waiting: dict[str, list[Part]] = defaultdict(list)
        self._files: dict[str, TextIO] = {}
        self._headers: dict[str, list[str]] = {}
        self._samples: Any = None

    def add(self, labels: dict[str, Any], tables: dict[str, pd.DataFrame]) -> None:
        for name, table in tables.items():
            self._waiting[name].append((labels, table))
        if len(self._waiting["metrics"]) >= RUNS_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        for name, parts in self._waiting.items():
            table = _stacked(parts)
            if name not in self._files:
                self._open(name, table)
            write_rows(table.reindex(columns=self._headers[name]), self._files[name], header=False)
        self._waiting.clear()

    def _open(self, name: str, table: pd.DataFrame) -> None:
        path = self._folder / f"{name}.csv"
        scratch = self._stack.enter_context(atomic(path))
        file = self._files[name] = self._stack.enter_context(scratch.open("w", encoding="utf-8", newline=""))
        if self._kept_seeds:
            self._headers[name] = _copy_rows(path, file, self._kept_seeds)
        else:
            self._headers[name] = list(table.columns)
            write_rows(table[:0], file, header=True)

    def add_samples(self, result: Result) -> None:
        """Only one pair's samples are ever in memory."""
        import pyarrow as pa

        for part in result.sample_parts():
            columns = [*(name for name in part if name not in self._channels), *self._channels]
            samples = part.reindex(columns=columns)
            samples["trace"] = pd.Series(result.trace.name, samples.index, "category")
            samples["seed"] = result.metrics["seed"].iloc[0]
            table = pa.Table.from_pandas(samples, preserve_index=False)
            if self._samples is None:
                self._open_samples(table.schema)
            self._samples.write_table(table)

    def _open_samples(self, schema: Any) -> None:
        from pyarrow.parquet import ParquetFile, ParquetWriter

        path = self._folder / SAMPLES
        scratch = self._stack.enter_context(atomic(path))
        self._samples = self._stack.enter_context(ParquetWriter(scratch, schema))
        if not self._kept_seeds:
            return
        with ParquetFile(path) as stored:
            for group in map(stored.read_row_group, range(stored.num_row_groups)):
                if group["seed"][0].as_py() in self._kept_seeds:  # A group holds rows of one run.
                    self._samples.write_table(group.cast(schema))


def _copy_rows(path: Path, target: TextIO, seeds: set[int]) -> list[str]:
    """Copy the header and the rows of these seeds, and return the header. A kill may have left others."""
    refuse_cut_table(path)
    texts = set(map(str, seeds))
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        header = next(rows)
        seed = header.index("seed")
        writer = csv.writer(target, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(row for row in rows if row[seed] in texts)
    return header


def _stacked(parts: list[Part]) -> pd.DataFrame:
    """One table, with the labels first."""
    labels, tables = zip(*[part for part in parts if len(part[1])] or parts[:1], strict=True)
    lengths = [len(table) for table in tables]
    columns = {key: np.repeat([each[key] for each in labels], lengths) for key in labels[0]}
    stacked = pd.concat(tables, ignore_index=True).drop(columns=list(columns), errors="ignore")
    return pd.concat([pd.DataFrame(columns), stacked], axis=1)
