"""Panels drawn from estimates, as dots or curves, and their places in a figure."""

import textwrap
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tisim.report.keys import Key
from tisim.report.labels import Metric
from tisim.report.style import WIDTH_INCHES, shorten

Styles = dict[str, dict[str, Any]]
MAX_PANELS = 32
MAX_COLUMNS = 5


class Facets:
    """Labelled groups of titled tables, a panel for each table. Every group starts a new row."""

    def __init__(self, groups: dict[str, dict[str, pd.DataFrame]]) -> None:
        """All groups hold the same number of tables."""
        total = sum(map(len, groups.values()))
        kept = list(groups)[: max(2, MAX_PANELS * len(groups) // total)]
        count = min(total // len(groups), MAX_PANELS // len(kept))
        self.groups = {label: dict(islice(groups[label].items(), count)) for label in kept}
        drawn = count * len(kept)
        self.left_out = f" {drawn} of {total} panels are drawn; the tables hold all." if drawn < total else ""
        self._bands = 1 if count <= MAX_COLUMNS else -(-count // (MAX_COLUMNS - 1))
        self.shape = (self._bands * len(kept), -(-count // self._bands))

    def place(self, grid: np.ndarray) -> Iterator[tuple[Axes, str, str, pd.DataFrame]]:
        """Each panel's axes, group label, title and table. Spare axes are hidden."""
        for block, (label, tables) in zip(np.split(grid, len(self.groups)), self.groups.items(), strict=True):
            for axes in block.flat[len(tables) :]:
                axes.set_visible(False)
            for axes, (title, table) in zip(block.flat, tables.items(), strict=False):
                yield axes, label, title, table


def width_for(columns: int) -> float:
    """A figure's width in inches, so that few panels are not stretched."""
    return min(WIDTH_INCHES, 1.6 + 2.6 * columns)


def panel_inches(axes: Axes) -> float:
    """About how wide the panel will be once laid out."""
    figure = axes.get_figure(root=True)
    assert figure
    return (figure.get_figwidth() - 0.9) / axes.get_gridspec().ncols  # type: ignore[union-attr]


def set_title(axes: Axes, text: str) -> None:
    """A line per key of a condition, folded to the panel's width."""
    width = int(14 * panel_inches(axes))
    lines = text.replace(", ", "\n").splitlines()
    axes.set_title("\n".join(textwrap.fill(shorten(line, 2 * width), width) for line in lines), size=7.5)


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
        # Points stand side by side, so that their bars do not hide each other.
        spread = 0.6 / (len(key.values) - 1) if not key.numbers else 0.05 * (table["margin"] > 0).any()
        x = key.positions + spread * ((slot + 0.5) / len(styles) - 0.5)
        style = style if key.numbers else style | {"linestyle": "none"}
        if np.isfinite(low).any():
            axes.vlines(x, low, high, color=style["color"], linewidth=0.9)
        axes.plot(x, mean, **style)
    margin = 0.06 if key.numbers else 0.5 / (len(key.values) - 1)
    axes.set_xlim(-margin, 1 + margin)
    label_x(axes, key, key.positions)


def label_x(axes: Axes, key: Key, positions: np.ndarray) -> None:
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
