"""Figures and tables from the files beside metrics.csv: forecast ages, delays, bursts and channels."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from tisim.core.trace import STREAMS
from tisim.metrics.stream import OLDEST_AGE
from tisim.report.document import Document
from tisim.report.keys import Key
from tisim.report.labels import METRICS, SIDES, counted
from tisim.report.panels import set_title, width_for
from tisim.report.style import legend, predictor_styles
from tisim.report.summary import Summary
from tisim.statistics import REPLICATES

MAX_AGE_COLUMNS = 4
MAX_CURVES = 8
MATERIAL_CHANGE = 0.25
"""A key gets its own delay or burst curves if it changes their mean by more than this share."""


def add_ages(document: Document, summary: Summary) -> None:
    """A column per condition if there are few."""
    table = summary.detail("ages")
    if table.empty or (table := _without_start_up(summary, table.dropna(subset="mse"))).empty:
        return
    caption = (
        "RMS error by the age of the newest sample that the forecast rests on, over all varying channels"
    )
    columns = summary.conditions(table)
    if len(columns) > MAX_AGE_COLUMNS:
        columns, pooled = _widest_ages(summary, table)
        caption += pooled
    caption += (
        f". Ages past {OLDEST_AGE} are pooled in one last point." if table["age"].max() == OLDEST_AGE else "."
    )
    styles = predictor_styles(summary.predictors)
    streams = [stream for stream in STREAMS if stream in set(table["stream"])]
    panels = [(stream, title) for stream in streams for title in columns]
    shape = (1, len(streams)) if len(columns) == 1 else (len(streams), len(columns))
    with document.figure("error by age", caption, *shape, width=width_for(shape[1]), sharey="row") as grid:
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


def _widest_ages(summary: Summary, table: pd.DataFrame) -> tuple[dict[str, pd.DataFrame], str]:
    """The condition with the most ages, and an end for the caption.

    Pooled conditions make steps where each one's gaps end, so they are pooled only if none spans the
    ages, as in a sweep of constant delays.
    """
    finished = table.groupby(summary.names, observed=True)["predictor"].transform("nunique")
    table = table[finished == finished.max()]
    conditions = summary.conditions(table)
    title = max(conditions, key=lambda title: conditions[title]["age"].nunique())
    if 2 * conditions[title]["age"].nunique() > table["age"].nunique():
        return {"": conditions[title]}, f", for {title}"
    return {"": table}, f", pooled over {counted(len(conditions), 'condition')}"


def _age_curve(axes: Axes, error: pd.Series, style: dict[str, Any]) -> None:
    """The line breaks at ages that never occurred, and before the pooled one."""
    ages = error.index.to_numpy()
    breaks = np.flatnonzero((np.diff(ages) > 1) | (ages[1:] == OLDEST_AGE)) + 1
    marks = np.union1d(np.arange(0, len(ages), max(len(ages) // 6, 1)), breaks)
    x, y = (np.insert(values.astype(float), breaks, np.nan) for values in (ages, error.to_numpy()))
    axes.plot(x, y, **style, markevery=list(marks + np.searchsorted(breaks, marks, side="right")))


def add_distributions(document: Document, summary: Summary) -> None:
    """What the links did, which is the same for every predictor."""
    delays, bursts = (_one_predictor(summary, summary.detail(name)) for name in ("delays", "bursts"))
    if not delays.empty:
        caption = "One-way delay of the delivered packets; each quantile is averaged over the runs."
        curves = {
            title: part.groupby(["stream", "quantile"])["delay_ms"].mean().reset_index()
            for title, part in summary.conditions(delays, _keys_that_move(summary, "delay_p99_ms")).items()
        }
        curves = {
            title: curve.assign(x=curve["delay_ms"], share=np.maximum(1 - curve["quantile"], 1e-4))
            for title, curve in curves.items()
        }
        _tails(document, "delays", caption, curves, "One-way delay (ms)", "Packets slower (%)", "default")
    if not bursts.empty and bursts.duplicated([*summary.names, *REPLICATES, "stream"]).any():
        curves = {}
        for title, part in summary.conditions(bursts, _keys_that_move(summary, "burst_mean")).items():
            counts = part.groupby(["stream", "length"])["count"].sum()[::-1].groupby("stream")
            curves[title] = (counts.cumsum() / counts.transform("sum"))[::-1].rename("share").reset_index()
            curves[title]["x"] = curves[title]["length"]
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


def _one_predictor(summary: Summary, table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        return table
    codes = table["predictor"].cat.codes
    return table[
        codes
        == codes.groupby([table[name] for name in (*summary.names, *REPLICATES)], observed=True).transform(
            "min"
        )
    ]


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
    colours = sns.color_palette("mako", len(titles) + 1)
    styles = {
        title: {"color": colours[i], "linestyle": ("-", "--", "-.")[i % 3]} for i, title in enumerate(titles)
    }
    height = 2.0 + 0.09 * len(titles)
    with document.figure(
        name, caption, 1, 2, width=width_for(3), height=height, sharex=True, sharey=True
    ) as grid:
        for axes, stream in zip(grid[0], STREAMS, strict=True):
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
            legend(grid[0, 0].figure, styles, width=60)


def add_channels(document: Document, summary: Summary) -> None:
    table = summary.detail("channels")
    if table.empty or table["psnr_db"].isna().all():
        return
    table["channel"] = pd.Categorical(table["channel"], table["channel"].unique())
    by = [*summary.names, "stream", "channel", "predictor"]
    means = table.groupby(by, observed=True)[["accuracy", "psnr_db", "rmse"]].mean().reset_index()
    wide = (
        means.dropna(subset="psnr_db")
        .pivot(index=by[:-1], columns="predictor", values="psnr_db")
        .sort_index()
    )
    shown = summary.headed(wide.index.to_frame(index=False))
    shown = pd.concat([shown, wide.map(METRICS["psnr_db"].number).reset_index(drop=True)], axis=1)
    caption = "PSNR (dB) per varying channel, over the missed ticks. The CSV adds accuracy and RMS error."
    document.table("channels", caption, means, shown)
