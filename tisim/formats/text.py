"""From bytes to text. chardet names the encoding, and a byte that does not fit it is refused."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from tisim.core.errors import InputError
from tisim.core.limits import MAX_SAMPLES
from tisim.formats.opening import open_bytes

TABLE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
"""A table has too few words to tell more apart: a lone micro sign would pass for Thai or Chinese."""
CONSOLE_ENCODINGS = (*TABLE_ENCODINGS, "cp850", "cp852", "cp866", "cp932", "cp949", "gb18030", "big5")
"""For what a program printed in sentences, in any language of Windows."""
MAX_WHOLE_BYTES = 2**30
"""Of a text that is read into memory whole."""

_BLOCK_BYTES = 2**17
_TITLE_LINES = 1000


@dataclass(frozen=True)
class TextFile:
    """A file that is known to be within the limits."""

    path: Path
    encoding: str
    lines: int
    """How many line feeds it has, and one more."""
    sample: bytes
    """The part by which its encoding is named."""

    def among(self, encodings: Sequence[str]) -> "TextFile":
        """With its encoding named from other candidates, and no second pass."""
        return replace(self, encoding=_encoding(self.path, self.sample, encodings))

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """Every line ends in a plain line feed."""
        try:
            with open_bytes(self.path) as content:
                yield io.TextIOWrapper(content, self.encoding)
        except UnicodeError as error:
            where = ""
            if isinstance(error, UnicodeDecodeError):
                where = f" at {error.object[max(error.start - 20, 0) : error.end + 5]!r}"
            raise InputError(f"{self.path}: not all {self.encoding} text{where}; save it as UTF-8") from None


def find_text(path: Path, encodings: Sequence[str] = TABLE_ENCODINGS, limit: int | None = None) -> TextFile:
    """Pass over the file once, in constant memory, to check its size and to have its encoding named."""
    sample, lines = _survey(path, limit)
    return TextFile(path, _encoding(path, sample, encodings), lines, sample)


def _encoding(path: Path, sample: bytes, encodings: Sequence[str]) -> str:
    import chardet

    encoding = chardet.detect(sample, include_encodings=encodings, no_match_encoding="utf-8")["encoding"]
    if encoding is None:
        raise InputError(
            f"{path}: not text in UTF-8, UTF-16 or Windows-1252, or text with NULs or colour codes"
        )
    return encoding


def read_text(path: Path, encodings: Sequence[str] = TABLE_ENCODINGS, limit: int = MAX_WHOLE_BYTES) -> str:
    """A file's whole text. One past the limits is refused before it takes any memory."""
    with find_text(path, encodings, limit).open() as file:
        return file.read()


def _survey(path: Path, limit: int | None) -> tuple[bytes, int]:
    """The first block that has more than ASCII, or else the first of all, and the number of lines."""
    lines = 1
    with open_bytes(path, limit) as content:
        sample = block = content.read(_BLOCK_BYTES)
        plain = True
        while block:
            if plain and not block.isascii():
                sample, plain = block, False
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if lines > MAX_SAMPLES + _TITLE_LINES:
                raise InputError(f"{path}: more than the limit of {MAX_SAMPLES:,} rows; split it")
            block = content.read(_BLOCK_BYTES)
    return sample, lines
