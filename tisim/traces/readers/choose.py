"""The reader for a file."""

from pathlib import Path

from tisim.core.errors import InputError
from tisim.formats.opening import COMPRESSIONS, check_file, content_suffix, decoding
from tisim.formats.tables import open_table
from tisim.formats.workbook import WORKBOOKS
from tisim.traces.readers import labview
from tisim.traces.readers.arrays import read_npz
from tisim.traces.readers.bags import BAGS, Bag, is_bag_folder
from tisim.traces.readers.base import Columns
from tisim.traces.readers.matlab import read_hdf5, read_mat
from tisim.traces.readers.parquet import Parquet
from tisim.traces.readers.text import Text

BINARY_READERS = {
    ".parquet": Parquet,
    ".pq": Parquet,
    ".npz": read_npz,
    ".mat": read_mat,
    ".h5": read_hdf5,
    ".hdf5": read_hdf5,
    ".tdms": labview.read_tdms,
} | dict.fromkeys(BAGS, Bag)
TEXT_SUFFIXES = (".csv", ".tsv", ".lvm")
"""Of the text files that count as clips in a folder."""

_NOT_READ = (".pkl", ".pickle", ".npy", ".json", ".zip", ".rar", ".7z")


def open_columns(path: Path, sheet: str | None = None) -> Columns:
    """Choose by the file's suffix. Any unknown suffix means text."""
    suffix = content_suffix(path)
    if sheet is not None and suffix not in WORKBOOKS:
        raise InputError(f"{path}: read.sheet applies only to a workbook")
    if is_bag_folder(path) or (path.suffix.lower() in BAGS and path.is_file()):
        return Bag(path)  # Of any size, since only the chosen topics are kept.
    check_file(path)
    if suffix in _NOT_READ:
        raise InputError(f"{path}: {suffix} files are not read; unpack it, or save it as CSV, Parquet or npz")
    if suffix in (*BINARY_READERS, *WORKBOOKS) and path.suffix.lower() in COMPRESSIONS:
        raise InputError(f"{path}: only text is read while compressed; unpack it first")
    if suffix in BINARY_READERS:
        with decoding(path):
            return BINARY_READERS[suffix](path)
    if suffix not in WORKBOOKS and labview.is_lvm(path):
        return labview.read_lvm(path)
    return Text(open_table(path, sheet))
