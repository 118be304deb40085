"""One figure of a report, as a matplotlib Figure that is the user's to change and save."""

from matplotlib.figure import Figure

from tisim.core.errors import InputError
from tisim.report.document import Document
from tisim.report.figure_settings import FigureSettings
from tisim.report.figures import sections
from tisim.report.findings import findings
from tisim.report.summary import Summary


class _Sketchbook(Document):
    """Keeps its figure as it is, and renders no file."""

    drawn: Figure | None = None

    def _add_figure(self, name: str, caption: str, figure: Figure) -> None:
        self.drawn = figure


def draw(summary: Summary, name: str | None, settings: FigureSettings) -> Figure:
    """The figure called `name`, or else the first that has something to show."""
    book = _Sketchbook("", settings=settings)
    figures = {each: add for part in sections(book, summary).values() for each, add in part.items()}
    if name is not None and name not in figures:
        raise InputError(f"plot: '{name}' is not a figure of these results; choose from {', '.join(figures)}")
    for add in figures.values() if name is None else [figures[name]]:
        add()
        if book.drawn:
            return book.drawn
    if name is not None:
        raise InputError(f"plot: '{name}' would show nothing, since it does not vary in these results")
    return _notice(book, " ".join(findings(summary)))


def _notice(book: _Sketchbook, text: str) -> Figure:
    """In place of a figure, why there is nothing to draw."""
    with book.figure("notice", "", height=0.8) as grid:
        grid[0, 0].set_axis_off()
        figure = grid[0, 0].figure
        figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure
