"""The layout of a table, from the top of its text: separator, title rows, header and units."""

import re
from itertools import islice, pairwise
from statistics import mode
from typing import NamedTuple

from tisim.formats.cells import BLANKS, NumberedCells, count_numbers, is_comment, split_rows
from tisim.formats.dates import is_date

_SEPARATORS = "\t;|, "
_SAMPLE_ROWS = 8
_UNIT = re.compile(
    r"[\[(].*[\])]|([mcu\u00b5\u03bcn]?(s|sec|m|rad|deg|\u00b0|n|n[.*\u00b7 ]?m)(/s)?|seconds|-)",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    separator: str
    names: tuple[str, ...]
    width: int
    titles: tuple[str, ...]
    """The lines above the data."""
    dated: frozenset[int]
    """The columns that hold dates or times of day."""


def find_layout(head: str) -> Layout | None:
    """None if `head`, the first lines of a text, has no row of numbers."""
    lines = head.split("\n")
    candidates = (line for line in reversed(lines) if re.search(r"\d", line) and not is_comment([line]))
    sample = "\n".join(reversed(list(islice(candidates, _SAMPLE_ROWS))))
    worded = "\n".join(line for line in lines[:_SAMPLE_ROWS] if line.strip('"')[:1].isalpha())
    present = [separator for separator in _SEPARATORS if separator in sample or separator == "\t"]
    separator = max(present, key=lambda separator: _fit(sample, worded, separator))
    rows = [cells for _, cells in split_rows(sample, separator) if _is_data(cells)]
    if not rows:
        return None
    typical = mode(count_numbers(cells) for cells in reversed(rows))
    top = []
    for line, cells in split_rows(head, separator):
        top.append((line, cells))
        if _is_data(cells) and count_numbers(cells) >= typical:
            break
    rows = [cells for cells in rows if count_numbers(cells) >= typical]
    width = max(len(cells) for cells in rows)
    names, skip = _header(top, width, separator)
    if not names:
        skip = _titles_without_header(top, width)
    rows.append(top[-1][1])
    dated = frozenset(index for cells in rows for index, cell in enumerate(cells) if is_date(cell))
    return Layout(separator, names, len(names) or width, tuple(lines[:skip]), dated)


def _fit(sample: str, worded: str, separator: str) -> tuple[bool, bool, float]:
    """A score for `separator`: it splits most rows, it splits a header alike, and its cells are values."""
    rows = [cells for _, cells in split_rows(sample, separator) if _is_data(cells)]
    widths = {len(cells) for cells in rows if len(cells) > 1 and separator != " "}
    headed = any(
        len(cells) in widths and not count_numbers(cells) for _, cells in split_rows(worded, separator)
    )
    share = sum((count_numbers(cells) + sum(map(is_date, cells))) / sum(map(bool, cells)) for cells in rows)
    return 2 * sum(len(cells) > 1 for cells in rows) > len(rows), headed, share


def _is_data(cells: list[str]) -> bool:
    return count_numbers(cells) > 0 and not is_comment(cells)


def _header(top: list[NumberedCells], width: int, separator: str) -> tuple[tuple[str, ...], int]:
    """The columns' names and the number of lines above the data, from the rows down to a full data row."""
    names: list[str] = []
    skip = 0
    for (line, row), (next_line, _) in pairwise(top):
        cells = _uncommented(row, separator)
        filled = [cell for cell in cells if cell]
        if count_numbers(cells) or set(filled) <= set(BLANKS) or (names and any(map(is_date, cells))):
            continue
        if names and line == skip + 1 and all(map(_UNIT.fullmatch, filled)):
            names, skip = _with_units(names, cells), line
        elif _could_head(row, cells, width, separator) and len(filled) >= sum(map(bool, names)):
            names, skip = cells, next_line - 1
    return tuple(names), skip


def _could_head(row: list[str], cells: list[str], width: int, separator: str) -> bool:
    """Whether the row could be the header. A comment, or words between spaces, needs the exact width.

    rostopic's "%time" does not count as a comment.
    """
    if separator == " " or (is_comment(row) and not row[0][1:2].isalpha()):
        return len(cells) == width
    return len(cells) >= min(2, width)


def _with_units(names: list[str], cells: list[str]) -> list[str]:
    units = [cell.strip("[]()-") for cell in cells] + [""] * len(names)
    return [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=False)]


def _titles_without_header(top: list[NumberedCells], width: int) -> int:
    """A row that is one number short is a faulty row, not a title."""
    fewest = count_numbers(top[-1][1]) - 1
    line, cells = next(
        (line, cells)
        for line, cells in top
        if _is_data(cells) and (count_numbers(cells[:1]) or count_numbers(cells) >= fewest)
    )
    is_pandas_default = width > 3 and cells == [str(index) for index in range(width)]
    return line if is_pandas_default else line - 1


def _uncommented(cells: list[str], separator: str) -> list[str]:
    """NumPy, gnuplot and rostopic write the header as a comment."""
    if not is_comment(cells):
        return cells
    first = cells[0].lstrip("#%/ ")
    return [first, *cells[1:]] if first or separator != " " else cells[1:]
