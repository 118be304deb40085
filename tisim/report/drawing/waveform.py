"""The true and the rendered signals around the worst gap."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from tisim.core.arrays import runs_of
from tisim.metrics.stream import WAVEFORM_MARGIN
from tisim.report.drawing.comparisons import Comparisons
from tisim.report.drawing.panels import Panels, Plot
from tisim.report.drawing.theme import Styles, ink
from tisim.report.labels import SIDES
from tisim.report.subject import describe_traces
from tisim.report.summary import Summary

_QUANTITIES = {"pos": ("Position", "mm", 1e3), "vel": ("Velocity", "mm/s", 1e3), "force": ("Force", "N", 1.0)}
"""The name, and for a trace known to be in SI units the unit shown and its scale."""


def waveform(drawing: Comparisons) -> Plot | None:
    """Of the first trace and seed, in the condition of lowest PSNR among the most complete ones."""
    summary = drawing.summary
    table = (
        drawing.detail("waveform", _worst_condition(summary)) if summary.has("psnr_db") else pd.DataFrame()
    )
    if table.empty:
        return None
    table = table.merge(table[["clip", "seed"]].head(1))
    table[["quantity", "axis"]] = table["channel"].str.split("_", n=1, expand=True)
    run = table.iloc[0]
    generated = bool(summary.rows.loc[summary.rows["trace"] == run["trace"], "generated"].iloc[0])
    played = run.get("clip_name", run["trace"])
    where = [describe_traces([played], [played] * generated), *summary.conditions(table)]
    user = f", user {int(run['user'])}" if pd.notna(run.get("user")) else ""
    caption = (
        "In each direction, the gap (shaded) in which the true signal moves furthest: "
        f"{', '.join(filter(None, where))}, seed {run['seed']}{user}."
    )
    truths = table.groupby(["stream", "channel", summary.compare], observed=True)["true"].agg(tuple)
    truths_differ = bool((truths.groupby(["stream", "channel"], observed=True).nunique() > 1).any())
    if truths_differ:
        caption += " The true signal differs between the runs, and is dashed in each one's colour."
    if not generated:
        caption += " Values are in the trace's own units."
    quantities = {name: "" for name in _QUANTITIES if name in set(table["quantity"])}
    sides = {side: SIDES[side] for side in table["stream"].unique()}
    styles = {key: own for key, own in drawing.styles.items() if key in set(table[summary.compare])}
    time = "Time from the start of the gap (ms)"
    with Panels(
        drawing.settings, quantities, sides, x=time, share_x="col", share_y="none", height=1.05
    ) as grid:
        for axes, quantity, side in grid:
            panel = table[(table["quantity"] == quantity) & (table["stream"] == side)]
            name, unit, scale = _QUANTITIES[quantity]
            if panel.empty:
                axes.text(0.5, 0.5, f"{name}\nnot recorded", ha="center", transform=axes.transAxes)
                axes.set_yticks([])
                continue
            series = {
                str(key): _around_gap(part) for key, part in panel.groupby(summary.compare, observed=True)
            }
            _signals(axes, series, styles, scale if generated else 1.0, truths_differ)
            axes.set_ylabel(f"{name} {', '.join(panel['axis'].unique())}" + f"\n({unit})" * generated)
            axes.locator_params(nbins=4)
        truth = {"label": "true signal", "color": ink(), "linestyle": "--" if truths_differ else "-"}
        grid.legend({None: truth, **styles})
    return Plot("waveform", caption, grid.figure)


def _worst_condition(summary: Summary) -> pd.DataFrame | None:
    if not summary.keys:
        return None
    scores = summary.select("psnr_db").groupby(summary.names, observed=True)
    ranked = scores.agg(finished=(summary.compare, "nunique"), psnr=("mean", "mean")).reset_index()
    return ranked.sort_values(["finished", "psnr"], ascending=[False, True]).head(1)[summary.names]


def _signals(
    axes: Axes, series: dict[str, pd.DataFrame], styles: Styles, scale: float, truths_differ: bool
) -> None:
    faint = 0.92 * np.array(to_rgb(axes.get_facecolor())) + 0.08 * np.array(to_rgb(ink()))
    shade = {"color": faint, "linewidth": 0, "zorder": 0, "transform": axes.get_xaxis_transform()}
    for slot, name in enumerate(name for name in styles if name in series):
        time_ms, true, rendered = series[name][["time_ms", "true", "rendered"]].to_numpy().T
        missed = series[name]["missed"].to_numpy(bool)
        if truths_differ:
            axes.plot(time_ms, true * scale, color=styles[name]["color"], linestyle="--", linewidth=0.7)
        elif not slot:
            axes.plot(time_ms, true * scale, label="true signal", color=ink(), linewidth=1.0, zorder=1.9)
        edges = np.append(time_ms, time_ms[-1])[runs_of(missed)]
        axes.broken_barh([(start, stop - start) for start, stop in edges], (0, 1), **shade)
        shown = np.where(missed | np.append(missed[1:], False), rendered * scale, np.nan)
        marked, step = np.flatnonzero(missed), max(len(time_ms) // 8, 1)
        marked = marked[min(slot * step // len(styles), len(marked) - 1) :: step]
        axes.plot(time_ms, shown, **styles[name], linewidth=1.0, markersize=3, markevery=list(marked))
    axes.margins(x=0)


def _around_gap(part: pd.DataFrame) -> pd.DataFrame:
    """Zoom in on the worst gap, which starts a fixed margin into the stored window, or sooner at tick 0."""
    gaps = runs_of(part["missed"].to_numpy(bool))
    start, stop = gaps[np.abs(gaps[:, 0] - WAVEFORM_MARGIN).argmin()]
    context = max(stop - start, 20)
    part = part.assign(time_ms=1e3 * (part["time_s"] - part["time_s"].iloc[start]))
    return part.iloc[max(start - context, 0) : stop + context // 2]
