"""A trace from one file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tisim.core.errors import InputError
from tisim.core.trace import QUANTITIES, STREAMS, Trace
from tisim.formats.opening import naming
from tisim.traces.columns import Selection, absent_notes, left_out, select_columns, trace_axes
from tisim.traces.description import Description, trace_advice
from tisim.traces.names import TIME_COLUMNS, some
from tisim.traces.notes import hole_notes
from tisim.traces.readers.base import Columns
from tisim.traces.readers.choose import open_columns
from tisim.traces.readers.stacked import unstack
from tisim.traces.reading import ReadingSettings
from tisim.traces.rows import Rows, Samples, gather
from tisim.traces.sampling import sample
from tisim.traces.turns import make_continuous


def read_file(path: Path, name: str, reading: ReadingSettings) -> Description:
    if reading.clock_offset:
        raise InputError(f"{path}: read.clock_offset applies only to a client/server folder")
    file = unstack(open_columns(path, reading.sheet))
    with naming(path, remark=file.unread):
        selection = select_columns(file, reading)
        if selection.time.column is None:
            reading = reading.model_copy(update={"rate": reading.rate or _saved_rate(file)})
    return _read(file, name, selection, reading)


def _read(file: Columns, name: str, selection: Selection, reading: ReadingSettings) -> Description:
    with naming(file.path, remark=file.unread):
        axes = trace_axes(selection.signals)
        notes = [*selection.notes, *absent_notes(selection.signals, file.names, reading.partial)]
    wanted = [
        [f"{stream}_{quantity}_{axis}" for quantity in QUANTITIES for axis in axes] for stream in STREAMS
    ]
    columns = [[selection.signals.get(channel) for channel in channels] for channels in wanted]
    *signals, times, marks = gather(file, [*columns, selection.time.columns, [selection.generated]])
    if empty := _empty_channels(signals, wanted):
        return _read(file, name, _without(file, selection, empty), reading)
    rows = Rows(file, signals, columns, selection.time.of(times), selection.time.unit_s)
    samples = _samples(rows, selection, reading)
    notes += [*file.notes, *samples.notes, *hole_notes(samples.holes, samples.rate)]
    streams = {stream: x.reshape(len(x), 3, -1) for stream, x in zip(STREAMS, samples.signals, strict=True)}
    for stream, signal in streams.items():
        notes += make_continuous(stream, signal, axes)
    if unread := left_out(file, selection):
        notes.append(f"Left out, though they look like signals: {some(unread)}. read.columns takes them in.")
    trace = Trace(
        name,
        samples.rate,
        streams,
        generated=bool((marks > 0).any()),
        axes=axes,
        absent=frozenset(
            channel for channels in wanted for channel in channels if channel not in selection.signals
        ),
        holes=samples.holes,
        notes=tuple(notes),
    )
    return _describe(trace, file, selection, len(times))


def _samples(rows: Rows, selection: Selection, reading: ReadingSettings) -> Samples:
    is_empty = np.isnan(rows.times[0]) and np.isnan(rows.times).all()
    if is_empty and reading.rate is None:
        raise InputError(f"{rows.file.path}: every cell of the time column is empty; set read.rate")
    stands_still = reading.rate is not None and (is_empty or rows.times[0] == rows.times[-1])
    if selection.time.column is not None and not stands_still:
        return sample(rows, reading)
    assert reading.rate is not None
    if not any(np.isnan(signal.max()) for signal in rows.signals):
        return Samples(rows.signals, reading.rate, np.empty((0, 2), np.int64), [])
    return sample(
        replace(rows, times=np.arange(len(rows.times), dtype=float), unit_s=1 / reading.rate), reading
    )


def _empty_channels(signals: list[np.ndarray], wanted: list[list[str]]) -> list[str]:
    return [
        channels[index]
        for signal, channels in zip(signals, wanted, strict=True)
        for index in np.flatnonzero(np.isnan(signal[0]))
        if np.isnan(signal[:, index]).all()
    ]


def _without(file: Columns, selection: Selection, empty: list[str]) -> Selection:
    """A column with no value at all counts as absent."""
    labels = some([file.label(selection.signals[channel]) for channel in empty])
    signals = {channel: index for channel, index in selection.signals.items() if channel not in empty}
    if not signals:
        raise InputError(f"{file.path}: every cell is empty in {labels}")
    spent = (*selection.empty, *(selection.signals[channel] for channel in empty))
    return replace(
        selection, signals=signals, empty=spent, notes=(*selection.notes, f"Empty throughout: {labels}.")
    )


def _saved_rate(file: Columns) -> float | None:
    if file.rate is not None:
        return ReadingSettings.parse({"rate": file.rate}).rate
    raise InputError(
        "missing column time_s (or time_ms, time_us); without one, set a rate, as in read.rate=1kHz"
    )


def _describe(trace: Trace, file: Columns, selection: Selection, rows: int) -> Description:
    channels = (f"{stream}_{channel}" for stream in STREAMS for channel in trace.channels)
    used = {channel: selection.signals[channel] for channel in channels if channel in selection.signals}
    if selection.time.column is not None:
        time = next(name for name, unit_s in TIME_COLUMNS.items() if unit_s == selection.time.unit_s)
        used = {time: selection.time.column} | used
    taken = {*used.values(), *selection.time.columns, selection.generated}
    unused = [index for index in range(file.width) if index not in taken]
    advice = trace_advice(trace)
    if unused:
        example = min(trace.absent, default=f"human_{trace.channels[0]}")
        advice = {
            f"read.columns={{{example}:{unused[0] + 1}}}": "to read a column, by name or number"
        } | advice
    if file.kind == "workbook":
        advice["read.sheet=NAME"] = "to read another sheet"
    columns = {ours: file.label(index) for ours, index in used.items()}
    return Description(trace, file.kind, rows, columns, tuple(map(file.label, unused)), advice)
