"""The ranking's figure, and the paper's figures redrawn from our measurements."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tisim.metrics.catalog import GAIN, METRICS
from tisim.paper.candidates import METHODS, RANKED, REFERENCES, Candidate
from tisim.paper.cost import call_ms, of_whole_streams
from tisim.paper.settings import RANKING_PANELS
from tisim.paper.sliding import LENGTHS, SLIDE
from tisim.report.drawing import marks
from tisim.report.drawing.panels import Panels, Plot
from tisim.report.drawing.theme import Styles, ink, series_styles
from tisim.report.figure_settings import FigureSettings
from tisim.report.keys import Key
from tisim.report.labels import shorten

INTERVAL_LINES = {100: "-", 90: "--", 40: ":"}
SPREAD = "Bands are the standard deviation over training runs."
LENGTH = "W (steps)"
TIME = "CPU time (ms)"


def _styles(
    settings: FigureSettings, names: Iterable[str], suffixes: Mapping[str, str] | None = None
) -> Styles:
    """The settings may name predictors that only another figure of the page shows."""
    shown = list(dict.fromkeys(names))
    key = Key.of("predictor", [*shown, *settings.labels, *settings.order, *settings.colors])
    return {name: style for name, style in series_styles(key, settings, suffixes).items() if name in shown}


def _sides(table: pd.DataFrame) -> dict[str, str]:
    return {stream: stream.capitalize() for stream in table["stream"].unique()}


def _lines(axes: Axes, table: pd.DataFrame, x: str, y: str, styles: Styles) -> None:
    """Each predictor's mean over its training runs, in a band of their standard deviation."""
    for name, style in styles.items():
        by_run = table[table["predictor"] == name].pivot_table(y, x, "run")
        if len(by_run):
            mean, deviation = by_run.mean(axis=1), by_run.std(axis=1)
            axes.plot(mean.index, mean, markevery=max(len(mean) // 6, 1), **style)
            axes.fill_between(
                mean.index, mean - deviation, mean + deviation, color=style["color"], alpha=0.2, lw=0
            )


def ranking(settings: FigureSettings, data: str, table: pd.DataFrame, reference: str) -> Plot:
    """`table` has a row for each predictor and forecast length."""
    known = dict.fromkeys(table.loc[table["trained_on"], "predictor"], " (trained on it)")
    styles, lengths = _styles(settings, table["predictor"], known), Key.of("length", map(str, LENGTHS))
    table = table.astype({"length": str}).set_index("predictor")
    titles, x = dict.fromkeys(settings.panels or RANKING_PANELS[:2], ""), f"{LENGTH}, on {shorten(data)}"
    with Panels(settings, {"": ""}, titles, x=x, share_y="none", height=1.8, least_width=1.9) as grid:
        for axes, _, name in grid:
            metric = METRICS[name]
            if name == GAIN:
                metric = replace(metric, label=f"gain over {shorten(styles[reference]['label'], 20)}")
                marks.zero_line(axes, styles[reference], upright=False)
                gain, margin = table["difference_db"], table["margin_db"]
                rows = table.assign(mean=gain, low=gain - margin, high=gain + margin).drop(reference)
            else:
                rows = table.assign(mean=table[name], low=np.nan, high=np.nan)
            marks.curves(axes, rows, lengths, metric, styles)
            axes.set_ylabel(metric.heading)
        grid.legend(styles)
    bars = " Bars are the differences' 95% intervals." if GAIN in titles and table["margin_db"].any() else ""
    return Plot(f"ranking {data}", f"By forecast length, on {data}.{bars}", grid.figure)


def training_curves(settings: FigureSettings, candidates: Sequence[Candidate]) -> Plot:
    curves = pd.concat(
        [pd.DataFrame(each.card.training["curve"]).assign(**each.key) for each in candidates if each.card]
    )
    networks, styles = {group: group for group in curves["group"]}, _styles(settings, METHODS)
    with Panels(settings, {"": ""}, networks, x="Epoch", y=METRICS["psnr_db"].heading, height=1.5) as grid:
        for axes, _, group in grid:
            _lines(axes, curves[curves["group"] == group], "epoch", "psnr_db", styles)
            axes.locator_params("x", nbins=4, integer=True)
        grid.legend(styles)
    caption = f"Fig. 2: validation PSNR of 100-sample forecasts while training. {SPREAD}"
    return Plot("fig2_training", caption, grid.figure)


def accuracy_and_time(settings: FigureSettings, data: str, scores: pd.DataFrame, costs: pd.DataFrame) -> Plot:
    whole = of_whole_streams(costs)
    times = pd.concat([call_ms(whole, w).reset_index(name="time").assign(length=w, run=0) for w in LENGTHS])
    labels = {"accuracy": METRICS["accuracy"].heading, "time": TIME}
    caption = (
        f"Fig. 3: accuracy on {data}, and the CPU time of one call with its share of the mode update, by "
        f"forecast length. Our networks always forecast 100 steps, so only that share grows with W. "
        f"The dashed line is one tick at 1 kHz. {SPREAD}"
    )
    return Plot(
        f"fig3 {data}", caption, _by_length(settings, data, pd.concat([scores, times]), labels).figure
    )


def psnr(settings: FigureSettings, data: str, scores: pd.DataFrame) -> Plot:
    grid = _by_length(settings, data, scores, {"psnr_db": METRICS["psnr_db"].heading})
    return Plot(f"fig6 {data}", f"Fig. 6: PSNR by forecast length, on {data}. {SPREAD}", grid.figure)


def _by_length(settings: FigureSettings, data: str, table: pd.DataFrame, labels: Mapping[str, str]) -> Panels:
    """A column for each network, and a row for each side and each of the columns in `labels`."""
    sides = _sides(table.dropna(subset=next(iter(labels))))
    rows = {(name, side): f"{sides[side]}\n{labels[name]}" for name in labels for side in sides}
    networks = {group: group for group in table["group"] if group != RANKED}
    styles = _styles(settings, [*REFERENCES, *METHODS])
    is_reference = (table["group"] == RANKED) & table["predictor"].isin(REFERENCES)
    with Panels(
        settings, rows, networks, x=f"{LENGTH}, on {shorten(data)}", share_y="row", height=1.1
    ) as grid:
        for axes, (name, side), group in grid:
            own = table[(is_reference | (table["group"] == group)) & (table["stream"] == side)]
            _lines(axes, own, "length", name, styles)
            if not axes.lines:
                axes.text(0.5, 0.5, "as transformer", ha="center", transform=axes.transAxes, size="small")
            elif name == "time":
                axes.axhline(1, color=ink(), linestyle="--", linewidth=0.7)
                axes.update_datalim([(1, 0)])
            axes.set_xscale("log")
            axes.set_xticks(LENGTHS, map(str, LENGTHS))
            axes.minorticks_off()
        grid.legend(styles)
    return grid


def through_outage(settings: FigureSettings, data: str, slides: pd.DataFrame) -> Plot:
    """`slides` holds the accuracy by `predictor`, `stream` and `slide`."""
    grid = _by_slide(settings, data, slides, _styles(settings, slides["predictor"]))
    caption = f"Fig. 4: accuracy through a period of 100 steps in which no true sample returns, on {data}."
    return Plot(f"fig4 {data}", caption, grid.figure)


def by_update_interval(settings: FigureSettings, data: str, returning: Mapping[int, pd.DataFrame]) -> Plot:
    """`returning` holds dmd_smv's accuracy by `stream` and `slide`, for each interval between updates."""
    own = _styles(settings, ["dmd_smv"])["dmd_smv"]
    styles = {
        str(every): own | {"label": f"every {every} steps", "linestyle": INTERVAL_LINES[every], "marker": ""}
        for every in returning
    }
    slides = pd.concat([table.assign(predictor=str(every)) for every, table in returning.items()])
    caption = (
        f"Fig. 5: the accuracy of dmd_smv through a period of 100 steps, on {data}, by how often its "
        "modes are updated. The true samples return after each slide."
    )
    return Plot(f"fig5 {data}", caption, _by_slide(settings, data, slides, styles).figure)


def _by_slide(settings: FigureSettings, data: str, slides: pd.DataFrame, styles: Styles) -> Panels:
    x, y = f"Slide of {SLIDE} steps, on {shorten(data)}", METRICS["accuracy"].heading
    with Panels(settings, {"": ""}, _sides(slides), x=x, y=y, height=1.6) as grid:
        for axes, _, side in grid:
            _lines(axes, slides[slides["stream"] == side].assign(run=0), "slide", "accuracy", styles)
            axes.set_xticks([1, 5, 10, 15, 20])
        grid.legend(styles)
    return grid
