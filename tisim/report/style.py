"""The look shared by every figure: the theme, and one colour and marker per predictor."""

import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.lines import Line2D

from tisim.core.errors import InputError
from tisim.report.figure_settings import WIDTH_INCHES, FigureSettings
from tisim.report.labels import shorten
from tisim.report.lettering import inches, points, short_names

__all__ = ["TRUTH", "WIDTH_INCHES", "grow", "legend", "predictor_styles", "shorten", "theme"]

TRUTH = "#000000"
FONT_SIZE = 8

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

_TICKS = {"major.size": 2.5, "major.width": 0.6, "major.pad": 2}
_DEFAULTS: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "axes.titlesize": "medium",
    "figure.labelsize": "medium",
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "legend.frameon": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,  # A fixed place spares every draw a search for one.
    "axes.linewidth": 0.6,
    "grid.linewidth": 0.6,
    **{f"{axis}tick.{size}": value for axis in "xy" for size, value in _TICKS.items()},
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}
"""Each applies where the user's style has left matplotlib's own default."""

_FIXED: dict[Any, Any] = {
    "text.parse_math": False,  # A "$" in a user's name is a dollar sign.
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "savefig.bbox": "standard",  # The width stays what was asked for.
    "svg.hashsalt": "tisim",
}


@contextmanager
def theme(settings: FigureSettings | None = None) -> Iterator[None]:
    """Within the block: tisim's defaults, under the user's matplotlib style, under `settings`."""
    settings = settings or FigureSettings()
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from", UserWarning)  # It is drawn as a box.
        if settings.style:
            _use_style(settings.style)
        unset = {key: value for key, value in _DEFAULTS.items() if not _is_set(key)}
        if _is_set("axes.facecolor"):
            unset["grid.color"] = mpl.rcParams["grid.color"]
        mpl.rcParams.update(unset | _FIXED)
        if settings.font:
            mpl.rcParams["font.family"] = [_installed(settings.font)]
        if settings.font_size:
            mpl.rcParams["font.size"] = settings.font_size
        yield


def _is_set(key: Any) -> bool:
    return bool(mpl.rcParams[key] != mpl.rcParamsDefault[key])


def _use_style(style: str) -> None:
    try:
        matplotlib.style.use(style)
    except (OSError, ValueError):
        known = ", ".join(name for name in matplotlib.style.available if not name.startswith("_"))
        raise InputError(f"figure.style: '{style}' is neither a style file nor one of {known}") from None


def _installed(font: str) -> str:
    try:
        findfont(FontProperties(family=[font]), fallback_to_default=False)
    except ValueError:
        raise InputError(
            f"figure.font: matplotlib finds no font '{font}'; serif, sans-serif and STIXGeneral, "
            "which is like Times, always work"
        ) from None
    return font


def predictor_styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Per predictor, `color`, `marker` and `linestyle`, to pass to `Axes.plot`.

    A user's predictor gets a spare style chosen by its name, or the next free one if another has that.
    Where the user's matplotlib style has colours of its own, they are dealt out in order.
    """
    names = list(dict.fromkeys(names))
    looks = dict(_BUILT_IN)
    for name in sorted(set(names) - set(_BUILT_IN)):
        first = zlib.crc32(name.encode()) % len(_SPARE)
        choices = _SPARE[first:] + _SPARE[:first]
        colours = [colour for colour, _ in looks.values()]
        looks[name] = min(choices, key=lambda look: (colours.count(look[0]), look in looks.values()))
    styles = {name: {"color": looks[name][0], "marker": looks[name][1], "linestyle": "-"} for name in names}
    if _is_set("axes.prop_cycle"):
        for style, own in zip(styles.values(), cycle(mpl.rcParams["axes.prop_cycle"])):
            style.update({key: own[key] for key in style if key in own})
    return styles


def legend(figure: Figure, styles: dict[str, dict[str, Any]], width: int = 60) -> None:
    """One legend above all panels, for which the figure grows. `styles` maps labels to `Line2D` arguments."""
    size = FontProperties(size=mpl.rcParams["legend.fontsize"]).get_size_in_points()
    room, handle = figure.get_figwidth() - 0.1, 3.4 * size / 72
    labels = short_names(styles, width)
    while (widest := max(inches(label, size) for label in labels) + handle) > room and width > 12:
        width -= 4
        labels = short_names(styles, width)
    rows = -(-len(labels) // max(int(room / widest), 1))
    handles = [Line2D([], [], **style) for style in styles.values()]
    spacing = {"columnspacing": 1.0, "handlelength": 1.8, "handletextpad": 0.5}
    figure.legend(handles, labels, loc="outside upper center", ncols=-(-len(labels) // rows), **spacing)
    grow(figure, (rows - 1) * 1.6 * points() / 72)


def grow(figure: Figure, height: float) -> None:
    """Add `height` inches, so that more lettering takes nothing from the panels."""
    figure.set_figheight(figure.get_figheight() + height)
