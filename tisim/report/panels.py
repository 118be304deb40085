"""Panels drawn from estimates, as dots or curves, and their places in a figure."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import MaxNLocator

from tisim.report.figure_settings import WIDTH_INCHES
from tisim.report.keys import Key
from tisim.report.labels import Metric
from tisim.report.lettering import fold, inches, points, short_names
from tisim.report.style import grow

Styles = dict[str, dict[str, Any]]
MAX_PANELS = 32
LEAST_PANEL_INCHES = 1.1


class Facets:
    """Labelled groups of titled tables, a panel for each table. Every group starts a new row."""

    def __init__(self, groups: dict[str, dict[str, pd.DataFrame]], width: float = WIDTH_INCHES) -> None:
        """All groups hold the same number of tables. `width` is the figure's, in inches."""
        total = sum(map(len, groups.values()))
        kept = list(groups)[: max(2, MAX_PANELS * len(groups) // total)]
        count = min(total // len(groups), MAX_PANELS // len(kept))
        self.groups = {label: dict(islice(groups[label].items(), count)) for label in kept}
        drawn = count * len(kept)
        self.left_out = f" {drawn} of {total} panels are drawn; the tables hold all." if drawn < total else ""
        self._bands = -(-count // fitting_columns(width))
        self.shape = (self._bands * len(kept), -(-count // self._bands))

    def place(self, grid: np.ndarray) -> Iterator[tuple[Axes, str, str, pd.DataFrame]]:
        """Each panel's axes, group label, title and table. Spare axes are hidden."""
        for block, (label, tables) in zip(np.split(grid, len(self.groups)), self.groups.items(), strict=True):
            for axes in block.flat[len(tables) :]:
                axes.set_visible(False)
            for axes, (title, table) in zip(block.flat, tables.items(), strict=False):
                yield axes, label, title, table


def fitting_columns(width: float) -> int:
    """How many panels stand side by side in a figure of `width` inches."""
    return max(1, int((width - 0.9) / LEAST_PANEL_INCHES))


def width_for(columns: int) -> float:
    """A figure's width in inches, so that few panels are not stretched."""
    return min(WIDTH_INCHES, 1.6 + 2.6 * columns)


def _figure_inches(axes: Axes) -> float:
    return axes.figure.bbox.width / axes.figure.dpi


def panel_inches(axes: Axes) -> float:
    """About how wide the panel will be once laid out."""
    return (_figure_inches(axes) - 0.9) / axes.get_gridspec().ncols  # type: ignore[union-attr]


def set_title(axes: Axes, text: str) -> None:
    """A line per key of a condition, folded to the panel's width."""
    size = points(0.93)
    axes.set_title(fold(text.replace(", ", "\n"), panel_inches(axes), size), size=size)


def _tick_size() -> float:
    return FontProperties(size=mpl.rcParams["xtick.labelsize"]).get_size_in_points()


def name_ticks(names: list[str], room: float) -> list[str]:
    """The names in about two lines of `room` inches, and still different from each other."""
    size = _tick_size()
    per_line = 72 * room / (0.6 * size)
    return [fold(name, room, size) for name in short_names(names, int(1.7 * per_line))]


def _scaled(table: pd.DataFrame, metric: Metric) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean, low and high in the shown unit. A zero rate's bound is not an error bar."""
    mean, low, high = table[["mean", "low", "high"]].to_numpy(float).T * metric.scale
    return mean, low, np.where(table["assumed_burst"] > 0, mean, high)


def spans_decades(means: pd.Series, metric: Metric) -> bool:
    """Whether only a logarithmic scale would show the small values beside the large."""
    return metric.decimals is None and 0 < means.min() < means.max() / 100


def dots(axes: Axes, table: pd.DataFrame, metric: Metric, styles: Styles, labels: list[str]) -> None:
    """A row per predictor, with its mean, its interval and the mean in figures. `labels` name the rows."""
    mean, low, high = _scaled(table, metric)
    rows = [list(styles).index(name) for name in table["predictor"]]
    above: dict[str, Any] = {"xytext": (0, 4), "textcoords": "offset points", "ha": "center"}
    for i, name in enumerate(table["predictor"]):
        axes.plot([low[i], high[i]], [rows[i]] * 2, color=styles[name]["color"])
        axes.plot(mean[i], rows[i], **styles[name], markersize=5)
        axes.annotate(metric.number(mean[i] / metric.scale), (mean[i], rows[i]), size=points(0.8), **above)
    axes.set_yticks(range(len(styles)), name_ticks(labels, min(1.5, 0.25 * _figure_inches(axes))))
    axes.set_ylim(len(styles) - 0.6, -0.8)
    axes.margins(x=0.25)
    axes.xaxis.set_major_locator(MaxNLocator(3 if panel_inches(axes) > 1.5 else 2))


def curves(axes: Axes, table: pd.DataFrame, key: Key, metric: Metric, styles: Styles) -> None:
    """A curve per predictor along `key`, broken where a value is missing. Categories get no lines."""
    means = table["mean"] * metric.scale
    room = max(means.max() - means.min(), 0.25 * means.abs().max()) / 2
    in_view = means.min() - room, means.max() + room  # Longer bars run off the panel, rather than flatten it.
    for slot, (name, style) in enumerate(styles.items()):
        curve = table[table["predictor"] == name].set_index(key.name).reindex(key.values)
        mean, low, high = _scaled(curve, metric)
        # Points stand side by side, so that their bars do not hide each other.
        spread = 0.6 / (len(key.values) - 1) if not key.numbers else 0.05 * (table["margin"] > 0).any()
        x = key.positions + spread * ((slot + 0.5) / len(styles) - 0.5)
        style = style if key.numbers else style | {"linestyle": "none"}
        barred = np.isfinite(low)
        if barred.any():
            ends = np.array([[x, low], [x, high]]).transpose(2, 0, 1)[barred]
            axes.add_collection(
                LineCollection(list(ends), colors=style["color"], linewidths=0.9), autolim=False
            )
            axes.update_datalim(ends.reshape(-1, 2).clip(*in_view), updatex=False)
        axes.plot(x, mean, **style)
    margin = 0.06 if key.numbers else 0.5 / (len(key.values) - 1)
    axes.set_xlim(-margin, 1 + margin)
    label_x(axes, key, key.positions)


def label_x(axes: Axes, key: Key, positions: np.ndarray) -> None:
    """Tick the swept values. Numbers are thinned out where they would touch; names are slanted."""
    size, labels = _tick_size(), short_names(key.ticks.values(), 24)
    widths = [inches(label, size) for label in labels]
    places = (positions - positions[0]) * panel_inches(axes) * 0.75 / np.ptp(axes.get_xlim())
    kept = [0]
    for i in range(1, len(labels)):
        if places[i] - places[kept[-1]] > (widths[i] + widths[kept[-1]]) / 2 + 0.03:
            kept.append(i)
    if key.numbers or len(kept) == len(labels):
        axes.set_xticks(positions[kept], [labels[i] for i in kept])
        return
    line = 1.15 * size / 72
    if places[1] > 1.6 * line and max(widths) < 1.4:
        axes.set_xticks(positions, labels, rotation=45, ha="right", rotation_mode="anchor")
    else:
        step = int(np.ceil(line / places[1]))
        axes.set_xticks(positions[::step], labels[::step], rotation=90)
    place = axes.get_subplotspec()
    if place and place.is_first_col() and place.is_last_row():
        grow(axes.figure, max(widths))  # type: ignore[arg-type]
