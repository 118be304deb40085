"""Overviews and tables in the terminal. Loads no plotting library, so that a short run stays short."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from tisim.report.labels import counted
from tisim.report.table import Overview, TextTable

MAX_BLOCKS = 30
MAX_INPUT_NOTES = 6
GAP = "  "


def print_overview(overview: Overview, console: Console | None = None) -> None:
    show([overview.title], "bold", console=console)
    printed = [print_table(table, console) for table in overview.tables]
    notes = [*overview.notes_on(printed), *overview.input_notes[:MAX_INPUT_NOTES]]
    if left_out := overview.input_notes[MAX_INPUT_NOTES:]:
        notes.append(f"{counted(len(left_out), 'more note')}: see the report.")
    for lines, style in ((overview.findings, ""), (notes, "dim")):
        if lines:
            show(["", *lines], style, console=console)


def print_table(table: TextTable, console: Console | None = None) -> TextTable:
    """Returns the columns that were printed. A narrow terminal drops optional ones, but cuts no cell."""
    console = console or Console()
    table = replace(table, rows=[list(map(_printable, row)) for row in table.rows])
    for header in reversed(table.optional):
        if sum(_widths(table)) + len(GAP) * (len(table.header) - 1) > console.width:
            table = table.without(header)
    widths, numeric = _widths(table), table.numeric

    def line(row: Sequence[str]) -> str:
        pads = [" " * (width - cell_len(text)) for width, text in zip(widths, row, strict=True)]
        cells = zip(row, pads, numeric, strict=True)
        return GAP.join(pad + text if right else text + pad for text, pad, right in cells).rstrip()

    folded = [
        textwrap.wrap(header, width, break_on_hyphens=False)[::-1]
        for header, width in zip(table.header, widths, strict=True)
    ]
    header_rows = list(zip_longest(*folded, fillvalue=""))[::-1]
    show(["", *map(line, header_rows)], "bold", wrap=False, console=console)
    rule = "-" if console.options.ascii_only else "\N{BOX DRAWINGS LIGHT HORIZONTAL}"
    show([rule * (sum(widths) + len(GAP) * (len(widths) - 1))], wrap=False, console=console)
    blocks: dict[str, list[str]] = {}
    for row, title in zip_longest(table.rows, table.titles, fillvalue=""):
        blocks.setdefault(title, []).append(line(row))
    for title, lines in list(blocks.items())[:MAX_BLOCKS]:
        if title:
            show([title], "cyan", console=console)
        show(lines, wrap=False, console=console)
    if len(blocks) > MAX_BLOCKS:
        left_out = counted(len(blocks) - MAX_BLOCKS, "more condition")
        show([f"{left_out}: see metrics.csv or the report."], console=console)
    return table


def _widths(table: TextTable) -> list[int]:
    """A header is folded to the width of its longest word, or of its longest cell."""
    columns = zip(table.header, *table.rows, strict=True)
    return [max(map(cell_len, [*header.split(), *cells])) for header, *cells in columns]


def show(lines: Iterable[str], style: str = "", wrap: bool = True, console: Console | None = None) -> None:
    """Print plain text: neither rich's markup nor a terminal's control codes take effect."""
    console = console or Console()
    text = Text("\n".join(map(_printable, lines)), style)
    console.print(text, soft_wrap=not (wrap and console.is_terminal))


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
