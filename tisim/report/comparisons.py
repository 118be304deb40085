"""Predictors side by side: dots for no swept key, curves for one, heat maps for two, facets for more."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tisim.report import panels
from tisim.report.document import Document
from tisim.report.heat_maps import add_heat_maps
from tisim.report.keys import Key
from tisim.report.labels import GAIN, LOOP, SIDES, TRAINED_MARK
from tisim.report.panels import Facets
from tisim.report.style import legend, predictor_styles, theme
from tisim.report.summary import Summary

_OF_THE_LINK = ("deadline_miss_rate", "late_rate", "loss_rate")


class Comparisons:
    """Adds figures to a document. Panels without any value are left out."""

    def __init__(self, document: Document, summary: Summary) -> None:
        self.document, self.summary = document, summary
        with theme(document.settings):
            self.styles = predictor_styles(summary.predictors)
        trained = set(summary.rows.loc[summary.rows["trained_on"], "predictor"])
        self.labels = {name: name + TRAINED_MARK * (name in trained) for name in summary.predictors}
        self.keys = sorted(summary.keys, key=lambda key: (not key.numbers, -len(key.values)))
        """The best horizontal axis first."""

    def streams(self, metrics: Sequence[str]) -> list[str]:
        """Those to draw. A metric of a whole loop stands beside each stream's, if there are such."""
        filled = {stream for metric in metrics for stream in self.summary.streams(metric)}
        if filled == {LOOP}:
            return [LOOP]
        wanted = self.document.settings.stream
        return [side for side in SIDES if side in filled - {LOOP} and wanted in (None, side)]

    def _bars(self, metrics: Sequence[str]) -> str:
        drawn = any((self.summary.select(metric)["margin"] > 0).any() for metric in metrics)
        return f" Bars are 95% intervals over {self.summary.averaged_over}." if drawn else ""

    def side_by_side(self, name: str, caption: str, metrics: Sequence[str]) -> None:
        """With at most one key: a panel per side and metric. The metrics go across if they fit."""
        streams = self.streams(metrics)
        if not streams:
            return
        across = len(metrics) <= panels.fitting_columns(self.document.width) - 1
        rows, columns = (len(streams), len(metrics)) if across else (len(metrics), len(streams))
        by_metric = "col" if across else "row"
        layout: dict[str, Any] = {"sharex": True, "sharey": by_metric, "height": 0.6 + 1.45 * rows}
        if not self.keys:
            slots = max(len(self.styles), 3)  # a lower row would clip its label
            height = 0.4 + (0.3 + 0.27 * slots + 0.3 * (not across)) * rows
            layout = {"sharex": by_metric, "sharey": True, "height": height}
        layout["width"] = panels.width_for(columns)
        with self.document.figure(name, caption + self._bars(metrics), rows, columns, **layout) as grid:
            for (side, position), axes in np.ndenumerate(grid if across else grid.T):
                metric, stream = metrics[position], streams[side]
                table = self.summary.select(metric)
                self._panel(axes, metric, table[table["stream"].isin([stream, LOOP])])
                self._label(axes, _side(stream), self.summary.metric(metric).label, across)
            if self.keys:
                self._finish(grid, metrics)

    def _label(self, axes: Axes, side: str, metric: str, across: bool) -> None:
        place = axes.get_subplotspec()
        assert place
        top, left = (metric, side) if across else (side, metric)
        if not self.keys:  # The metric runs along each panel.
            top, left = ("", side) if across else (side, "")
            if place.is_last_row() or not across:
                axes.set_xlabel(metric)
        elif axes.get_gridspec().ncols == 1:  # type: ignore[union-attr]
            top, left = side, metric
            axes.set_title(top if across else "")
        if place.is_first_row():
            axes.set_title(top)
        if place.is_first_col():
            axes.set_ylabel(left)

    def curves(self, name: str) -> None:
        """Curves along the first key, in a panel per side and combination of the other keys."""
        metric, streams = self.summary.metric(name), self.streams([name])
        if not streams:
            return
        parts = self.summary.conditions(self.summary.select(name), self.keys[1:])
        groups = {
            _side(stream): {title: part[part["stream"] == stream] for title, part in parts.items()}
            for stream in streams
        }
        facets = Facets(groups, self.document.width)
        caption = f"{metric.label} by {self.keys[0].words}.{self._bars([name])}{facets.left_out}"
        rows, columns = facets.shape
        size: dict[str, Any] = {
            "height": 0.8 + rows * (1.3 + 0.13 * len(self.keys)),
            "width": panels.width_for(columns),
        }
        with self.document.figure(f"{name} curves", caption, rows, columns, sharey=True, **size) as grid:
            for axes, side, title, part in facets.place(grid):
                self._panel(axes, name, part)
                panels.set_title(axes, title)
                if axes in grid[:, 0]:
                    axes.set_ylabel(f"{side}\n{metric.label}".strip())
            self._finish(grid, [name])

    def _panel(self, axes: Axes, name: str, table: pd.DataFrame) -> None:
        metric = self.summary.metric(name)
        if name == GAIN:
            line = axes.axhline if self.keys else axes.axvline
            line(0, color=self.styles[self.summary.reference]["color"], linewidth=1)
        if not self.keys:
            panels.dots(axes, table, metric, self.styles, list(self.labels.values()))
            return
        panels.curves(axes, table, self.keys[0], metric, self._shown(name))
        if panels.spans_decades(self.summary.select(name)["mean"], metric):
            axes.set_yscale("log")

    def heat_maps(self, name: str) -> None:
        """A row of predictors per side and combination of any further keys. With one key, one map."""
        metric, width = self.summary.metric(name), self.document.width
        if len(self.keys) == 1:
            facets = Facets({"": {"": self.summary.select(name)}}, width)
            rows = Key("predictor", tuple(reversed(self.summary.predictors)))
            add_heat_maps(self.document, name, metric, facets, self.keys[0], rows)
            return
        drawn = set(self.summary.select(name)["predictor"])
        predictors, groups = [each for each in self._shown(name) if each in drawn], {}
        for stream in self.streams([name]):
            parts = self.summary.conditions(self.summary.select(name, stream), self.keys[2:])
            for title, part in parts.items():
                label = "\n".join([_side(stream), *title.split(", ")]).strip()
                groups[label] = {self.labels[each]: part[part["predictor"] == each] for each in predictors}
        if not groups:
            return
        if len(predictors) == 1:
            groups = {"": {label: next(iter(group.values())) for label, group in groups.items()}}
        add_heat_maps(self.document, name, metric, Facets(groups, width - 0.3), *self.keys[:2])

    def _shown(self, metric: str) -> panels.Styles:
        """The predictors to draw: only one, in ink, for a metric of the network that all of them share."""
        table = self.summary.select(metric)
        if metric in _OF_THE_LINK:
            levels = table.groupby([*self.summary.names, "stream"], observed=True)["mean"].nunique()
            fullest = table["predictor"].value_counts()
            if (levels == 1).all() and fullest.iloc[0] == len(levels):
                return {str(fullest.index[0]): {"color": mpl.rcParams["text.color"], "marker": "."}}
        return self.styles

    def _finish(self, grid: np.ndarray, metrics: Sequence[str]) -> None:
        figure = grid[0, 0].figure
        figure.supxlabel(self.keys[0].label)
        if any(self._shown(metric) is self.styles for metric in metrics):
            legend(figure, {self.labels[name]: style for name, style in self.styles.items()})


def _side(stream: str) -> str:
    return "" if stream == LOOP else SIDES[stream]
