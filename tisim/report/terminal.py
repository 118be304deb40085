"""The results as a table in the terminal. Loads no plotting library, so that a short run stays short."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segments
from rich.table import Table
from rich.text import Text

from tisim.report.caveats import caveats
from tisim.report.cells import cells
from tisim.report.findings import findings
from tisim.report.labels import LOOP_METRICS, TRAINED_MARK, counted
from tisim.report.summary import Summary
from tisim.runs.store import Results

MAX_CONDITIONS = 30
MAX_NOTES = 6

_STREAM_HEADERS = {
    "stream": "Sender",
    "predictor": "Predictor",
    "psnr_now_db": "PSNR with\nwaiting dB",
    "psnr_all_db": "All-tick\nPSNR dB",
    "psnr_db": "PSNR\ndB",
    "accuracy": "Accuracy\n%",
    "deadline_miss_rate": "Deadline\nmiss %",
    "perceptible_miss_rate": "Perceptible\nmiss %",
    "overrun_rate": "Overrun\n%",
    "packets_per_s": "Packets\na second",
    "withheld_rate": "Withheld\n%",
    "uncovered_rate": "Uncovered\n%",
    "loss_rate": "Lost\n%",
    "late_rate": "Late\n%",
}
_USER_HEADERS = {
    "stream": "Sender",
    "predictor": "Predictor",
    "worst_psnr_all_db": "Worst user's\nall-tick PSNR dB",
    "worst_perceptible_miss_rate": "Worst user's\nperceptible %",
    "fairness": "Fairness\n(Jain)",
    "delay_p99_ms": "p99 delay\nms",
}
_LOOP_HEADERS = {
    "predictor": "Predictor",
    "stable": "Stable",
    "position_error_mm": "Position\nerror mm",
    "force_error_n": "Force\nerror N",
    "penetration_mm": "Penetration\nmm",
    "peak_force_n": "Peak\nforce N",
    "injected_energy_j": "Injected\nenergy J",
    "displayed_stiffness_n_per_m": "Stiffness\nN/m",
}


def print_summary(results: Results, reference: str | None = None) -> None:
    print_scores(Summary(results, reference))


def print_scores(summary: Summary, console: Console | None = None) -> None:
    """Print both sides' scores, with as many further columns as fit, and then what they show."""
    console = console or Console()
    show([f"Results for {summary.subject}"], "bold", console=console)
    if any(map(summary.has, LOOP_METRICS)):
        _print_blocks(summary, _LOOP_HEADERS, 4, console)
    headers = stream_headers(summary)
    printed = _print_blocks(summary, headers, list(headers).index("deadline_miss_rate") + 1, console)
    if summary.has("fairness"):
        _print_blocks(summary, _USER_HEADERS, 5, console)
    notes, stored = caveats(summary), summary.source.notes
    if any("(<" in text for text in printed.flat):
        notes.append("(<x) is a 95% upper bound, which allows for bursts.")
    notes += stored[:MAX_NOTES]
    if len(stored) > MAX_NOTES:
        notes.append(f"{counted(len(stored) - MAX_NOTES, 'more note')}: see the report.")
    if len(summary.predictors) > 1 or summary.keys or not summary.has("psnr_db") or summary.has("fairness"):
        show(["", *findings(summary)], console=console)
    if notes:
        show(["", *notes], "dim", console=console)


def stream_headers(summary: Summary) -> dict[str, str]:
    """The columns to show. The measure that suits the comparison comes first."""
    wanted = {
        "psnr_now_db": summary.lead == "psnr_now_db",
        "psnr_all_db": summary.links_differ or summary.measure == "psnr_all_db",
        "withheld_rate": summary.select("withheld_rate")["mean"].any(),
        "packets_per_s": summary.select("withheld_rate")["mean"].any()
        or "scenario.transport.bundle" in summary.names,
    }
    return {name: header for name, header in _STREAM_HEADERS.items() if wanted.get(name, True)}


def _print_blocks(summary: Summary, headers: dict[str, str], always: int, console: Console) -> np.ndarray:
    """Print a block per condition, and return the cells of the columns that fitted."""
    labels = [name for name in ("stream", "predictor") if name in headers]
    table = cells(summary.estimates, [*summary.names, *labels], list(headers))
    names: pd.Series = table["predictor"].astype(str) + np.where(summary.trained_on(table), TRAINED_MARK, "")
    shown = [name for name in headers if name in table]
    text = table.assign(predictor=names)[shown].astype(str).to_numpy()
    blocks = {title: text[block.index] for title, block in summary.conditions(table).items()}
    first = dict(list(blocks.items())[:MAX_CONDITIONS])
    fitted = print_table([headers[name] for name in shown], first, len(labels), always, console)
    if len(blocks) > len(first):
        left_out = counted(len(blocks) - len(first), "more condition")
        show([f"{left_out}: see metrics.csv or the report."], console=console)
    return text[:, len(labels) : fitted]


def print_table(
    headers: Sequence[str],
    blocks: Mapping[str, Iterable[Sequence[str]]],
    labels: int = 1,
    always: int = 3,
    console: Console | None = None,
) -> int:
    """Print titled blocks of rows under one header, and return how many columns were shown.

    The first `labels` columns are set left. Columns after the first `always` are dropped where the
    terminal is too narrow; no cell is ever cut or folded.
    """
    console = console or Console()
    texts = {title: [list(map(_printable, row)) for row in rows] for title, rows in blocks.items()}
    columns = zip(headers, *(row for rows in texts.values() for row in rows), strict=True)
    widths = [max(map(cell_len, [*header.splitlines(), *cells])) for header, *cells in columns]
    while len(widths) > always and sum(widths) + 2 * (len(widths) - 1) > console.width:
        widths.pop()

    def print_rows(rows: list[list[str]], header: bool) -> None:
        table = Table(
            box=box.SIMPLE_HEAD, show_header=header, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False
        )
        for i, width in enumerate(widths):
            table.add_column(
                Text(headers[i]), justify="left" if i < labels else "right", width=width, no_wrap=True
            )
        for row in rows:
            table.add_row(*map(Text, row[: len(widths)]))
        room = console.options.update_width(sum(widths) + 2 * len(widths))
        console.print(Segments(console.render(table, room)), crop=False)

    console.line()
    print_rows([], header=True)
    for title, rows in texts.items():
        if title:
            show([title], "cyan", console=console)
        print_rows(rows, header=False)
    return len(widths)


def show(lines: Iterable[str], style: str = "", wrap: bool = True, console: Console | None = None) -> None:
    """Print plain text: neither rich's markup nor a terminal's control codes take effect."""
    console = console or Console()
    text = Text("\n".join(map(_printable, lines)), style)
    console.print(text, soft_wrap=not (wrap and console.is_terminal))


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
