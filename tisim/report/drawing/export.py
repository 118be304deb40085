"""Figures, written as PNG, PDF or SVG. The same content always gives the same bytes."""

import io
from typing import Any

import matplotlib as mpl
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

DPI = 170
_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None, "Creator": "tisim", "Producer": None},
    "svg": {"Date": None, "Creator": "tisim"},
}
_KEPT = ("font.", "pdf.", "ps.", "svg.", "text.", "xtick.", "ytick.", "grid.", "savefig.bbox", "savefig.face")
"""The settings that matplotlib reads only when it draws."""


class ThemedFigure(Figure):
    """A figure that keeps the style it was made in, and shows itself in a notebook without pyplot."""

    def __init__(self, inches: tuple[float, float]) -> None:
        super().__init__(inches, DPI, layout="constrained")
        self._style: Any = {key: mpl.rcParams[key] for key in mpl.rcParams if key.startswith(_KEPT)}
        FigureCanvasAgg(self)

    def draw(self, renderer: RendererBase) -> None:
        with mpl.rc_context(self._style):
            super().draw(renderer)

    def savefig(self, *file: Any, **options: Any) -> None:
        with mpl.rc_context(self._style):
            super().savefig(*file, **options)

    def show(self, warn: bool = True) -> None:
        """Open a window, as `pyplot.show` does for its own figures."""
        from matplotlib import pyplot

        window = pyplot.figure(figsize=tuple(self.get_size_inches()), dpi=self.dpi).canvas
        window.figure = self
        self.set_canvas(window)
        pyplot.show()

    def _repr_png_(self) -> bytes:
        return render(self, "png")


def render(figure: Figure, format: str) -> bytes:
    """The file's content. A PNG has 256 colours, and a third of the usual size."""
    file = io.BytesIO()
    if format != "png":
        figure.savefig(file, format=format, metadata=_METADATA[format])
        return file.getvalue()
    canvas = figure.canvas if isinstance(figure.canvas, FigureCanvasAgg) else FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.frombuffer("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba())).convert("RGB")
    image = image.quantize(method=Image.Quantize.FASTOCTREE)
    palette = [255 if level > 251 else level for level in image.getpalette() or ()]  # Keep white white.
    image.putpalette(palette)
    image.save(file, "png", dpi=(figure.dpi, figure.dpi))
    return file.getvalue()
