"""The figures of capacity: quality against the packets that it costs, and user by user."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from tisim.report.comparisons import Comparisons
from tisim.report.labels import METRICS, SIDES
from tisim.report.panels import width_for
from tisim.report.style import legend
from tisim.report.summary import Summary

_QUALITY = ("psnr_all_db", "perceptible_miss_rate")
_OF_THE_SENDER = ("scenario.transport.", "perception.")


def trades_packets(summary: Summary) -> bool:
    """Whether the one swept key sets how much the senders send."""
    if len(summary.keys) != 1 or not summary.names[0].startswith(_OF_THE_SENDER):
        return False
    sent = summary.select("packets_per_s").groupby(["stream", "predictor"], observed=True)["mean"]
    return bool((sent.nunique() > 1).any())


def add_packets(drawing: Comparisons) -> None:
    """A curve per predictor, with a point for each value of the swept key."""
    summary, document = drawing.summary, drawing.document
    metrics = list(filter(summary.varies, _QUALITY))
    if not metrics:
        return
    key, streams = summary.keys[0], drawing.streams(metrics)
    values = ", ".join(map(key.quantity, key.values))
    caption = f"Quality against the packets sent, as the {key.words} takes the values {values}."
    layout: dict[str, Any] = {"sharex": True, "sharey": "row", "width": width_for(len(streams))}
    with document.figure("quality by packets", caption, len(metrics), len(streams), **layout) as grid:
        for (row, column), axes in np.ndenumerate(grid):
            metric, stream = METRICS[metrics[row]], streams[column]
            points = summary.select("packets_per_s", stream).merge(
                summary.select(metrics[row], stream), on=[key.name, "predictor"], suffixes=("_sent", "")
            )
            for name, style in drawing.styles.items():
                own = points[points["predictor"] == name]
                axes.plot(own["mean_sent"], own["mean"] * metric.scale, **style)
            _logarithmic_x(axes)
            grid[0, column].set_title(SIDES[stream])
            grid[row, 0].set_ylabel(metric.label)
        _finish(drawing, grid, "Packets a second")


def _logarithmic_x(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def add_users(drawing: Comparisons) -> None:
    """Without swept keys: the distribution of each measure over the users of all runs."""
    summary, document = drawing.summary, drawing.document
    users = summary.source.metrics
    spread = users.groupby(["stream", "predictor"])[list(_QUALITY)].nunique().max()
    metrics = [name for name in _QUALITY if spread[name] > 1]
    if not metrics:
        return
    streams = drawing.streams(metrics)
    caption = "Each user's score, from the worst user to the best, over all runs."
    layout: dict[str, Any] = {"sharex": True, "sharey": "row", "width": width_for(len(streams))}
    with document.figure("users", caption, len(metrics), len(streams), **layout) as grid:
        for (row, column), axes in np.ndenumerate(grid):
            metric, side = METRICS[metrics[row]], users[users["stream"] == streams[column]]
            for name, style in drawing.styles.items():
                scores = side.loc[side["predictor"] == name, metrics[row]].dropna() * metric.scale
                ranked, edges = np.sort(scores)[:: metric.better], np.linspace(0, 1, len(scores) + 1)
                axes.stairs(ranked, edges, baseline=None, color=style["color"], linewidth=1.2)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
            grid[0, column].set_title(SIDES[streams[column]])
            grid[row, 0].set_ylabel(metric.label)
        _finish(drawing, grid, "Users, the worst first")


def _finish(drawing: Comparisons, grid: np.ndarray, label: str) -> None:
    figure = grid[0, 0].figure
    figure.supxlabel(label)
    legend(figure, {drawing.labels[name]: style for name, style in drawing.styles.items()})
