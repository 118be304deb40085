"""A stored budget, in the terminal and as a page."""

from pathlib import Path

from tisim.core.errors import InputError
from tisim.report import budget_words as words
from tisim.report.figure_settings import FigureSettings
from tisim.report.settings import ReportSettings
from tisim.report.terminal import print_table, show
from tisim.runs.budget.store import LIMITS, Budget, read_budget

ALWAYS_SHOWN = (
    "Predictor",
    "Limit",
    "Best deadline",
    "95% interval",
    "Multiple of hold",
    "Multiple of plain",
)
MAX_NOTES = 12


def budget_figures(settings: ReportSettings) -> FigureSettings:
    """The keys of a report that a budget has a use for."""
    if settings.reference not in (None, "hold"):
        raise InputError("reference: a budget's limits are always compared with hold's")
    if settings.figure.panels or settings.figure.stream:
        raise InputError("figure: a budget's panels and stream follow budget.search and budget.stream")
    return settings.figure


def present_budget(folder: Path, figure: FigureSettings | None = None, plots: bool = True) -> None:
    """Print the budget that is stored in `folder`, and with `plots` write its page."""
    budget = read_budget(folder)
    print_budget(budget)
    show(["", f"Limits: {folder / LIMITS}"], wrap=False)
    if plots:
        show([f"Report: {write_budget_page(budget, folder, figure)}"], wrap=False)


def print_budget(budget: Budget) -> None:
    """The limits, with as many further columns as fit, and then what they show."""
    table = words.cells(budget)
    headers = [name.replace(" ", "\n", 1) if len(name) > 8 else name for name in table.columns]
    blocks = {
        words.heading(rows[0]): table.loc[[row.Index for row in rows]].to_numpy().tolist()
        for rows in words.blocks(budget)
    }
    always = 1 + max(place for place, name in enumerate(table.columns) if name in ALWAYS_SHOWN)
    notes = words.notes(budget)
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = ["The report has more notes."]
    show([words.title(budget)], style="bold")
    print_table(headers, blocks, always=always)
    show(["", *words.findings(budget)])
    show(["", *notes], style="dim")


def write_budget_page(budget: Budget, folder: Path, figure: FigureSettings | None = None) -> Path:
    """Write report.html, figures/ and tables/ into `folder`, and return the page's path."""
    from tisim.report.document import Document
    from tisim.report.drawing.budget import budget_plots  # loads matplotlib, which plots=false does without

    document = Document(words.title(budget), words.findings(budget), words.notes(budget), figure)
    document.section("Limits")
    for plot in budget_plots(budget, document.settings):
        document.add_figure(plot)
    document.section("Tables")
    shown = words.cells(budget)
    shown.insert(0, "Search", [words.heading(row) for row in budget.limits.itertuples()])
    document.table("budget", "The limits.", budget.limits, shown)
    if len(budget.fixed):
        document.table("budget fixed", "The scenario keys that each search holds fixed.", budget.fixed)
    if len(budget.probes):
        document.table("budget probes", "Every value tried, on the side that did worse there.", budget.probes)
    return document.write(folder)
