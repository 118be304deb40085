"""The plots of `tisim inspect`: a trace or a link, as it was read."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tisim.clock import MILLISECOND, SECOND
from tisim.core.trace import QUANTITIES, Stream, Trace
from tisim.network.delay import Histogram
from tisim.network.measured.measurement import SLOT_BYTES, Capacity, Measured, Probes
from tisim.report.export import ThemedFigure, lay_out, render
from tisim.report.style import WIDTH_INCHES, legend, shorten, theme

_NAMES = {"pos": "Position", "vel": "Velocity", "force": "Force"}
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#777777")
_HOLE = "#F4C7C3"
_POINTS = 1500
"""The most stretches that a line is drawn with."""
_WINDOWS = 200


def trace_plot(traces: Sequence[Trace]) -> bytes:
    """A PNG of one trace in full, or of a row for each of several."""
    with theme():
        figure = _whole_trace(traces[0]) if len(traces) == 1 else _clips(traces)
        axes = dict.fromkeys(axis for trace in traces for axis in trace.axes)
        styles = {axis: _style(index) for index, axis in enumerate(axes)}
        for panel in figure.axes:
            for line in panel.lines:
                line.set(**styles[str(line.get_label())])
        if any(len(trace.holes) for trace in traces):
            styles["hole"] = {"color": _HOLE, "linewidth": 6}
        legend(figure, styles)
        return _png(figure)


def link_plot(directions: Mapping[str, Measured]) -> bytes:
    """A PNG. `directions` holds one measurement, or that of each direction by its name."""
    first = next(iter(directions.values()))
    with theme():
        figure = _figure(3.8 if isinstance(first, Probes) else 2.4)
        if isinstance(first, Histogram):
            _histogram(figure, first)
        elif isinstance(first, Capacity):
            _capacity(figure, first)
        else:
            _probes(figure, {name: each for name, each in directions.items() if isinstance(each, Probes)})
        return _png(figure)


def _figure(height: float) -> Figure:
    return ThemedFigure((WIDTH_INCHES, height), dpi=170, layout="constrained")


def _png(figure: Figure) -> bytes:
    lay_out(figure)
    return render(figure, "png")


def _style(index: int) -> dict[str, object]:
    rounds, colour = divmod(index, len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": ("-", "--", ":", "-.")[rounds % 4]}


def _outline(values: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Times and values to draw. A long series gives a stretch's least and greatest, so no spike is lost."""
    if len(values) <= 2 * _POINTS:
        return np.arange(len(values)) * step, values
    starts = np.linspace(0, len(values), _POINTS, endpoint=False).astype(int)
    extremes = np.stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)], axis=1)
    return np.repeat(starts * step, 2), extremes.ravel()


def _draw_signals(panel: Axes, trace: Trace, stream: Stream, quantity: int, axes: np.ndarray) -> None:
    present = axes[trace.present(stream)[quantity, axes]]
    for axis in present:
        values = np.where(trace.recorded, trace.signals[stream][:, quantity, axis], np.nan)
        panel.plot(*_outline(values, 1 / trace.rate), label=trace.axes[axis], linewidth=0.7)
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


def _whole_trace(trace: Trace) -> Figure:
    """A column for each side, and a row for each quantity of each group of axes that share a unit."""
    present = np.any([trace.present(stream) for stream in trace.streams], axis=0)
    rows = [(q, axes) for axes in trace.groups for q in range(len(QUANTITIES)) if present[q, axes].any()]
    figure = _figure(0.9 + 1.25 * len(rows))
    panels = figure.subplots(len(rows), len(trace.streams), sharex=True, squeeze=False)
    for column, stream in enumerate(trace.streams):
        panels[0, column].set_title(stream.capitalize() + (", generated" if trace.generated else ""))
        panels[-1, column].set_xlabel("Time (s)")
        for panel, (quantity, axes) in zip(panels[:, column], rows, strict=True):
            _draw_signals(panel, trace, stream, quantity, axes)
    for panel, (quantity, axes) in zip(panels[:, 0], rows, strict=True):
        ends = dict.fromkeys(trace.axes[axis] for axis in axes[[0, -1]])
        panel.set_ylabel(_NAMES[QUANTITIES[quantity]] + (f"\n{' to '.join(ends)}" * (len(trace.groups) > 1)))
    return figure


def _clips(traces: Sequence[Trace]) -> Figure:
    """The first side of each clip, and its first group of axes."""
    figure = _figure(0.7 + 1.0 * len(traces))
    panels = figure.subplots(len(traces), len(QUANTITIES), squeeze=False)
    for row, trace in zip(panels, traces, strict=True):
        stream = trace.streams[0]
        for quantity, panel in enumerate(row):
            _draw_signals(panel, trace, stream, quantity, trace.groups[0])
            panel.set_ylabel(_NAMES[QUANTITIES[quantity]])
        row[0].set_title(f"{shorten(Path(trace.name).name, 28)}, {stream}", loc="left")
    for panel in panels[-1]:
        panel.set_xlabel("Time (s)")
    return figure


def _probes(figure: Figure, directions: Mapping[str, Probes]) -> None:
    panels = figure.subplot_mosaic([["delay", "tail"], ["loss", "bursts"]], width_ratios=[2.4, 1])
    panels["loss"].sharex(panels["delay"])
    colours = dict(zip(directions, _COLOURS, strict=False))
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
        legend(figure, {name: {"color": colour} for name, colour in colours.items()})


def _exceedance(panel: Axes, values: np.ndarray, colour: str) -> None:
    """The share of `values` that reach each level, down to the single greatest."""
    if len(values):
        ranks = np.unique(np.geomspace(1, len(values), _POINTS).round().astype(int))
        levels = np.sort(values)[-ranks]
        shares = 100 * ranks / len(values)
        panel.plot([*levels, 0], [*shares, 100], drawstyle="steps-post", color=colour)
        panel.set(yscale="log", xmargin=0.03)


def _histogram(figure: Figure, histogram: Histogram) -> None:
    bins, tail = figure.subplots(1, 2)
    edges = histogram.edges / MILLISECOND
    bins.stairs(100 * np.diff(histogram.below), edges, fill=True, color=_COLOURS[0])
    bins.set(xlabel="One-way delay (ms)", ylabel="Packets in each bin (%)")
    above = 100 * (1 - histogram.below)
    tail.plot(edges[above > 1e-9], above[above > 1e-9], color=_COLOURS[0])
    tail.set(xlabel="One-way delay (ms)", ylabel="At least this long (%)", yscale="log")


def _capacity(figure: Figure, capacity: Capacity) -> None:
    rate, gaps = figure.subplots(1, 2, width_ratios=[2.4, 1])
    windows = int(np.clip(capacity.slots[-1] // (100 * MILLISECOND), 1, _WINDOWS))
    slots, edges = np.histogram(capacity.slots / SECOND, windows, (0, capacity.slots[-1] / SECOND))
    rate.stairs(slots * SLOT_BYTES * 8 / np.diff(edges) / 1e6, edges, fill=True, color=_COLOURS[0])
    rate.set(xlabel="Time (s)", ylabel="Capacity (Mbit/s)")
    _exceedance(gaps, np.diff(capacity.slots, prepend=0) / MILLISECOND, _COLOURS[0])
    gaps.set(xlabel="Gap between slots (ms)", ylabel="At least this long (%)")
