"""Predictors side by side: dots for no swept key, curves for one, heat maps for two, facets for more."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tisim.report import panels
from tisim.report.document import Document
from tisim.report.heat_maps import add_heat_maps
from tisim.report.keys import Key
from tisim.report.labels import LOOP, METRICS, SIDES
from tisim.report.panels import Facets
from tisim.report.style import legend, predictor_styles
from tisim.report.summary import Summary


class Comparisons:
    """Adds figures to a document. Panels without any value are left out."""

    def __init__(self, document: Document, summary: Summary) -> None:
        self.document, self.summary = document, summary
        self.styles = predictor_styles(summary.predictors)
        self.keys = sorted(summary.keys, key=lambda key: (not key.numbers, -len(key.values)))
        """The best horizontal axis first."""
        self.bars = f" Bars are 95% intervals over {summary.averaged_over}." if summary.averaged_over else ""

    def add(self, name: str, caption: str, metrics: Sequence[str], curves: bool = True) -> None:
        """Draw `metrics` in the form that suits the number of swept keys.

        Beside the heat maps of two keys, `curves` adds the first metric's curves, which show intervals.
        """
        metrics = list(filter(self.summary.has, metrics))
        if not metrics:
            return
        if len(self.keys) < 2:
            self._side_by_side(name, caption, metrics)
            return
        for metric in metrics:
            if (curves and metric == metrics[0]) or len(self.keys) > 2:
                self._facets(metric)
            if len(self.keys) == 2:
                self._heat_maps(metric)

    def stability_map(self) -> None:
        """With one key, the predictors take the place of the second."""
        if len(self.keys) == 1:
            predictors = Key("predictor", tuple(reversed(self.summary.predictors)))
            facets = Facets({"": {"": self.summary.select("stable")}})
            add_heat_maps(self.document, "stable", facets, self.keys[0], predictors)
        elif self.keys:
            self._heat_maps("stable")

    def _side_by_side(self, name: str, caption: str, metrics: list[str]) -> None:
        """A row per side and a column per metric."""
        streams = [side for side in SIDES if any(side in self.summary.streams(metric) for metric in metrics)]
        layout: dict[str, Any] = {"sharex": True, "sharey": "col", "height": 0.6 + 1.6 * len(streams)}
        if not self.keys:
            layout = {
                "sharex": "col",
                "sharey": True,
                "height": 0.6 + (0.35 + 0.27 * len(self.styles)) * len(streams),
            }
        layout["width"] = panels.width_for(len(metrics))
        with self.document.figure(name, caption + self.bars, len(streams), len(metrics), **layout) as grid:
            for (row, column), axes in np.ndenumerate(grid):
                self._panel(axes, metrics[column], self.summary.select(metrics[column], streams[row]))
                label = grid[0, column].set_title if self.keys else grid[-1, column].set_xlabel
                label(METRICS[metrics[column]].label)
                grid[row, 0].set_ylabel(_side(streams[row]))
            if self.keys:
                self._finish(grid, metrics)

    def _facets(self, name: str) -> None:
        """Curves along the first key, in a panel per side and combination of the other keys."""
        metric, parts = METRICS[name], self.summary.conditions(self.summary.select(name), self.keys[1:])
        facets = Facets(
            {
                _side(stream): {title: part[part["stream"] == stream] for title, part in parts.items()}
                for stream in self.summary.streams(name)
            }
        )
        caption = f"{metric.label} by {self.keys[0].words}.{self.bars}{facets.left_out}"
        height, width = (
            0.8 + facets.shape[0] * (1.3 + 0.13 * len(self.keys)),
            panels.width_for(facets.shape[1]),
        )
        with self.document.figure(
            f"{name} curves", caption, *facets.shape, height=height, width=width, sharey=True
        ) as grid:
            for axes, side, title, part in facets.place(grid):
                self._panel(axes, name, part)
                panels.set_title(axes, title)
                if axes in grid[:, 0]:
                    axes.set_ylabel(f"{side}\n{metric.label}".strip())
            self._finish(grid, [name])

    def _panel(self, axes: Axes, name: str, table: pd.DataFrame) -> None:
        metric = METRICS[name]
        if name == "psnr_gain_db":
            (axes.axhline if self.keys else axes.axvline)(0, color=self.styles["hold"]["color"], linewidth=1)
        if not self.keys:
            panels.dots(axes, table, metric, self.styles)
            return
        panels.curves(axes, table, self.keys[0], metric, self._shown(name))
        if panels.spans_decades(self.summary.select(name)["mean"], metric):
            axes.set_yscale("log")

    def _heat_maps(self, name: str) -> None:
        """A row of predictors per side and combination of any further keys."""
        predictors, groups = list(self._shown(name)), {}
        for stream in self.summary.streams(name):
            parts = self.summary.conditions(self.summary.select(name, stream), self.keys[2:])
            for title, part in parts.items():
                label = "\n".join([_side(stream), *title.split(", ")]).strip()
                groups[label] = {each: part[part["predictor"] == each] for each in predictors}
        if len(predictors) == 1:
            groups = {"": {label: group[predictors[0]] for label, group in groups.items()}}
        add_heat_maps(self.document, name, Facets(groups), *self.keys[:2])

    def _shown(self, metric: str) -> panels.Styles:
        """The predictors to draw: only one, in black, for a metric of the network that all of them share."""
        table = self.summary.select(metric)
        if metric in ("deadline_miss_rate", "late_rate", "loss_rate"):
            levels = table.groupby([*self.summary.names, "stream"], observed=True)["mean"].nunique()
            fullest = table["predictor"].value_counts()
            if (levels == 1).all() and fullest.iloc[0] == len(levels):
                return {str(fullest.index[0]): {"color": "black", "marker": "."}}
        return self.styles

    def _finish(self, grid: np.ndarray, metrics: list[str]) -> None:
        grid[0, 0].figure.supxlabel(self.keys[0].label)
        if any(self._shown(metric) is self.styles for metric in metrics):
            legend(grid[0, 0].figure, self.styles)


def _side(stream: str) -> str:
    return "" if stream == LOOP else SIDES[stream]
