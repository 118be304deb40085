"""A self-contained HTML page, with its figures and tables also saved for use in a paper.

document = Document("Outages", ["dmd_smv leads hold by 7.1 dB."])
document.section("Quality")
with document.figure("psnr", "PSNR by outage length.", columns=2) as axes:
    axes[0, 0].plot(lengths, psnr)
document.table("quality", "Means over seeds.", frame)
document.write(folder)

Every string is plain text, escaped for wherever it goes.
"""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from tisim.core.files import atomic
from tisim.report.drawing.export import ThemedFigure, render
from tisim.report.drawing.lettering import lay_out
from tisim.report.drawing.panels import Plot
from tisim.report.drawing.theme import theme
from tisim.report.figure_settings import WIDTH_INCHES, FigureSettings
from tisim.report.latex import latex_text
from tisim.report.table import Overview, TextTable
from tisim.runs.spreadsheet import write_csv

MAX_ROWS_ON_PAGE = 400


class Document:
    def __init__(
        self,
        title: str,
        sentences: Iterable[str] = (),
        notes: Iterable[str] = (),
        settings: FigureSettings | None = None,
    ) -> None:
        """`sentences` open the page with its findings; `notes` follow, on how to read them."""
        self.settings = settings or FigureSettings()
        self.title = title
        self.sentences = list(sentences)
        self.notes = list(notes)
        self._blocks: list[dict[str, Any]] = []
        self._files: dict[str, bytes | pd.DataFrame] = {}

    @classmethod
    def opening_with(cls, overview: Overview, settings: FigureSettings | None) -> "Document":
        return cls(overview.title, overview.findings, [*overview.notes, *overview.input_notes], settings)

    @property
    def tables(self) -> list[TextTable]:
        return [block["table"] for block in self._blocks if block["kind"] == "table"]

    def section(self, title: str) -> None:
        """Start a section. One that stays empty is left out."""
        if self._blocks and self._blocks[-1]["kind"] == "section":
            self._blocks.pop()
        self._blocks.append({"kind": "section", "text": title})

    def paragraph(self, text: str) -> None:
        self._blocks.append({"kind": "paragraph", "text": text})

    @contextmanager
    def figure(
        self,
        name: str,
        caption: str,
        rows: int = 1,
        columns: int = 1,
        *,
        height: float | None = None,
        width: float = WIDTH_INCHES,
        **subplots: Any,
    ) -> Iterator[np.ndarray]:
        """Yield themed axes of shape (rows, columns) to draw on; the figure is added when the block ends.

        Sizes are in inches, and the settings' width wins. `subplots`, such as `sharex`, go to matplotlib.
        """
        with theme(self.settings):
            figure = ThemedFigure((self.settings.width or width, height or 0.7 + 1.7 * rows))
            yield figure.subplots(rows, columns, squeeze=False, **subplots)
            lay_out(figure)
        self.add_figure(Plot(name, caption, figure))

    def add_figure(self, plot: Plot | None) -> None:
        """Add a figure that is drawn already, if there is one."""
        if plot is None:
            return
        name, caption, figure = plot
        figure.set_layout_engine(None)
        formats = self.settings.formats
        files = {format: render(figure, format) for format in dict.fromkeys(["png", *formats])}
        stem = self._add_files("figures", name, **{format: files[format] for format in formats})
        self._blocks.append(
            {
                "kind": "figure",
                "text": caption,
                "files": f"{stem}.{', .'.join(formats)}" if formats else "",
                "image": base64.b64encode(files["png"]).decode(),
                "share": min(1.0, figure.get_figwidth() / WIDTH_INCHES),
            }
        )

    def table(
        self,
        name: str,
        caption: str,
        frame: pd.DataFrame,
        shown: pd.DataFrame | None = None,
        best: np.ndarray | None = None,
    ) -> None:
        """Add a table, without its index. The CSV holds `frame`; the page and the LaTeX hold `shown`.

        `shown` is by default `frame`. Its numbers are rounded, and columns named after a metric get that
        metric's label and unit. The cells marked in `best`, booleans of its shape, are bold.
        """
        self.add_table(name, TextTable.of(frame if shown is None else shown, caption, best), frame)

    def add_table(self, name: str, table: TextTable, frame: pd.DataFrame) -> None:
        """`table` goes onto the page and into the LaTeX, and `frame` into the CSV."""
        stem = self._add_files("tables", name, csv=frame.copy(), tex=latex_text(table).encode())
        self._blocks.append({"kind": "table", "table": table, "stem": stem, "shown": MAX_ROWS_ON_PAGE})

    def write(self, folder: Path, page: str = "report.html") -> Path:
        """Write figures/, tables/ and the page into `folder`, and return the page's path."""
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("tisim.report", ""),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        html = templates.get_template("page.html.jinja").render(document=self, blocks=self._blocks)
        for name, content in {**self._files, page: html.encode()}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, pd.DataFrame):
                write_csv(content, folder / name)
            else:
                with atomic(folder / name) as scratch:
                    scratch.write_bytes(content)
        return folder / page

    def _add_files(self, folder: str, name: str, **contents: bytes | pd.DataFrame) -> str:
        """Keep one file per suffix, under a stem that is safe on any file system and not yet taken."""
        stem = plain = f"{folder}/{re.sub('[^a-z0-9]+', '_', name.lower()).strip('_')[:80] or 'unnamed'}"
        copy = 1
        while any(f"{stem}.{suffix}" in self._files for suffix in contents):
            copy += 1
            stem = f"{plain}_{copy}"
        self._files.update({f"{stem}.{suffix}": content for suffix, content in contents.items()})
        return stem
