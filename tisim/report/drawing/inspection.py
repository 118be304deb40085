"""The plots of `tisim inspect`: a trace or a link, as it was read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tisim.clock import MILLISECOND, SECOND
from tisim.core.trace import Stream, Trace
from tisim.network.delay import Histogram
from tisim.network.measured.measurement import SLOT_BYTES, Capacity, Measured, Probes
from tisim.report.drawing.export import render
from tisim.report.drawing.panels import Panels
from tisim.report.drawing.theme import PALETTE, Style
from tisim.report.figure_settings import FigureSettings
from tisim.report.labels import shorten

_PAGE = FigureSettings.parse({"width": "page"})
_NAMES = ("Position", "Velocity", "Force")
_HOLE = "#F4C7C3"
_POINTS = 1500
"""The most stretches that a line is drawn with."""
_WINDOWS = 200


def trace_plot(traces: Sequence[Trace]) -> bytes:
    """A PNG of one trace in full, or of a row for each of several."""
    axes = dict.fromkeys(axis for trace in traces for axis in trace.axes)
    styles = {axis: _style(axis, index) for index, axis in enumerate(axes)}
    holes = {None: {"label": "hole", "color": _HOLE, "linewidth": 6}}
    legend = styles | holes if any(len(trace.holes) for trace in traces) else styles
    grid = _whole_trace(traces[0], legend) if len(traces) == 1 else _clips(traces, legend)
    return render(grid.figure, "png")


def link_plot(directions: Mapping[str, Measured]) -> bytes:
    """A PNG. `directions` holds one measurement, or that of each direction by its name."""
    first = next(iter(directions.values()))
    rows = dict.fromkeys(range(2 if isinstance(first, Probes) else 1), "")
    with Panels(_PAGE, rows, {0: "", 1: ""}, share_x="none", share_y="none", height=1.5) as grid:
        panels = [panel for panel, *_ in grid]
        grid.set_widths(1 if isinstance(first, Histogram) else 2.4, 1)
        if isinstance(first, Histogram):
            _histogram(panels, first)
        elif isinstance(first, Capacity):
            _capacity(panels, first)
        else:
            _probes(grid, {name: each for name, each in directions.items() if isinstance(each, Probes)})
    return render(grid.figure, "png")


def _style(label: str, index: int) -> Style:
    rounds, colour = divmod(index, len(PALETTE))
    return {"label": label, "color": PALETTE[colour], "linestyle": ("-", "--", ":", "-.")[rounds % 4]}


def _outline(values: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Times and values to draw. A long series gives a stretch's least and greatest, so no spike is lost."""
    if len(values) <= 2 * _POINTS:
        return np.arange(len(values)) * step, values
    starts = np.linspace(0, len(values), _POINTS, endpoint=False).astype(int)
    extremes = np.stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)], axis=1)
    return np.repeat(starts * step, 2), extremes.ravel()


def _draw_signals(
    panel: Axes, trace: Trace, stream: Stream, quantity: int, axes: np.ndarray, styles: Mapping[Any, Style]
) -> None:
    present = axes[trace.present(stream)[quantity, axes]]
    for axis in present:
        values = np.where(trace.recorded, trace.signals[stream][:, quantity, axis], np.nan)
        panel.plot(*_outline(values, 1 / trace.rate), **styles[trace.axes[axis]], linewidth=0.7)
    if not len(present):
        panel.text(
            0.5, 0.5, "not recorded", ha="center", va="center", transform=panel.transAxes, color="grey"
        )
        panel.set_yticks([])
        panel.grid(False)
    elif len(trace.holes):
        spans = [(start / trace.rate, (stop - start) / trace.rate) for start, stop in trace.holes]
        panel.broken_barh(spans, (0, 1), color=_HOLE, zorder=0, transform=panel.get_xaxis_transform())
    panel.set_xlim(0, len(trace) / trace.rate)


def _whole_trace(trace: Trace, styles: Mapping[Any, Style]) -> Panels:
    """A column for each side, and a row for each quantity of each group of axes that share a unit."""
    present = np.any([trace.present(stream) for stream in trace.streams], axis=0)
    rows = {}
    for group, axes in enumerate(trace.groups):
        ends = " to ".join(dict.fromkeys(trace.axes[axis] for axis in axes[[0, -1]]))
        for quantity in np.flatnonzero(present[:, axes].any(axis=1)):
            rows[group, quantity] = _NAMES[quantity] + f"\n{ends}" * (len(trace.groups) > 1)
    sides = {stream: stream.capitalize() + ", generated" * trace.generated for stream in trace.streams}
    with Panels(_PAGE, rows, sides, x="Time (s)", share_y="none", height=1.15) as grid:
        for panel, (group, quantity), stream in grid:
            _draw_signals(panel, trace, stream, quantity, trace.groups[group], styles)
        grid.legend(styles)
    return grid


def _clips(traces: Sequence[Trace], styles: Mapping[Any, Style]) -> Panels:
    """The first side of each clip, and its first group of axes."""
    rows, columns = dict.fromkeys(traces, ""), dict.fromkeys(range(len(_NAMES)), "")
    with Panels(_PAGE, rows, columns, x="Time (s)", share_x="row", share_y="none", height=0.7) as grid:
        for panel, trace, quantity in grid:
            _draw_signals(panel, trace, trace.streams[0], quantity, trace.groups[0], styles)
            panel.set_ylabel(_NAMES[quantity])
            if not quantity:
                panel.set_title(f"{shorten(Path(trace.name).name, 28)}, {trace.streams[0]}", loc="left")
        grid.legend(styles)
    return grid


def _probes(grid: Panels, directions: Mapping[str, Probes]) -> None:
    panels = dict(zip(("delay", "tail", "loss", "bursts"), grid.figure.axes, strict=True))
    panels["loss"].sharex(panels["delay"])
    colours = dict(zip(directions, PALETTE, strict=False))
    for name, probes in directions.items():
        colour = colours[name]
        step = probes.interval / SECOND if probes.interval else 1
        delay = np.where(probes.lost, np.nan, probes.delay / MILLISECOND)
        times, values = _outline(np.append(delay, delay[-1]), step)
        panels["delay"].plot(times, values, drawstyle="steps-post", linewidth=0.7, color=colour)
        edges = np.unique(np.linspace(0, len(delay), _WINDOWS + 1).astype(int))
        lost = 100 * np.add.reduceat(probes.lost, edges[:-1], dtype=int) / np.diff(edges)
        panels["loss"].stairs(lost, edges * step, fill=True, alpha=0.7, color=colour)
        _exceedance(panels["tail"], delay[~probes.lost], colour)
        lengths, counts = np.unique(
            probes.bursts * (step * 1000 if probes.interval else 1), return_counts=True
        )
        panels["bursts"].vlines(lengths, 0, counts, linewidth=0.7, color=colour)
        panels["bursts"].plot(lengths, counts, "o", color=colour)
    time, burst = ("Time (s)", "Burst of loss (ms)") if probes.interval else ("Tick", "Burst of loss (ticks)")
    panels["delay"].set(ylabel="One-way delay (ms)", ylim=(0, 1.05 * panels["delay"].get_ylim()[1]))
    panels["loss"].set(xlabel=time, ylabel="Lost (%)", ylim=(0, None))
    panels["tail"].set(xlabel="One-way delay (ms)", ylabel="At least this long (%)")
    panels["bursts"].set(xlabel=burst, ylabel="Bursts")
    panels["bursts"].set_xlim(0, 1.05 * panels["bursts"].get_xlim()[1])
    panels["bursts"].set_ylim(bottom=0)
    panels["bursts"].locator_params("y", integer=True, nbins=5)
    if not any(probes.lost.any() for probes in directions.values()):
        panels["loss"].set_ylim(0, 100)
        panels["loss"].text(
            0.5, 0.5, "no loss", ha="center", transform=panels["loss"].transAxes, color="grey"
        )
        panels["bursts"].set_axis_off()
    if len(directions) > 1:
        grid.legend({name: {"label": name, "color": colour} for name, colour in colours.items()})


def _exceedance(panel: Axes, values: np.ndarray, colour: str) -> None:
    """The share of `values` that reach each level, down to the single greatest."""
    if len(values):
        ranks = np.unique(np.geomspace(1, len(values), _POINTS).round().astype(int))
        levels = np.sort(values)[-ranks]
        shares = 100 * ranks / len(values)
        panel.plot([*levels, 0], [*shares, 100], drawstyle="steps-post", color=colour)
        panel.set(yscale="log", xmargin=0.03)


def _histogram(panels: list[Axes], histogram: Histogram) -> None:
    bins, tail = panels
    edges = histogram.edges / MILLISECOND
    bins.stairs(100 * np.diff(histogram.below), edges, fill=True, color=PALETTE[0])
    bins.set(xlabel="One-way delay (ms)", ylabel="Packets in each bin (%)")
    above = 100 * (1 - histogram.below)
    tail.plot(edges[above > 1e-9], above[above > 1e-9], color=PALETTE[0])
    tail.set(xlabel="One-way delay (ms)", ylabel="At least this long (%)", yscale="log")


def _capacity(panels: list[Axes], capacity: Capacity) -> None:
    rate, gaps = panels
    windows = int(np.clip(capacity.slots[-1] // (100 * MILLISECOND), 1, _WINDOWS))
    slots, edges = np.histogram(capacity.slots / SECOND, windows, (0, capacity.slots[-1] / SECOND))
    rate.stairs(slots * SLOT_BYTES * 8 / np.diff(edges) / 1e6, edges, fill=True, color=PALETTE[0])
    rate.set(xlabel="Time (s)", ylabel="Capacity (Mbit/s)")
    _exceedance(gaps, np.diff(capacity.slots, prepend=0) / MILLISECOND, PALETTE[0])
    gaps.set(xlabel="Gap between slots (ms)", ylabel="At least this long (%)")
