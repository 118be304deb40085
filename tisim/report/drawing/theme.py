"""The look of every figure: seaborn's theme for papers, and a colour and a marker for each series."""

import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib as mpl
import matplotlib.style
import seaborn as sns
from matplotlib.font_manager import FontProperties, findfont

from tisim.core.errors import InputError
from tisim.report.figure_settings import FONT_SIZE, FigureSettings
from tisim.report.keys import NAMED, Key

Style = dict[str, Any]
"""Arguments of `Axes.plot`: `label`, `color`, `marker` and `linestyle`."""
Styles = dict[str, Style]

PALETTE = sns.color_palette("colorblind").as_hex()
MARKERS = "os^DvP<X>*hp"

# These colours are from the colour-blind-safe schemes of Okabe and Ito, and of Paul Tol.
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
_SPARE_COLOURS = ("#AA4499", "#117733", "#CC6677", "#44AA99", "#663300", "#6699CC")
_SPARE = list(zip(3 * _SPARE_COLOURS, "hp>d+H" + "+Hhp>d" + ">d+Hhp", strict=True))

_DEFAULTS: dict[Any, Any] = {
    **sns.axes_style("ticks", {"axes.grid": True, "axes.spines.top": False, "axes.spines.right": False}),
    **sns.plotting_context("paper", rc={"lines.markersize": 4, "axes.linewidth": 0.6, "grid.linewidth": 0.6}),
    "grid.color": "#E8E8E8",
    "font.sans-serif": ["DejaVu Sans"],  # It comes with matplotlib, so every machine draws the same.
    "font.size": FONT_SIZE,
    **dict.fromkeys(["axes.titlesize", "axes.labelsize", "figure.labelsize", "legend.fontsize"], "medium"),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], "small"),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size", "xtick.major.pad", "ytick.major.pad"], 2.5),
    **dict.fromkeys(["xtick.major.width", "ytick.major.width"], 0.6),
    "patch.force_edgecolor": False,  # A white edge would hide a short bar.
    "legend.frameon": False,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,  # A fixed place spares every draw a search for one.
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
def theme(settings: FigureSettings) -> Iterator[None]:
    """Within the block: tisim's defaults, under the user's matplotlib style, under `settings`."""
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from", UserWarning)  # It is drawn as a box.
        if settings.style:
            _use_style(settings.style)
        defaults = {key: value for key, value in _DEFAULTS.items() if not _is_set(key)}
        if _is_set("axes.facecolor"):  # The user's background needs the grid colour that goes with it.
            defaults.pop("grid.color", None)
        mpl.rcParams.update(defaults | _FIXED)
        if settings.font:
            mpl.rcParams["font.family"] = [_installed(settings.font)]
        if settings.font_size:
            mpl.rcParams["font.size"] = settings.font_size
        yield


def ink() -> Any:
    """The colour of text, for lines that belong to no series."""
    return mpl.rcParams["text.color"]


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


def series_styles(key: Key, settings: FigureSettings, suffixes: Mapping[str, str] | None = None) -> Styles:
    """A style for each value of `key`, in the order of drawing. `suffixes` follow the labels.

    Where the user's matplotlib style has colours of its own, they are dealt out in that order.
    """
    settings = settings.for_values(key)
    if key.name == "predictor":
        looks = _predictor_looks(key.values)
    else:
        looks = dict(zip(key.values, zip(cycle(PALETTE), cycle(MARKERS)), strict=False))
    with theme(settings):
        own_cycle = list(mpl.rcParams["axes.prop_cycle"]) if _is_set("axes.prop_cycle") else [{}]
    styles = {}
    for value, own in zip(dict.fromkeys([*settings.order, *key.values]), cycle(own_cycle)):
        label = settings.labels.get(value, value if key.name in NAMED else key.phrase(value))
        colour, marker = looks[value]
        styles[value] = {
            "label": label + (suffixes or {}).get(value, ""),
            "color": settings.colors.get(value, own.get("color", colour)),
            "marker": own.get("marker", marker),
            "linestyle": own.get("linestyle", "-"),
        }
    return styles


def _predictor_looks(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """A user's predictor gets the spare look that its name picks, or else the next that is free."""
    looks = dict(_BUILT_IN)
    for name in sorted(set(names) - set(_BUILT_IN)):
        first = zlib.crc32(name.encode()) % len(_SPARE)
        choices = _SPARE[first:] + _SPARE[:first]
        colours = [colour for colour, _ in looks.values()]
        looks[name] = min(choices, key=lambda look: (colours.count(look[0]), look in looks.values()))
    return looks
