"""The text of `tisim inspect`: how a trace or a link log was read, and the keys to try if that is wrong."""

import shlex
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from tisim.clock import MILLISECOND, SECOND
from tisim.core.trace import QUANTITIES, Trace
from tisim.core.wording import significant
from tisim.network.delay import Histogram
from tisim.network.measured.measurement import Capacity, Measured, Measurement, Probes
from tisim.report.labels import counted
from tisim.report.table import TextTable
from tisim.report.terminal import print_table, show
from tisim.traces.description import Description

Facts = dict[str, list[str]]
"""Lines under each heading."""

_MOST_LISTED = 8
_LINK_ADVICE = {
    "replay_columns": ("[seq,_,rtt_ms]", "with a name for each column, if one is misread or not used"),
    "replay_interval": ("10ms", "with the time between probes, if this one is wrong"),
    "clock_offset": ("-5ms", "with the far clock minus the sender's, if they differ"),
}
_OTHER_COLUMNS = {
    "Mahimahi trace": {"replay_columns=[delay_ms]": "if these are delays"},
    "histogram": {"replay_columns=[seq,rtt_ms]": "with a name for each column, if this is a log of probes"},
}


def print_trace(description: Description) -> None:
    trace = description.trace
    kind = "generated trace" if trace.generated else f"trace ({description.kind})"
    facts = {
        "Rate": [f"{trace.rate:g} Hz: {len(trace):,} samples, {_seconds(trace)} s"],
        "Axes": ["; ".join(", ".join(trace.axes[axis] for axis in group) for group in trace.groups)],
        "Signals": _signals(trace),
        "Holes": _holes(trace),
        "Columns": _pairs(description.columns),
        "Not used": [", ".join(description.unused)] if description.unused else [],
        "Notes": list(trace.notes),
    }
    if not trace.generated:
        facts["Rate"][0] += f", from {counted(description.rows, 'row')}"
    _print_facts(f"{trace.name} is a {kind}.", facts)
    _print_advice(description.advice)


def clip_row(name: str, trace: Trace) -> list[str]:
    sides = ", ".join(trace.streams)
    return [
        name,
        sides,
        f"{trace.rate:g}",
        _seconds(trace),
        str(len(trace.axes)),
        str(len(trace.holes)),
    ]


def print_clips(folder: str, rows: Sequence[Sequence[str]], notes: Mapping[str, list[str]]) -> None:
    """`rows` come from `clip_row`, and `notes` holds the clips of which each note speaks."""
    show([f"{folder} is a folder of {counted(len(rows), 'trace')}."], "bold")
    print_table(TextTable(["Clip", "Sides", "Rate (Hz)", "Length (s)", "Axes", "Holes"], rows))
    for note, clips in notes.items():
        show([f"{'Every clip' if len(clips) == len(rows) else _some(clips)}: {note}"], "dim")
    show([""])


def directions_of(measurement: Measurement) -> dict[str, Measured]:
    if measurement.forward is measurement.backward:
        return {"both ways": measurement.forward}
    return {"forward": measurement.forward, "backward": measurement.backward}


def print_link(name: str, measurement: Measurement) -> None:
    reading = measurement.reading
    facts = {"Read as": list(reading.findings), "Columns": _pairs({b: a for a, b in reading.columns.items()})}
    facts["Flows"] = [_some(reading.flows)] if reading.flows else []
    directions = directions_of(measurement)
    for direction, measured in directions.items():
        for heading, line in _link_facts(measured).items():
            facts.setdefault(heading, []).append(f"{direction}: {line}" if len(directions) > 1 else line)
    _print_facts(f"{name} is a link log ({reading.kind}).", facts)
    advice = {f"{key}={value}": why for key, (value, why) in _LINK_ADVICE.items() if key in reading.keys}
    if reading.kind in _OTHER_COLUMNS:
        advice = _OTHER_COLUMNS[reading.kind] | {
            key: why for key, why in advice.items() if "columns" not in key
        }
    if len(reading.flows) > 1:
        advice = {f"replay_flow={reading.flows[1]}": "for another flow", **advice}
    _print_advice({f"scenario.link.{key}": why for key, why in advice.items()})


def _link_facts(measured: Measured) -> dict[str, str]:
    if isinstance(measured, Capacity):
        gap = np.diff(measured.slots, prepend=0).max()
        return {
            "Holes": f"the longest time with no capacity is {_ms(gap)}",
            "Loss": "none is recorded; packets queue for the capacity",
            "Delay": "none is recorded; scenario.link.delay adds it",
        }
    if isinstance(measured, Histogram):
        longest = measured.edges[np.searchsorted(measured.below, 1 - 1e-12)]
        return {
            "Loss": "none is recorded; scenario.link.loss adds it",
            "Delay": _span(measured.edges[0], longest),
        }
    delays = measured.delay[~measured.lost]
    if not len(delays):
        return {"Rate": _probe_rate(measured), "Loss": "all"}
    return {
        "Rate": _probe_rate(measured),
        "Loss": _loss(measured),
        "Delay": _span(delays.min(), delays.max()),
    }


def _probe_rate(probes: Probes) -> str:
    if not probes.interval:
        return f"one probe for each tick of the trace, for {counted(len(probes.lost), 'tick')}"
    seconds = len(probes.lost) * probes.interval / SECOND
    return f"{significant(SECOND / probes.interval)} Hz, for {significant(seconds)} s"


def _loss(probes: Probes) -> str:
    bursts = probes.bursts
    if not len(bursts):
        return "none"
    longest = _ms(bursts.max() * probes.interval) if probes.interval else counted(bursts.max(), "tick")
    return f"{probes.lost.mean():.2%} of the time, in {counted(len(bursts), 'burst')} of up to {longest}"


def _span(shortest: float, longest: float) -> str:
    return f"{_ms(shortest)} to {_ms(longest)}, one way"


def _ms(nanoseconds: float) -> str:
    return f"{significant(nanoseconds / MILLISECOND)} ms"


def _seconds(trace: Trace) -> str:
    return f"{len(trace) / trace.rate:.6g}"


def _signals(trace: Trace) -> list[str]:
    lines = []
    for stream, group in product(trace.streams, trace.groups):
        ranges = []
        for index, quantity in enumerate(QUANTITIES):
            values = trace.signals[stream][:, index, group[trace.present(stream)[index, group]]]
            if values.size:
                ranges.append(f"{quantity} {significant(values.min())} to {significant(values.max())}")
        axes = f" ({', '.join(trace.axes[axis] for axis in group)})" if len(trace.groups) > 1 else ""
        if ranges:
            lines.append(f"{stream}{axes}: {', '.join(ranges)}")
    return lines


def _holes(trace: Trace) -> list[str]:
    if not len(trace.holes):
        return ["none"]
    starts, lengths = trace.holes[:, 0] / trace.rate, np.diff(trace.holes)[:, 0] / trace.rate
    places = [
        f"{_ms(length * SECOND)} at {start:.6g} s" for start, length in zip(starts, lengths, strict=True)
    ]
    return [f"{len(places):,}, over {1 - trace.recorded.mean():.2%} of the time: {_some(places)}"]


def _pairs(columns: Mapping[str, str]) -> list[str]:
    """From our names to the file's. Those that are the same share a line."""
    same = [name for name, own in columns.items() if name == own]
    return [", ".join(same)] * bool(same) + [
        f"{name} from {own}" for name, own in columns.items() if name != own
    ]


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _print_facts(title: str, facts: Facts) -> None:
    show([title], "bold")
    for heading, lines in facts.items():
        for row, line in enumerate(lines):
            show([f"  {'' if row else heading:10}{line}"], wrap=False)


def _print_advice(advice: Mapping[str, str]) -> None:
    if advice:
        keys = {shlex.quote(key): why for key, why in advice.items()}
        width = min(48, max(map(len, keys)))
        show(["", "If this is wrong, try these keys, here and in tisim run:"])
        show([f"  {key:{width}}  {why}" for key, why in keys.items()], wrap=False)
