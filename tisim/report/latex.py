"""Tables as LaTeX."""

from collections.abc import Sequence

from tisim.core.wording import BLANK
from tisim.report.labels import TRAINED_MARK
from tisim.report.table import TextTable

PAGE_LETTERS = 90
"""About what fits across a page in a small font."""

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


def latex_text(table: TextTable) -> str:
    """A booktabs tabular, with the caption as a comment."""
    numeric = table.numeric
    columns = list(zip(table.header, *table.rows, strict=True))
    is_wide = sum(max(map(len, column)) + 2 for column in columns) > PAGE_LETTERS
    header = (
        list(map(_folded, columns, numeric)) if is_wide else [name.translate(_LATEX) for name in table.header]
    )
    rows = [
        [_cell(text, (line, column) in table.bold, numeric[column]) for column, text in enumerate(row)]
        for line, row in enumerate(table.rows)
    ]
    first, *others = (" & ".join(row) + r" \\" for row in [header, *rows])
    alignment = "".join("r" if right else "l" for right in numeric)
    comments = [f"% {line}" for line in [*table.caption.splitlines(), r"Needs \usepackage{booktabs}"]]
    body = [r"\toprule", first, r"\midrule", *others, r"\bottomrule"]
    return "\n".join([*comments, rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}", ""])


def _folded(column: Sequence[str], numeric: bool) -> str:
    """A column's header, in a box about as wide as its cells, in which LaTeX breaks the lines."""
    header, *cells = column
    letters = max(10, *map(len, [*header.split(), *cells]))
    text = header.translate(_LATEX)
    if len(header) <= letters:
        return text
    return rf"\parbox[b]{{{letters / 2:g}em}}{{\ragged{'left' if numeric else 'right'} {text}}}"


def _cell(text: str, bold: bool, numeric: bool) -> str:
    text = "$-$" + text[1:].translate(_LATEX) if numeric and text.startswith("-") else text.translate(_LATEX)
    return rf"\textbf{{{text}}}" if bold else text
