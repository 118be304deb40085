"""Figures from the files beside metrics.csv: forecast ages, delays and bursts."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tisim.core.trace import STREAMS
from tisim.metrics.stream import OLDEST_AGE
from tisim.report.drawing.comparisons import Comparisons
from tisim.report.drawing.panels import Panels, Plot, fitting_columns
from tisim.report.drawing.theme import Style
from tisim.report.keys import Key
from tisim.report.labels import ONE_USER, SIDES, counted
from tisim.report.summary import Summary
from tisim.statistics import REPLICATES

MAX_AGE_COLUMNS = 4
MAX_CURVES = 8
MATERIAL_CHANGE = 0.25
"""A key gets its own delay or burst curves if it changes their mean by more than this share."""


def ages(drawing: Comparisons) -> Plot | None:
    """A column for each condition, if there are few."""
    summary = drawing.summary
    shown, choice = _conditions_for_ages(summary, min(MAX_AGE_COLUMNS, fitting_columns(drawing.settings)))
    table = drawing.detail("ages", shown)
    if table.empty:
        return None
    table = _without_start_up(summary, table.dropna(subset="mse"))
    if table["age"].nunique() < 2:
        return None
    table = table.assign(square=table["mse"] * table["ticks"])
    parts = {"": table} if choice else summary.conditions(table)
    titles = {title: title.replace(", ", "\n") for title in parts}
    labels: dict[str, Any] = {"x": "Forecast age (ticks)", "y": "RMS error (% of range)"}
    layout: dict[str, Any] = {"transposed": len(parts) == 1, "share_x": "none", "share_y": "row"}
    with Panels(drawing.settings, _sides(table), titles, height=1.4, **labels, **layout) as grid:
        for axes, side, title in grid:
            part = parts[title][parts[title]["stream"] == side]
            for slot, (name, style) in enumerate(drawing.styles.items()):
                sums = part[part[summary.compare] == name].groupby("age")[["square", "ticks"]].sum()
                _age_curve(
                    axes, 100 * np.sqrt(sums["square"] / sums["ticks"]), style, slot / len(drawing.styles)
                )
            axes.update_datalim([(0, 0)])
            axes.locator_params("x", integer=True, min_n_ticks=1)
        grid.legend(drawing.styles)
    caption = f"RMS error by the age of the newest sample that the forecast rests on{choice}."
    if table["age"].max() == OLDEST_AGE:
        caption += f" Ages past {OLDEST_AGE} are pooled in one last point."
    return Plot("error by age", caption + ONE_USER * ("user" in table), grid.figure)


def _sides(table: pd.DataFrame) -> dict[str, str]:
    return {side: SIDES[side] for side in STREAMS if side in set(table["stream"])}


def _without_start_up(summary: Summary, table: pd.DataFrame) -> pd.DataFrame:
    """On a link that is always late, each young age occurs just once, before the first packet arrives."""
    run = [*summary.names, summary.compare, "stream", *REPLICATES]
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
        title: (rows[summary.compare].nunique(), rows["burst_mean"].fillna(0).max())
        for title, rows in conditions.items()
    }
    title = max(merits, key=merits.__getitem__)
    return conditions[title][summary.names].head(1), f", for {title}"


def _age_curve(axes: Axes, error: pd.Series, style: Style, offset: float) -> None:
    """The line breaks at ages that never occurred, and before the pooled one.

    `offset`, from 0 to 1, moves the markers along, so that equal curves do not hide each other's.
    """
    ages, step = error.index.to_numpy(), max(len(error) // 6, 1)
    breaks = np.flatnonzero((np.diff(ages) > 1) | (ages[1:] == OLDEST_AGE)) + 1
    marked = np.union1d(np.arange(int(offset * step), len(ages), step), breaks)
    x, y = (np.insert(values.astype(float), breaks, np.nan) for values in (ages, error.to_numpy()))
    axes.plot(x, y, **style, markevery=list(marked + np.searchsorted(breaks, marked, side="right")))


def delays(drawing: Comparisons) -> Plot | None:
    """None if every packet of a run takes the same time."""
    rows = drawing.summary.rows
    if "delay_p99_ms" not in rows or np.allclose(rows["delay_p99_ms"], rows["delay_mean_ms"], equal_nan=True):
        return None
    table = _of_the_link(drawing, "delays")
    if table.empty:
        return None
    keys = _keys_that_move(drawing.summary, "delay_p99_ms")
    by = [*(key.name for key in keys), "stream", "quantile"]
    curves = table.groupby(by, observed=True)["delay_ms"].mean().reset_index(name="x")
    curves["share"] = np.maximum(1 - curves["quantile"], 1e-4)
    caption = "One-way delay of the delivered packets; each quantile is averaged over the runs."
    figure, left_out = _tails(drawing, curves, keys, "One-way delay (ms)", "Packets slower (%)", "default")
    return Plot("delays", caption + left_out + ONE_USER * ("user" in table), figure)


def bursts(drawing: Comparisons) -> Plot | None:
    """None if the gaps of each run have one length, but for one that the trace's end may have cut."""
    summary = drawing.summary
    table = _of_the_link(drawing, "bursts") if summary.has("burst_mean") else pd.DataFrame()
    if table.empty:
        return None
    counts = table.groupby([*summary.names, summary.compare, *REPLICATES, "stream"], observed=True)["count"]
    if (counts.sum() - counts.max() <= 1).all():
        return None
    keys = _keys_that_move(summary, "burst_mean")
    by = [*(key.name for key in keys), "stream"]
    longest_first = table.groupby([*by, "length"], observed=True)["count"].sum()[::-1]
    groups = longest_first.groupby(by, observed=True)
    curves = (groups.cumsum() / groups.transform("sum"))[::-1].reset_index(name="share")
    x, y = "Burst length (ticks)", "Bursts at least as long (%)"
    figure, left_out = _tails(drawing, curves.assign(x=curves["length"]), keys, x, y, "steps-pre")
    caption = f"Lengths of the runs of consecutive missed ticks.{left_out}"
    return Plot("bursts", caption + ONE_USER * ("user" in table), figure)


def _link_keys(summary: Summary) -> list[Key]:
    """The swept keys, the compared one among them, that may change what the link does."""
    return [key for key in (summary.compared, *summary.keys) if key.name != "predictor"]


def _of_the_link(drawing: Comparisons, name: str) -> pd.DataFrame:
    """A table that is the same for every predictor, from the first that finished each condition."""
    names = [key.name for key in _link_keys(drawing.summary)]
    firsts = drawing.summary.rows[[*names, "predictor"]].sort_values("predictor", kind="stable")
    return drawing.detail(name, firsts.drop_duplicates(names) if names else firsts.head(1))


def _keys_that_move(summary: Summary, metric: str) -> list[Key]:
    means, keys, moving = summary.select(metric), _link_keys(summary), []
    for key in keys:
        others = [other.name for other in keys if other != key]
        groups = means.groupby([*others, "stream"], observed=True)["mean"]
        if (groups.max() > groups.min() * (1 + MATERIAL_CHANGE)).any():
            moving.append(key)
    return moving


def _tails(
    drawing: Comparisons, curves: pd.DataFrame, keys: list[Key], x: str, y: str, drawstyle: str
) -> tuple[Figure, str]:
    """Survival curves on a logarithmic scale, and a sentence if some conditions are left out."""
    parts = drawing.summary.conditions(curves, keys)
    spaced = np.unique(np.linspace(0, len(parts) - 1, MAX_CURVES).round().astype(int))
    titles = [list(parts)[place] for place in spaced]
    looks = zip(titles, sns.color_palette("viridis", len(titles)), cycle(("-", "--", "-.")))
    styles = {title: {"label": title, "color": colour, "linestyle": line} for title, colour, line in looks}
    if keys == [drawing.summary.compared]:
        styles = {keys[0].phrase(value): style | {"marker": ""} for value, style in drawing.styles.items()}
    with Panels(drawing.settings, {"": ""}, _sides(curves), x=x, y=y, height=1.55) as grid:
        for axes, _, side in grid:
            for title in filter(parts.__contains__, styles):
                curve = parts[title][parts[title]["stream"] == side]
                style: Style = styles[title] | {
                    "marker": "." if len(curve) < 30 else "",
                    "drawstyle": drawstyle,
                }
                axes.plot(curve["x"], 100 * curve["share"], **style)
            axes.set(yscale="log", ylim=(min(100 * curves["share"].min() / 1.5, 8), 150))
            axes.set_xlim(0, 1.08 * curves["x"].max() or 1)
        if len(styles) > 1:
            grid.legend(styles)
    left_out = f" {len(styles)} of {len(parts)} conditions are drawn." if len(styles) < len(parts) else ""
    return grid.figure, left_out
