"""A stored budget, in the terminal and as a page."""

from pathlib import Path

from tisim.report import budget_words as words
from tisim.report.terminal import layout, show
from tisim.runs.budget.store import LIMITS, Budget, read_budget

ALWAYS_SHOWN = ("Predictor", "Limit", "Best deadline", "95% interval", "Multiple of hold")
MAX_NOTES = 12


def present_budget(folder: Path, plots: bool = True) -> None:
    """Print the budget that is stored in `folder`, and with `plots` write its page."""
    budget = read_budget(folder)
    print_budget(budget)
    show(["", f"Limits: {folder / LIMITS}"], wrap=False)
    if plots:
        show([f"Report: {write_budget_page(budget, folder)}"], wrap=False)


def print_budget(budget: Budget) -> None:
    """The limits, with as many further columns as fit, and then what they show."""
    table = words.cells(budget)
    headers = [name.replace(" ", "\n", 1) if len(name) > 8 else name for name in table.columns]
    blocks = {
        words.heading(rows[0]): table.loc[[row.Index for row in rows]].to_numpy().tolist()
        for rows in words.searches(budget).values()
    }
    notes = words.notes(budget)
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = ["The report has more notes."]
    show([words.title(budget)], style="bold")
    header, lines, _ = layout(
        headers, table.to_numpy(), 1, len(table.columns.intersection(list(ALWAYS_SHOWN)))
    )
    show(["", *header], wrap=False)
    for title, rows in blocks.items():
        show([title, *(lines.pop(0) for _ in rows)], wrap=False)
    show(["", *words.findings(budget)])
    show(["", *notes], style="dim")


def write_budget_page(budget: Budget, folder: Path) -> Path:
    """Write report.html, figures/ and tables/ into `folder`, and return the page's path."""
    from tisim.report.budget_figures import add_figures  # loads matplotlib, which plots=false does without
    from tisim.report.document import Document

    document = Document(words.title(budget), words.findings(budget), words.notes(budget))
    add_figures(document, budget)
    document.section("Tables")
    shown = words.cells(budget)
    shown.insert(0, "Search", [words.heading(row) for row in budget.limits.itertuples()])
    document.table("budget", "The limits.", budget.limits, shown)
    if len(budget.fixed):
        document.table("budget fixed", "The scenario keys that each search holds fixed.", budget.fixed)
    if len(budget.probes):
        document.table("budget probes", "Every value tried, on the side that did worse there.", budget.probes)
    return document.write(folder)
