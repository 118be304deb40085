"""The paper's figures, redrawn from our measurements."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tisim.paper.candidates import METHODS, RANKED, REFERENCES, Candidate
from tisim.paper.settings import RANKING_PANELS
from tisim.paper.sliding import LENGTHS, SLIDE, SLIDES
from tisim.report.document import Document
from tisim.report.labels import METRICS
from tisim.report.style import legend, predictor_styles, shorten

NARROW_INCHES = 5
SHOWN = (*REFERENCES, *METHODS)
INTERVAL_LINES = {100: "-", 90: "--", 40: ":"}
SPREAD = "Bands are the standard deviation over training runs."


@contextmanager
def panels(
    document: Document, name: str, caption: str, ylabels: Sequence[str], columns: int
) -> Iterator[np.ndarray]:
    """Axes (len(ylabels), columns), each row on one scale. In a narrow figure the rows run downwards."""
    narrow = document.width < NARROW_INCHES
    shape = (columns, len(ylabels)) if narrow else (len(ylabels), columns)
    with document.figure(name, caption, *shape, sharex=True, sharey="col" if narrow else "row") as axes:
        rows = axes.T if narrow else axes
        for row, label in zip(rows, ylabels, strict=True):
            for panel in row if narrow else row[:1]:
                panel.set_ylabel(label)
        yield rows
        for panel in axes[:-1].flat:
            panel.set_xlabel("")


@contextmanager
def side_by_side(document: Document, name: str, caption: str, count: int) -> Iterator[np.ndarray]:
    """Axes (count,) with scales of their own, which a narrow figure stacks."""
    rows, columns = (count, 1) if document.width < NARROW_INCHES else (1, count)
    with document.figure(name, caption, rows, columns, height=0.8 + 1.9 * rows) as axes:
        yield axes.ravel()


def by_length_axis(axes: Axes) -> None:
    axes.set(xscale="log", xlabel="W (steps)")
    axes.set_xticks(LENGTHS, [str(length) for length in LENGTHS])
    axes.minorticks_off()


def _lines(axes: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    for name, rows in table.groupby("predictor", sort=False):
        by_run = rows.pivot_table(y, x, "run")
        mean, deviation = by_run.mean(axis=1), by_run.std(axis=1)
        style = predictor_styles(SHOWN)[str(name)]
        axes.plot(mean.index, mean, markevery=max(len(mean) // 6, 1), **style)
        axes.fill_between(
            mean.index, mean - deviation, mean + deviation, color=style["color"], alpha=0.2, lw=0
        )


def training_curves(document: Document, candidates: Sequence[Candidate]) -> None:
    cards = [(candidate, candidate.card) for candidate in candidates if candidate.card]
    curves = pd.concat(
        [pd.DataFrame(card.training["curve"]).assign(**candidate.key) for candidate, card in cards]
    )
    groups = curves.groupby("group", sort=False)
    caption = f"Fig. 2: validation PSNR of 100-sample forecasts while training. {SPREAD}"
    with panels(document, "fig2_training", caption, [METRICS["psnr_db"].label], len(groups)) as axes:
        for panel, (group, rows) in zip(axes[0], groups, strict=True):
            _lines(panel, rows, "epoch", "psnr_db")
            panel.set(title=group, xlabel="Epoch")
            panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        styles = predictor_styles(SHOWN)
        legend(axes[0, 0].figure, {method: styles[method] for method in METHODS})


def by_length(document: Document, data: str, scores: pd.DataFrame) -> None:
    references = (scores["group"] == RANKED) & scores["predictor"].isin(REFERENCES)
    groups = [group for group in scores["group"].unique() if group != RANKED]
    metrics = ("accuracy", "psnr_db")
    caption = f"Fig. 3 and Fig. 6: accuracy and PSNR by forecast length, on {data}. {SPREAD}"
    labels = [METRICS[metric].label for metric in metrics]
    with panels(document, f"fig3_fig6 {data}", caption, labels, len(groups)) as axes:
        for column, group in zip(axes.T, groups, strict=True):
            for panel, metric in zip(column, metrics, strict=True):
                _lines(panel, scores[references | (scores["group"] == group)], "length", metric)
                by_length_axis(panel)
            column[0].set_title(group)
        axes[0, 0].figure.supxlabel(shorten(data))
        legend(axes[0, 0].figure, predictor_styles(SHOWN))


def by_slide(
    document: Document, data: str, through_outage: dict[str, np.ndarray], returning: dict[int, np.ndarray]
) -> None:
    """Both hold accuracies (SLIDES,): the first by predictor, and the second by dmd_smv's update interval."""
    slides = np.arange(1, SLIDES + 1)
    caption = f"Fig. 4 and Fig. 5: accuracy through a period of 100 steps, on {data}."
    with side_by_side(document, f"fig4_fig5 {data}", caption, 2) as (left, right):
        styles = predictor_styles(SHOWN)
        for name, values in through_outage.items():
            left.plot(slides, values, markevery=3, **styles[name])
        for interval, values in returning.items():
            line = {"color": styles["dmd_smv"]["color"], "linestyle": INTERVAL_LINES[interval]}
            right.plot(slides, values, label=f"every {interval}", **line)
        left.set(title="No sample returns", ylabel=METRICS["accuracy"].label)
        right.set(title="True samples return: dmd_smv by mode update")
        right.legend(ncols=len(returning), loc="lower center", fontsize="small")
        right.margins(y=0.25)
        for panel in (left, right):
            panel.set(xlabel=f"Slide of {SLIDE} steps", xticks=[1, 5, 10, 15, 20])
        left.figure.supxlabel(shorten(data))
        legend(left.figure, styles)


def ranking(document: Document, data: str, table: pd.DataFrame, reference: str) -> None:
    """`table` has a row for each predictor and forecast length."""
    metrics = document.settings.panels or RANKING_PANELS[:2]
    caption = f"By forecast length, on {data}. Bars are the differences' 95% intervals."
    with side_by_side(document, f"ranking {data}", caption, len(metrics)) as axes:
        styles = predictor_styles(table["predictor"])
        for panel, metric in zip(axes, metrics, strict=True):
            is_gain = metric == "psnr_gain_db"
            panel.set_ylabel(f"Over {shorten(reference, 20)} (dB)" if is_gain else METRICS[metric].label)
            for place, (name, style) in enumerate(styles.items()):
                rows = table[table["predictor"] == name]
                if is_gain:
                    aside = 1.05 ** (place - len(styles) / 2)  # so that the bars do not hide one another
                    lengths = aside * np.array(LENGTHS)
                    panel.errorbar(lengths, rows["difference_db"], rows["margin_db"], elinewidth=0.8, **style)
                else:
                    panel.plot(LENGTHS, rows[metric], **style)
            by_length_axis(panel)
        axes[0].set_title(shorten(data))
        known = set(table.loc[table["trained_on"], "predictor"])
        legend(axes[0].figure, {name + " (trained on it)" * (name in known): styles[name] for name in styles})
