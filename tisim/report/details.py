"""Figures from the files beside metrics.csv: forecast ages, delays and bursts."""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tisim.core.trace import STREAMS
from tisim.metrics.stream import OLDEST_AGE
from tisim.report.document import Document
from tisim.report.keys import Key
from tisim.report.labels import SIDES, counted
from tisim.report.panels import fitting_columns, set_title, width_for
from tisim.report.style import legend, predictor_styles
from tisim.report.summary import Summary
from tisim.statistics import REPLICATES

MAX_AGE_COLUMNS = 4
MAX_CURVES = 8
MATERIAL_CHANGE = 0.25
"""A key gets its own delay or burst curves if it changes their mean by more than this share."""


def add_ages(document: Document, summary: Summary) -> None:
    """A column per condition if there are few."""
    shown, choice = _conditions_for_ages(summary, min(MAX_AGE_COLUMNS, fitting_columns(document.width)))
    table = drawn_streams(document, summary.detail("ages", shown))
    if table.empty:
        return
    table = _without_start_up(summary, table.dropna(subset="mse"))
    if table["age"].nunique() < 2:
        return
    caption = f"RMS error by the age of the newest sample that the forecast rests on{choice}"
    columns = {"": table} if choice else summary.conditions(table)
    caption += (
        f". Ages past {OLDEST_AGE} are pooled in one last point." if table["age"].max() == OLDEST_AGE else "."
    )
    streams = [stream for stream in STREAMS if stream in set(table["stream"])]
    panels = [(stream, title) for stream in streams for title in columns]
    shape = (1, len(streams)) if len(columns) == 1 else (len(streams), len(columns))
    with document.figure("error by age", caption, *shape, width=width_for(shape[1]), sharey="row") as grid:
        styles = predictor_styles(summary.predictors)
        for axes, (stream, title) in zip(grid.flat, panels, strict=True):
            part = columns[title][columns[title]["stream"] == stream]
            part = part.assign(square=part["mse"] * part["ticks"])
            for name, rows in part.groupby("predictor", observed=True):
                sums = rows.groupby("age")[["square", "ticks"]].sum()
                _age_curve(axes, 100 * np.sqrt(sums["square"] / sums["ticks"]), styles[str(name)])
            set_title(axes, f"{SIDES[stream]}\n{title}")
            axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        for axes in grid[:, 0]:
            axes.set(ylabel="RMS error (% of range)", ylim=(0, None))
        grid[0, 0].figure.supxlabel("Forecast age (ticks)")
        legend(grid[0, 0].figure, styles)


def _without_start_up(summary: Summary, table: pd.DataFrame) -> pd.DataFrame:
    """On a link that is always late, each young age occurs just once, before the first packet arrives."""
    run = [*summary.names, "predictor", "stream", *REPLICATES]
    late = table[run].merge(summary.rows.drop_duplicates(run), how="left")["late_rate"].to_numpy()
    return table[(late < 0.5) | (table["ticks"] > 1)]


def _conditions_for_ages(summary: Summary, most: int) -> tuple[pd.DataFrame | None, str]:
    """Those to draw, or None for all; and an end for the caption, unless each gets a panel.

    Of many, it is the one with the longest gaps, since pooled conditions make steps where each one's gaps
    end. They are pooled only if none spans the ages, as in a sweep of constant delays.
    """
    conditions = summary.conditions(summary.rows)
    if len(conditions) <= most:
        return None, ""
    if (summary.rows["late_rate"] > 0.5).mean() > 0.5:
        return None, f", pooled over {counted(len(conditions), 'condition')}"
    merits = {
        title: (rows["predictor"].nunique(), rows["burst_mean"].fillna(0).max())
        for title, rows in conditions.items()
    }
    title = max(merits, key=merits.__getitem__)
    return conditions[title][summary.names].head(1), f", for {title}"


def drawn_streams(document: Document, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the sender that the settings choose, or all."""
    stream = document.settings.stream
    return table[table["stream"] == stream] if stream and not table.empty else table


def _age_curve(axes: Axes, error: pd.Series, style: dict[str, Any]) -> None:
    """The line breaks at ages that never occurred, and before the pooled one."""
    ages = error.index.to_numpy()
    breaks = np.flatnonzero((np.diff(ages) > 1) | (ages[1:] == OLDEST_AGE)) + 1
    marks = np.union1d(np.arange(0, len(ages), max(len(ages) // 6, 1)), breaks)
    x, y = (np.insert(values.astype(float), breaks, np.nan) for values in (ages, error.to_numpy()))
    axes.plot(x, y, **style, markevery=list(marks + np.searchsorted(breaks, marks, side="right")))


def add_delays(document: Document, summary: Summary) -> None:
    """Unless every packet of a run takes the same time."""
    rows = summary.rows
    if "delay_p99_ms" not in rows or np.allclose(rows["delay_p99_ms"], rows["delay_mean_ms"], equal_nan=True):
        return
    delays = _of_the_link(document, summary, "delays")
    if delays.empty:
        return
    curves = {}
    for title, part in summary.conditions(delays, _keys_that_move(summary, "delay_p99_ms")).items():
        curve = part.groupby(["stream", "quantile"], observed=True)["delay_ms"].mean().reset_index(name="x")
        curves[title] = curve.assign(share=np.maximum(1 - curve["quantile"], 1e-4))
    caption = "One-way delay of the delivered packets; each quantile is averaged over the runs."
    _tails(document, "delays", caption, curves, "One-way delay (ms)", "Packets slower (%)", "default")


def add_bursts(document: Document, summary: Summary) -> None:
    """Unless the gaps of each run have one length, but for one that the trace's end may have cut."""
    bursts = _of_the_link(document, summary, "bursts") if summary.has("burst_mean") else pd.DataFrame()
    if bursts.empty:
        return
    counts = bursts.groupby([*summary.names, *REPLICATES, "stream"], observed=True)["count"]
    if (counts.sum() - counts.max() <= 1).all():
        return
    curves = {}
    for title, part in summary.conditions(bursts, _keys_that_move(summary, "burst_mean")).items():
        longest_first = part.groupby(["stream", "length"], observed=True)["count"].sum()[::-1]
        by_stream = longest_first.groupby("stream", observed=True)
        curve = (by_stream.cumsum() / by_stream.transform("sum"))[::-1].reset_index(name="share")
        curves[title] = curve.assign(x=curve["length"])
    caption = "Lengths of the runs of consecutive missed ticks."
    _tails(
        document,
        "bursts",
        caption,
        curves,
        "Burst length (ticks)",
        "Bursts at least as long (%)",
        "steps-pre",
    )


def _of_the_link(document: Document, summary: Summary, name: str) -> pd.DataFrame:
    """A table that is the same for every predictor, from the first that finished each condition."""
    firsts = summary.rows[[*summary.names, "predictor"]].sort_values("predictor", kind="stable")
    wanted = firsts.drop_duplicates(summary.names) if summary.names else firsts.head(1)
    return drawn_streams(document, summary.detail(name, wanted))


def _keys_that_move(summary: Summary, metric: str) -> list[Key]:
    means, moving = summary.select(metric), []
    for key in summary.keys:
        others = [name for name in (*summary.names, "stream") if name != key.name]
        groups = means.groupby(others, observed=True)["mean"]
        if (groups.max() > groups.min() * (1 + MATERIAL_CHANGE)).any():
            moving.append(key)
    return moving


def _tails(
    document: Document,
    name: str,
    caption: str,
    curves: dict[str, pd.DataFrame],
    x: str,
    y: str,
    drawstyle: str,
) -> None:
    """Survival curves on a logarithmic scale, where a tail of one in 10,000 shows."""
    titles = list(curves)
    if len(titles) > MAX_CURVES:
        caption += f" {MAX_CURVES} of {len(titles)} conditions are drawn."
        titles = [titles[round(i)] for i in np.linspace(0, len(titles) - 1, MAX_CURVES)]
    colours = mpl.colormaps["viridis"](np.linspace(0.1, 0.8, len(titles)))
    styles = {
        title: {"color": colours[i], "linestyle": ("-", "--", "-.")[i % 3]} for i, title in enumerate(titles)
    }
    streams = [side for side in STREAMS if any(side in set(curves[title]["stream"]) for title in titles)]
    layout: dict[str, Any] = {"width": width_for(len(streams)), "height": 2.1, "sharex": True, "sharey": True}
    with document.figure(name, caption, 1, len(streams), **layout) as grid:
        for axes, stream in zip(grid[0], streams, strict=True):
            for title in titles:
                curve = curves[title][curves[title]["stream"] == stream]
                marker = "." if len(curve) < 30 else ""
                axes.plot(
                    curve["x"], 100 * curve["share"], **styles[title], marker=marker, drawstyle=drawstyle
                )
            axes.set(title=SIDES[stream], xlabel=x, yscale="log")
        lowest = min(100 * curves[title]["share"].min() for title in titles)
        grid[0, 0].set(ylabel=y, ylim=(min(lowest / 1.5, 8), 150))
        grid[0, 0].set_xlim(0, 1.08 * max(curves[title]["x"].max() for title in titles) or 1)
        if len(titles) > 1:
            legend(grid[0, 0].figure, styles)
