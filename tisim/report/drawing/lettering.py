"""Text that fits its place in a figure, however long the names in it."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import lru_cache
from os.path import commonprefix

import matplotlib as mpl
import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import LogFormatter, LogLocator, NullLocator

from tisim.core.wording import significant
from tisim.report.labels import shorten

MOST_LINES = 3
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}\d.e%]*")


def points(size: str | float = "medium") -> float:
    """A font size such as "small", in points."""
    return FontProperties(size=size).get_size_in_points()


def inches(text: str, size: float) -> float:
    """The width of the longest line."""
    font = FontProperties(size=size)
    return max((_line_inches(line, font, findfont(font)) for line in text.splitlines()), default=0.0)


@lru_cache(4096)
def _line_inches(line: str, font: FontProperties, file: str) -> float:
    """The font's `file` is part of the cache's key, since the style in force decides what "serif" means."""
    return text_to_path.get_text_width_height_descent(line, font, False)[0] / 72


def fold(text: str, room: float, size: float) -> str:
    """Break each line so that it is at most `room` inches wide. One that would take many is cut first."""
    return "\n".join(_fold_line(line, room, size) for line in text.splitlines())


def _fold_line(line: str, room: float, size: float) -> str:
    full = inches(line, size)
    if full <= room:
        return line
    for width in range(int(len(line) * room / full) + 2, 3, -1):
        folded = _wrapped(shorten(line, MOST_LINES * width), width)
        if inches(folded, size) <= room:
            return folded
    return shorten(line, 4)


def _wrapped(line: str, width: int) -> str:
    """A line may also break after _ or /, which a tab marks meanwhile. A unit in brackets stays whole."""
    marked = re.sub(r"([_/])(?![^( ]*\))", "\\1\t", line).replace(" (", "\N{NO-BREAK SPACE}(")
    folded = textwrap.fill(marked, width, expand_tabs=False, replace_whitespace=False)
    return folded.replace("\t", "").replace("\N{NO-BREAK SPACE}", " ")


def short_names(names: Iterable[str], width: int) -> list[str]:
    """The names in at most `width` characters each, and still different from each other."""
    names = list(names)
    for shortened in (
        [shorten(name, width) for name in names],
        [_around_difference(name, names, width) for name in names],
    ):
        if len(set(shortened)) == len(set(names)):
            return shortened
    return [f"{shorten(name, width - 4)} #{number}" for number, name in enumerate(names, 1)]


def _around_difference(name: str, names: list[str], width: int) -> str:
    """The stretch of `name` that starts just before it parts from the name most like it."""
    if len(name) <= width:
        return name
    starts = [commonprefix([name, other]) for other in names if other != name]  # noqa: RUF071 (no paths)
    shared = max(map(len, starts), default=0)
    start = max(0, shared - width // 3)
    rest = ("…" if start else "") + name[start:]
    return rest if len(rest) <= width else rest[: width - 1] + "…"


def fitting_names(names: Sequence[str], room: float, size: float, lines: int = 1) -> list[str]:
    """The names in at most so many `lines` of `room` inches, and still different from each other."""
    for width in range(min(60, max(8, int(lines * room * 72 / (0.5 * size)))), 7, -2):
        folded = [fold(name, room, size) for name in short_names(names, width)]
        if all(name.count("\n") < lines for name in folded):
            break
    return folded


def name_ticks(axis: Axis, places: Iterable[float], names: Sequence[str]) -> None:
    """Tick an axis with names: in two lines at the left of a panel, or in one under it."""
    size = points(mpl.rcParams["ytick.labelsize"])
    room = min(1.3, 0.25 * axis.figure.bbox.width / axis.figure.dpi)
    axis.set_ticks(list(places), fitting_names(names, room, size, 2 if axis is axis.axes.yaxis else 1))


def lay_out(figure: Figure, panel_height: float | None = None) -> None:
    """Place the panels so that no text is cut or touches another, and size the figure for `panel_height`."""
    engine, unfolded = figure.get_layout_engine(), dict[Text, str]()
    grid = figure.axes[0].get_gridspec()
    assert engine and grid
    shares = np.asarray(grid.get_height_ratios())
    for axes in figure.axes:
        _plain_log_ticks(axes.xaxis)
        _plain_log_ticks(axes.yaxis)
    for _ in range(5):  # Fitting the text moves the panels, and that may call for more fitting.
        engine.execute(figure)
        height = figure.axes[0].bbox.height / figure.dpi
        wanted = panel_height or height
        lacking = shares.sum() / shares[0] * (wanted - height)
        if not _fit_text(figure, wanted, unfolded) and abs(lacking) < 0.15:
            return
        figure.set_figheight(round(figure.get_figheight() + lacking, 2))
    engine.execute(figure)


def _plain_log_ticks(axis: Axis) -> None:
    """matplotlib writes logarithmic ticks as mathtext, which the theme turns off."""
    if isinstance(axis.get_major_formatter(), LogFormatter):
        low, high = sorted(axis.get_view_interval())
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axis.set_major_formatter(lambda value, _: significant(value))
        axis.set_minor_locator(NullLocator())


def _fit_text(figure: Figure, height: float, unfolded: dict[Text, str]) -> bool:
    """Part the ticks that touch, and fold labels longer than their panel.

    `height` is a panel's, in inches. `unfolded` remembers the texts. Returns whether anything changed.
    """
    changed, width = False, figure.get_figwidth()
    rooms = [(text, width - 0.2) for text in figure.texts]
    for axes in figure.axes:
        across = axes.get_position().width * width + 0.06
        up = height * axes.bbox.height / figure.axes[0].bbox.height
        rooms += [(axes.title, across), (axes.xaxis.label, across), (axes.yaxis.label, up)]
        changed |= _part_ticks(axes.xaxis)
    for text, room in rooms:
        size, whole = float(text.get_fontsize()), unfolded.setdefault(text, text.get_text())
        if inches(text.get_text(), size) > room:
            text.set_text(fold(whole, room, size))
            changed = True
    return changed


def _part_ticks(axis: Axis) -> bool:
    """Numbers that touch are thinned out. Names are slanted, then stood upright, and only then thinned."""
    low, high = sorted(axis.get_view_interval())
    labels = [label for label in axis.get_ticklabels() if low <= label.get_position()[0] <= high]
    kept, right_end = [], -float("inf")
    for label in labels:
        centre = axis.axes.transData.transform((label.get_position()[0], 1))[0] / axis.figure.dpi
        size = float(label.get_fontsize())
        width = {0: inches(label.get_text(), size) + 0.04, 45: 1.9 * size / 72, 90: 1.1 * size / 72}
        half = width.get(round(label.get_rotation()), 0) / 2
        if centre - half >= right_end:
            kept.append(label)
            right_end = centre + half
    if len(kept) == len(labels):
        return False
    if labels[0].get_rotation() == 90 or all(_NUMBER.fullmatch(label.get_text()) for label in labels):
        kept[-1] = labels[-1]  # The end of the range matters more than the tick before it.
        axis.set_ticks([label.get_position()[0] for label in kept], [label.get_text() for label in kept])
        return True
    rotation = labels[0].get_rotation() + 45
    for label in labels:
        label.set(rotation=rotation, rotation_mode="anchor", ha="right", va="center_baseline")
    return True
