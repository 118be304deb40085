"""The figures of a link budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tisim.report import budget_words as words
from tisim.report.budget_users import add_user_limits
from tisim.report.document import Document
from tisim.report.labels import BLANK, axis_label
from tisim.report.lettering import points
from tisim.report.panels import Styles, name_ticks, spans_decades, width_for
from tisim.report.style import legend, predictor_styles, theme
from tisim.runs.budget.parameters import SPACES
from tisim.runs.budget.store import Budget

PANEL_INCHES = 2.3
LONGEST_WHISKER = 4
"""In lengths of the longest bar. Format 1 has intervals that would leave no room for the bars."""


def add_figures(document: Document, budget: Budget) -> None:
    searches = words.searches(budget)
    with theme(document.settings):
        styles = predictor_styles(budget.limits["predictor"])
    document.section("Limits")
    if searches.pop("users", None):
        add_user_limits(document, budget, styles)
    probes = {name: budget.probes[budget.probes["search"] == name] for name in searches}
    for name, rows in searches.items():
        if SPACES[name].peak in probes[name] and not np.isnan(words.peak_of(rows[0])[0]):
            caption = (
                f"Quality against the sender's latest sample. Rings mark the best {SPACES[name].quantity}."
            )
            with _panels(document, f"budget {name}", caption, 1, 2.4) as (axes,):
                _peaks(axes, probes[name], rows, styles)
                legend(axes.figure, styles)
    if limited := [rows for rows in searches.values() if any(np.isfinite(row.limit) for row in rows)]:
        caption = "Each predictor's limit, and that as a multiple of hold's. Whiskers are 95% intervals."
        with _panels(
            document, "budget", caption, len(limited), 0.85 + 0.3 * len(styles), sharey=True
        ) as grid:
            for axes, rows in zip(grid, limited, strict=True):
                _bars(axes, rows, styles)
    if measured := [name for name in searches if probes[name]["mean"].notna().any()]:
        caption = "The mean at each value tried, on the side that did worse. The dashed line is the target."
        with _panels(document, "budget curves", caption, len(measured), 2.3) as grid:
            for axes, name in zip(grid, measured, strict=True):
                _curves(axes, probes[name], searches[name][0], styles)
            legend(grid[0].figure, styles)


@contextmanager
def _panels(
    document: Document, name: str, caption: str, count: int, height: float, **subplots: Any
) -> Iterator[list[Any]]:
    """So many panels, in as many rows as the width needs, each `height` inches high."""
    rows = -(-count // max(1, int(document.width / PANEL_INCHES)))
    columns = -(-count // rows)
    with document.figure(
        name, caption, rows, columns, width=width_for(columns), height=rows * height, **subplots
    ) as grid:
        for spare in grid.flat[count:]:
            spare.set_visible(False)
        yield list(grid.flat[:count])


def _bars(axes: Axes, rows: list[Any], styles: Styles) -> None:
    hold, shown = rows[0], words.shown_as(rows[0].search)
    limit, low, high = np.array([(row.limit, row.low, row.high) for row in rows]).T * shown.scale
    limit, places = np.nan_to_num(limit), np.arange(len(rows))
    high = high.clip(max=LONGEST_WHISKER * limit.max())
    axes.barh(places, limit, 0.65, color=[styles[row.predictor]["color"] for row in rows], linewidth=0)
    axes.hlines(places, low, high, color="black", linewidth=0.9)
    ends = np.fmax(limit, high)
    for place, row in enumerate(rows):
        label, multiple = words.limit_text(row), words.multiple_text(row, hold)
        if multiple != BLANK:
            label += f"\n{multiple}"
        axes.annotate(
            label, (ends[place], place), (3, 0), textcoords="offset points", va="center", size=points(0.875)
        )
    axes.set_yticks(places, name_ticks([row.predictor for row in rows], 1.0))
    axes.set(xlabel=shown.label, xlim=(0, 1.6 * ends.max()), ylim=(len(rows) - 0.5, -0.5))
    axes.set_title(words.goal_text(hold), size=points(0.95))
    axes.grid(False, axis="y")
    ticks = np.asarray(MaxNLocator(4).tick_values(*axes.get_xlim()))
    axes.set_xticks(ticks[ticks <= min(axes.get_xlim()[1], 100 if shown.unit == "%" else np.inf)])


def _curves(axes: Axes, probes: pd.DataFrame, hold: Any, styles: Styles) -> None:
    metric = words.metric_named(hold.metric)
    _along(axes, probes, hold.search, "mean", metric.scale, styles)
    axes.axhline(hold.target * metric.scale, color="black", linestyle="--", linewidth=0.8)
    axes.set_ylabel(metric.label)
    if hold.metric == "stable":
        axes.set_ylim(-5, 105)
    elif hold.target > 0 and spans_decades(probes["mean"][probes["mean"] > 0], metric):
        axes.set_yscale("log", nonpositive="mask")


def _peaks(axes: Axes, probes: pd.DataFrame, rows: list[Any], styles: Styles) -> None:
    search = rows[0].search
    peak = str(SPACES[search].peak)
    _along(axes, probes, search, peak, 1, styles)
    for row in rows:
        colour = styles[row.predictor]["color"]
        axes.plot(*words.peak_of(row), marker="o", markersize=9, fillstyle="none", color=colour)
    axes.set_ylabel(words.metric_named(peak).label)
    axes.margins(y=0.1)


def _along(axes: Axes, probes: pd.DataFrame, search: str, column: str, scale: float, styles: Styles) -> None:
    """A curve per predictor over the values tried."""
    shown = words.shown_as(search)
    for name, style in styles.items():
        value, level = probes.loc[probes["predictor"] == name, ["value", column]].to_numpy(float).T
        axes.plot(value * shown.scale, level * scale, **style, markersize=3)
    tried = probes["value"] * shown.scale
    axes.set_xscale("log")
    axes.set(
        xlim=(tried.min() / 1.2, tried.max() * 1.2), xlabel=axis_label(SPACES[search].quantity, shown.unit)
    )
