"""The look shared by every figure: the theme, and one colour and marker per predictor."""

import zlib
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

WIDTH_INCHES = 7.2
"""The text width of a two-column paper, so that figures go in unscaled."""

TRUTH = "#000000"

# Colours are from the colour-blind-safe schemes of Okabe and Ito, and of Paul Tol.
_BUILT_IN = {
    "hold": ("#777777", "s"),
    "linear": ("#CC79A7", "v"),
    "ar": ("#E69F00", "^"),
    "kalman": ("#882255", "<"),
    "interpolate": ("#999933", "x"),
    "baseline": ("#56B4E9", "D"),
    "dmd": ("#009E73", "P"),
    "dmd_smv": ("#D55E00", "o"),
    "mixture": ("#0072B2", "*"),
    "model_mediated": ("#332288", "X"),
}
_SPARE = [
    (colour, marker)
    for markers in ("hp>d+H", "+Hhp>d", ">d+Hhp")
    for colour, marker in zip(
        ("#AA4499", "#117733", "#CC6677", "#44AA99", "#663300", "#6699CC"), markers, strict=True
    )
]

_TICKS = {"major.size": 2.5, "major.width": 0.6, "major.pad": 2, "minor.visible": False}
_OVERRIDES = {
    "font.sans-serif": ["DejaVu Sans"],  # It ships with matplotlib, so figures match on every machine.
    "font.size": 8,
    "axes.labelsize": 8,
    "axes.titlesize": 8.5,
    "figure.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.grid": True,
    "grid.color": "#E8E8E8",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,  # A fixed place spares every draw a search for one.
    "axes.linewidth": 0.6,
    "grid.linewidth": 0.6,
    **{f"{axis}tick.{size}": value for axis in "xy" for size, value in _TICKS.items()},
    "lines.markersize": 4,
    "text.parse_math": False,  # A "$" in a user's name is a dollar sign.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}


def theme() -> AbstractContextManager[None]:
    """The figures' settings, in force within the block only, whatever the user's matplotlibrc says."""
    return matplotlib.style.context(
        ["default", {**sns.axes_style("ticks"), **sns.plotting_context("paper"), **_OVERRIDES}]
    )


def predictor_styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Per predictor, `color`, `marker` and `linestyle`, to pass to `Axes.plot`.

    A user's predictor gets a spare style chosen by its name, or the next free one if another has that.
    """
    names = list(dict.fromkeys(names))
    looks = dict(_BUILT_IN)
    for name in sorted(set(names) - set(_BUILT_IN)):
        first = zlib.crc32(name.encode()) % len(_SPARE)
        choices = _SPARE[first:] + _SPARE[:first]
        colours = [colour for colour, _ in looks.values()]
        looks[name] = min(choices, key=lambda look: (colours.count(look[0]), look in looks.values()))
    return {
        name: {
            "color": looks[name][0],
            "marker": looks[name][1],
            "linestyle": ":" if name == "interpolate" else "-",
        }
        for name in names
    }


def legend(figure: Figure, styles: dict[str, dict[str, Any]], width: int = 36) -> None:
    """One legend above all panels. `styles` maps each label to its `Line2D` arguments."""
    labels = [shorten(label, width) for label in styles]
    fitting = int(figure.get_figwidth() / (0.55 + 0.065 * max(map(len, labels))))
    rows = -(-len(labels) // max(fitting, 1))
    handles = [Line2D([], [], **style) for style in styles.values()]
    figure.legend(
        handles, labels, loc="outside upper center", ncols=-(-len(labels) // rows), columnspacing=1.2
    )


def shorten(text: str, width: int = 36) -> str:
    """Cut a name that would crowd out the plot, keeping its end, where paths differ."""
    return text if len(text) <= width else "…" + text[1 - width :]
