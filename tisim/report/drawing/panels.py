"""The one way to draw panels: a grid of them, by row and column, at the width that was asked for.

with Panels(settings, rows=sides, columns=metrics, x="Loss (%)", share_y="col") as grid:
    for axes, side, metric in grid:
        axes.plot(...)
    grid.legend(styles)
return Plot("losses", "A caption.", grid.figure)
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass
from itertools import product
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
class Panels:
    """Columns that do not fit side by side are wrapped. A label that its neighbour repeats is left out."""

    settings: FigureSettings
    rows: Mapping[Any, str]
    """Each row's key, and the label at its left."""
    columns: Mapping[Any, str]
    """Each column's key, and its title."""
    _: KW_ONLY
    transposed: bool = False
    """Whether the `rows` are drawn across, and the `columns` down. Sharing goes by what is drawn."""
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
        rows, columns = (self.columns, self.rows) if self.transposed else (self.rows, self.columns)
        bands = ceil(len(columns) / fitting_columns(self.settings, self.least_width))
        across = ceil(len(columns) / bands)
        self.shape = bands * len(rows), across
        width = self.settings.width or self.width or min(WIDTH_INCHES, 1.6 + 2.6 * across)
        self.height *= max(1.0, points() / FONT_SIZE)
        self.figure: Figure = ThemedFigure((width, 4 + self.shape[0] * (self.height + 1)))
        self._places = self.figure.add_gridspec(*self.shape)
        self._panels: dict[tuple[int, int], Axes] = {}
        self._cells: list[tuple[Axes, Any, Any]] = []
        firsts: dict[tuple[str, Any], Axes] = {}
        for (down, row), (along, column) in product(enumerate(rows), enumerate(columns)):
            place = down * bands + along // across, along % across
            kin = {"all": None, "row": row, "col": column, "none": place}
            x, y = ("x", kin[self.share_x]), ("y", kin[self.share_y])
            axes = self.figure.add_subplot(self._places[place], sharex=firsts.get(x), sharey=firsts.get(y))
            axes.set(title=columns[column], xlabel=self.x, ylabel=f"{rows[row]}\n{self.y}".strip())
            firsts = {x: axes, y: axes} | firsts
            self._panels[place] = axes
            self._cells.append((axes, column, row) if self.transposed else (axes, row, column))

    def __iter__(self) -> Iterator[tuple[Axes, Any, Any]]:
        """Each panel, with its keys in `rows` and in `columns`."""
        return iter(self._cells)

    def __exit__(self, error: object, *_: object) -> None:
        with self._theme:
            if not error:
                self._remove_repeats()
                lay_out(self.figure, self.height)

    def _remove_repeats(self) -> None:
        """Each pair of neighbours is visited while the one that keeps its label still has it."""
        x_labels = {axes.get_xlabel() for axes in self._panels.values()}
        if self.shape[1] > 1 and len(x_labels) == 1:
            self.figure.supxlabel(x_labels.pop())
            for axes in self._panels.values():
                axes.set_xlabel("")
        for (row, column), axes in self._panels.items():
            if below := self._panels.get((row + 1, column)):
                axes.tick_params(labelbottom=not axes.get_shared_x_axes().joined(axes, below))
                if axes.get_xlabel() == below.get_xlabel():
                    axes.set_xlabel("")
        for (row, column), axes in reversed(self._panels.items()):
            if (above := self._panels.get((row - 1, column))) and axes.get_title() == above.get_title():
                axes.title.set_text("")
            if left := self._panels.get((row, column - 1)):
                axes.tick_params(labelleft=not axes.get_shared_y_axes().joined(axes, left))
                if axes.get_ylabel() == left.get_ylabel():
                    axes.set_ylabel("")

    def set_widths(self, *shares: float) -> None:
        """The columns' widths against each other, unless they are wrapped."""
        if len(shares) == self.shape[1]:
            self._places.set_width_ratios(shares)

    def set_heights(self, *shares: float) -> None:
        """The rows' heights against each other. The first keeps `height`."""
        self._places.set_height_ratios(np.repeat(shares, self.shape[0] // len(shares)))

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
