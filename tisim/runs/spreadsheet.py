"""CSV files in which text stays text: a spreadsheet runs none of it, and it reads back as it was."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from tisim.files import atomic

_FORMULA = re.compile(r"(?![+-]?\d*\.?\d+(e[+-]?\d+)?\Z)\s*[=+\-@']|[\t\r]")
"""Text that a spreadsheet would evaluate, or that starts with the apostrophe which prevents that."""


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `table` atomically, without its index. Text such as `=1+1` gets a leading apostrophe."""
    guarded = table.copy(deep=False)
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            guarded[name] = column.astype(object).map(_guard)
    with atomic(path) as scratch:
        guarded.rename(columns=_guard).to_csv(scratch, index=False, compression=None)


def read_csv(path: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    """Undo `write_csv`. The columns named are text even where they hold "NA" or "001"."""
    converters = dict.fromkeys(text_columns, lambda cell: cell.removeprefix("'"))
    return pd.read_csv(path, converters=converters, float_precision="round_trip")
