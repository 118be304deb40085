"""The compared values side by side: dots for no further key, curves for one, heat maps for two."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from tisim.core.trace import STREAMS
from tisim.metrics.catalog import GAIN
from tisim.metrics.metric import Metric
from tisim.report.drawing import marks
from tisim.report.drawing.heat_maps import heat_maps
from tisim.report.drawing.lettering import short_names
from tisim.report.drawing.panels import Panels, Plot, fitting_columns
from tisim.report.drawing.theme import Styles, ink, series_styles
from tisim.report.figure_settings import DIFFERENCES, FigureSettings
from tisim.report.keys import Key
from tisim.report.labels import LOOP, SIDES, TRAINED_MARK, listing, shorten
from tisim.report.summary import Summary
from tisim.statistics import MISS_RATES

MAX_PANELS = 32
CLOSE = 0.1
"""Values are close if they differ by at most this share of their gain over the reference."""

_OF_THE_LINK = ("deadline_miss_rate", "late_rate", "loss_rate")


class Comparisons:
    """Figures of a summary's estimates. Each is None if no panel would have a value."""

    def __init__(self, summary: Summary, settings: FigureSettings) -> None:
        self.summary, self.settings = summary, settings
        trained = summary.rows.loc[summary.rows["trained_on"], summary.compare]
        self.styles = series_styles(summary.compared, settings, dict.fromkeys(trained, TRAINED_MARK))
        self.keys = sorted(summary.keys, key=lambda key: (not key.numbers, -len(key.values)))
        """The best horizontal axis first."""

    @cached_property
    def close(self) -> list[str]:
        """The most values whose differences would not show beside their gain; the best such, or none."""
        summary = self.summary
        if not (summary.measure and summary.compares):
            return []
        gains = summary.differences(summary.measure).set_index(summary.compare)["mean"].dropna()
        merits = (gains * summary.metric(summary.measure).better).sort_values(ascending=False)
        groups = [merits[(top - merits).between(0, CLOSE * abs(top))] for top in merits]
        largest = max((group for group in groups if group.nunique() > 1), key=len, default=merits[:0])
        return [value for value in summary.compared.values if value in largest.index]

    @cached_property
    def _differences(self) -> pd.DataFrame:
        summary = self.summary
        table = summary.differences(str(summary.measure), self.close[0], [*summary.names, "stream"])
        return table[table[summary.compare].isin(self.close) & table["mean"].notna()]

    def table(self, name: str) -> pd.DataFrame:
        """The estimates of a metric, or the `DIFFERENCES`. The bound on a rate of zero is no interval."""
        table = self._differences if name == DIFFERENCES else self.summary.select(name)
        return table.assign(low=table["low"].mask(table["mean"] == 0)) if name in MISS_RATES else table

    def zero(self, name: str) -> str | None:
        """The value that a panel's differences are taken from."""
        return self.close[0] if name == DIFFERENCES else self.summary.reference if name == GAIN else None

    def metric(self, name: str) -> Metric:
        if not (zero := self.zero(name)):
            return self.summary.metric(name)
        label = shorten(self.styles[zero]["label"], 28)
        if name == GAIN:
            return replace(self.summary.metric(GAIN), label=f"gain over {label}")
        measure = self.summary.metric(str(self.summary.measure))
        return replace(measure, label=f"difference from {label}", decimals=measure.decimals and 3)

    def sides(self, metrics: Sequence[str]) -> dict[str, str]:
        """The streams to draw, with their labels. A metric of a whole loop stands beside each stream's."""
        filled = {stream for name in metrics for stream in self.table(name)["stream"]}
        if filled == {LOOP}:
            return {LOOP: ""}
        return {
            side: SIDES[side] for side in STREAMS if side in filled and self.settings.stream in (None, side)
        }

    def detail(self, name: str, wanted: pd.DataFrame | None) -> pd.DataFrame:
        """As `Summary.detail`, for the sender that the settings choose."""
        table, stream = self.summary.detail(name, wanted), self.settings.stream
        return table[table["stream"] == stream] if stream and not table.empty else table

    def side_by_side(self, name: str, caption: str, metrics: Sequence[str]) -> Plot | None:
        """With at most one key: a panel for each side and metric. The metrics go across if they fit."""
        if not (sides := self.sides(metrics)):
            return None
        labels = {metric: self.metric(metric).heading for metric in metrics}
        across = 1 < len(metrics) < fitting_columns(self.settings)
        if self.keys:
            layout: dict[str, Any] = {"x": self.keys[0].label, "share_y": "col" if across else "row"}
            series = {metric: self._series(metric) for metric in metrics}
        else:  # A panel of differences that has a row of the grid to itself lists only the close values.
            close = {value: style for value, style in self.styles.items() if across or value in self.close}
            series = {metric: close if metric == DIFFERENCES else self.styles for metric in metrics}
            heights = [max(0.75, 0.1 + 0.25 * len(styles)) for styles in series.values()]
            layout = {"share_x": "col" if across else "row", "share_y": "row", "height": heights[0]}
        with Panels(self.settings, sides, labels, transposed=not across, **layout) as grid:
            for axes, side, metric in grid:
                self._panel(axes, metric, self.table(metric), side, series[metric])
                if not self.keys:
                    axes.set(xlabel=labels[metric], **{"title" if across else "ylabel": ""})
            if self.keys:
                self._legend(grid)
            elif not across:
                grid.set_heights(*heights)
        return Plot(name, caption + self._bars(metrics), grid.figure)

    def curves(self, name: str) -> Plot | None:
        """Curves along the first key, in a panel for each side and combination of the other keys."""
        if not (sides := self.sides([name])):
            return None
        label, parts = self.metric(name).heading, self.summary.conditions(self.table(name), self.keys[1:])
        titles, left_out = _at_most({title: title.replace(", ", "\n") for title in parts}, len(sides))
        with Panels(self.settings, sides, titles, x=self.keys[0].label, y=label) as grid:
            for axes, side, title in grid:
                self._panel(axes, name, parts[title], side, self._series(name))
            self._legend(grid)
        caption = f"{label} by {self.keys[0].words}.{self._bars([name])}{left_out}"
        return Plot(f"{name} curves", caption, grid.figure)

    def heat_maps(self, name: str) -> Plot | None:
        """With two keys, a map for each side and compared value. With one, the compared values go down."""
        if not (sides := self.sides([name])):
            return None
        table, compare = self.table(name), self.summary.compare
        labels = {key: own["label"] for key, own in self._series(name).items() if key in set(table[compare])}
        table = table[table[compare].isin(labels)]
        x, y = [*self.keys, Key(compare, tuple(labels))][:2]
        y_ticks = list((labels if y.name == compare else y.ticks).values())
        if y.name == compare or len(labels) == 1:
            rows, columns, left_out = {"": ""}, sides, ""
            tables = {("", side): table[table["stream"] == side] for side in sides}
        else:
            titles = dict(zip(labels, short_names(labels.values(), 36), strict=True))
            rows, (columns, left_out) = sides, _at_most(titles, len(sides))
            tables = {
                (side, value): table[(table["stream"] == side) & (table[compare] == value)]
                for side, value in product(rows, columns)
            }
        metric = self.metric(name)
        caption = f"{metric.heading} by {x.words} and {y.words}. Brighter is better; a blank has no value."
        figure = heat_maps(self.settings, rows, columns, tables, metric, x, y, y_ticks)
        return Plot(f"{name} map", caption + left_out, figure)

    def _panel(self, axes: Axes, name: str, table: pd.DataFrame, side: str, styles: Styles) -> None:
        table = table[table["stream"].isin([side, LOOP])].set_index(self.summary.compare)
        if zero := self.zero(name):
            marks.zero_line(axes, self.styles[zero], upright=not self.keys)
        if self.keys:
            marks.curves(axes, table, self.keys[0], self.metric(name), styles)
            if not zero and marks.spans_decades(self.table(name)["mean"], self.metric(name)):
                axes.set_yscale("log")
        else:
            marks.dots(axes, table, self.metric(name), styles)
        if name == DIFFERENCES:
            marks.centre_on_zero(axes, upright=not self.keys)

    def _series(self, name: str) -> Styles:
        """Only one, in the colour of text, for a metric of the network that all compared values share."""
        table = self.table(name)
        if name in _OF_THE_LINK:
            levels = table.groupby([*self.summary.names, "stream"], observed=True)["mean"].nunique()
            counts = table[self.summary.compare].value_counts()
            if (levels == 1).all() and counts.iloc[0] == len(levels):
                return {str(counts.index[0]): {"label": "all", "color": ink(), "marker": "."}}
        return self.styles

    def _legend(self, grid: Panels) -> None:
        """Of the compared values that were drawn, if any."""
        drawn = {line.get_label() for axes, *_ in grid for line in axes.lines}
        if styles := {value: style for value, style in self.styles.items() if style["label"] in drawn}:
            grid.legend(styles)

    def _bars(self, metrics: Sequence[str]) -> str:
        worst = [self.metric(name).label for name in metrics if self.metric(name).is_worst_case]
        of_worst = f" The worst run is shown for {listing(worst)}." * bool(
            worst and self.summary.averaged_over
        )
        table = pd.concat(map(self.table, metrics))
        if not (table["high"] > table["low"]).any():
            return of_worst
        lacking = " A point without a bar has no interval." if table["low"].isna().any() else ""
        return f" Bars are 95% intervals over {self.summary.averaged_over}.{lacking}{of_worst}"


def _at_most(columns: dict[str, str], rows: int) -> tuple[dict[str, str], str]:
    """As many columns as a figure can hold, and a sentence if that is not all."""
    kept = dict(islice(columns.items(), MAX_PANELS // rows))
    drawn, total = rows * len(kept), rows * len(columns)
    return kept, f" {drawn} of {total} panels are drawn; the tables hold all." if drawn < total else ""
