"""Text that fits its place in a figure, however long the names in it."""

import textwrap
from collections.abc import Iterable

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from tisim.report.labels import shorten

MOST_LINES = 3


def points(share: float = 1.0) -> float:
    """A font size, as a share of the one in force."""
    return share * mpl.rcParams["font.size"]


def inches(text: str, size: float) -> float:
    """The width of the longest line."""
    font = FontProperties(size=size)
    widths = [
        text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.split("\n") if line
    ]
    return max(widths, default=0.0) / 72


def fold(text: str, room: float, size: float) -> str:
    """Break each line so that it is at most `room` inches wide. One that would take many is cut first."""
    return "\n".join(_fold_line(line, room, size) for line in text.split("\n"))


def _fold_line(line: str, room: float, size: float) -> str:
    full = inches(line, size)
    if full <= room:
        return line
    for width in range(int(len(line) * room / full) + 2, 3, -1):
        folded = textwrap.fill(shorten(line, MOST_LINES * width), width)
        if inches(folded, size) <= room:
            return folded
    return shorten(line, 4)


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
    shared = max((_shared_start(name, other) for other in names if other != name), default=0)
    start = max(0, shared - width // 3)
    rest = ("…" if start else "") + name[start:]
    return rest if len(rest) <= width else rest[: width - 1] + "…"


def _shared_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(one), len(other)))


def fold_overlong(figure: Figure, unfolded: dict[Text, str]) -> bool:
    """In a figure that has been laid out, fold each title and label that is longer than its panel.

    Returns whether any was, in which case the layout is out of date. `unfolded` remembers the texts.
    """
    width, height = figure.get_size_inches()
    rooms: list[tuple[Text, float]] = []
    for axes in filter(lambda axes: axes.get_visible(), figure.axes):
        place = axes.get_position()
        across, up = place.width * width + 0.1, place.height * height + 0.1
        rooms += [(axes.title, across), (axes.xaxis.label, across), (axes.yaxis.label, up)]
    rooms += [(text, width - 0.2) for text in figure.texts if not text.get_rotation()]
    changed = False
    for text, room in rooms:
        size = float(text.get_fontsize())
        folded = fold(unfolded.setdefault(text, text.get_text()), room, size)
        if folded != text.get_text() and inches(text.get_text(), size) > room:
            text.set_text(folded)
            changed = True
    return changed
