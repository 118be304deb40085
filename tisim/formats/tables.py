"""Delimited text as people save it: any usual separator, decimal commas, title rows, empty rows.

`open_table` works out the layout from the top of the file. The numbers are then read in blocks of lines,
by Arrow where a block is regular and cell by cell where it is not, so that a fault is named by its line.
"""

import csv
import io
import math
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tisim.core.errors import InputError
from tisim.core.limits import MAX_FILE_BYTES, MAX_SAMPLES

Row = tuple[int, list[str]]
"""A line number, counted from 1, and that line's cells."""

_SEPARATORS = "\t;|, "
_HEAD_CHARS = 1 << 16
_BLOCK_CHARS, _THREAD_BYTES = 2**22, 2**19
_COMMENT = ("#", "%", "//")
_BLANKS = ("", "NaN", "nan", "NAN", "-nan", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None")
_LINE = re.compile(r"(.*)\n?")
_NUMERIC = re.compile(r"[-+\u2212]?(\d+|\d{1,3}([.,'\u2019\s]\d{3})+|(?=[.,]\d))([.,]\d+|\.)?([eE][-+]?\d+)?")
_AMBIGUOUS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")
_UNIT = re.compile(r"[\[(].*[\])]|([mcu\u00b5\u03bcn]?(s|sec|m|rad|deg|n|nm)(/s)?|seconds|-)", re.IGNORECASE)


def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation: "Delay (ms)" becomes "delay_ms"."""
    return re.sub(r"[\W_]+", "_", re.sub("[\u00b5\u03bc]", "u", name.lower())).strip("_")


def check_file(path: Path) -> None:
    """Refuse what is missing or too large before anything is read."""
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES / 2**30:g} GiB; split it")


@dataclass(frozen=True)
class Table:
    """The layout of a text table, which may be gzipped. Columns and data rows are counted from 0."""

    path: Path
    separator: str
    names: tuple[str, ...]
    """The header's cells, with the units of a row beneath it in brackets. Empty without a header."""
    width: int
    titles: tuple[str, ...]
    """The lines above the data."""

    def numbers(self, columns: Sequence[int] | None = None, *, blanks: bool = False) -> np.ndarray:
        """Finite float64 of shape (rows, columns). With `blanks`, an empty or NaN cell gives NaN."""
        columns = range(self.width) if columns is None else columns
        return np.concatenate([np.empty((0, len(columns))), *self.blocks(columns, blanks=blanks)])

    def offsets(self, columns: Sequence[int], *, blanks: bool = False) -> np.ndarray:
        """Like `numbers`, less the first number found, so that epoch timestamps keep every digit."""
        origin = None
        parts = [np.empty((0, len(columns)))]
        for line, text in self._texts():
            cells = [cell for row in self._rows(line, text) for cell in self._cells(row, columns, blanks)]
            origin = next((Decimal(c) for c in cells if c != "nan"), None) if origin is None else origin
            parts.append(np.reshape([float(Decimal(c) - (origin or 0)) for c in cells], (-1, len(columns))))
        return np.concatenate(parts)

    def blocks(self, columns: Sequence[int], *, blanks: bool = False) -> Iterator[np.ndarray]:
        """`numbers`, a block of lines at a time."""
        return (self._parse(line, text, columns, blanks) for line, text in self._texts())

    def place(self, row: int) -> str:
        """Where a data row is in the file, such as "line 7". For messages: it reads the file again."""
        for first, text in self._texts():
            if re.search(r"(?m)^[^-\d]", text):
                lines: Sequence[int] = [line for line, _ in self._rows(first, text)]
            else:
                lines = range(first, first + text.rstrip("\n").count("\n") + 1)
            if row < len(lines):
                break
            row -= len(lines)
        return f"line {lines[row]}"

    def label(self, column: int) -> str:
        """A column as messages name it."""
        return f"column {self.names[column]!r}" if any(self.names[column:][:1]) else f"column {column + 1}"

    def _texts(self) -> Iterator[tuple[int, str]]:
        """Blocks of whole lines below the titles, each with the number of its first line."""
        line = len(self.titles) + 1
        with _open(self.path) as file:
            for _ in self.titles:
                file.readline()
            while text := file.read(_BLOCK_CHARS) + file.readline(_BLOCK_CHARS):
                yield line, text
                line += text.count("\n")
                if line > MAX_SAMPLES + len(self.titles) + 1:
                    raise InputError(f"{self.path}: more than the limit of {MAX_SAMPLES:,} rows; split it")

    def _rows(self, line: int, text: str) -> Iterator[Row]:
        """A block's data rows: not the empty ones, the comments or a repeat of the header."""
        header = list(self.names)
        for number, cells in _split(text, self.separator, line):
            if cells and cells != header and not _is_comment(cells):
                yield number, cells

    def _parse(self, line: int, text: str, columns: Sequence[int], blanks: bool) -> np.ndarray:
        try:
            values = self._parse_regular(text, columns)
            if np.isfinite(values).all():
                return values
            if blanks and not np.isinf(values).any() and not np.isnan(values).all(axis=1).any():
                return values
        except (pa.ArrowInvalid, pa.ArrowKeyError):
            pass
        rows = [self._cells(row, columns, blanks) for row in self._rows(line, text)]
        return np.array(rows, float).reshape(-1, len(columns))

    def _parse_regular(self, text: str, columns: Sequence[int]) -> np.ndarray:
        """Arrow's reading of a block, which fails unless its rows are alike and its cells plain."""
        if self.separator == " ":
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        if any(mark[0] in text for mark in _COMMENT):
            text = re.sub(r"(?m)^[ \t\"]*(#(?![A-Z/]+[!?0]*\b)|%|//).*", "", text)
        wanted = [f"f{column}" for column in columns]
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(autogenerate_column_names=True, block_size=_THREAD_BYTES),
            pyarrow.csv.ParseOptions(delimiter=self.separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.float64()),
                include_columns=wanted,
                null_values=_BLANKS,
                decimal_point=self._decimal_mark,
            ),
        )
        first = next(self._rows(0, text), (0, []))[1]
        if len(first) > self.width:
            raise pa.ArrowInvalid("more cells than the header has")
        return np.array([column.to_numpy() for column in table.columns]).T

    def _cells(self, row: Row, columns: Sequence[int], blanks: bool) -> list[str]:
        """The chosen cells of a row, spelled as `float` and `Decimal` read them."""
        line, cells = row
        if len(cells) > self.width:
            hint = "; decimal commas need semicolons between columns" if self.separator == "," else ""
            raise InputError(f"{self.path}, line {line}: {len(cells)} cells for {self.width} columns{hint}")
        spelled = []
        for column in columns:
            cell = cells[column] if column < len(cells) else ""
            try:
                spelled.append("nan" if blanks and cell in _BLANKS else _respell(cell, self._decimal_mark))
            except ValueError as error:
                raise InputError(f"{self.path}, line {line}, {self.label(column)}: {error}") from None
        return spelled

    @cached_property
    def _decimal_mark(self) -> str:
        """The mark of the first number that leaves no doubt."""
        suspects = {";": ",.", ",": '"'}.get(self.separator, ",")
        doubt = None
        for first, text in self._texts():
            if not any(suspect in text for suspect in suspects):
                if "." in text:
                    break
                continue
            for line, cells in self._rows(first, text):
                for cell in filter(_NUMERIC.fullmatch, cells):
                    if _AMBIGUOUS.fullmatch(cell):
                        if "," in cell or self.separator == ";":
                            doubt = doubt or f"{self.path}, line {line}: {_ambiguity(cell)}"
                    elif mark := _own_mark(cell):
                        return mark
        if doubt:
            raise InputError(doubt)
        return "."


def open_table(path: Path) -> Table:
    """Find the separator, the header and the first data row. Nothing more is read until it is asked for."""
    check_file(path)
    with _open(path) as file:
        head = file.read(_HEAD_CHARS) + file.readline(_HEAD_CHARS)
    if "\0" in head:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV in UTF-8")
    lines = head.split("\n")
    sample = "\n".join(islice(filter(re.compile(r"\d").search, reversed(lines)), 8))
    separator = max(_SEPARATORS, key=lambda separator: _fit(sample, separator))
    numeric = [cells for _, cells in _split(sample, separator) if _is_data(cells)]
    if not numeric:
        raise InputError(f"{path}: {'no rows of numbers' if head.strip() else 'the file is empty'}")
    typical = mode(_count_numbers(cells) for cells in numeric)
    top = []
    for line, cells in _split(head, separator):
        top.append((line, cells))
        if _is_data(cells) and _count_numbers(cells) >= typical:
            break
    width = max(len(cells) for cells in numeric)
    names, skip = _header(top, width, separator)
    table = Table(path, separator, names, len(names) or width, tuple(lines[:skip]))
    if path.stat().st_size / len(head) * len(lines) > MAX_SAMPLES / 2:
        deque(table._texts(), maxlen=0)  # Counting lines refuses an overlong file before it fills memory.
    return table


@contextmanager
def _open(path: Path) -> Iterator[TextIO]:
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig", errors="replace") as file:
            yield file
    except (OSError, csv.Error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None


def _split(text: str, separator: str, first_line: int = 1) -> Iterator[Row]:
    """Each line's cells, stripped, and without the empty ones at its end."""
    for number, match in enumerate(_LINE.finditer(text), first_line):
        line = match[1]
        if '"' in line:
            quoted = line[:_HEAD_CHARS].strip(" ")
            cells = next(csv.reader([quoted], delimiter=separator, skipinitialspace=True))
        else:
            cells = line.split(None if separator == " " else separator)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _fit(sample: str, separator: str) -> tuple[bool, float]:
    """Whether `separator` parts numbers from other cells, and the share of cells that it makes numbers."""
    rows = [cells for _, cells in _split(sample, separator) if _is_data(cells)]
    share = sum(_count_numbers(cells) / sum(map(bool, cells)) for cells in rows)
    return 2 * sum(len(cells) > 1 for cells in rows) > len(rows), share


def _count_numbers(cells: Iterable[str]) -> int:
    return sum(_NUMERIC.fullmatch(cell) is not None for cell in cells)


def _is_comment(cells: list[str]) -> bool:
    """Spreadsheets' error values, such as #N/A and #DIV/0!, are cells."""
    return cells[0].startswith(_COMMENT) and not re.fullmatch(r"#[A-Z/]+0?[!?]?", cells[0])


def _is_data(cells: list[str]) -> bool:
    return _count_numbers(cells) > 0 and not _is_comment(cells)


def _header(top: list[Row], width: int, separator: str) -> tuple[tuple[str, ...], int]:
    """The columns' names and the number of lines above the data, from the rows down to a full data row."""
    names: list[str] = []
    skip = 0
    for line, row in top:
        cells = _uncommented(row, separator)
        filled = [cell for cell in cells if cell]
        if _count_numbers(cells) or set(filled) <= set(_BLANKS):
            continue
        fits = len(cells) == width if _is_comment(row) or separator == " " else len(cells) >= min(2, width)
        if names and line == skip + 1 and all(map(_UNIT.fullmatch, filled)):
            units = [cell.strip("[]()-") for cell in cells] + [""] * len(names)
            names = [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=False)]
            skip = line
        elif fits and len(filled) >= sum(map(bool, names)):
            names, skip = cells, line
    if not names:
        skip = next(line for line, cells in top if _is_data(cells) and _begins_data(cells, top[-1][1])) - 1
        if width > 3 and top[skip][1] == [str(index) for index in range(width)]:  # pandas's default names
            skip += 1
    return tuple(names), skip


def _begins_data(cells: list[str], full_row: list[str]) -> bool:
    """Without a header, a row that is one number short is a faulty row, not a title."""
    return _count_numbers(cells[:1]) > 0 or _count_numbers(cells) >= _count_numbers(full_row) - 1


def _uncommented(cells: list[str], separator: str) -> list[str]:
    """NumPy and gnuplot write the header as a comment."""
    if not cells or not _is_comment(cells):
        return cells
    first = cells[0].lstrip("#%/ ")
    return [first, *cells[1:]] if first or separator != " " else cells[1:]


def _own_mark(cell: str) -> str | None:
    """The decimal mark that a number implies: its last mark, unless that repeats and so parts thousands."""
    marks = re.findall("[.,]", cell)
    if not marks:
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")


def _ambiguity(cell: str) -> str:
    decimal, whole = cell.replace(",", "."), re.sub("[.,]", "", cell)
    fix = "save the file with commas between columns, decimal points and no thousands separators"
    return f"{cell!r} could be {decimal} or {whole}; {fix}"


def _respell(cell: str, file_mark: str) -> str:
    """A number in Python's spelling. One such as 1,234 must have the file's decimal mark."""
    if not cell:
        raise ValueError("the cell is empty")
    if _AMBIGUOUS.fullmatch(cell) and file_mark not in cell:
        raise ValueError(_ambiguity(cell))
    if _NUMERIC.fullmatch(cell):
        whole, point, fraction = cell.replace("\u2212", "-").partition(_own_mark(cell) or ".")
        digits = re.sub(r"[.,'\u2019\s](?=\d{3}\b)", "", whole)
        spelled = f"{digits}.{fraction}" if point else digits
        if re.fullmatch(r"[-+\deE]*", digits + fraction) and math.isfinite(float(spelled)):
            return spelled
    raise ValueError(f"{cell[:40]!r} is not a finite number")
