"""The figures of a users budget."""

from typing import Any

import numpy as np
import pandas as pd

from tisim.report import budget_words as words
from tisim.report.document import Document
from tisim.report.lettering import points
from tisim.report.panels import Styles, width_for
from tisim.report.style import legend
from tisim.runs.budget.settings import Goal
from tisim.runs.budget.store import Budget


def add_user_figures(document: Document, budget: Budget, styles: Styles) -> None:
    limits, probes = (table[table["search"] == "users"] for table in (budget.limits, budget.probes))
    if limits["limit"].notna().any():
        _limits(document, limits, styles)
    if probes["mean"].notna().any():
        _curves(document, probes, next(limits.itertuples()), styles)


def _limits(document: Document, limits: pd.DataFrame, styles: Styles) -> None:
    ways = list(limits["sending"].unique())
    rows: list[Any] = list(limits.itertuples())
    caption = f"The most users {words.condition(rows[0])}. Whiskers are 95% intervals."
    size: dict[str, Any] = {"width": width_for(2), "height": 0.9 + 0.17 * (len(limits) + len(ways))}
    with document.figure("budget users", caption, **size) as grid:
        axes, thickness = grid[0, 0], 1 / (len(styles) + 1)
        for row in rows:
            place = ways.index(row.sending) + thickness * (list(styles).index(row.predictor) + 1) - 0.5
            length = np.nan_to_num(row.limit)
            axes.barh(place, length, 0.9 * thickness, color=styles[row.predictor]["color"], linewidth=0)
            axes.hlines(place, row.low, row.high, color="black", linewidth=0.9)
            end = np.fmax(length, row.high), place
            label = words.limit_text(row)
            axes.annotate(label, end, (3, 0), textcoords="offset points", va="center", size=points(0.875))
        axes.set_yticks(range(len(ways)), [words.way_text(way) for way in ways])
        longest = limits[["limit", "high"]].max().max()
        axes.set(xlabel="Users", xlim=(0, 1.25 * longest), ylim=(len(ways) - 0.5, -0.5))
        axes.grid(False, axis="y")
        legend(axes.figure, {name: {"color": own["color"], "linewidth": 5} for name, own in styles.items()})


def _curves(document: Document, probes: pd.DataFrame, first: Any, styles: Styles) -> None:
    metric, goal = words.metric_named(first.metric), Goal(first.metric, first.target)
    ways = list(probes["sending"].unique())
    caption = (
        f"The score that {words.share_text(first)} of the users meet. The dashed line is the target. "
        "Scoring stops once too many have missed it, so the true score at a hollow point may be worse."
    )
    columns = min(len(ways), 2 if document.width > 4 else 1)
    rows = -(-len(ways) // columns)
    with document.figure("budget users curves", caption, rows, columns, width=width_for(columns)) as grid:
        for axes, way in zip(grid.flat, ways, strict=False):
            for name, style in styles.items():
                own = probes[(probes["sending"] == way) & (probes["predictor"] == name)]
                users, score = own["value"], own["mean"] * metric.scale
                passes = goal.sign * (own["mean"] - goal.target) >= 0
                axes.plot(users[passes], score[passes], **style)
                axes.plot(users[~passes], score[~passes], **style | {"linestyle": "none"}, fillstyle="none")
            axes.axhline(goal.target * metric.scale, color="black", linestyle="--", linewidth=0.8)
            axes.set_title(words.way_text(way).capitalize())
            axes.locator_params(axis="x", integer=True, nbins=5)
        for spare in grid.flat[len(ways) :]:
            spare.set_visible(False)
        figure = grid[0, 0].figure
        figure.supxlabel("Users")
        figure.supylabel(metric.label)
        legend(figure, styles)
