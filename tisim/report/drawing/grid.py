"""The one way to draw panels: a grid of them, by row and column, at the width that was asked for.

with Grid(settings, rows=sides, columns=metrics, x="Loss (%)", share_y="col") as grid:
    for axes, side, metric in grid:
        axes.plot(...)
    grid.legend(styles)
return Plot("losses", "A caption.", grid.figure)
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass
from math import ceil
from typing import Any, Literal, NamedTuple, Self

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tisim.report.drawing.export import ThemedFigure
from tisim.report.drawing.lettering import fitting_names, inches, lay_out, points
from tisim.report.drawing.theme import Style, theme
from tisim.report.figure_settings import FONT_SIZE, WIDTH_INCHES, FigureSettings

LEAST_PANEL_INCHES = 1.1
MARGIN_INCHES = 0.9
"""What the lettering at the left of a grid takes."""
LEGEND_LINES, LEGEND_COLUMN_INCHES = 4, 1.6
"""Long labels are cut to keep a legend to so many lines, but not to narrower columns than this."""

Sharing = Literal["all", "row", "col", "none"]


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


def fitting_columns(settings: FigureSettings, least: float = LEAST_PANEL_INCHES) -> int:
    """How many panels of `least` inches fit side by side. Larger letters need larger panels."""
    enlarged = max(1, (settings.font_size or FONT_SIZE) / FONT_SIZE) ** 0.5
    return max(1, int(((settings.width or WIDTH_INCHES) / enlarged - MARGIN_INCHES) / least))


@dataclass
class Grid:
    """Columns that do not fit side by side are wrapped. A label that its neighbour repeats is left out."""

    settings: FigureSettings
    rows: Mapping[Any, str]
    """Each row's key, and the label at its left."""
    columns: Mapping[Any, str]
    """Each column's key, and its title."""
    _: KW_ONLY
    x: str = ""
    y: str = ""
    share_x: Sharing = "all"
    share_y: Sharing = "all"
    height: float = 1.3
    """Of each panel, in inches. The figure is as high as the panels and their lettering need."""
    least_width: float = LEAST_PANEL_INCHES
    width: float | None = None
    """Of the figure, unless the settings give one. By default, few panels are not stretched."""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(theme(self.settings))
            self._build()
            self._theme = stack.pop_all()
        return self

    def _build(self) -> None:
        bands = ceil(len(self.columns) / fitting_columns(self.settings, self.least_width))
        self.shape = bands * len(self.rows), ceil(len(self.columns) / bands)
        self.width = self.settings.width or self.width or min(WIDTH_INCHES, 1.6 + 2.6 * self.shape[1])
        self.height *= max(1.0, points() / FONT_SIZE)
        roomy = 4 + self.shape[0] * (self.height + 1)
        self.figure: Figure = ThemedFigure((self.width, roomy))
        self._panels = self.figure.subplots(*self.shape, squeeze=False, **self._share(is_wrapped=bands > 1))
        self._cells = [
            (axes, row, column)
            for row, block in zip(self.rows, np.split(self._panels, len(self.rows)), strict=True)
            for axes, column in zip(block.flat, self.columns, strict=False)
        ]
        if bands > 1:
            self._share_across_bands()
        for axes, row, column in self:
            axes.set_title(self.columns[column])
            axes.set_xlabel(self.x)
            axes.set_ylabel(f"{self.rows[row]}\n{self.y}".strip())

    def __iter__(self) -> Iterator[tuple[Axes, Any, Any]]:
        """Each panel, with the keys of its row and its column."""
        return iter(self._cells)

    def __exit__(self, error: object, *_: object) -> None:
        with self._theme:
            if not error:
                self._remove_spare_panels()
                self._remove_repeats()
                lay_out(self.figure, self.height)

    def _share(self, is_wrapped: bool) -> dict[str, Any]:
        """Once wrapped, the grid's rows and columns are not the caller's."""
        sharing = {"sharex": self.share_x, "sharey": self.share_y}
        return {axis: "none" if is_wrapped and how != "all" else how for axis, how in sharing.items()}

    def _share_across_bands(self) -> None:
        for how, share in ((self.share_x, Axes.sharex), (self.share_y, Axes.sharey)):
            if how in ("row", "col"):
                firsts: dict[Any, Axes] = {}
                for axes, row, column in self:
                    share(axes, firsts.setdefault(row if how == "row" else column, axes))

    def _remove_spare_panels(self) -> None:
        used = [axes for axes, *_ in self]
        for (row, column), axes in np.ndenumerate(self._panels):
            if axes not in used:
                axes.remove()
                self._panels[row - 1, column].tick_params(labelbottom=True)

    def _remove_repeats(self) -> None:
        panels = {place: axes for place, axes in np.ndenumerate(self._panels) if axes in self.figure.axes}
        titles = {place: axes.get_title() for place, axes in panels.items()}
        x_labels = {place: axes.get_xlabel() for place, axes in panels.items()}
        y_labels = {place: axes.get_ylabel() for place, axes in panels.items()}
        is_common = self.shape[1] > 1 and len(set(x_labels.values())) == 1
        if is_common:
            self.figure.supxlabel(x_labels[0, 0])
        for (row, column), axes in panels.items():
            if titles[row, column] == titles.get((row - 1, column)):
                axes.title.set_text("")
            if is_common or x_labels[row, column] == x_labels.get((row + 1, column)):
                axes.set_xlabel("")
            if y_labels[row, column] == y_labels.get((row, column - 1)):
                axes.set_ylabel("")

    def set_widths(self, *shares: float) -> None:
        """The columns' widths against each other, unless they are wrapped."""
        if len(shares) == self.shape[1]:
            self._panels[0, 0].get_gridspec().set_width_ratios(shares)

    def set_heights(self, *shares: float) -> None:
        """The rows' heights against each other. The first keeps `height`."""
        self._panels[0, 0].get_gridspec().set_height_ratios(np.repeat(shares, self.shape[0] // len(shares)))

    def legend(self, styles: Mapping[Any, Style]) -> None:
        """One legend above all panels, in as many columns as fit."""
        size = points(mpl.rcParams["legend.fontsize"])
        room, handle = self.figure.get_figwidth() - 0.1, 3.4 * size / 72
        least_columns = max(1, min(ceil(len(styles) / LEGEND_LINES), int(room / LEGEND_COLUMN_INCHES)))
        names = [style["label"] for style in styles.values()]
        labels = fitting_names(names, room / least_columns - handle, size)
        widest = max(inches(label, size) for label in labels) + handle
        lines = ceil(len(labels) / max(int(room / widest), 1))
        handles = [Line2D([], [], **style) for style in styles.values()]
        spacing = {"columnspacing": 1.0, "handlelength": 1.8, "handletextpad": 0.5}
        self.figure.legend(
            handles, labels, loc="outside upper center", ncols=ceil(len(labels) / lines), **spacing
        )
        self.figure.set_figheight(self.figure.get_figheight() + lines * 1.6 * size / 72)
