"""The paper's figures, redrawn from our measurements."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from tisim.core.trace import STREAMS
from tisim.paper.cost import call_ms
from tisim.paper.entrants import METHODS, REFERENCE, REFERENCES, Entrant
from tisim.paper.sliding import INTERVALS, PERIOD, WINDOWS
from tisim.report.document import Document
from tisim.report.labels import METRICS, SIDES
from tisim.report.style import legend, predictor_styles

STYLES = predictor_styles([*REFERENCES, *METHODS])
SPREAD = "Bands are the standard deviation over runs."


def _lines(
    axes: Axes, table: pd.DataFrame, x: str, y: str, by: str = "predictor", styles: Any = STYLES
) -> None:
    for name, rows in table.groupby(by, sort=False):
        sns.lineplot(
            rows, x=x, y=y, errorbar="sd", ax=axes, markeredgewidth=0, err_kws={"lw": 0}, **styles[name]
        )
    axes.set(ylabel=METRICS[y].label if y in METRICS else y)


def _by_window(axes: Axes) -> None:
    axes.set(xscale="log", xlabel="W (samples)")
    axes.set_xticks(WINDOWS, [str(window) for window in WINDOWS])
    axes.minorticks_off()


def _groups(table: pd.DataFrame) -> list[str]:
    return [group for group in table["group"].unique() if group != REFERENCE]


def _with_references(table: pd.DataFrame, group: str) -> pd.DataFrame:
    return table[table["group"].isin([REFERENCE, group])]


def training_curves(document: Document, entrants: Sequence[Entrant]) -> None:
    curves = pd.concat(
        [
            pd.DataFrame(entrant.card.training["curve"]).assign(**entrant.key)
            for entrant in entrants
            if entrant.card
        ],
        ignore_index=True,
    )
    curves["error at W=1 (% of range)"] = 100 - curves["accuracy_w1"]
    curves["PSNR at W=100 (dB)"] = curves["psnr_db"]
    groups = _groups(curves)
    caption = f"Fig. 2: validation error while training. {SPREAD}"
    with document.figure("fig2_training", caption, 2, len(groups), sharex=True, sharey="row") as axes:
        for column, group in zip(axes.T, groups, strict=True):
            for panel, y in zip(column, curves.columns[-2:], strict=True):
                _lines(panel, curves[curves["group"] == group], "epoch", y)
            column[0].set_title(group)
            column[1].locator_params(axis="x", integer=True, nbins=4)
        legend(axes[0, 0].figure, {method: STYLES[method] for method in METHODS})


def inference_times(document: Document, costs: pd.DataFrame) -> None:
    times = pd.concat([costs.assign(window=w, time=call_ms(costs, w)) for w in WINDOWS], ignore_index=True)
    groups = _groups(times)
    caption = (
        "Fig. 3, time: one nine-channel call with its share of the mode update. The dashed line is 1 ms."
    )
    with document.figure("fig3_time", caption, 1, len(groups), sharey=True) as axes:
        for panel, group in zip(axes[0], groups, strict=True):
            _lines(panel, _with_references(times, group), "window", "time")
            panel.axhline(1, color="black", linestyle="--", linewidth=0.8)
            panel.set(title=group, ylabel="time per call (ms)")
            _by_window(panel)
        legend(axes[0, 0].figure, STYLES)


def by_window(document: Document, name: str, caption: str, scores: pd.DataFrame, metric: str) -> None:
    rows = scores[(scores["view"] == "window") & (scores["interval"] == PERIOD)]
    groups = _groups(rows)
    with document.figure(name, f"{caption} {SPREAD}", 2, len(groups), sharex=True, sharey=True) as axes:
        for line, stream in zip(axes, STREAMS, strict=True):
            for panel, group in zip(line, groups, strict=True):
                _lines(panel, _with_references(rows[rows["stream"] == stream], group), "window", metric)
                panel.set_title(f"{group}\n{SIDES[stream].lower()}")
                _by_window(panel)
        axes[0, 0].figure.supxlabel(scores["data"].iloc[0])
        legend(axes[0, 0].figure, STYLES)


def by_slide(document: Document, name: str, caption: str, scores: pd.DataFrame, group: str) -> None:
    rows = _with_references(scores[scores["interval"] == PERIOD], group)
    views = {"returning": "true samples return", "outage": "none return"}
    with document.figure(name, f"{caption} {SPREAD}", 2, 2, sharex=True) as axes:
        for line, stream in zip(axes, STREAMS, strict=True):
            for panel, (view, title) in zip(line, views.items(), strict=True):
                _lines(panel, rows[(rows["stream"] == stream) & (rows["view"] == view)], "slide", "accuracy")
                panel.set(
                    title=f"{SIDES[stream]}: {title}", xlabel="slide of 5 samples", xticks=[1, 5, 10, 15, 20]
                )
        axes[0, 0].figure.supxlabel(scores["data"].iloc[0])
        legend(axes[0, 0].figure, STYLES)


def by_interval(document: Document, name: str, caption: str, scores: pd.DataFrame, group: str) -> None:
    rows = scores.query("view == 'returning' and group == @group and predictor == 'dmd_smv'")
    styles = {
        interval: {"color": colour, "marker": marker, "linestyle": "-"}
        for interval, colour, marker in zip(INTERVALS, sns.color_palette("cividis", 4), "os^.", strict=True)
    }
    with document.figure(name, f"{caption} {SPREAD}", 1, 2) as axes:
        for panel, stream in zip(axes[0], STREAMS, strict=True):
            _lines(panel, rows[rows["stream"] == stream], "slide", "accuracy", "interval", styles)
            panel.set(title=SIDES[stream], xlabel="slide of 5 samples", xticks=[1, 5, 10, 15, 20])
        axes[0, 0].figure.supxlabel(scores["data"].iloc[0])
        legend(axes[0, 0].figure, {f"update every {interval}": style for interval, style in styles.items()})
