"""CSV files in which text stays text: a spreadsheet runs none of it, and it reads back as it was."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from tisim.core.files import atomic

_FORMULA = re.compile(r"(?![+-]?\d*\.?\d+(e[+-]?\d+)?\Z)\s*[=+\-@']|[\t\r]")
"""Text that a spreadsheet would evaluate, or that starts with the apostrophe which prevents that."""
_EXACT: dict[str, Any] = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}
"""Older pandas loses a number's last digit unless asked not to, and newer pandas deprecates the asking."""


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `table` atomically, without its index."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        write_rows(table, file, header=True)


def write_rows(table: pd.DataFrame, file: TextIO, header: bool) -> None:
    """Text such as `=1+1` gets a leading apostrophe."""
    guarded = table.copy(deep=False)
    quoting: Any = csv.QUOTE_MINIMAL
    for name, kind in table.dtypes.items():
        texts = [] if kind.kind in "biuf" else table[name].unique().tolist()
        if any(_guard(text) is not text for text in texts):
            guarded[name] = table[name].astype(object).map(_guard)
        if any("\r" in str(text) for text in texts):  # which minimal quoting overlooks
            quoting = csv.QUOTE_NONNUMERIC
    names: Any = [_guard(name) for name in table.columns] if header else False
    guarded.to_csv(file, header=names, index=False, quoting=quoting, lineterminator="\n")


def read_csv(path: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    """Undo `write_csv`. The columns named are text even where they hold "NA" or "001"."""
    texts = dict.fromkeys(text_columns, str)
    table = pd.read_csv(path, dtype=texts, keep_default_na=False, na_values=[""], **_EXACT)
    for name in texts.keys() & set(table.columns):
        table[name] = table[name].fillna("").str.removeprefix("'")
    return table
