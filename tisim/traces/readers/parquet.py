"""Parquet files, read a batch of rows at a time."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from tisim.formats.opening import decoding
from tisim.traces.readers.base import Batch, Columns, counts, elapsed

_BATCH_ROWS = 2**14


class Parquet(Columns):
    kind = "Parquet"

    def __init__(self, path: Path) -> None:
        from pyarrow.parquet import read_metadata

        metadata = read_metadata(path)
        schema = metadata.schema.to_arrow_schema()
        self.path, self.names, self._types = path, tuple(schema.names), schema.types
        self.expected_rows = metadata.num_rows
        self._check_rows(metadata.num_rows)
        self.dated = frozenset(
            index
            for index, kind in enumerate(self._types)
            if pa.types.is_timestamp(kind) or pa.types.is_duration(kind)
        )

    def signal_like(self) -> Collection[int]:
        return {
            index
            for index, kind in enumerate(self._types)
            if pa.types.is_floating(kind)
            or (pa.types.is_integer(kind) and counts(_to_numpy(self._column(index))))
        }

    def words(self, column: int, rows: int | None = None) -> pa.Array:
        with decoding(self.path):
            return self._column(column)[:rows].cast(pa.string()).fill_null("")

    def _column(self, column: int) -> pa.Array:
        from pyarrow.parquet import ParquetFile

        with decoding(self.path), ParquetFile(self.path) as file:
            return file.read([self.names[column]], use_threads=False).column(0).combine_chunks()

    def blocks(self, columns: Sequence[int]) -> Iterator[Batch]:
        from pyarrow.parquet import ParquetFile

        names = list({self.names[column] for column in columns})
        origins = {}
        row = 0
        with decoding(self.path), ParquetFile(self.path, buffer_size=2**20, pre_buffer=False) as file:
            for batch in file.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
                block = {column: _to_numpy(batch[self.names[column]]) for column in columns}
                for column in self.dated.intersection(columns):
                    dates = block[column]
                    if column not in origins and not np.isnat(dates).all():
                        origins[column] = dates[np.argmin(np.isnat(dates))]
                    block[column] = elapsed(dates, origins.get(column))
                yield {column: self._floats(values, column, row) for column, values in block.items()}
                row += len(batch)


def _to_numpy(values: pa.Array) -> np.ndarray:
    if pa.types.is_decimal(values.type) or pa.types.is_null(values.type):
        values = values.cast(pa.float64())
    return values.to_numpy(zero_copy_only=False)
