"""A metric over two keys, as a grid of heat maps on one colour scale."""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize

from tisim.report.document import Document
from tisim.report.keys import Key
from tisim.report.labels import Metric, significant
from tisim.report.lettering import points
from tisim.report.panels import Facets, label_x, name_ticks, panel_inches, set_title, spans_decades, width_for

MAX_LABELLED_CELLS = 64


def add_heat_maps(document: Document, name: str, metric: Metric, facets: Facets, x: Key, y: Key) -> None:
    """A map of the metric `name` per facet."""
    rows, columns = facets.shape
    caption = f"{metric.label} by {x.words} and {y.words}. Brighter is better; a blank has no value."
    lines = min(len(y.values), 8) if y.numbers else len(y.values)
    height = 0.7 + rows * (0.22 + max(1.0, 0.24 * lines))
    colours = _colours(
        name, metric, pd.concat([part["mean"] for group in facets.groups.values() for part in group.values()])
    )
    size: dict[str, Any] = {"height": height, "width": width_for(columns)}
    with document.figure(f"{name} map", caption + facets.left_out, rows, columns, **size) as grid:
        for axes, label, title, part in facets.place(grid):
            means = part.pivot(index=y.name, columns=x.name, values="mean").reindex(
                index=y.values, columns=x.values
            )
            _heat_map(axes, means.to_numpy(float) * metric.scale, metric, colours)
            set_title(axes, title)
            if axes in grid[:, 0]:
                step = -(-len(y.values) // 10) if y.numbers else 1
                ticks = name_ticks(list(y.ticks.values()), 0.16 * document.width + 0.2)
                axes.set_yticks(np.arange(0.5, len(ticks), step), ticks[::step])
                axes.set_ylabel(f"{label}\n{y.label}".strip(), size=points(0.93))
        for column in grid.T:
            lowest = [axes for axes in column if axes.get_visible()][-1]
            label_x(lowest, x, np.arange(len(x.values)) + 0.5)
        figure = grid[0, 0].figure
        figure.supxlabel(x.label)
        bar = figure.colorbar(colours, ax=grid, label=metric.label, aspect=12 * rows, fraction=0.04, pad=0.02)
        bar.outline.set_visible(False)


def _colours(name: str, metric: Metric, means: pd.Series) -> ScalarMappable:
    low, high = (0, 100) if name == "stable" else (means.min() * metric.scale, means.max() * metric.scale)
    scale = LogNorm if low > 0 and spans_decades(means, metric) else Normalize
    palette = mpl.colormaps["viridis_r" if metric.better < 0 else "viridis"]
    return ScalarMappable(scale(low, high if high > low else low + 1), palette)


def _heat_map(axes: Axes, values: np.ndarray, metric: Metric, colours: ScalarMappable) -> None:
    """`values` is (y, x), NaN for a blank. Cells carry their number wherever it fits."""
    mesh = axes.pcolormesh(np.ma.masked_invalid(values), cmap=colours.cmap, edgecolors="white", linewidth=0.3)
    mesh.set_norm(colours.norm)
    cell_inches = 0.85 * panel_inches(axes) / values.shape[1]
    dark = np.asarray(colours.to_rgba(values)) @ (0.3, 0.59, 0.11, 0) < 0.5
    for (row, column), value in np.ndenumerate(values):
        label = _short(value, metric)
        size = min(points(0.875), 105 * cell_inches / max(len(label), 4))
        if np.isfinite(value) and size >= 3.5 and values.size <= MAX_LABELLED_CELLS:
            colour = "white" if dark[row, column] else "black"
            axes.text(
                column + 0.5,
                row + 0.5,
                label,
                ha="center",
                va="center",
                size=size,
                color=colour,
                in_layout=False,
            )
    axes.set(xlim=(0, values.shape[1]), ylim=(0, len(values)), xticks=[], yticks=[])
    axes.set_facecolor("#F2F2F2")
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _short(value: float, metric: Metric) -> str:
    if metric.decimals is None:
        return significant(value, 3 if abs(value) >= 10 else 2)
    return f"{value:z.{min(metric.decimals, 1)}f}"
