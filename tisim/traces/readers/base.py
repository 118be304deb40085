"""What every reader offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tisim.core.errors import InputError
from tisim.core.limits import MAX_SAMPLES

Batch = dict[int, np.ndarray]
"""Some rows of the chosen columns, as float64, with NaN for a blank."""

BATCH_ROWS = 2**13


class Columns(ABC):
    """A file as named columns of numbers, counted from 0."""

    path: Path
    kind: str
    """Such as "Parquet"."""
    names: tuple[str, ...]
    """Empty without a header."""
    expected_rows = 0
    """About how many there are, or a few more; 0 if that is not known."""
    dated: frozenset[int] = frozenset()
    """The columns of dates or durations, which are read as seconds."""
    clock: tuple[int, float] | None = None
    """The time column and its unit in seconds, where the format settles them."""
    rate: float | None = None
    """A sample rate saved beside the signals."""
    unread = ""
    """A remark on what could not be read, for when a column is missed."""
    notes: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.names)

    @abstractmethod
    def blocks(self, columns: Sequence[int]) -> Iterator[Batch]:
        """From top to bottom."""

    def signal_like(self) -> Collection[int]:
        """The columns whose values could be a signal's: fractions, or whole numbers that are `counts`."""
        return ()

    def words(self, column: int, rows: int | None = None) -> pa.Array:
        """A column of labels as text, or its first `rows`. Empty if the format has no such columns."""
        return pa.array([], pa.string())

    def label(self, column: int) -> str:
        return self.names[column] if any(self.names[column : column + 1]) else f"column {column + 1}"

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    def _check_rows(self, rows: int) -> None:
        if rows > MAX_SAMPLES:
            raise InputError(f"{self.path}: {rows:,} rows are more than the limit of {MAX_SAMPLES:,}")

    def _floats(self, values: np.ndarray, column: int, first_row: int = 0) -> np.ndarray:
        if values.dtype.kind not in "biuf":
            kind = (
                "complex numbers" if values.dtype.kind == "c" else f"values such as {str(values[0])[:40]!r}"
            )
            raise InputError(f"{self.path}, column {self.names[column]!r}: {kind} are not real numbers")
        if np.isinf(values).any():
            row = int(np.isinf(values).argmax())
            where = f"{self.place(first_row + row)}, column {self.names[column]!r}"
            raise InputError(f"{self.path}, {where}: {values[row]} is not a finite number")
        return values.astype(float, copy=False)


def counts(values: np.ndarray) -> bool:
    """Whether whole numbers rise and fall through many values, as an encoder's do and a flag's do not."""
    steps = np.diff(values.astype(float))
    return len(np.unique(values)) > 8 and bool(min(np.sum(steps < 0), np.sum(steps > 0)) > len(steps) / 20)


def elapsed(dates: np.ndarray, origin: np.ndarray | None = None) -> np.ndarray:
    """NumPy's dates or durations as seconds since `origin`, or since the first of them. NaT gives NaN."""
    origin = dates[np.argmin(np.isnat(dates))] if origin is None else origin
    return (dates - origin) / np.timedelta64(1, "s")


class Series(NamedTuple):
    """Columns that share their times."""

    seconds: np.ndarray
    values: Batch


def interleave(series: Sequence[Series]) -> Iterator[Batch]:
    """Rows in the order of time, which is column 0. A column is blank in the rows of other series."""
    if all(np.array_equal(each.seconds, series[0].seconds) for each in series):
        yield {0: series[0].seconds} | {column: x for each in series for column, x in each.values.items()}
        return
    seconds = np.concatenate([each.seconds for each in series])
    order = np.argsort(seconds, kind="stable")
    starts = np.cumsum([0, *(len(each.seconds) for each in series)])
    for first in range(0, len(order), BATCH_ROWS):
        rows = order[first : first + BATCH_ROWS]
        block = {0: seconds[rows]}
        for each, start, stop in zip(series, starts, starts[1:], strict=False):
            own = (start <= rows) & (rows < stop)
            for column, values in each.values.items():
                block[column] = np.full(len(rows), np.nan)
                block[column][own] = values[rows[own] - start]
        yield block
