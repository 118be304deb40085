"""A metric over two keys, as a grid of heat maps on one colour scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from tisim.core.wording import significant
from tisim.metrics.catalog import METRICS
from tisim.metrics.metric import Metric
from tisim.report.drawing.lettering import name_ticks
from tisim.report.drawing.marks import spans_decades
from tisim.report.drawing.panels import Panels
from tisim.report.figure_settings import FigureSettings
from tisim.report.keys import Key

MOST_NUMBERED = 8
"""A panel is made wide enough for the numbers of up to so many cells."""
MOST_TICKS = 10
CELL_INCHES = 0.3
LEAST_POINTS = 4.5
_BARE: dict[str, Any] = {"xticklabels": False, "yticklabels": False, "linewidths": 0.3}


def heat_maps(
    settings: FigureSettings,
    rows: Mapping[Any, str],
    columns: Mapping[Any, str],
    tables: Mapping[tuple[Any, Any], pd.DataFrame],
    metric: Metric,
    x: Key,
    y: Key,
    y_ticks: list[str],
) -> Figure:
    """`tables` holds the estimates for each row and column of the grid."""
    means = pd.concat(tables.values())["mean"] * metric.scale
    low, high = (0, 100) if metric is METRICS["stable"] else (means.min(), means.max())
    is_logarithmic = low > 0 and spans_decades(means, metric)
    scale = (LogNorm if is_logarithmic else Normalize)(low, high if high > low else low + 1)
    colours: dict[str, Any] = {"norm": scale, "cmap": "viridis_r" if metric.better < 0 else "viridis"}
    step = -(-len(y_ticks) // MOST_TICKS) if y.numbers else 1
    size: dict[str, Any] = {
        "height": max(1.0, 0.27 * len(y_ticks[::step])),
        "least_width": 0.15 + max(1.0, CELL_INCHES * min(len(x.values), MOST_NUMBERED)),
    }
    with Panels(settings, rows, columns, x=x.label, y=y.label, **size) as grid:
        grid.figure.set_visible(False)  # seaborn draws the whole figure after each map.
        for axes, row, column in grid:
            table = tables[row, column].pivot(index=y.name, columns=x.name, values="mean")
            cells = table.reindex(index=y.values, columns=x.values).to_numpy(float) * metric.scale
            texts = np.array([[_short(value, metric) for value in line] for line in cells])
            lettering = {"size": "small", "in_layout": False}
            sns.heatmap(
                cells, **colours, annot=texts, fmt="", annot_kws=lettering, cbar=False, ax=axes, **_BARE
            )
            name_ticks(axes.xaxis, np.arange(0.5, len(x.values)), list(x.ticks.values()))
            name_ticks(axes.yaxis, np.arange(0.5, len(y_ticks), step), y_ticks[::step])
            axes.set(xlabel=x.label, ylabel=f"{rows[row]}\n{y.label}".strip(), facecolor="#F2F2F2")
            axes.set_ylim((0, len(y_ticks)) if y.numbers else (len(y_ticks), 0))
            axes.tick_params(length=0, rotation=0)
            axes.grid(False)
        grid.figure.set_visible(True)
        panels = [axes for axes, *_ in grid]
        slender = 11 * grid.shape[0] * grid.height
        bar = grid.figure.colorbar(ScalarMappable(**colours), ax=panels, aspect=slender, pad=0.02)
        bar.set_label(metric.heading)
        bar.outline.set_visible(False)
    _fit_numbers(grid, len(x.values), step)
    return grid.figure


def _fit_numbers(grid: Panels, cells_across: int, step: int) -> None:
    """Numbers shrink to fit their cells, and are left out where they would be too small to read."""
    numbers = [text for axes, *_ in grid for text in axes.texts]
    room = 0.9 * grid.figure.axes[0].bbox.width / grid.figure.dpi / cells_across
    widest = max((text.get_window_extent().width for text in numbers), default=1) / grid.figure.dpi
    for text in numbers:
        size = float(text.get_fontsize()) * min(1, room / widest)
        text.set(size=size, visible=size >= LEAST_POINTS and step == 1)


def _short(value: float, metric: Metric) -> str:
    if metric.decimals is None:
        return significant(value, 3 if abs(value) >= 10 else 2)
    return f"{value:z.{min(metric.decimals, 1)}f}"
