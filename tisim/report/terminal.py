"""The results as a table in the terminal. Loads no plotting library, so that a short run stays short."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

import pandas as pd
from rich.console import Console

from tisim.report.cells import cells
from tisim.report.findings import caveats, findings
from tisim.report.labels import LOOP_METRICS, counted
from tisim.report.summary import Summary
from tisim.runs.store import Results

MAX_CONDITIONS = 30
MAX_NOTES = 6

_STREAM_HEADERS = {
    "stream": "Sender",
    "predictor": "Predictor",
    "accuracy": "Accuracy\n%",
    "psnr_db": "PSNR\ndB",
    "deadline_miss_rate": "Deadline\nmiss %",
    "psnr_all_db": "All-tick\nPSNR dB",
    "withheld_rate": "Withheld\n%",
    "perceptible_miss_rate": "Perceptible\nmiss %",
    "uncovered_rate": "Uncovered\n%",
    "loss_rate": "Lost\n%",
    "late_rate": "Late\n%",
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


def print_summary(results: Results) -> None:
    """Print both sides' scores, with as many further columns as fit, and then what they show."""
    summary = Summary(results)
    show([f"Results for {summary.subject}"], style="bold")
    headers = dict(_STREAM_HEADERS)
    if not summary.select("withheld_rate")["mean"].any():
        del headers["psnr_all_db"], headers["withheld_rate"]
    printed = _print_scores(summary, headers, always=5)
    if any(map(summary.has, LOOP_METRICS)):
        _print_scores(summary, _LOOP_HEADERS, always=4)
    notes = caveats(summary)
    if printed.map(lambda text: text.startswith("0 (<")).any(axis=None):
        notes.append("0 (<x): none seen; x is the 95% upper bound, allowing for bursts.")
    notes += results.notes[:MAX_NOTES]
    if len(results.notes) > MAX_NOTES:
        notes.append(f"{counted(len(results.notes) - MAX_NOTES, 'more note')}: see the report.")
    if len(summary.predictors) > 1 or not summary.has("psnr_db"):
        show(["", *findings(summary)])
    if notes:
        show(["", *notes], style="dim")


def _print_scores(summary: Summary, headers: dict[str, str], always: int) -> pd.DataFrame:
    """Print a block per condition, and return the cells of the columns that fitted."""
    labels = [name for name in ("stream", "predictor") if name in headers]
    table = cells(summary.estimates, [*summary.names, *labels], list(headers))
    text = table[[name for name in headers if name in table]].astype(str)
    header, lines, fitted = layout(
        [headers[name] for name in text.columns], text.to_numpy(), len(labels), always
    )
    show(["", *header], style="bold", wrap=False)
    blocks = list(summary.conditions(table).items())
    for title, block in blocks[:MAX_CONDITIONS]:
        if title:
            show([title], style="cyan")
        show([lines[row] for row in block.index], wrap=False)
    if len(blocks) > MAX_CONDITIONS:
        show([f"{counted(len(blocks) - MAX_CONDITIONS, 'more condition')}: see metrics.csv or the report."])
    return text.iloc[:, len(labels) : fitted]


def layout(
    headers: Sequence[str], rows: Iterable[Sequence[str]], labels: int, always: int
) -> tuple[list[str], list[str], int]:
    """The lines of the header and of the rows, and how many columns they hold.

    The first `labels` columns are set left. Columns after the first `always` are dropped where the
    terminal is too narrow; no cell is ever cut or folded.
    """
    top = list(zip_longest(*(header.split("\n") for header in headers), fillvalue=""))
    grid = [*top, *rows]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    available = Console().width
    while len(widths) > always and sum(widths) + 2 * (len(widths) - 1) > available:
        widths.pop()
    lines = [
        "  ".join(f"{row[i]:{'<' if i < labels else '>'}{width}}" for i, width in enumerate(widths)).rstrip()
        for row in [*top, ["-" * width for width in widths], *grid[len(top) :]]
    ]
    return lines[: len(top) + 1], lines[len(top) + 1 :], len(widths)


def show(lines: Iterable[str], style: str = "", wrap: bool = True) -> None:
    """Print plain text: neither rich's markup nor a terminal's control codes take effect."""
    console = Console(markup=False, emoji=False, highlight=False)
    text = "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
    console.print(text, style=style, soft_wrap=not (wrap and console.is_terminal))
