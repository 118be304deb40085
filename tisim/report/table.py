"""A table of text, and the overview that holds several. The terminal, a notebook and the page render both."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tisim.core.wording import BLANK, significant
from tisim.metrics.catalog import METRICS

_NUMBER = re.compile(rf"[<>≥≤~ ]*[-+]?\d.*|{BLANK}|none|")
_INTERVALS = {"±": "±", "(x to y)": r"\d%? \(\S+ to \S+\)$"}


@dataclass(frozen=True)
class TextTable:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    bold: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each cell in bold."""
    titles: Sequence[str] = ()
    """Per row, the title of its block, if there are blocks."""
    optional: Sequence[str] = ()
    """The headers of the columns that a narrow terminal may drop, starting with the last."""

    @classmethod
    def of(
        cls, frame: pd.DataFrame, caption: str = "", best: np.ndarray | None = None, **more: Any
    ) -> "TextTable":
        """Numbers are rounded, and columns named after a metric get its label and unit. `best` is bold."""
        header = [METRICS[name].heading if name in METRICS else str(name) for name in frame]
        rows = [list(map(_text, row, frame.columns)) for row in frame.astype(object).to_numpy()]
        bold = frozenset((row, column) for row, column in np.argwhere([] if best is None else best).tolist())
        return cls(header, rows, caption, bold, **more)

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and so are set right."""
        return [all(_NUMBER.fullmatch(row[i]) for row in self.rows) for i in range(len(self.header))]

    def without(self, header: str) -> "TextTable":
        """Without that column, for the terminal, which shows nothing in bold."""
        at = self.header.index(header)
        header_row, *rows = ([*row[:at], *row[at + 1 :]] for row in (self.header, *self.rows))
        return replace(self, header=header_row, rows=rows)

    def with_titles_as(self, header: str) -> "TextTable":
        """For where there are no blocks: their titles as the first column."""
        if not any(self.titles):
            return self
        rows = [[title, *row] for title, row in zip(self.titles, self.rows, strict=True)]
        return replace(self, header=[header, *self.header], rows=rows, titles=())


@dataclass(frozen=True)
class Overview:
    """What a run, a sweep or a budget says first."""

    title: str
    tables: list[TextTable]
    findings: list[str]
    notes: list[str]
    """How to read the tables."""
    input_notes: list[str]
    """How the traces and links were read. There may be many."""
    intervals: str = ""
    """What the intervals are over, as the end of a sentence."""

    def notes_on(self, tables: Iterable[TextTable]) -> list[str]:
        """The notes, with one on each form of interval that these tables or the findings show."""
        text = "\n".join([*self.findings, *(cell for table in tables for row in table.rows for cell in row)])
        forms = [form for form, pattern in _INTERVALS.items() if re.search(pattern, text, re.MULTILINE)]
        intervals = [f"{' or '.join(forms)} is a 95% interval over {self.intervals}"] if forms else []
        bounds = ["(<x) is a 95% upper bound, which allows for bursts."] if "(<" in text else []
        return [*(intervals if self.intervals else []), *bounds, *self.notes]


def _text(cell: Any, column: str) -> str:
    if isinstance(cell, str):
        return cell
    if pd.isna(cell):
        return BLANK
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if column in METRICS:
        return METRICS[column].number(cell)
    return significant(float(cell)) if isinstance(cell, float | np.floating) else str(cell)
