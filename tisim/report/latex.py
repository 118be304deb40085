"""Tables as LaTeX."""

import re

import numpy as np
import pandas as pd

from tisim.report.labels import BLANK, TRAINED_MARK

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
        "\N{GREEK SMALL LETTER MU}": r"$\mu$",
        TRAINED_MARK: r"$^\dagger$",
        BLANK: "--",
    }
)
_NUMBER = re.compile(rf"[<>≥≤~ ]*[-+]?\d.*|{BLANK}|")


def numeric_columns(cells: pd.DataFrame) -> list[bool]:
    """Which columns of text hold numbers, and so are set right."""
    return [all(map(_NUMBER.fullmatch, column)) for column in cells.to_numpy().T]


def latex_text(cells: pd.DataFrame, best: np.ndarray | None = None, caption: str = "") -> str:
    """A booktabs tabular of cells that are already text. Those marked in `best` are bold."""
    numeric = numeric_columns(cells)
    best = np.zeros(cells.shape, bool) if best is None else best
    header = [str(name).translate(_LATEX) for name in cells.columns]
    rows = [list(map(_cell, *row, numeric)) for row in zip(cells.to_numpy(), best, strict=True)]
    first, *others = (" & ".join(row) + r" \\" for row in [header, *rows])
    alignment = "".join("r" if right else "l" for right in numeric)
    comments = [f"% {line}" for line in [*caption.splitlines(), r"Needs \usepackage{booktabs}"]]
    body = [r"\toprule", first, r"\midrule", *others, r"\bottomrule"]
    return "\n".join([*comments, rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}", ""])


def _cell(text: str, bold: bool, numeric: bool) -> str:
    text = "$-$" + text[1:].translate(_LATEX) if numeric and text.startswith("-") else text.translate(_LATEX)
    return rf"\textbf{{{text}}}" if bold else text
