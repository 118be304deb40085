"""What `tisim.core.presentable` calls: results as a figure, as sentences, as LaTeX, as text and as HTML."""

from collections.abc import Mapping
from html import escape
from io import StringIO
from typing import TYPE_CHECKING, Any

from rich.console import Console

from tisim.report.caveats import caveats
from tisim.report.cells import cells, comparison, comparison_caption
from tisim.report.figure_settings import FigureSettings
from tisim.report.findings import findings
from tisim.report.labels import LOOP_METRICS, METRICS, USER_METRICS
from tisim.report.latex import latex_text
from tisim.report.summary import Summary
from tisim.report.terminal import print_scores, stream_headers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_ROWS_IN_NOTEBOOK = 60


def plot(
    results: Any, name: str | None, reference: Any, compare: str | None, figure: Mapping[str, Any]
) -> "Figure":
    from tisim.report.drawing.contents import draw  # Only a figure needs matplotlib.

    return draw(Summary(results, reference, compare), name, FigureSettings.parse(dict(figure), "figure"))


def sentences(results: Any, reference: Any, compare: str | None) -> str:
    return " ".join(findings(Summary(results, reference, compare)))


def latex(results: Any, metric: str | None, reference: Any, compare: str | None) -> str:
    summary = Summary(results, reference, compare)
    metric = metric or summary.lead or "psnr_all_db"
    return latex_text(*comparison(summary, metric), comparison_caption(summary, metric))


def text(results: Any) -> str:
    if results.metrics.empty:
        return "No job has finished."
    file = StringIO()
    print_scores(
        Summary(results), Console(file=file, width=Console().width, force_jupyter=False, color_system=None)
    )
    return file.getvalue().rstrip()


def html(results: Any) -> str:
    if results.metrics.empty:
        return f"<p>{text(results)}</p>"
    summary = Summary(results)
    groups = [[name for name in stream_headers(summary) if name in METRICS]]
    if any(map(summary.has, LOOP_METRICS)):
        groups.insert(0, list(LOOP_METRICS))
    if summary.has("fairness"):
        groups.append(list(USER_METRICS))
    parts = [f"<p><strong>Results for {escape(summary.subject)}</strong></p>"]
    parts.append(f"<p>{escape(' '.join(findings(summary)))}</p>")
    for metrics in groups:
        table = summary.headed(cells(summary.estimates, [*summary.names, "stream", "predictor"], metrics))
        table = table.rename(columns={name: METRICS[name].label for name in metrics})
        parts.append(table.to_html(index=False, border=0, max_rows=MAX_ROWS_IN_NOTEBOOK))
    parts += [f"<p><small>{escape(note)}</small></p>" for note in (*caveats(summary), *summary.source.notes)]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
