"""Tables as people save them: any usual separator, decimal commas, title rows, empty rows, dates.

`open_table` works out the layout from the top of the file. The numbers are then read in blocks of lines,
by Arrow's parser where the rows are regular, and otherwise cell by cell, which names a fault by its line.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa

from tisim.core.errors import InputError
from tisim.formats import cells as spelling
from tisim.formats.cells import BLANKS, MAX_CELL_LINES, NumberedCells, is_comment, split_rows
from tisim.formats.dates import BadDate, Calendar
from tisim.formats.layout import find_layout
from tisim.formats.opening import check_file
from tisim.formats.regular import Origins, read_regular
from tisim.formats.text import TextFile, find_text
from tisim.formats.workbook import WORKBOOKS, sheet_text

Opener = Callable[[], AbstractContextManager[TextIO]]

_HEAD_CHARS, _HEAD_LINES = 2**14, 200
_BLOCK_CHARS = 2**20
_MAX_LINE_CHARS = 2**20


@dataclass(frozen=True)
class TableFile:
    """A table whose layout is known. Columns and data rows are counted from 0."""

    path: Path
    opener: Opener
    kind: str
    """Such as "text in utf-8"."""
    lines: int
    """About how many the file has."""
    separator: str
    names: tuple[str, ...]
    """The header's cells, with the units of a row beneath it in brackets. Empty without a header."""
    width: int
    titles: tuple[str, ...]
    """The lines above the data."""
    dated: frozenset[int]
    """The columns of dates or times of day. They are read as seconds since the midnight before the first."""

    def numbers(self, columns: Sequence[int] | None = None, *, blanks: bool = False) -> np.ndarray:
        """Finite float64 of shape (rows, columns). With `blanks`, an empty or NaN cell gives NaN."""
        columns = range(self.width) if columns is None else columns
        found = self.read(numbers=columns, blanks=BLANKS if blanks else ())
        return np.array([found[column] for column in columns]).T

    def offsets(self, columns: Sequence[int], *, blanks: bool = False) -> np.ndarray:
        """Like `numbers`, less the first number found, so that epoch timestamps keep every digit."""
        found = self.read(stamps=columns, blanks=BLANKS if blanks else ())
        return np.array([found[column] for column in columns]).T

    def read(
        self,
        numbers: Sequence[int] = (),
        stamps: Sequence[int] = (),
        words: Sequence[int] = (),
        blanks: Sequence[str] = BLANKS,
    ) -> dict[int, Any]:
        """Several kinds of column in one pass. A cell that is one of `blanks` gives NaN, or a null word.

        `numbers` are float64. So are `stamps`, less their `origin`. `words` are chunked Arrow strings.
        """
        floats = {column: np.empty(self.lines) for column in (*numbers, *stamps)}
        texts: dict[int, list[pa.Array]] = {column: [] for column in words}
        rows = 0
        for block in self.blocks(numbers, stamps, words, blanks):
            start, rows = rows, rows + len(next(iter(block.values()), ()))
            for column, array in floats.items():
                if rows > len(array):  # Lines that end in a bare carriage return were not counted.
                    array.resize(2 * rows, refcheck=False)
                array[start:rows] = block[column]
            for column, parts in texts.items():
                parts.append(block[column])
        found: dict[int, Any] = {column: array[:rows] for column, array in floats.items()}
        return found | {column: pa.chunked_array(parts, pa.string()) for column, parts in texts.items()}

    def blocks(
        self,
        numbers: Sequence[int] = (),
        stamps: Sequence[int] = (),
        words: Sequence[int] = (),
        blanks: Sequence[str] = BLANKS,
    ) -> Iterator[dict[int, Any]]:
        """`read`, a block of lines at a time."""
        dates = sorted(self.dated & {*numbers, *stamps})
        origins: Origins = dict.fromkeys(numbers, Decimal(0))
        origins |= dict.fromkeys(stamps, self.origin(stamps, blanks))
        origins |= dict.fromkeys([*words, *dates], None)
        calendar = Calendar()
        numbered = enumerate(self._numbered_texts())  # Advanced only on the slow way, which names lines.
        rows = 0
        for index, text in enumerate(self._texts()):
            block = read_regular(text, self.separator, self.width, self._decimal_mark, origins, blanks)
            if not block:
                line = next(line for number, (line, _) in numbered if number == index)
                block = self._read_cells(line, text, origins, blanks)
            for column in dates:
                try:
                    block[column] = calendar.seconds(block[column])
                except BadDate as error:
                    where = f"{self.place(rows + error.row)}, {self.label(column)}"
                    raise InputError(f"{self.path}, {where}: {error}") from None
            rows += len(next(iter(block.values()), ()))
            yield block

    def origin(self, stamps: Sequence[int], blanks: Sequence[str] = BLANKS) -> Decimal:
        """The first number in any of these columns. Dates have their own origin, and give 0."""
        columns = [column for column in stamps if column not in self.dated]
        cells = (self._number(row, column, blanks) for row in self.rows() for column in columns)
        return Decimal(next(filter(None, cells), 0) if columns else 0)

    def rows(self) -> Iterator[NumberedCells]:
        """Every data row's line number and cells, as text. Slow beside `numbers`."""
        return (row for line, text in self._numbered_texts() for row in self._rows(line, text))

    def top(self, column: int, rows: int) -> list[str]:
        """A column's first cells, as text."""
        return [cells[column] if column < len(cells) else "" for _, cells in islice(self.rows(), rows)]

    def spread_rows(self, count: int) -> Iterator[list[str]]:
        """The cells of the first `count` rows, and of about as many from all over the file."""
        yield from (cells for _, cells in islice(self.rows(), count))
        step = self.lines // count | 1
        for text in self._texts():
            yield from (cells for _, cells in self._rows(0, "\n".join(text.split("\n")[::step])))

    def place(self, row: int) -> str:
        """Where a data row is in the file, such as "line 7". For messages: it reads the file again."""
        for first, text in self._numbered_texts():
            if '"' in text or re.search(r"\n[^-\d]", "\n" + text):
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

    def _texts(self) -> Iterator[str]:
        """Blocks of whole rows below the titles."""
        with self.opener() as file:
            for _ in self.titles:
                file.readline()
            while text := file.read(_BLOCK_CHARS):
                text += _read_line(self.path, file)
                for _ in range(MAX_CELL_LINES):
                    if '"' not in text or text.count('"') % 2 == 0:
                        break
                    text += _read_line(self.path, file)
                yield text

    def _numbered_texts(self) -> Iterator[tuple[int, str]]:
        """Each block with the number of its first line."""
        line = len(self.titles) + 1
        for text in self._texts():
            yield line, text
            line += text.count("\n")

    def _rows(self, line: int, text: str) -> Iterator[NumberedCells]:
        """A block's data rows: not the empty ones, the comments or a repeat of the lines above the data."""
        with _splitting(self.path):
            for number, cells in split_rows(text, self.separator, line):
                if cells and not is_comment(cells) and tuple(cells) not in self._headings:
                    yield number, cells

    @cached_property
    def _headings(self) -> set[tuple[str, ...]]:
        rows = split_rows("\n".join(self.titles), self.separator)
        return {tuple(cells) for _, cells in rows if not spelling.count_numbers(cells[:1])}

    def _read_cells(self, line: int, text: str, origins: Origins, blanks: Sequence[str]) -> dict[int, Any]:
        found: dict[int, list[Any]] = {column: [] for column in origins}
        for row in self._rows(line, text):
            for column, origin in origins.items():
                cell = (self._word if origin is None else self._number)(row, column, blanks)
                found[column].append(Decimal(cell) - origin if cell and origin else cell)
        return {
            column: pa.array(cells, pa.string()) if origins[column] is None else np.array(cells, float)
            for column, cells in found.items()
        }

    def _word(self, row: NumberedCells, column: int, blanks: Sequence[str]) -> str | None:
        line, cells = row
        if len(cells) > self.width:
            hint = "; decimal commas need semicolons between columns" if self.separator == "," else ""
            raise InputError(f"{self.path}, line {line}: {len(cells)} cells for {self.width} columns{hint}")
        cell = cells[column] if column < len(cells) else ""
        return None if cell in blanks else cell

    def _number(self, row: NumberedCells, column: int, blanks: Sequence[str]) -> str | None:
        """Spelled as `float` and `Decimal` read it."""
        cell, mark = self._word(row, column, blanks), self._decimal_mark
        try:
            return None if cell is None else spelling.respell(cell, mark)
        except ValueError as error:
            raise InputError(f"{self.path}, line {row[0]}, {self.label(column)}: {error}") from None

    @cached_property
    def _decimal_mark(self) -> str:
        """The mark of the first number that leaves no doubt."""
        doubt = None
        for first, text in self._numbered_texts():
            if not spelling.may_have_other_mark(text, self.separator):
                if "." in text:
                    break
                continue
            for line, cells in self._rows(first, text):
                mark, doubtful = spelling.row_mark(cells, self.separator)
                if mark:
                    return mark
                if doubtful and not doubt:
                    doubt = f"{self.path}, line {line}: {spelling.ambiguity(doubtful)}"
        if doubt:
            raise InputError(doubt)
        return "."


def open_table(path: Path, sheet: str | None = None) -> TableFile:
    """A text file, which may be compressed, or a workbook's sheet. Its numbers are read when asked for."""
    check_file(path)
    if path.suffix.lower() in WORKBOOKS:
        return table_in(path, sheet_text(path, sheet), "workbook")
    return table_of(find_text(path))


def table_of(file: TextFile) -> TableFile:
    return _find_table(file.path, file.open, f"text in {file.encoding}", file.lines)


def table_in(path: Path, text: str, kind: str = "text") -> TableFile:
    """A table in `text`, which came from `path`."""
    content = text.encode()
    return _find_table(path, lambda: io.TextIOWrapper(io.BytesIO(content), "utf-8"), kind, text.count("\n"))


def _find_table(path: Path, opener: Opener, kind: str, lines: int) -> TableFile:
    with opener() as file:
        head = file.read(_HEAD_CHARS)
        for line in islice(iter(partial(_read_line, path, file), ""), _HEAD_LINES):
            head += line
            if len(head) > 2 * _MAX_LINE_CHARS:
                break
    with _splitting(path):
        layout = find_layout(head)
    if layout is None:
        raise InputError(f"{path}: {'no rows of numbers' if head.strip() else 'the file is empty'}")
    return TableFile(path, opener, kind, lines, *layout)


def _read_line(path: Path, file: TextIO) -> str:
    line = file.readline(_MAX_LINE_CHARS)
    if len(line) == _MAX_LINE_CHARS:
        raise InputError(f"{path}: a line is longer than the limit of {_MAX_LINE_CHARS:,} characters")
    return line


@contextmanager
def _splitting(path: Path) -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
