"""Opening a file that may be compressed, within the limits on its size."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from tisim.core.errors import InputError
from tisim.core.limits import MAX_FILE_BYTES

MAX_RATIO = 200
"""How many times its packed size a large file may unpack to. Real logs stay under 50."""
_ANY_RATIO_BYTES = 2**28
_BUFFER_BYTES = 2**16


def _open_zstandard(file: IO[bytes]) -> IO[bytes]:
    import pyarrow as pa

    return pa.input_stream(file, compression="zstd")


_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstandard,
}
COMPRESSIONS = tuple(_UNPACKERS)


def content_suffix(path: Path) -> str:
    """In lower case, and less that of compression: ".csv" for "a.CSV.gz"."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def check_file(path: Path, limit: int | None = None) -> None:
    """Refuse what is missing or too large before anything is read."""
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    check_size(path, path.stat().st_size, path.stat().st_size, limit)


def check_size(path: Path, unpacked: int, packed: int, limit: int | None = None) -> None:
    """Refuse content of more than `limit` bytes, by default `MAX_FILE_BYTES`, or one packed too well."""
    limit = limit or MAX_FILE_BYTES
    if unpacked > limit:
        verb = "is larger" if unpacked == packed else "unpacks to more"
        raise InputError(f"{path}: {verb} than the limit of {limit / 2**30:g} GiB; split it")
    if unpacked > max(_ANY_RATIO_BYTES, MAX_RATIO * packed):
        raise InputError(f"{path}: unpacks to more than the limit of {MAX_RATIO} times its size")


def check_zip(path: Path, limit: int | None = None) -> None:
    """For npz files and workbooks, which state their unpacked size."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_size(path, unpacked, path.stat().st_size, limit)


@contextmanager
def open_bytes(path: Path, limit: int | None = None) -> Iterator[io.BufferedReader]:
    """The file's content, unpacked as it is read if its name ends in one of `COMPRESSIONS`.

    Reading past the limits of `check_size`, or into damage, raises an `InputError`.
    """
    check_file(path, limit)
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    with file:
        unpack = _UNPACKERS.get(path.suffix.lower())
        yield (
            io.BufferedReader(_Unpacking(path, file, unpack(file), limit), _BUFFER_BYTES) if unpack else file
        )


@contextmanager
def naming(*paths: Path, remark: str = "") -> Iterator[None]:
    """Put the files' names before an error that lacks them."""
    try:
        yield
    except (InputError, OSError) as error:
        names = tuple(map(str, paths))
        is_named = str(error).startswith(tuple(f"{name}{mark}" for name in names for mark in ":, "))
        raise InputError(str(error) if is_named else f"{' and '.join(names)}: {error}{remark}") from None


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Around a library that reads `path`. They have no one exception for a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path}: not a readable {path.suffix or 'data'} file: {error}") from error


class _Unpacking(io.RawIOBase):
    def __init__(self, path: Path, packed: IO[bytes], content: Any, limit: int | None) -> None:
        self._path, self._packed, self._content, self._limit = path, packed, content, limit
        self._count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with decoding(self._path):
            count = self._content.readinto(buffer)
        self._count += count
        check_size(self._path, self._count, self._packed.tell(), self._limit)
        return count
