"""Every kind of trace file, seen as named columns of numbers."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from tisim.core.errors import InputError
from tisim.core.limits import MAX_FILE_BYTES, MAX_SAMPLES
from tisim.core.trace import AXES, QUANTITIES
from tisim.formats.tables import check_file, open_table

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".npz", ".mat")
"""Of the files that count as clips in a folder."""

_BLOCK_ROWS = 1 << 15
_RATE_NAMES = ("rate", "fs", "sample_rate", "sampling_rate")


class Columns(Protocol):
    """What `tisim.formats.tables.Table` offers for text."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def width(self) -> int: ...

    def blocks(self, columns: Sequence[int]) -> Iterator[np.ndarray]:
        """Finite float64 of shape (rows, columns), from top to bottom."""

    def place(self, row: int) -> str: ...


def open_columns(path: Path) -> Columns:
    """Choose the reader by the file's suffix. Any unknown suffix means text."""
    check_file(path)
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".npy", ".h5", ".hdf5", ".json"):
        raise InputError(f"{path}: {suffix} files are not read; save it as CSV, Parquet, npz or MAT")
    if suffix in (".parquet", ".pq"):
        return Parquet(path)
    if suffix in (".npz", ".mat"):
        with _decoding(path):
            return Arrays(path, *(_read_npz if suffix == ".npz" else _read_mat)(path))
    return open_table(path)


class _Binary:
    path: Path
    names: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.names)

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    def _check_length(self, rows: int) -> None:
        if rows > MAX_SAMPLES:
            raise InputError(f"{self.path}: {rows:,} rows are more than the limit of {MAX_SAMPLES:,}")

    def _block(self, parts: Sequence[np.ndarray], columns: Sequence[int], first_row: int) -> np.ndarray:
        block = np.empty((len(columns), len(parts[0])))
        for target, part, column in zip(block, parts, columns, strict=True):
            if part.dtype.kind in "mM":
                target[:] = np.where(
                    np.isnat(part), np.nan, part.astype(f"{part.dtype.kind}8[ns]").view("i8")
                )
            elif part.dtype.kind in "biuf":
                target[:] = part
            else:
                kind = (
                    "complex numbers" if part.dtype.kind == "c" else f"values such as {str(part[0])[:40]!r}"
                )
                raise InputError(f"{self.path}, column {self.names[column]!r}: {kind} are not real numbers")
        if not np.isfinite(block).all():
            row, index = np.argwhere(~np.isfinite(block.T))[0]
            where = f"{self.place(first_row + row)}, column {self.names[columns[index]]!r}"
            raise InputError(f"{self.path}, {where}: {block[index, row]} is not a finite number")
        return block.T


class Parquet(_Binary):
    def __init__(self, path: Path) -> None:
        from pyarrow.parquet import read_metadata

        self.path = path
        with _decoding(path):
            metadata = read_metadata(path)
            self._schema = metadata.schema.to_arrow_schema()
        self._check_length(metadata.num_rows)
        self.names = tuple(_with_unit(field.name, pa.types.is_temporal(field.type)) for field in self._schema)

    def blocks(self, columns: Sequence[int]) -> Iterator[np.ndarray]:
        from pyarrow.parquet import ParquetFile

        names = [self._schema.names[column] for column in columns]
        row = 0
        with _decoding(self.path), ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False) as file:
            for batch in file.iter_batches(_BLOCK_ROWS, columns=list(set(names)), use_threads=False):
                parts = [batch[name] for name in names]
                parts = [
                    part.cast(pa.float64()) if pa.types.is_decimal(part.type) else part for part in parts
                ]
                yield self._block([part.to_numpy(zero_copy_only=False) for part in parts], columns, row)
                row += len(batch)


class Arrays(_Binary):
    """Named variables, as MATLAB and NumPy save them. Structs and matrices are taken apart."""

    def __init__(self, path: Path, variables: Mapping[str, Any], unread: str) -> None:
        self.path = path
        self.unread = unread
        """A remark on the variables that could not be read, for when a column is missed."""
        arrays = dict(_flatten(variables))
        rates = [x for name, x in arrays.items() if name.rpartition(".")[2].lower() in _RATE_NAMES]
        self.rate = next((x.item() for x in rates if x.size == 1), None)
        """A sample rate saved beside the signals."""
        lengths = {x.size for x in arrays.values() if np.squeeze(x).ndim == 1}
        self._vectors = [pair for name, x in arrays.items() for pair in _vectors(name, x, lengths)]
        self.names = tuple(_with_unit(name, x.dtype.kind in "mM") for name, x in self._vectors)

    def blocks(self, columns: Sequence[int]) -> Iterator[np.ndarray]:
        names, vectors = zip(*(self._vectors[column] for column in columns), strict=True)
        rows = len(vectors[0])
        self._check_length(rows)
        for name, vector in zip(names, vectors, strict=True):
            if len(vector) != rows:
                raise InputError(
                    f"{self.path}: {name!r} has {len(vector)} samples, but {names[0]!r} has {rows}"
                )
        for row in range(0, rows, _BLOCK_ROWS):
            yield self._block([vector[row : row + _BLOCK_ROWS] for vector in vectors], columns, row)


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    """The libraries have no one exception for a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path}: not a readable {path.suffix} file: {error}") from error


def _with_unit(name: str, temporal: bool) -> str:
    """Dates and durations carry their own unit, whatever their name says, and are read as nanoseconds."""
    return f"{name.removesuffix('_s').removesuffix('_ms').removesuffix('_us')} (ns)" if temporal else name


def _read_npz(path: Path) -> tuple[dict[str, Any], str]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise InputError(f"{path}: unpacks to more than the limit of {MAX_FILE_BYTES / 2**30:g} GiB")
    variables, pickled = {}, []
    with np.load(path, allow_pickle=False) as archive:
        for name in archive.files:
            try:
                variables[name] = archive[name]
            except ValueError:
                pickled.append(name)
    return variables, f"; pickled objects are never loaded ({', '.join(pickled)})" if pickled else ""


def _read_mat(path: Path) -> tuple[dict[str, Any], str]:
    from scipy.io.matlab import MatlabOpaque, loadmat, matfile_version

    with path.open("rb") as file:
        if matfile_version(file)[0] == 2:
            raise InputError(f"{path}: MATLAB v7.3 files are not read; save it again with save(..., '-v7')")
        variables = loadmat(file, simplify_cells=True)
    opaque = any(isinstance(value, MatlabOpaque) for value in variables.values())
    remark = "; MATLAB tables and timeseries cannot be read, so save plain arrays or use writetable"
    plain = {name: x for name, x in variables.items() if name[:2] != "__" and not isinstance(x, MatlabOpaque)}
    return plain, remark if opaque else ""


def _flatten(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Every array under its dotted path. A struct array, with one struct per sample, gives its fields."""
    for name, value in variables.items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = {field: [item[field] for item in value] for field in value[0]}
        elif isinstance(value, np.ndarray) and value.dtype.names:
            value = {field: value[field] for field in value.dtype.names}
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif not isinstance(value, list) or len({np.shape(item) for item in value}) == 1:
            yield prefix + name, np.asarray(value)


def _vectors(name: str, array: np.ndarray, lengths: set[int]) -> Iterator[tuple[str, np.ndarray]]:
    """An array's columns. Samples run along the side that is as long as a vector, or else the longer one."""
    array = np.squeeze(array)
    if array.ndim == 1:
        yield name, array
    elif array.ndim == 2:
        rows, width = ((size > 3, size in lengths, size) for size in array.shape)
        columns = array if width > rows else array.T
        suffixes = AXES if len(columns) <= 3 else range(1, len(columns) + 1)
        yield from ((f"{name}_{suffix}", column) for suffix, column in zip(suffixes, columns, strict=False))
    elif array.ndim == 3 and array.shape[1] == 3 and array.shape[2] <= 3:
        for index, quantity in enumerate(QUANTITIES):
            yield from zip((f"{name}_{quantity}_{axis}" for axis in AXES), array[:, index].T, strict=False)
