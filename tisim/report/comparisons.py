"""Predictors side by side: dots for no swept key, curves for one, heat maps for two, facets for more."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tisim.report import panels
from tisim.report.document import Document
from tisim.report.keys import Key
from tisim.report.labels import LOOP, METRICS, SIDES
from tisim.report.style import legend, predictor_styles, stacked
from tisim.report.summary import Summary

MAX_FACETS = 24
MAX_COLUMNS = 4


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

    def _side_by_side(self, name: str, caption: str, metrics: list[str]) -> None:
        """A row per side and a column per metric."""
        streams = [side for side in SIDES if any(side in self.summary.streams(metric) for metric in metrics)]
        height = 0.6 + len(streams) * (1.6 if self.keys else 0.35 + 0.27 * len(self.styles))
        shared = {"sharex": True} if self.keys else {"sharex": "col", "sharey": True}
        with self.document.figure(
            name,
            caption + self.bars,
            len(streams),
            len(metrics),
            height=height,
            width=panels.width_for(len(metrics)),
            **shared,
        ) as grid:
            for (row, column), axes in np.ndenumerate(grid):
                table, metric = self.summary.select(metrics[column], streams[row]), METRICS[metrics[column]]
                scale = (
                    "log"
                    if panels.spans_decades(self.summary.select(metrics[column])["mean"], metric)
                    else "linear"
                )
                if self.keys:
                    panels.curves(axes, table, self.keys[0], metric, self._shown(metrics[column]))
                    axes.set_yscale(scale)
                else:
                    panels.dots(axes, table, metric, self.styles)
                (grid[0, column].set_title if self.keys else grid[-1, column].set_xlabel)(metric.label)
                if streams[row] != LOOP:
                    grid[row, 0].set_ylabel(SIDES[streams[row]])
            if self.keys:
                grid[0, 0].figure.supxlabel(self.keys[0].label)
                self._legend(grid, metrics)

    def _facets(self, name: str) -> None:
        """Curves along the first key, in a panel per side and combination of the other keys."""
        metric, styles = METRICS[name], self._shown(name)
        facets = list(self.summary.conditions(self.summary.select(name), self.keys[1:]).items())
        caption = f"{metric.label} by {self.keys[0].words}.{self.bars}{_left_out(facets)}"
        facets, streams = facets[:MAX_FACETS], self.summary.streams(name)
        bands, columns = _wrap(len(facets))
        rows = bands * len(streams)
        height = 0.8 + rows * (1.3 + 0.13 * len(self.keys))
        with self.document.figure(
            f"{name} curves",
            caption,
            rows,
            columns,
            height=height,
            width=panels.width_for(columns),
            sharey=True,
        ) as grid:
            for (row, column), axes in np.ndenumerate(grid):
                stream, slot = streams[row // bands], row % bands * columns + column
                if slot >= len(facets):
                    axes.set_visible(False)
                    continue
                title, table = facets[slot]
                panels.curves(axes, table[table["stream"] == stream], self.keys[0], metric, styles)
                axes.set_title(stacked(title), size=7.5)
                grid[row, 0].set_ylabel(
                    metric.label if stream == LOOP else f"{SIDES[stream]}\n{metric.label}"
                )
            if panels.spans_decades(self.summary.select(name)["mean"], metric):
                grid[0, 0].set_yscale("log")
            grid[0, 0].figure.supxlabel(self.keys[0].label)
            self._legend(grid, [name])

    def _heat_maps(self, name: str) -> None:
        """A map over the first two keys, per side, predictor and combination of any other keys."""
        table, predictors = self.summary.select(name), list(self._shown(name))
        groups = {
            "\n".join(filter(None, ["" if stream == LOOP else SIDES[stream], stacked(title)])): part
            for stream in self.summary.streams(name)
            for title, part in self.summary.conditions(
                table[table["stream"] == stream], self.keys[2:]
            ).items()
        }
        if len(predictors) == 1:
            maps = [[(title, part[part["predictor"] == predictors[0]]) for title, part in groups.items()]]
            self._draw_maps(name, maps, [""], *self.keys[:2])
        else:
            maps = [
                [(each, part[part["predictor"] == each]) for each in predictors] for part in groups.values()
            ]
            self._draw_maps(name, maps, list(groups), *self.keys[:2])

    def stability_map(self) -> None:
        """With one key, the predictors take the place of the second."""
        if len(self.keys) == 1:
            predictors = Key("predictor", tuple(reversed(self.summary.predictors)))
            self._draw_maps("stable", [[("", self.summary.select("stable"))]], [""], self.keys[0], predictors)
        elif self.keys:
            self._heat_maps("stable")

    def _draw_maps(
        self, name: str, maps: list[list[tuple[str, pd.DataFrame]]], labels: list[str], x: Key, y: Key
    ) -> None:
        """`maps` holds a group of titled panels for each of `labels`. Each group starts a new row."""
        metric = METRICS[name]
        caption = f"{metric.label} by {x.words} and {y.words}. Brighter is better; a blank has no value."
        caption += _left_out([panel for group in maps for panel in group])
        maps = [group[:MAX_FACETS] for group in maps[: max(1, MAX_FACETS // len(maps[0]))]]
        bands, columns = _wrap(len(maps[0]))
        rows = bands * len(maps)
        height = 0.55 + rows * (0.35 + min(2.0, max(0.9, 0.24 * len(y.values))))
        scale = panels.colour_scale(self.summary.select(name)["mean"], metric)
        with self.document.figure(
            f"{name} map", caption, rows, columns, height=height, width=panels.width_for(columns)
        ) as grid:
            for (row, column), axes in np.ndenumerate(grid):
                group, slot = maps[row // bands], row % bands * columns + column
                if slot >= len(group):
                    axes.set_visible(False)
                    continue
                mesh = panels.heat_map(axes, group[slot][1], x, y, metric, scale)
                axes.set_title(stacked(group[slot][0]))
                axes.tick_params(labelleft=column == 0)
                grid[row, 0].set_ylabel(f"{labels[row // bands]}\n{y.label}".strip(), size=7.5)
            figure = grid[0, 0].figure
            figure.supxlabel(x.label)
            bar = figure.colorbar(
                mesh, ax=grid, label=metric.label, aspect=12 * rows, fraction=0.04, pad=0.02
            )
            bar.outline.set_visible(False)
            bar.solids.set_rasterized(False)

    def _shown(self, metric: str) -> panels.Styles:
        """The predictors to draw: only one, in black, for a metric of the network that all of them share."""
        table = self.summary.select(metric)
        if metric in ("deadline_miss_rate", "late_rate", "loss_rate"):
            levels = table.groupby([*self.summary.names, "stream"], observed=True)["mean"].nunique()
            fullest = table["predictor"].value_counts()
            if (levels == 1).all() and fullest.iloc[0] == len(levels):
                return {str(fullest.index[0]): {"color": "black", "marker": "."}}
        return self.styles

    def _legend(self, grid: np.ndarray, metrics: list[str]) -> None:
        if any(self._shown(metric) is self.styles for metric in metrics):
            legend(grid[0, 0].figure, self.styles)


def _wrap(count: int) -> tuple[int, int]:
    """Rows and columns for `count` panels."""
    rows = 1 if count <= MAX_COLUMNS + 1 else -(-count // MAX_COLUMNS)
    return rows, -(-count // rows)


def _left_out(facets: list) -> str:
    return (
        f" At most {MAX_FACETS} panels are drawn; the tables hold the rest."
        if len(facets) > MAX_FACETS
        else ""
    )
