"""Single panels drawn from estimates: dots, curves and heat maps."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import MaxNLocator

from tisim.report.keys import Key
from tisim.report.labels import Metric, significant
from tisim.report.style import WIDTH_INCHES, shorten

Styles = dict[str, dict[str, Any]]
MAX_LABELLED_CELLS = 64


def width_for(columns: int) -> float:
    """A figure's width in inches, so that few panels are not stretched."""
    return min(WIDTH_INCHES, 1.6 + 2.6 * columns)


def panel_inches(axes: Axes) -> float:
    """About how wide the panel will be once laid out."""
    figure = axes.get_figure(root=True)
    assert figure
    return (figure.get_figwidth() - 0.9) / axes.get_gridspec().ncols  # type: ignore[union-attr]


def _scaled(table: pd.DataFrame, metric: Metric) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean, low and high in the shown unit. A zero rate's bound is not an error bar."""
    mean, low, high = table[["mean", "low", "high"]].to_numpy(float).T * metric.scale
    return mean, low, np.where(table["assumed_burst"] > 0, mean, high)


def spans_decades(means: pd.Series, metric: Metric) -> bool:
    """Whether only a logarithmic scale would show the small values beside the large."""
    return metric.decimals is None and 0 < means.min() < means.max() / 100


def dots(axes: Axes, table: pd.DataFrame, metric: Metric, styles: Styles) -> None:
    """A row per predictor, with its mean, its interval and the mean in figures."""
    mean, low, high = _scaled(table, metric)
    rows = [list(styles).index(name) for name in table["predictor"]]
    for i, name in enumerate(table["predictor"]):
        axes.plot([low[i], high[i]], [rows[i]] * 2, color=styles[name]["color"])
        axes.plot(mean[i], rows[i], **styles[name], markersize=5)
        label = metric.number(mean[i] / metric.scale)
        axes.annotate(label, (mean[i], rows[i]), (0, 4), textcoords="offset points", ha="center", size=6.5)
    axes.set_yticks(range(len(styles)), [shorten(name, 20) for name in styles])
    axes.set_ylim(len(styles) - 0.6, -0.8)
    axes.margins(x=0.2)
    axes.xaxis.set_major_locator(MaxNLocator(3))


def curves(axes: Axes, table: pd.DataFrame, key: Key, metric: Metric, styles: Styles) -> None:
    """A curve per predictor along `key`, broken where a value is missing. Categories get no lines."""
    for slot, (name, style) in enumerate(styles.items()):
        points = table[table["predictor"] == name].set_index(key.name).reindex(key.values)
        mean, low, high = _scaled(points, metric)
        x = key.positions
        if not key.numbers:
            x = x + 0.6 * ((slot + 0.5) / len(styles) - 0.5) / (len(x) - 1)
            style = style | {"linestyle": "none"}
        if np.isfinite(low).any():
            axes.vlines(x, low, high, color=style["color"], linewidth=0.9)
        axes.plot(x, mean, **style)
    margin = 0.06 if key.numbers else 0.5 / (len(key.values) - 1)
    axes.set_xlim(-margin, 1 + margin)
    _label_x(axes, key, key.positions)


def _label_x(axes: Axes, key: Key, positions: np.ndarray) -> None:
    """Tick the swept values. Numbers are thinned out where they would touch; names are slanted."""
    labels = [shorten(label, 24) for label in key.ticks.values()]
    inches = (positions - positions[0]) * panel_inches(axes) * 0.8 / np.ptp(axes.get_xlim())
    kept = [0]
    for i in range(1, len(labels)):
        if inches[i] - inches[kept[-1]] > 0.031 * (len(labels[i]) + len(labels[kept[-1]])) + 0.02:
            kept.append(i)
    if key.numbers or len(kept) == len(labels):
        axes.set_xticks(positions[kept], [labels[i] for i in kept])
    else:
        axes.set_xticks(positions, labels, rotation=40, ha="right", rotation_mode="anchor")


def colour_scale(means: pd.Series, metric: Metric) -> Normalize:
    """One scale for all the panels of a figure."""
    low, high = means.min() * metric.scale, means.max() * metric.scale
    if metric.name == "stable runs":
        return Normalize(0, 100)
    if spans_decades(means, metric):
        return LogNorm(low, high)
    return Normalize(low, high if high > low else low + 1)


def heat_map(axes: Axes, table: pd.DataFrame, x: Key, y: Key, metric: Metric, scale: Normalize) -> QuadMesh:
    """Brighter is better. Missing values stay blank."""
    grid = table.pivot(index=y.name, columns=x.name, values="mean").reindex(index=y.values, columns=x.values)
    values = grid.to_numpy(float) * metric.scale
    colours = sns.color_palette("viridis_r" if metric.better < 0 else "viridis", as_cmap=True)
    mesh = axes.pcolormesh(
        np.ma.masked_invalid(values), cmap=colours, norm=scale, edgecolors="white", linewidth=0.3
    )
    cell_inches = 0.85 * panel_inches(axes) / len(x.values)
    labels = {at: _short(value, metric) for at, value in np.ndenumerate(values) if np.isfinite(value)}
    size = min(7.0, 105 * cell_inches / max(map(len, labels.values()), default=1))
    if size >= 4.5 and values.size <= MAX_LABELLED_CELLS:
        for (row, column), label in labels.items():
            dark = np.dot(colours(scale(values[row, column]))[:3], (0.3, 0.59, 0.11)) < 0.5
            style: dict[str, Any] = {"size": size, "color": "white" if dark else "black", "in_layout": False}
            axes.text(column + 0.5, row + 0.5, label, ha="center", va="center", **style)
    axes.set(xlim=(0, len(x.values)), ylim=(0, len(y.values)))
    _label_x(axes, x, np.arange(len(x.values)) + 0.5)
    step = -(-len(y.values) // 10) if y.numbers else 1
    axes.set_yticks(
        np.arange(0.5, len(y.values), step), [shorten(tick, 20) for tick in y.ticks.values()][::step]
    )
    axes.grid(False)
    axes.tick_params(length=0, pad=2)
    axes.spines[:].set_visible(False)
    return mesh


def _short(value: float, metric: Metric) -> str:
    return significant(value, 2) if metric.decimals is None else f"{value:z.{min(metric.decimals, 1)}f}"
