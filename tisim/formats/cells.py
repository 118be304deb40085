"""Lines into cells, and cells into numbers, however people spell them."""

import csv
import math
import re
from collections.abc import Iterable, Iterator

NumberedCells = tuple[int, list[str]]
"""A line number, counted from 1, and that line's cells."""

BLANKS: tuple[str, ...] = (
    "",
    "NaN",
    "nan",
    "NAN",
    "-nan",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "null",
    "NULL",
    "None",
    "<NA>",
    "NaT",
)
BLANKS += ("nan(ind)", "-nan(ind)", "-1.#IND", "-1.#IND00", "1.#QNAN", "1.#QNAN0")  # Visual C's NaN
COMMENT = r"(?:#(?![A-Z/]+0?[!?]?(?![^,;|\s\"]))|%|//)"
"""How a comment starts. Spreadsheets' error values, such as #N/A and #DIV/0!, are cells."""
MAX_CELL_LINES = 8
"""A quote that stays open for longer is a stray one, and ends with its line."""

NUMERIC = re.compile(r"[-+\u2212]?(\d+|\d{1,3}([.,'\u2019\s]\d{3})+|(?=[.,]\d))([.,]\d+|\.)?([eE][-+]?\d+)?")
AMBIGUOUS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")
_COMMENT = re.compile(COMMENT)
_INVISIBLE = " \t\u00a0\u202f\u200b\u200e\u200f\ufeff\x1a\x0c"


def split_rows(text: str, separator: str, first_line: int = 1) -> Iterator[NumberedCells]:
    """Each row's cells, stripped, and without the empty ones at its end."""
    lines = text.split("\n")
    index = 0
    while index < len(lines):
        if '"' in lines[index]:
            cells, taken = _split_quoted(lines[index : index + MAX_CELL_LINES], separator)
        else:
            cells, taken = lines[index].split(None if separator == " " else separator), 1
        cells = [cell.strip(_INVISIBLE) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        yield first_line + index, cells
        index += taken


def _split_quoted(lines: list[str], separator: str) -> tuple[list[str], int]:
    """The first row's cells, and how many lines they take: a quoted cell may hold line breaks."""
    lines = [line.strip(" ") + "\n" for line in lines]
    reader = csv.reader([*lines, ""], delimiter=separator, skipinitialspace=True)
    cells = next(reader)
    swallowed = lines[1 : reader.line_num - 1]
    if reader.line_num > len(lines) or any(count_numbers(line.split(separator)) > 1 for line in swallowed):
        return next(csv.reader(lines[:1], delimiter=separator, skipinitialspace=True)), 1
    return cells, reader.line_num


def count_numbers(cells: Iterable[str]) -> int:
    return sum(NUMERIC.fullmatch(cell) is not None for cell in cells)


def is_comment(cells: list[str]) -> bool:
    return bool(cells) and _COMMENT.match(cells[0]) is not None


def own_mark(cell: str) -> str | None:
    """The decimal mark that a number implies: its last mark, or the other one if the last mark repeats."""
    marks = re.findall("[.,]", cell)
    if not marks:
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")


def may_have_other_mark(text: str, separator: str) -> bool:
    """Whether a number in `text` could have a decimal comma, or a point between thousands."""
    if separator == ",":
        return '"' in text and re.search(r'"[^",a-zA-Z]*,\d[^",]*"', text) is not None
    return "," in text or (separator == ";" and "." in text)


def row_mark(cells: Iterable[str], separator: str) -> tuple[str | None, str | None]:
    """The decimal mark, if a cell leaves no doubt of it, and else the first cell that raises a doubt."""
    doubtful = None
    for cell in filter(NUMERIC.fullmatch, cells):
        if not AMBIGUOUS.fullmatch(cell):
            if mark := own_mark(cell):
                return mark, None
        elif "," in cell or separator == ";":
            doubtful = doubtful or cell
    return None, doubtful


def ambiguity(cell: str) -> str:
    decimal, whole = cell.replace(",", "."), re.sub("[.,]", "", cell)
    fix = "save the file with commas between columns, decimal points and no thousands separators"
    return f"{cell!r} could be {decimal} or {whole}; {fix}"


def respell(cell: str, file_mark: str) -> str:
    """A number in Python's spelling. One such as 1,234 must have the file's decimal mark."""
    if not cell:
        raise ValueError("the cell is empty")
    if AMBIGUOUS.fullmatch(cell) and file_mark not in cell:
        raise ValueError(ambiguity(cell))
    if NUMERIC.fullmatch(cell):
        whole, point, fraction = cell.replace("\u2212", "-").partition(own_mark(cell) or ".")
        digits = re.sub(r"[.,'\u2019\s](?=\d{3}\b)", "", whole)
        spelled = f"{digits}.{fraction}" if point else digits
        if re.fullmatch(r"[-+\deE]*", digits + fraction) and math.isfinite(float(spelled)):
            return spelled
    raise ValueError(f"{cell[:40]!r} is not a finite number")
