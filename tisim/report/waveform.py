"""The true and the rendered signals around the worst gap."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tisim.core.arrays import runs_of
from tisim.metrics.stream import WAVEFORM_MARGIN
from tisim.report.details import drawn_streams
from tisim.report.document import Document
from tisim.report.labels import SIDES
from tisim.report.panels import Styles, width_for
from tisim.report.style import legend, predictor_styles
from tisim.report.summary import Summary, describe_traces

_QUANTITIES = {"pos": ("Position", "mm", 1e3), "vel": ("Velocity", "mm/s", 1e3), "force": ("Force", "N", 1.0)}
"""The name, and for a trace known to be in SI units the unit shown and its scale."""

_GAP = "#999999"


def add_waveform(document: Document, summary: Summary) -> None:
    """Of the first trace and seed, in the condition of lowest PSNR among the most complete ones."""
    if not summary.has("psnr_db"):
        return
    table = drawn_streams(document, summary.detail("waveform", _worst_condition(summary)))
    if table.empty:
        return
    table = table.merge(table[["clip", "seed"]].head(1))
    run, closed = table.iloc[0], "stable" in summary.recorded
    generated = bool(summary.rows.loc[summary.rows["trace"] == run["trace"], "generated"].iloc[0])
    table["quantity"] = table["channel"].str.partition("_")[0]
    quantities = [name for name in _QUANTITIES if name in set(table["quantity"])]
    streams = list(table["stream"].unique())
    played = run.get("clip_name", run["trace"])
    where = [describe_traces([played], [played] * generated), *summary.conditions(table)]
    caption = (
        "In each direction, the gap (shaded) in which the true signal moves furthest: "
        f"{', '.join(filter(None, where))}, seed {run['seed']}."
    )
    if closed:
        caption += " Each predictor's loop takes its own course; dashed lines are what was sent in it."
    elif not generated:
        caption += " Values are in the trace's own units."
    size = {"width": width_for(len(streams) + 1), "height": 0.9 + 1.15 * len(quantities)}
    with document.figure("waveform", caption, len(quantities), len(streams), sharex="col", **size) as grid:
        styles = predictor_styles(summary.predictors)
        styles = {
            name: styles[name] | {"markersize": 3} for name in styles if name in set(table["predictor"])
        }
        for (row, column), axes in np.ndenumerate(grid):
            panel = table[(table["quantity"] == quantities[row]) & (table["stream"] == streams[column])]
            name, unit, scale = _QUANTITIES[quantities[row]]
            if panel.empty:
                axes.text(0.5, 0.5, f"{name} not recorded", ha="center", transform=axes.transAxes)
                axes.set_yticks([])
            else:
                _signals(axes, panel, styles, scale if generated else 1.0, closed)
                axis = panel["channel"].iloc[0].partition("_")[2]
                axes.set_ylabel(f"{name} {axis}" + (f"\n({unit})" if generated else ""))
                axes.locator_params(nbins=4)
            grid[0, column].set_title(SIDES[streams[column]])
        grid[0, 0].figure.supxlabel("Time from the start of the gap (ms)")
        truth = {"color": mpl.rcParams["text.color"], "linestyle": "--" if closed else "-"}
        legend(grid[0, 0].figure, {"true signal": truth} | styles)


def _worst_condition(summary: Summary) -> pd.DataFrame | None:
    if not summary.keys:
        return None
    scores = summary.select("psnr_db").groupby(summary.names, observed=True)
    ranked = scores.agg(finished=("predictor", "nunique"), psnr=("mean", "mean")).reset_index()
    return ranked.sort_values(["finished", "psnr"], ascending=[False, True]).head(1)[summary.names]


def _signals(axes: Axes, panel: pd.DataFrame, styles: Styles, scale: float, closed: bool) -> None:
    for slot, (name, part) in enumerate(panel.groupby("predictor", observed=True)):
        part, style = _around_gap(part), styles[str(name)]
        time_ms, true, rendered = part[["time_ms", "true", "rendered"]].to_numpy().T
        missed = part["missed"].to_numpy(bool)
        if closed:
            axes.plot(time_ms, true * scale, color=style["color"], linestyle="--", linewidth=0.7)
        elif not slot:
            axes.plot(time_ms, true * scale, color=mpl.rcParams["text.color"], linewidth=1.0, zorder=1.9)
        if not slot:
            edges = np.append(time_ms, time_ms[-1])[runs_of(missed)]
            spans = [(start, stop - start) for start, stop in edges]
            axes.broken_barh(
                spans, (0, 1), transform=axes.get_xaxis_transform(), color=_GAP, alpha=0.18, lw=0
            )
        shown = np.where(missed | np.append(missed[1:], False), rendered * scale, np.nan)
        marks, step = np.flatnonzero(missed), max(len(time_ms) // 8, 1)
        marks = marks[min(slot * step // len(styles), len(marks) - 1) :: step]
        axes.plot(time_ms, shown, **style, linewidth=1.0, markevery=list(marks))
    axes.margins(x=0)


def _around_gap(part: pd.DataFrame) -> pd.DataFrame:
    """Zoom in on the worst gap, which starts a fixed margin into the stored window, or sooner at tick 0."""
    gaps = runs_of(part["missed"].to_numpy(bool))
    start, stop = gaps[np.abs(gaps[:, 0] - WAVEFORM_MARGIN).argmin()]
    context = max(stop - start, 20)
    part = part.assign(time_ms=1e3 * (part["time_s"] - part["time_s"].iloc[start]))
    return part.iloc[max(start - context, 0) : stop + context // 2]
