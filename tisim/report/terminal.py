"""Overviews and tables in the terminal. Loads no plotting library, so that a short run stays short."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from tisim.report.labels import counted
from tisim.report.table import Overview, Table, explained

MAX_BLOCKS = 30
MAX_INPUT_NOTES = 6
GAP = "  "


def print_overview(overview: Overview, console: Console | None = None) -> None:
    show([overview.title], "bold", console=console)
    printed = [line for table in overview.tables for line in print_table(table, console)]
    notes = [*overview.notes, *explained(printed), *overview.input_notes[:MAX_INPUT_NOTES]]
    if left_out := overview.input_notes[MAX_INPUT_NOTES:]:
        notes.append(f"{counted(len(left_out), 'more note')}: see the report.")
    for lines, style in ((overview.findings, ""), (notes, "dim")):
        if lines:
            show(["", *lines], style, console=console)


def print_table(table: Table, console: Console | None = None) -> list[str]:
    """Print the table and return its rows. A narrow terminal drops optional columns, but cuts no cell."""
    console = console or Console()
    blocks: dict[str, list[Sequence[str]]] = {}
    for row, title in zip_longest(table.rows, table.titles, fillvalue=""):
        blocks.setdefault(title, []).append(row)
    widths = {
        column: max(map(cell_len, [*header.split(), *(_printable(row[column]) for row in table.rows)]))
        for column, header in enumerate(table.header)
    }
    for header in reversed(table.optional):
        if sum(widths.values()) + len(GAP) * (len(widths) - 1) > console.width:
            del widths[table.header.index(header)]
    numeric = table.numeric

    def line(row: Sequence[str]) -> str:
        texts = {column: _printable(row[column]) for column in widths}
        pads = {column: " " * (widths[column] - cell_len(text)) for column, text in texts.items()}
        return GAP.join(
            pads[i] + text if numeric[i] else text + pads[i] for i, text in texts.items()
        ).rstrip()

    folded = [
        textwrap.wrap(header, widths.get(column, len(header)), break_on_hyphens=False)[::-1]
        for column, header in enumerate(table.header)
    ]
    header_rows = list(zip_longest(*folded, fillvalue=""))[::-1]
    show(["", *map(line, header_rows)], "bold", wrap=False, console=console)
    rule = "-" if console.options.ascii_only else "\N{BOX DRAWINGS LIGHT HORIZONTAL}"
    show([rule * (sum(widths.values()) + len(GAP) * (len(widths) - 1))], wrap=False, console=console)
    for title, rows in list(blocks.items())[:MAX_BLOCKS]:
        if title:
            show([title], "cyan", console=console)
        show(map(line, rows), wrap=False, console=console)
    if len(blocks) > MAX_BLOCKS:
        left_out = counted(len(blocks) - MAX_BLOCKS, "more condition")
        show([f"{left_out}: see metrics.csv or the report."], console=console)
    return list(map(line, table.rows))


def show(lines: Iterable[str], style: str = "", wrap: bool = True, console: Console | None = None) -> None:
    """Print plain text: neither rich's markup nor a terminal's control codes take effect."""
    console = console or Console()
    text = Text("\n".join(map(_printable, lines)), style)
    console.print(text, soft_wrap=not (wrap and console.is_terminal))


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
