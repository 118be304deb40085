"""The figures of capacity: quality against the packets that it costs, and user by user."""

import numpy as np
from matplotlib.ticker import PercentFormatter

from tisim.report.drawing.comparisons import Comparisons
from tisim.report.drawing.panels import Panels, Plot
from tisim.report.drawing.theme import Styles
from tisim.report.summary import Summary

_QUALITY = ("psnr_all_db", "perceptible_miss_rate")
OF_THE_SENDER = ("scenario.transport.", "perception.")


def trades_packets(summary: Summary) -> bool:
    """Whether the one swept key sets how much the senders send."""
    if len(summary.keys) != 1 or not summary.names[0].startswith(OF_THE_SENDER):
        return False
    sent = summary.select("packets_per_s").groupby(["stream", summary.compare], observed=True)["mean"]
    return bool((sent.nunique() > 1).any())


def packets(drawing: Comparisons) -> Plot | None:
    """A curve for each compared value, with a point for each value of the swept key."""
    summary, key = drawing.summary, drawing.keys[0]
    metrics = {name: summary.metric(name).heading for name in _QUALITY if summary.varies(name)}
    if not (sides := drawing.sides(list(metrics))):
        return None
    with Panels(drawing.settings, metrics, sides, x="Packets a second", share_y="row", height=1.5) as grid:
        for axes, metric, side in grid:
            points = summary.select("packets_per_s", side).merge(
                summary.select(metric, side), on=[key.name, summary.compare], suffixes=("_sent", "")
            )
            for name, style in drawing.styles.items():
                own = points[points[summary.compare] == name]
                axes.plot(own["mean_sent"], own["mean"] * summary.metric(metric).scale, **style)
            axes.set_xscale("log")
        grid.legend(drawing.styles)
    values = ", ".join(map(key.quantity, key.values))
    caption = f"Quality against the packets sent, as the {key.words} takes the values {values}."
    return Plot("quality by packets", caption, grid.figure)


def users(drawing: Comparisons) -> Plot | None:
    """Without swept keys: the distribution of each measure over the users of all runs."""
    summary, rows = drawing.summary, drawing.summary.source.metrics
    spread = rows.groupby(["stream", summary.compare])[list(_QUALITY)].nunique().max()
    metrics = {name: summary.metric(name).heading for name in _QUALITY if spread[name] > 1}
    if not (sides := drawing.sides(list(metrics))):
        return None
    styles: Styles = {name: style | {"marker": ""} for name, style in drawing.styles.items()}
    with Panels(
        drawing.settings, metrics, sides, x="Users, the worst first", share_y="row", height=1.5
    ) as grid:
        for axes, column, side in grid:
            metric = summary.metric(column)
            for name, style in styles.items():
                own = rows[(rows["stream"] == side) & (rows[summary.compare] == name)]
                ranked = np.sort(own[column].dropna() * metric.scale)[:: metric.better]
                steps = np.append(ranked, ranked[-1:])
                axes.plot(np.linspace(0, 1, len(steps)), steps, drawstyle="steps-post", **style)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        grid.legend(styles)
    return Plot("users", "Each user's score, from the worst user to the best, over all runs.", grid.figure)
