"""A stored budget, in the terminal and as a page."""

from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tisim.core.errors import InputError
from tisim.core.wording import BLANK, significant
from tisim.report import budget_words as words
from tisim.report.figure_settings import FigureSettings
from tisim.report.labels import TRAINED_MARK
from tisim.report.settings import ReportSettings
from tisim.report.table import Overview, TextTable
from tisim.report.terminal import print_overview, show
from tisim.runs.budget.store import LIMITS, Budget, read_budget
from tisim.runs.budget.verdicts import UNMEASURED, UNMEASURED_BEYOND

_OPTIONAL = ("Its interval", "Packets a second", "Fails at", "Failing sender")


def budget_figures(settings: ReportSettings) -> FigureSettings:
    """The keys of a report that a budget has a use for."""
    if settings.compare != "predictor":
        raise InputError("compare: a budget always compares predictors")
    if settings.reference not in (None, "hold"):
        raise InputError("reference: a budget's limits are always compared with hold's")
    if settings.figure.panels or settings.figure.stream:
        raise InputError("figure: a budget's panels and stream follow budget.search and budget.stream")
    return settings.figure


def present_budget(folder: Path, figure: FigureSettings | None = None, plots: bool = True) -> None:
    """Print the budget that is stored in `folder`, and with `plots` write its page."""
    budget = read_budget(folder)
    print_overview(budget_overview(budget))
    show(["", f"Limits: {folder / LIMITS}"], wrap=False)
    if plots:
        show([f"Report: {write_budget_page(budget, folder, figure)}"], wrap=False)


def budget_overview(budget: Budget) -> Overview:
    sentences, notes = words.findings(budget), words.notes(budget)
    return Overview(words.title(budget), [_limits(budget)], sentences, notes, budget.subject.notes)


def _limits(budget: Budget) -> TextTable:
    """A row for each of budget.csv's, without the columns that would be blank throughout."""
    rows = words.limit_rows(budget)
    blocks = [list(block) for _, block in groupby(rows, words.heading)]
    table = pd.DataFrame([_cells(row, block[0]) for block in blocks for row in block])
    table = table.loc[:, (table != BLANK).any()]
    optional = [name for name in _OPTIONAL if name in table]
    return TextTable.of(table, "The limits.", titles=list(map(words.heading, rows)), optional=optional)


def _cells(row: Any, hold: Any) -> dict[str, str]:
    shown = words.shown_as(row.search)
    failure = BLANK if np.isnan(row.fails_at) or row.verdict == UNMEASURED else shown.quantity(row.fails_at)
    return {
        "Predictor": row.predictor + TRAINED_MARK * bool(getattr(row, "trained_on", False)),
        "Limit": words.limit_text(row),
        "Best deadline": words.peak_text(row),
        "95% interval": _span(row.low * shown.scale, row.high * shown.scale),
        "Multiple of hold": words.multiple_text(row, hold),
        "Its interval": _span(row.multiple_low, row.multiple_high),
        "Multiple of plain": words.multiple_of_plain(row),
        "Packets a second": significant(row.packets_per_s) if row.search == "users" else BLANK,
        "Fails at": f"{failure} (unknown)" if row.verdict == UNMEASURED_BEYOND else failure,
        "Failing sender": row.stream or BLANK,
    }


def _span(low: float, high: float) -> str:
    if np.isnan(low) or np.isnan(high):
        return BLANK
    return f"{significant(low)} or more" if np.isinf(high) else f"{significant(low)} to {significant(high)}"


def write_budget_page(budget: Budget, folder: Path, figure: FigureSettings | None = None) -> Path:
    """Write report.html, figures/ and tables/ into `folder`, and return the page's path."""
    from tisim.report.document import Document
    from tisim.report.drawing.budget import budget_plots  # loads matplotlib, which plots=false does without

    shown = budget_overview(budget)
    document = Document.opening_with(shown, figure)
    document.section("Limits")
    for plot in budget_plots(budget, document.settings):
        document.add_figure(plot)
    document.section("Tables")
    document.add_table("budget", shown.tables[0].with_titles_as("Search"), budget.limits)
    if len(budget.fixed):
        document.table("budget fixed", "The scenario keys that each search holds fixed.", budget.fixed)
    if len(budget.probes):
        document.table("budget probes", "Every value tried, on the side that did worse there.", budget.probes)
    return document.write(folder)
