"""The figures of a link budget."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tisim.core.wording import BLANK, axis_label
from tisim.metrics.catalog import METRICS
from tisim.report import budget_words as words
from tisim.report.drawing.lettering import name_ticks
from tisim.report.drawing.marks import spans_decades
from tisim.report.drawing.panels import Panels, Plot
from tisim.report.drawing.theme import Styles, ink, series_styles
from tisim.report.figure_settings import FigureSettings
from tisim.report.keys import Key
from tisim.runs.budget.parameters import SPACES
from tisim.runs.budget.store import Budget

LONGEST_WHISKER = 4
"""In lengths of the longest bar. Format 1 has intervals that would leave no room for the bars."""

_APART: dict[str, Any] = {"share_x": "none", "least_width": 1.9}


def budget_plots(budget: Budget, settings: FigureSettings) -> Iterator[Plot]:
    searches = words.searches(budget)
    styles = series_styles(Key.of("predictor", budget.limits["predictor"]), settings)
    if any(np.isfinite(row.limit) for row in searches.pop("users", [])):
        yield _user_limits(budget, settings, styles)
    probes = {name: budget.probes[budget.probes["search"] == name] for name in searches}
    for name, rows in searches.items():
        if SPACES[name].peak in probes[name] and not np.isnan(words.peak_of(rows[0])[0]):
            yield _peaks(probes[name], rows, settings, styles)
    limited = [name for name, rows in searches.items() if any(np.isfinite(row.limit) for row in rows)]
    if limited:
        goals = {name: words.goal_text(searches[name][0]) for name in limited}
        with Panels(settings, {"": ""}, goals, height=0.1 + 0.32 * len(styles), **_APART) as grid:
            for axes, _, name in grid:
                rows = searches[name]
                _bars(axes, rows, styles, [words.multiple_text(row, rows[0]) for row in rows])
        caption = "Each predictor's limit, and that as a multiple of hold's."
        yield Plot("budget", caption + _whiskers(budget.limits.query("search in @limited")), grid.figure)
    if measured := {name: "" for name in searches if probes[name]["mean"].notna().any()}:
        with Panels(settings, {"": ""}, measured, share_y="none", height=1.6, **_APART) as grid:
            for axes, _, name in grid:
                _curves(axes, probes[name], searches[name][0], styles)
            grid.legend(styles)
        caption = "The score at each value tried, on the side that did worse. The dashed line is the target."
        yield Plot("budget curves", caption, grid.figure)


def _user_limits(budget: Budget, settings: FigureSettings, styles: Styles) -> Plot:
    """A panel for each way of sending. The few numbers tried make no curve worth drawing."""
    rows = words.searches(budget)["users"]
    ways = {row.sending: words.way_text(row.sending) for row in rows}
    longest = np.nanmax([(row.limit, row.high) for row in rows])
    with Panels(settings, {"": ""}, ways, height=0.1 + 0.24 * len(styles), least_width=2.6) as grid:
        for axes, _, way in grid:
            own = [row for row in rows if row.sending == way]
            _bars(axes, own, styles, [BLANK] * len(own))
            axes.set(xlabel="Users", xlim=(0, 1.35 * longest or 1))
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    caption = f"The most users {words.condition(rows[0])}."
    return Plot("budget users", caption + _whiskers(budget.limits.query("search == 'users'")), grid.figure)


def _whiskers(limits: pd.DataFrame) -> str:
    return " Whiskers are 95% intervals." if (limits["high"] > limits["low"]).any() else ""


def _bars(axes: Axes, rows: list[Any], styles: Styles, remarks: list[str]) -> None:
    """Each bar ends in its limit as text, and under that its remark."""
    shown, places = words.shown_as(rows[0].search), list(styles)
    limits, lows, highs = np.array([(row.limit, row.low, row.high) for row in rows]).T * shown.scale
    limits = np.nan_to_num(limits)
    highs = highs.clip(max=LONGEST_WHISKER * limits.max())
    ends = np.fmax(limits, highs)
    for row, remark, limit, low, high, end in zip(rows, remarks, limits, lows, highs, ends, strict=True):
        place, style = places.index(row.predictor), styles[row.predictor]
        axes.barh(place, limit, 0.65, color=style["color"], label=style["label"], linewidth=0)
        axes.hlines(place, low, high, color=ink(), linewidth=0.9)
        text = words.limit_text(row) + ("" if remark == BLANK else f"\n{remark}")
        axes.annotate(text, (end, place), (3, 0), textcoords="offset points", va="center", size="small")
    name_ticks(axes.yaxis, range(len(places)), [style["label"] for style in styles.values()])
    axes.set(xlabel=shown.heading, xlim=(0, 1.6 * ends.max() or 1), ylim=(len(places) - 0.5, -0.5))
    axes.grid(False, axis="y")
    ticks = np.asarray(MaxNLocator(4).tick_values(*axes.get_xlim()))
    axes.set_xticks(ticks[ticks <= min(axes.get_xlim()[1], 100 if shown.unit == "%" else np.inf)])


def _curves(axes: Axes, probes: pd.DataFrame, hold: Any, styles: Styles) -> None:
    metric = hold.goal.record
    _along(axes, probes, hold.search, "mean", metric.scale, styles)
    axes.axhline(hold.target * metric.scale, color=ink(), linestyle="--", linewidth=0.8)
    axes.set_ylabel(metric.heading)
    if hold.metric == "stable":
        axes.set_ylim(-5, 105)
    elif hold.target > 0 and spans_decades(probes["mean"][probes["mean"] > 0], metric):
        axes.set_yscale("log", nonpositive="mask")


def _peaks(probes: pd.DataFrame, rows: list[Any], settings: FigureSettings, styles: Styles) -> Plot:
    search = rows[0].search
    peak = str(SPACES[search].peak)
    with Panels(settings, {"": ""}, {"": ""}, y=METRICS[peak].heading, height=1.7) as grid:
        axes = grid.figure.axes[0]
        _along(axes, probes, search, peak, 1, styles)
        for row in rows:
            colour = styles[row.predictor]["color"]
            axes.plot(*words.peak_of(row), marker="o", markersize=9, fillstyle="none", color=colour)
        axes.margins(y=0.1)
        grid.legend(styles)
    caption = f"Quality against the sender's latest sample. Rings mark the best {SPACES[search].quantity}."
    return Plot(f"budget {search}", caption, grid.figure)


def _along(axes: Axes, probes: pd.DataFrame, search: str, column: str, scale: float, styles: Styles) -> None:
    """A curve for each predictor over the values tried."""
    shown = words.shown_as(search)
    for name, style in styles.items():
        value, level = probes.loc[probes["predictor"] == name, ["value", column]].to_numpy(float).T
        axes.plot(value * shown.scale, level * scale, **style, markersize=3)
    tried = probes["value"] * shown.scale
    axes.set(xscale="log", xlim=(tried.min() / 1.2, tried.max() * 1.2))
    axes.set_xlabel(axis_label(SPACES[search].quantity, shown.unit))
