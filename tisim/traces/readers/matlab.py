"""MATLAB's files: up to version 7 by SciPy, and version 7.3, like any other HDF5 file, by h5py."""

import struct
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from tisim.core.extras import import_extra
from tisim.formats.opening import check_size
from tisim.traces.readers.arrays import Arrays

_OBJECTS = "; MATLAB tables and timeseries cannot be read, so save plain arrays or use writetable"
_HEADER_BYTES, _COMPRESSED = 128, 15


def read_mat(path: Path) -> Arrays:
    from scipy.io.matlab import MatlabOpaque, loadmat, matfile_version

    with path.open("rb") as file:
        version = matfile_version(file)[0]
    if version == 2:
        return read_hdf5(path, "MATLAB v7.3")
    if version == 1:
        check_size(path, _unpacked_size(path), path.stat().st_size)
    with warnings.catch_warnings(action="ignore"):  # SciPy warns of the objects that it cannot name.
        variables = loadmat(path, appendmat=False, simplify_cells=True)
    opaque = any(isinstance(value, MatlabOpaque) for value in variables.values())
    plain = {name: x for name, x in variables.items() if name[:2] != "__" and not isinstance(x, MatlabOpaque)}
    return _arrays(path, "MATLAB", plain, opaque)


def _arrays(path: Path, kind: str, variables: dict[str, Any], has_objects: bool) -> Arrays:
    file = Arrays(path, kind, variables, _OBJECTS if has_objects else "")
    if has_objects:
        file.notes = ("The file's MATLAB objects, such as tables and timeseries, are left out.",)
    return file


def _unpacked_size(path: Path) -> int:
    """Each variable is an element of the file, and a compressed one begins with its own full size."""
    total = 0
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(_HEADER_BYTES).endswith(b"IM") else ">II")
        while len(head := file.read(tag.size)) == tag.size:
            kind, size = tag.unpack(head)
            end = file.tell() + size
            if kind == _COMPRESSED:
                _, size = tag.unpack(zlib.decompressobj().decompress(file.read(min(size, 4096)), tag.size))
            total += size
            file.seek(end)
    return total


def read_hdf5(path: Path, kind: str = "HDF5") -> Arrays:
    h5py = import_extra("h5py", "hdf5", f"{path}: reading {kind} files")
    with h5py.File(path, "r") as file:
        walk = _Walk(h5py, path)
        file.visititems(walk.weigh)
        variables = walk.value(file)
    return _arrays(path, kind, variables, walk.met_objects)


class _Walk:
    """Turns groups into dictionaries, and cell and struct arrays into lists, as SciPy does."""

    def __init__(self, h5py: Any, path: Path) -> None:
        self._h5py, self._path = h5py, path
        self._bytes = 0
        self._seen: set[Any] = set()
        self.met_objects = False

    def weigh(self, _name: str, node: Any) -> None:
        if self._may_be_signal(node):
            self._bytes += node.nbytes
            check_size(self._path, self._bytes, self._path.stat().st_size)

    def value(self, node: Any) -> Any:
        """None for what holds no samples."""
        if "MATLAB_object_decode" in node.attrs:
            self.met_objects = True
            return None
        if node.id in self._seen or "MATLAB_sparse" in node.attrs or node.attrs.get("MATLAB_empty"):
            return None
        self._seen.add(node.id)
        if isinstance(node, self._h5py.Group):
            return self._group(node)
        if not self._may_be_signal(node):
            return None
        if node.attrs.get("MATLAB_class") == b"char":
            return None
        array = np.asarray(node[()])
        if self._h5py.check_ref_dtype(node.dtype):
            return [self.value(node.file[reference]) for reference in array.ravel() if reference]
        if array.dtype.names == ("real", "imag"):
            array = array["real"] + 1j * array["imag"]
        return np.squeeze(array.T if "MATLAB_class" in node.attrs else array)

    def _may_be_signal(self, node: Any) -> bool:
        """Not a camera's frames, nor what lies in another file."""
        return (
            isinstance(node, self._h5py.Dataset) and node.ndim <= 3 and not (node.external or node.is_virtual)
        )

    def _group(self, group: Any) -> dict[str, Any] | list[dict[str, Any]]:
        own = [name for name in group if isinstance(group.get(name, getlink=True), self._h5py.HardLink)]
        values = {name: self.value(group[name]) for name in own if not name.startswith("#")}
        fields = {name: value for name, value in values.items() if value is not None}
        is_struct_array = group.attrs.get("MATLAB_class") == b"struct" and all(
            isinstance(value, list) and "MATLAB_class" not in group[name].attrs
            for name, value in fields.items()
        )
        if fields and is_struct_array:
            return [dict(zip(fields, each, strict=True)) for each in zip(*fields.values(), strict=True)]
        return fields
