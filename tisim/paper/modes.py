"""`tisim decompose`: a trace's modes, their spectra, and what each band is worth to a forecast."""

from pathlib import Path

import numpy as np
import pandas as pd
import seaborn as sns
from scipy.signal import periodogram

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.trace import Trace
from tisim.modes.dmd import Decomposition, decompose
from tisim.paper.folder import check_free
from tisim.paper.settings import DecomposeSettings
from tisim.predictors.load import load_predictor
from tisim.predictors.neural.knots import SLOT_NAMES, SLOTS
from tisim.predictors.neural.nets.forecaster import load_forecaster
from tisim.predictors.neural.predictor import Neural
from tisim.report.document import Document
from tisim.report.style import TRUTH, shorten
from tisim.traces.load import load_trace
from tisim.training.examples import scoring_examples, stretches
from tisim.training.selection import slot_values

VALUED_ROWS = 300


def plot_modes(settings: DecomposeSettings) -> Path:
    check_free(settings.out)
    reading = settings.read.model_dump(exclude_defaults=True)
    trace = load_trace(settings.trace, duration=settings.duration, seed=settings.trace_seed, **reading)
    valuer = load_predictor(settings.predictor, device="cpu")
    if not isinstance(valuer, Neural) or len(valuer.card.architecture.slots) != SLOTS:
        raise InputError(
            f"predictor: {settings.predictor} does not take every mode; use dmd, or a folder trained as dmd"
        )
    ticks = _ticks(trace, settings)
    document = Document(f"Modes of {trace.name}", notes=trace.notes)
    document.notes.append(f"The trace is {'generated' if trace.generated else 'recorded'}.")
    for channel, signal in _channels(trace, settings, ticks).items():
        name, parts = (
            f"{settings.stream}_{channel}",
            decompose(signal, trace.rate, **settings.dmd.model_dump()),
        )
        document.sentences.append(
            f"{name} has {len(parts.modes)} mode(s); the residual is "
            f"{'no stronger' if parts.bounded else 'stronger'} than the weakest (Eq. 16)."
        )
        document.section(name)
        _draw_modes(document, name, ticks, signal, parts, trace)
        shares = 100 * parts.modes.var(axis=1) / (signal.var() or 1)
        table = pd.DataFrame({"frequency (Hz)": parts.frequencies, "share of variance (%)": shares})
        document.table(f"modes {name}", f"The modes of {name}.", table)
    _draw_values(document, trace, settings, valuer)
    return document.write(settings.out)


def _label(trace: Trace) -> str:
    return shorten(trace.name) + " (generated)" * (
        trace.generated and not trace.name.startswith("generated/")
    )


def _ticks(trace: Trace, settings: DecomposeSettings) -> np.ndarray:
    start = round(settings.start * trace.rate / SECOND)
    ticks = np.arange(start, min(start + settings.samples, len(trace)))
    if len(ticks) < 2:
        raise InputError(f"start: {trace.name} ends at {len(trace) / trace.rate:g}s")
    if not trace.recorded[ticks].all():
        raise InputError(
            f"start: {trace.name} has a hole in this stretch; choose another start, or fewer samples"
        )
    return ticks


def _channels(trace: Trace, settings: DecomposeSettings, ticks: np.ndarray) -> dict[str, np.ndarray]:
    signal, present = trace.signals[settings.stream][ticks], trace.present(settings.stream).ravel()
    columns = dict(zip(trace.channels, signal.reshape(len(ticks), -1).T, strict=True))
    known = np.array(trace.channels)[present].tolist()
    if settings.channel and settings.channel not in known:
        raise InputError(f"channel: {settings.stream} has {', '.join(known)}, and no {settings.channel}")
    widest = np.array(trace.channels).reshape(3, -1)[range(3), np.ptp(signal, axis=0).argmax(axis=1)].tolist()
    return {
        name: columns[name] for name in ([settings.channel] if settings.channel else widest) if name in known
    }


def _draw_modes(
    document: Document, name: str, ticks: np.ndarray, signal: np.ndarray, parts: Decomposition, trace: Trace
) -> None:
    rate, times = trace.rate, ticks / trace.rate
    labels = ["signal", *(f"{frequency:.1f} Hz" for frequency in parts.frequencies), "residual"]
    lines = [signal, *parts.modes, parts.residual]
    colours = [TRUTH, *sns.color_palette("viridis", len(parts.modes)), "#777777"]
    caption = (
        f"{name}, its modes and the residual, in the trace's units, with their spectra over the signal's."
    )
    with document.figure(
        name, caption, len(lines), 2, height=0.8 + 0.62 * len(lines), sharex="col", width_ratios=(2, 1)
    ) as axes:
        frequencies, whole = (values[1:] for values in periodogram(signal, rate, "hann"))
        for (wave, spectrum), label, line, colour in zip(axes, labels, lines, colours, strict=True):
            wave.plot(times, line, color=colour, linewidth=0.8)
            wave.set_ylabel(label, rotation=0, ha="right", va="center")
            for power, shade in ((whole, "#CCCCCC"), (periodogram(line, rate, "hann")[1][1:], colour)):
                spectrum.semilogx(
                    frequencies, 10 * np.log10(power / (whole.max() or 1) + 1e-14), color=shade, linewidth=0.8
                )
            spectrum.set(ylim=(-110, 10), ylabel="dB", yticks=(-100, -50, 0))
        axes[-1, 0].set_xlabel("time (s)")
        axes[-1, 1].set_xlabel("frequency (Hz)")
        axes[0, 0].set_title(f"{name} of {_label(trace)}")
        axes[0, 0].figure.align_ylabels()


def _draw_values(document: Document, trace: Trace, settings: DecomposeSettings, valuer: Neural) -> None:
    document.section("Shapley values")
    if not (recordings := stretches([trace], [settings.stream])):
        document.paragraph("The trace is too short or too still for forecasts to be scored on it.")
        return
    examples = scoring_examples(recordings, VALUED_ROWS, None)
    values = slot_values(load_forecaster(valuer.folder, valuer.card.architecture), examples)
    caption = (
        f"What each slot of modes adds to the PSNR of {valuer.name}'s 100-sample forecasts, over all of the "
        f"{settings.stream} stream: exact values, which sum to {values.sum():+.2f} dB. "
        "The predictor finds these modes in each window. Bands are named for 1 kHz, and scale with the rate."
    )
    with document.figure("shapley", caption) as axes:
        sns.barplot(x=SLOT_NAMES, y=values, color="#009E73", ax=axes[0, 0])
        axes[0, 0].set(title=_label(trace), xlabel="slot", ylabel="Shapley value (dB)")
    document.table(
        "shapley", "The same values.", pd.DataFrame({"slot": SLOT_NAMES, "Shapley value (dB)": values})
    )
