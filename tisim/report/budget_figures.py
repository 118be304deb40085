"""The figures of a link budget."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tisim.report.document import Document
from tisim.report.labels import METRICS, Metric, axis_label
from tisim.report.panels import Styles, spans_decades, width_for
from tisim.report.style import legend, predictor_styles, shorten
from tisim.runs.budget.find import Budget
from tisim.runs.budget.search import BEYOND, FOUND, NONE
from tisim.runs.budget.settings import Goal

_IMPAIRMENTS = {"outage": "outage length", "loss": "loss rate", "delay": "one-way delay"}


def add_figures(
    document: Document, budget: Budget, shown: dict[str, Metric], targets: dict[str, str]
) -> None:
    """`shown` says how each search's limit is written, and `targets` holds its target in words."""
    styles, count = predictor_styles(budget.limits["predictor"]), len(budget.goals)
    document.section("Limits")
    caption = "What each predictor tolerates, and that as a multiple of hold's. Whiskers are 95% intervals."
    size = {"width": width_for(count), "height": 0.85 + 0.3 * len(styles)}
    with document.figure("budget", caption, 1, count, sharey=True, **size) as grid:
        for axes, name in zip(grid[0], budget.goals, strict=True):
            _bars(axes, budget.limits[budget.limits["search"] == name], shown[name], styles)
            axes.set_title(targets[name], size=7.5)
    caption = "The mean at each value tried, on the side that did worse. The dashed line is the target."
    with document.figure("budget curves", caption, 1, count, width=size["width"]) as grid:
        for axes, (name, goal) in zip(grid[0], budget.goals.items(), strict=True):
            _curves(axes, budget.probes[budget.probes["search"] == name], goal, shown[name].scale, styles)
            axes.set_xlabel(axis_label(_IMPAIRMENTS[name], shown[name].unit))
        legend(grid[0, 0].figure, styles)


def _bars(axes: Axes, limits: pd.DataFrame, shown: Metric, styles: Styles) -> None:
    limit, low, high = limits[["limit", "low", "high"]].to_numpy().T * shown.scale
    limit = np.nan_to_num(limit)
    high = np.where(np.isinf(high), limit, high)
    rows = np.arange(len(limits))
    axes.barh(rows, limit, 0.65, color=[styles[name]["color"] for name in limits["predictor"]], linewidth=0)
    axes.hlines(rows, low, high, color="black", linewidth=0.9)
    exact = (limits["verdict"] == FOUND) & (limits["verdict"].iloc[0] == FOUND) & (rows > 0)
    for row, (verdict, multiple) in enumerate(limits[["verdict", "multiple_of_hold"]].to_numpy()):
        label = {FOUND: f"{limit[row]:.4g}", BEYOND: f"> {limit[row]:.4g}", NONE: "none"}.get(
            verdict, "no value"
        )
        if exact.iloc[row]:
            label += f" ({multiple:.1f}\N{MULTIPLICATION SIGN})"
        end = (float(np.fmax(limit[row], high[row])), row)
        axes.annotate(label, end, (3, 0), textcoords="offset points", va="center", size=7)
    axes.set_yticks(rows, [shorten(name, 20) for name in limits["predictor"]])
    axes.set(
        xlabel=shown.label, xlim=(0, 1.5 * np.fmax(limit, high).max() or 1), ylim=(len(rows) - 0.5, -0.5)
    )
    axes.grid(False, axis="y")
    if shown.unit == "%":
        axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(100, axes.get_xlim()[1])])


def _curves(axes: Axes, probes: pd.DataFrame, goal: Goal, scale: float, styles: Styles) -> None:
    metric = METRICS.get(goal.metric, Metric(goal.metric))
    for name, style in styles.items():
        value, mean = probes.loc[probes["predictor"] == name, ["value", "mean"]].to_numpy().T
        axes.plot(value * scale, mean * metric.scale, **style, markersize=3)
    axes.axhline(goal.target * metric.scale, color="black", linestyle="--", linewidth=0.8)
    tried = probes["value"] * scale
    axes.set(xlim=(tried.min() / 1.2, tried.max() * 1.2), ylabel=metric.label)
    axes.set_xscale("log")
    if goal.metric == "stable":
        axes.set_ylim(-5, 105)
    elif goal.target > 0 and spans_decades(probes["mean"][probes["mean"] > 0], metric):
        axes.set_yscale("log", nonpositive="mask")
