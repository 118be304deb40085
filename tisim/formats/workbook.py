"""A sheet of a workbook as comma-separated text, so that it is read like any other table."""

import csv
import io
import re
import zipfile
from pathlib import Path
from typing import Any

from tisim.core.errors import InputError
from tisim.core.extras import import_extra
from tisim.formats.cells import NUMERIC
from tisim.formats.opening import check_zip, decoding

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_CELLS = 50_000_000
_MAX_UNPACKED_BYTES = 2**31
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')


def sheet_text(path: Path, sheet: str | None = None) -> str:
    """The sheet of this name. By default the one with the data, beside which the others' numbers are few."""
    calamine = import_extra("python_calamine", "excel", f"{path}: reading workbooks")
    with decoding(path):
        if zipfile.is_zipfile(path):
            check_zip(path, _MAX_UNPACKED_BYTES)
            _check_extent(path)
        with calamine.CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(f"{path}: no sheet {sheet!r}; its sheets are {', '.join(book.sheet_names)}")
            visible = calamine.SheetVisibleEnum.Visible
            names = (
                [sheet] if sheet else [each.name for each in book.sheets_metadata if each.visible == visible]
            )
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in names
            }
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_plain, row) for row in _with_data(path, sheets))
    return text.getvalue()


def _with_data(path: Path, sheets: dict[str, list[list[Any]]]) -> list[list[Any]]:
    if len(sheets) == 1:
        return next(iter(sheets.values()))
    counts = {name: sum(any(map(_is_number, row)) for row in rows) for name, rows in sheets.items()}
    likely = [name for name, count in counts.items() if 4 * count > max(counts.values())]
    if len(likely) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, likely))} all hold data; "
            "keep one, or for a trace name it in read.sheet"
        )
    return sheets[likely[0]] if likely else []


def _plain(cell: Any) -> Any:
    """Whole numbers are written without a point, which would conflict with decimal commas in text cells."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float) or (isinstance(cell, str) and NUMERIC.fullmatch(cell) is not None)


def _check_extent(path: Path) -> None:
    """The library holds a sheet as a full rectangle, which one stray cell can make vast."""
    with zipfile.ZipFile(path) as archive:
        for name in filter(re.compile(r"xl/worksheets/.*\.xml$").match, archive.namelist()):
            with archive.open(name) as member:
                corner = _DIMENSION.search(member.read(4096))
            if not corner:
                continue
            columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(corner[1][::-1]))
            if columns * int(corner[2]) > MAX_CELLS:
                cell = (corner[1] + corner[2]).decode()
                raise InputError(f"{path}: a sheet reaches to {cell}, past the limit of {MAX_CELLS:,} cells")
