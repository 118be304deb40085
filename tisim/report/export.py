"""Figures as PNG and PDF, and tables as LaTeX. The same content always gives the same bytes."""

import io

import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, LogLocator, NullLocator
from PIL import Image

from tisim.report.labels import BLANK, significant

_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        # After "\\", a bare "[" or "*" would be read as that command's argument.
        **{character: "{" + character + "}" for character in "[]*"},
        **dict.fromkeys(map(chr, range(32)), " "),
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "-": "{-}",
        "±": r"$\pm$",
        "→": r"$\rightarrow$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "\N{MULTIPLICATION SIGN}": r"$\times$",
        BLANK: "--",
    }
)


def render(figure: Figure) -> tuple[bytes, bytes]:
    """The figure as a PNG of 256 colours, a third of the usual size, and as a PDF."""
    _plain_log_ticks(figure)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine(None)
    png, pdf = io.BytesIO(), io.BytesIO()
    image = Image.frombuffer("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba())).convert("RGB")
    image = image.quantize(method=Image.Quantize.FASTOCTREE)
    image.putpalette(
        [255 if level > 251 else level for level in image.getpalette() or ()]
    )  # Keep white white.
    image.save(png, "png", dpi=(figure.dpi, figure.dpi))
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Creator": "tisim", "Producer": None})
    return png.getvalue(), pdf.getvalue()


def _plain_log_ticks(figure: Figure) -> None:
    """matplotlib writes logarithmic ticks as mathtext, which the theme turns off."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatter):
            axis.set_major_formatter(lambda value, _: significant(value))
            low, high = sorted(axis.get_view_interval())
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
            axis.set_minor_locator(NullLocator())


def latex_text(cells: pd.DataFrame, numeric: list[bool]) -> str:
    """A booktabs tabular of cells that are already text, with the `numeric` columns set right."""
    header, *rows = (
        " & ".join(str(cell).translate(_LATEX) for cell in row) + r" \\"
        for row in [cells.columns, *cells.to_numpy()]
    )
    alignment = "".join("r" if right else "l" for right in numeric)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([r"% Needs \usepackage{booktabs}", *lines, r"\end{tabular}", ""])
