"""What goes into a panel: estimates as dots or curves. Intervals are the tables' `low` and `high`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from tisim.metrics.metric import Metric
from tisim.report.drawing.lettering import name_ticks
from tisim.report.drawing.theme import Style, Styles
from tisim.report.keys import Key

ENDS = ["mean", "low", "high"]
_ABOVE: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "bottom", "size": "small"}


def spans_decades(means: pd.Series, metric: Metric) -> bool:
    """Whether only a logarithmic scale would show the small values beside the large."""
    return metric.decimals is None and 0 < means.min() < means.max() / 100


def zero_line(axes: Axes, style: Style, upright: bool) -> None:
    """The series that a panel's differences are taken from."""
    line = axes.axvline if upright else axes.axhline
    line(0, color=style["color"], label=style["label"], linewidth=1, zorder=1.5)


def centre_on_zero(axes: Axes, upright: bool) -> None:
    """Give a panel of differences as much room on either side of its line at zero."""
    axes.update_datalim(-axes.dataLim.get_points(), updatex=upright, updatey=not upright)
    axes.autoscale_view()


def dots(axes: Axes, table: pd.DataFrame, metric: Metric, styles: Styles) -> None:
    """A row for each series, which `table` is indexed by: its mean, its interval and the mean in figures."""
    backing = {
        "facecolor": axes.get_facecolor(),
        "linewidth": 0,
        "pad": 0.3,
    }  # hides a line behind the figures
    for row, (name, style) in enumerate(styles.items()):
        if name in table.index:
            mean, low, high = table.loc[[name], ENDS].to_numpy(float)[0] * metric.scale
            if np.isfinite(low):  # The caps show an interval that is no wider than its marker.
                caps = [[(end, row - 0.15), (end, row + 0.15)] for end in (low, high)]
                bar = LineCollection(
                    [[(low, row), (high, row)], *caps], colors=style["color"], linewidths=0.9
                )
                axes.add_collection(bar)
            axes.plot(mean, row, **style)
            text = metric.number(mean / metric.scale).replace("-", "\N{MINUS SIGN}")
            axes.annotate(text, (mean, row), (0, 3), bbox=backing, zorder=1.8, **_ABOVE)
    name_ticks(axes.yaxis, range(len(styles)), [style["label"] for style in styles.values()])
    axes.set_ylim(len(styles) - 0.6, -0.8)
    axes.margins(x=0.25)
    axes.xaxis.set_major_locator(MaxNLocator(4))


def curves(axes: Axes, table: pd.DataFrame, key: Key, metric: Metric, styles: Styles) -> None:
    """A curve along `key` for each series, which `table` is indexed by. Categories get no lines."""
    means, lengths = table["mean"] * metric.scale, (table["high"] - table["low"]) * metric.scale
    room = np.nanmax([means.max() - means.min(), means.abs().max() / 4, 2 * lengths.median(), 0]) / 2
    in_view = means.min() - room, means.max() + room  # A far longer bar runs off the panel.
    # Points stand side by side, so that their bars do not hide each other.
    spread = 0.06 * (lengths > 0).any() if key.numbers else 0.7 / (len(key.values) - 1)
    drawn = [name for name in styles if name in table.index]
    for slot, name in enumerate(drawn):
        style = styles[name] if key.numbers else styles[name] | {"linestyle": "none"}
        curve = table.loc[[name]].set_index(key.name).reindex(key.values)
        mean, low, high = curve[ENDS].to_numpy(float).T * metric.scale
        x = key.positions + spread * ((slot + 0.5) / len(drawn) - 0.5)
        bars = np.array([[x, low], [x, high]]).transpose(2, 0, 1)[np.isfinite(low)]
        axes.add_collection(LineCollection(list(bars), colors=style["color"], linewidths=0.9), autolim=False)
        axes.update_datalim(bars.reshape(-1, 2).clip(*in_view), updatex=False)
        axes.plot(x, mean, **style)
    margin = 0.07 if key.numbers else 0.5 / (len(key.values) - 1)
    axes.set_xlim(-margin, 1 + margin)
    name_ticks(axes.xaxis, key.positions, list(key.ticks.values()))
