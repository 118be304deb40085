"""What `tisim.core.presentable` calls: results as a figure, sentences, tables, text and HTML."""

from collections.abc import Mapping
from html import escape
from io import StringIO
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich.console import Console

from tisim.report.figure_settings import FigureSettings
from tisim.report.findings import findings
from tisim.report.latex import latex_text
from tisim.report.overview import overview
from tisim.report.summary import Summary
from tisim.report.tables import comparison
from tisim.report.terminal import print_overview

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_ROWS_IN_NOTEBOOK = 60


def plot(
    results: Any, name: str | None, reference: Any, compare: str | None, figure: Mapping[str, Any]
) -> "Figure":
    from tisim.report.drawing.contents import draw  # Only a figure needs matplotlib.

    summary = Summary(results, reference, compare)
    return draw(summary, name, summary.figure(FigureSettings.parse(dict(figure), "figure")))


def sentences(results: Any, reference: Any, compare: str | None) -> str:
    return " ".join(findings(Summary(results, reference, compare)))


def latex(results: Any, metric: str | None, reference: Any, compare: str | None) -> str:
    summary = Summary(results, reference, compare)
    return latex_text(comparison(summary, metric or summary.lead or "psnr_all_db"))


def estimates(results: Any, reference: Any, compare: str | None) -> pd.DataFrame:
    summary = Summary(results, reference, compare)
    table = summary.estimates.astype({"stream": str, "metric": str})
    for key in (*summary.keys, summary.compared):
        table[key.name] = table[key.name].astype(str).map(key.plain)
    if "predictor" not in table:
        table.insert(0, "predictor", summary.predictors[0])
    return table


def text(results: Any) -> str:
    if results.metrics.empty:
        return "No job has finished."
    file = StringIO()
    console = Console(file=file, width=Console().width, force_jupyter=False, color_system=None)
    print_overview(overview(Summary(results)), console)
    return file.getvalue().rstrip()


def html(results: Any) -> str:
    if results.metrics.empty:
        return f"<p>{text(results)}</p>"
    shown = overview(Summary(results))
    parts = [f"<p><strong>{escape(shown.title)}</strong></p>", f"<p>{escape(' '.join(shown.findings))}</p>"]
    for table in (table.with_titles_as("Condition") for table in shown.tables):
        frame = pd.DataFrame(table.rows, columns=list(table.header))
        parts.append(frame.to_html(index=False, border=0, max_rows=MAX_ROWS_IN_NOTEBOOK))
    notes = [*shown.notes_on(shown.tables), *shown.input_notes]
    parts += [f"<p><small>{escape(note)}</small></p>" for note in notes]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
