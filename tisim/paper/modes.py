"""`tisim decompose`: a trace's modes, their spectra, and what each band is worth to a forecast."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.folder import claimed
from tisim.core.trace import Stream, Trace
from tisim.modes.dmd import Decomposition, decompose
from tisim.paper.settings import DecomposeSettings
from tisim.paper.slots import slot_values
from tisim.predictors.base import Predictor
from tisim.predictors.load import load_predictor
from tisim.predictors.neural.knots import SLOT_NAMES, SLOTS
from tisim.report.document import Document
from tisim.report.drawing.panels import Panels, Plot
from tisim.report.drawing.theme import PALETTE, ink
from tisim.report.figure_settings import WIDTH_INCHES
from tisim.report.labels import counted, shorten, with_origin
from tisim.simulation.offline import clips_of
from tisim.traces.load import load_trace

VALUED_FORECASTS = 300
MOST_DRAWN = 40
"""Modes in one figure."""


def plot_modes(settings: DecomposeSettings) -> Path:
    with claimed(settings.out):
        reading = settings.read.model_dump(exclude_defaults=True)
        trace = load_trace(settings.trace, duration=settings.duration, seed=settings.trace_seed, **reading)
        stream = settings.stream or trace.streams[-1]
        if stream not in trace.streams:
            raise InputError(f"stream: {trace.name} has only the {trace.streams[0]}'s side")
        valuer = _valuer(settings.predictor, trace, stream)
        ticks = _ticks(trace, settings)
        document = Document(f"Modes of {_label(trace)}", notes=trace.notes, settings=settings.figure)
        for channel, signal in _channels(trace, stream, settings.channel, ticks).items():
            parts = decompose(signal, trace.rate, **settings.dmd.model_dump())
            _present_modes(document, f"{stream}_{channel}", ticks, signal, parts, trace)
        _present_values(document, trace, stream, valuer)
        return document.write(settings.out)


def _valuer(source: str, trace: Trace, stream: Stream) -> Predictor:
    valuer = load_predictor(source, stream, trace.rate, "cpu", present=trace.present(stream))
    if valuer.card is None or len(valuer.card.architecture.slots) != SLOTS:
        raise InputError(f"predictor: {source} does not take every mode; use dmd, or a folder trained as dmd")
    return valuer


def _label(trace: Trace) -> str:
    return with_origin(shorten(trace.name), trace.generated)


def _ticks(trace: Trace, settings: DecomposeSettings) -> np.ndarray:
    start = round(settings.start * trace.rate / SECOND)
    stop = len(trace)
    if not settings.start and not trace.recorded[: settings.samples].all():
        stretches = np.flatnonzero(np.diff(trace.recorded, prepend=False, append=False)).reshape(-1, 2)
        start, stop = max(stretches.tolist(), key=lambda ends: min(ends[1] - ends[0], settings.samples))
    ticks = np.arange(start, min(start + settings.samples, stop))
    if len(ticks) < 2:
        raise InputError(f"start: {trace.name} ends at {len(trace) / trace.rate:g}s")
    if not trace.recorded[ticks].all():
        raise InputError(
            f"start: {trace.name} has a hole in this stretch; choose another start, or fewer samples"
        )
    return ticks


def _channels(trace: Trace, stream: Stream, wanted: str | None, ticks: np.ndarray) -> dict[str, np.ndarray]:
    """The channel that is `wanted`, or else each quantity's widest."""
    signal, present = trace.signals[stream][ticks], trace.present(stream)
    names = np.reshape(trace.channels, present.shape)
    columns = dict(zip(names[present].tolist(), signal[:, present].T, strict=True))
    if wanted and wanted not in columns:
        raise InputError(f"channel: {stream} has {', '.join(columns)}, and no {wanted}")
    ranges = np.where(present, np.ptp(signal, axis=0), -1)
    widest = [group[ranges[:, group].argmax(axis=1)] for group in trace.groups]  # Units do not compare.
    chosen = [wanted] if wanted else names[range(3), widest].ravel().tolist()
    return {name: columns[name] for name in chosen if name in columns}


def _present_modes(
    document: Document, name: str, ticks: np.ndarray, signal: np.ndarray, parts: Decomposition, trace: Trace
) -> None:
    if not len(parts.modes):
        document.sentences.append(f"{name} has no modes: it is constant, or noise.")
        return
    shares = 100 * parts.modes.var(axis=1) / signal.var()
    document.sentences.append(
        f"{name} has {counted(len(parts.modes), 'mode')}. The strongest, at "
        f"{parts.frequencies[shares.argmax()]:.1f} Hz, holds {shares.max():.0f}% of its variance, and the "
        f"residual is {'no stronger' if parts.bounded else 'stronger'} than the weakest (Eq. 16)."
    )
    document.section(name)
    _draw_modes(document, name, ticks / trace.rate, signal, parts, trace)
    columns = {
        "frequency (Hz)": parts.frequencies,
        "RMS": parts.modes.std(axis=1),
        "share of variance (%)": shares,
    }
    document.table(
        f"modes {name}", f"The modes of {name}. RMS is in the trace's unit.", pd.DataFrame(columns)
    )


def _draw_modes(
    document: Document, name: str, times: np.ndarray, signal: np.ndarray, parts: Decomposition, trace: Trace
) -> None:
    drawn = np.sort(parts.modes.var(axis=1).argsort()[-MOST_DRAWN:])
    labels = ["signal", *(f"{frequency:.1f} Hz" for frequency in parts.frequencies[drawn]), "residual"]
    lines = np.vstack([signal, parts.modes[drawn], parts.residual])
    centred = lines - lines.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(centred * np.hanning(len(signal) + 2)[1:-1]))[:, 1:] ** 2
    decibels = 10 * np.log10(power / (power[0].max() or 1) + 1e-14)
    frequencies = np.fft.rfftfreq(len(signal), 1 / trace.rate)[1:]
    which = "its modes" if len(drawn) == len(parts.modes) else f"its {MOST_DRAWN} strongest modes"
    caption = f"{name}, {which} and the residual, each drawn at full height, and their spectra on one scale."
    titles = {"waves": f"{name} of {_label(trace)}", "spectra": ""}
    layout: dict[str, Any] = {"share_x": "none", "share_y": "none", "height": max(0.32 * len(lines), 1.7)}
    with Panels(document.settings, {"": ""}, titles, least_width=2, width=WIDTH_INCHES, **layout) as grid:
        waves, spectra = grid.figure.axes
        grid.set_widths(3, 2)
        colours = [ink(), *sns.color_palette("viridis", len(drawn)), "#999999"]
        for row, (line, spectrum, colour) in enumerate(zip(lines, decibels, colours, strict=True)):
            level = (line - line.min()) / (np.ptp(line) or 1) - 0.5
            waves.plot(times, 0.85 * level - row, color=colour, linewidth=0.8)
            spectra.semilogx(frequencies, spectrum, color=colour, linewidth=0.8)
        waves.set_yticks(-np.arange(len(lines)), labels)
        waves.set(xlabel="Time (s)", ylim=(0.4 - len(lines), 0.6))
        spectra.set(xlabel="Frequency (Hz)", ylabel="Power (dB of the signal's peak)", ylim=(-110, 5))
    document.add_figure(Plot(name, caption, grid.figure))


def _present_values(document: Document, trace: Trace, stream: Stream, valuer: Predictor) -> None:
    document.section("Shapley values")
    try:
        clip = next(
            clip for clip in clips_of([trace], VALUED_FORECASTS, offsets=[0]) if clip.stream == stream
        )
    except (InputError, StopIteration):
        document.paragraph("The trace is too short or too still for forecasts to be scored on it.")
        return
    values, margins = slot_values(valuer, clip)
    document.sentences.append(
        f"Together, the modes change the PSNR of {valuer.name}'s forecasts by {values.sum():+z.2f} dB."
    )
    caption = (
        f"What each slot of modes adds to the PSNR of {valuer.name}'s 100-step forecasts over all of the "
        f"{stream} stream, with 95% intervals. It finds the modes in each window. Bands are named for 1 kHz."
    )
    with Panels(document.settings, {"": ""}, {"": _label(trace)}, x="Slot", y="Shapley value (dB)") as grid:
        grid.figure.axes[0].bar(
            SLOT_NAMES, values, yerr=margins, color=PALETTE[2], error_kw={"linewidth": 0.8}
        )
    document.add_figure(Plot("shapley", caption, grid.figure))
    columns = {"slot": SLOT_NAMES, "Shapley value (dB)": values, "margin (dB)": margins}
    document.table("shapley", "The same values.", pd.DataFrame(columns))
