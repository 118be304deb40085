"""The figure of a users budget."""

from typing import Any

import numpy as np

from tisim.report import budget_words as words
from tisim.report.document import Document
from tisim.report.lettering import points
from tisim.report.panels import Styles, width_for
from tisim.report.style import legend
from tisim.runs.budget.store import Budget


def add_user_limits(document: Document, budget: Budget, styles: Styles) -> None:
    """A bar for each predictor and way of sending. The few numbers tried make no curve worth drawing."""
    limits = budget.limits[budget.limits["search"] == "users"]
    if limits["limit"].isna().all():
        return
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
