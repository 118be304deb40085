"""Named variables, as NumPy and MATLAB save them. Structs and matrices are taken apart into columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tisim.core.errors import InputError
from tisim.core.trace import MAX_AXES, QUANTITIES, default_axes
from tisim.formats.opening import check_zip
from tisim.traces.names import is_unitless_time, read_time
from tisim.traces.readers.base import BATCH_ROWS, Batch, Columns, counts, elapsed

_RATE_NAMES = ("rate", "fs", "sample_rate", "sampling_rate")
_MAX_MATRIX_COLUMNS = 1000
"""A matrix that is wider is an image or a map, not a log."""


class Arrays(Columns):
    def __init__(self, path: Path, kind: str, variables: Mapping[str, Any], unread: str = "") -> None:
        self.path, self.kind, self.unread = path, kind, unread
        arrays = dict(_flatten(variables))
        rates = [x for name, x in arrays.items() if name.rpartition(".")[2].lower() in _RATE_NAMES]
        self.rate = next((x.item() for x in rates if x.size == 1), None)
        lengths = {x.size for name, x in arrays.items() if is_unitless_time(name) or read_time(name)}
        pairs = [pair for name, x in arrays.items() for pair in _vectors(name, x, lengths)]
        self.names = tuple(name for name, _ in pairs)
        self._vectors = [vector for _, vector in pairs]
        self.dated = frozenset(index for index, x in enumerate(self._vectors) if x.dtype.kind in "mM")

    def signal_like(self) -> Collection[int]:
        longest = max(map(len, self._vectors))
        return {
            index
            for index, x in enumerate(self._vectors)
            if 2 * len(x) > longest and (x.dtype.kind == "f" or (x.dtype.kind in "iu" and counts(x)))
        }

    def words(self, column: int, rows: int | None = None) -> pa.Array:
        vector = self._vectors[column]
        if len(vector) < max(map(len, self._vectors)):
            return super().words(column)
        return pa.array(vector[:rows].astype(str), pa.string())

    def blocks(self, columns: Sequence[int]) -> Iterator[Batch]:
        vectors = {column: self._vectors[column] for column in columns}
        self.expected_rows = rows = len(vectors[columns[0]])
        self._check_rows(rows)
        for column, vector in vectors.items():
            if len(vector) != rows:
                name, first = self.names[column], self.names[columns[0]]
                raise InputError(f"{self.path}: {name!r} has {len(vector)} samples, but {first!r} has {rows}")
            if column in self.dated and rows:
                vectors[column] = elapsed(vector)
        for row in range(0, rows, BATCH_ROWS):
            yield {
                column: self._floats(x[row : row + BATCH_ROWS], column, row) for column, x in vectors.items()
            }


def read_npz(path: Path) -> Arrays:
    check_zip(path)
    variables, pickled = {}, []
    with np.load(path, allow_pickle=False) as archive:
        for name in archive.files:
            try:
                variables[name] = archive[name]
            except ValueError:
                pickled.append(name)
    unread = f"; pickled objects are never loaded ({', '.join(pickled)})" if pickled else ""
    return Arrays(path, "NumPy arrays", variables, unread)


def _flatten(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Every array under its dotted path."""
    for name, value in variables.items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = _struct_fields(value)
        elif isinstance(value, np.ndarray) and value.dtype.names:
            value = {field: value[field] for field in value.dtype.names}
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif not isinstance(value, list) or len({np.shape(item) for item in value}) == 1:
            yield prefix + name, np.asarray(value)


def _struct_fields(structs: list[dict[str, Any]]) -> dict[str, Any]:
    """With a struct for each sample, a field is a column. Simulink's `signals` hold a matrix each."""
    if any(
        np.ndim(field) > 1 and np.size(field) > MAX_AXES
        for each in structs
        for field in each.values()
        if isinstance(field, np.ndarray)
    ):
        return {str(number): each for number, each in enumerate(structs, 1)}
    return {field: [each[field] for each in structs] for field in structs[0]}


def _vectors(name: str, array: np.ndarray, lengths: set[int]) -> Iterator[tuple[str, np.ndarray]]:
    """An array's columns. Samples run along the side that is as long as the times, or else the longer one."""
    array = np.squeeze(array)
    if array.ndim == 1:
        yield name, array
    elif array.ndim == 2:
        down, across = ((size in lengths, size if max(array.shape) > 3 else 0) for size in array.shape)
        columns = array if across > down else array.T
        if len(columns) <= _MAX_MATRIX_COLUMNS:
            yield from zip((f"{name}_{axis}" for axis in default_axes(len(columns))), columns, strict=True)
    elif array.ndim == 3 and array.shape[1] == 3 and array.shape[2] <= MAX_AXES:
        for index, quantity in enumerate(QUANTITIES):
            names = (f"{name}_{quantity}_{axis}" for axis in default_axes(array.shape[2]))
            yield from zip(names, array[:, index].T, strict=True)
