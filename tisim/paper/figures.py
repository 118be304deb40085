"""The paper's figures, redrawn from our measurements."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tisim.paper.entrants import METHODS, RANKED, REFERENCES, Entrant
from tisim.paper.sliding import LENGTHS, SLIDE, SLIDES
from tisim.report.document import Document
from tisim.report.labels import METRICS
from tisim.report.style import legend, predictor_styles, shorten

STYLES = predictor_styles([*REFERENCES, *METHODS])
INTERVAL_LINES = {100: "-", 90: "--", 40: ":"}
SPREAD = "Bands are the standard deviation over training runs."


def by_length_axis(axes: Axes) -> None:
    axes.set(xscale="log", xlabel="W (samples)")
    axes.set_xticks(LENGTHS, [str(length) for length in LENGTHS])
    axes.minorticks_off()


def _lines(axes: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    for name, rows in table.groupby("predictor", sort=False):
        by_run = rows.pivot_table(y, x, "run")
        mean, deviation = by_run.mean(axis=1), by_run.std(axis=1)
        style = STYLES[str(name)]
        axes.plot(mean.index, mean, markevery=max(len(mean) // 6, 1), **style)
        axes.fill_between(
            mean.index, mean - deviation, mean + deviation, color=style["color"], alpha=0.2, lw=0
        )


def training_curves(document: Document, entrants: Sequence[Entrant]) -> None:
    cards = [(entrant, entrant.card) for entrant in entrants if entrant.card]
    curves = pd.concat(
        [pd.DataFrame(card.training["curve"]).assign(**entrant.key) for entrant, card in cards]
    )
    groups = curves.groupby("group", sort=False)
    caption = f"Fig. 2: validation PSNR of 100-sample forecasts while training. {SPREAD}"
    with document.figure("fig2_training", caption, 1, len(groups), sharey=True) as axes:
        for panel, (group, rows) in zip(axes[0], groups, strict=True):
            _lines(panel, rows, "epoch", "psnr_db")
            panel.set(title=group, xlabel="Epoch")
            panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes[0, 0].set_ylabel(METRICS["psnr_db"].label)
        legend(axes[0, 0].figure, {method: STYLES[method] for method in METHODS})


def by_length(document: Document, data: str, scores: pd.DataFrame) -> None:
    references = (scores["group"] == RANKED) & scores["predictor"].isin(REFERENCES)
    groups = [group for group in scores["group"].unique() if group != RANKED]
    caption = f"Fig. 3 (top) and Fig. 6 (bottom): accuracy and PSNR by forecast length, on {data}. {SPREAD}"
    with document.figure(f"fig3_fig6 {data}", caption, 2, len(groups), sharex=True, sharey="row") as axes:
        for (top, bottom), group in zip(axes.T, groups, strict=True):
            rows = scores[references | (scores["group"] == group)]
            _lines(top, rows, "length", "accuracy")
            _lines(bottom, rows, "length", "psnr_db")
            top.set_title(group)
            by_length_axis(bottom)
        axes[0, 0].set_ylabel(METRICS["accuracy"].label)
        axes[1, 0].set_ylabel(METRICS["psnr_db"].label)
        axes[0, 0].figure.supxlabel(shorten(data))
        legend(axes[0, 0].figure, STYLES)


def by_slide(
    document: Document, data: str, through_outage: dict[str, np.ndarray], returning: dict[int, np.ndarray]
) -> None:
    """Both hold accuracies (SLIDES,): the first by predictor, and the second by dmd_smv's update interval."""
    slides = np.arange(1, SLIDES + 1)
    caption = f"Fig. 4 and Fig. 5: accuracy through a period of 100 samples, on {data}."
    with document.figure(f"fig4_fig5 {data}", caption, 1, 2, height=2.6) as axes:
        left, right = axes[0]
        for name, values in through_outage.items():
            left.plot(slides, values, markevery=3, **STYLES[name])
        for interval, values in returning.items():
            line = {"color": STYLES["dmd_smv"]["color"], "linestyle": INTERVAL_LINES[interval]}
            right.plot(slides, values, label=f"every {interval}", **line)
        left.set(title="No sample returns", ylabel=METRICS["accuracy"].label)
        right.set(title="True samples return: dmd_smv by mode update")
        right.legend(ncols=len(returning), loc="lower center", fontsize="small")
        right.margins(y=0.25)
        for panel in (left, right):
            panel.set(xlabel=f"Slide of {SLIDE} samples", xticks=[1, 5, 10, 15, 20])
        left.figure.supxlabel(shorten(data))
        legend(left.figure, STYLES)
