"""The runs of a job: each clip with each seed, and where each begins in a measured link."""

from collections.abc import Sequence
from fnmatch import fnmatch
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from tisim.clock import SECOND
from tisim.core.limits import MAX_SAMPLES, MAX_SEEDS
from tisim.core.trace import STREAMS, Trace
from tisim.network.channel import Draw, start_of
from tisim.network.measured.measurement import Capacity, Probes
from tisim.network.scenario.scenario import Scenario
from tisim.network.server import shared_start

UNEVENNESS = 0.1
"""The runs meet a measurement a whole number of times, and at most this share more."""

_STEADY_LINK_KEYS = ("delay", "rate", "queue", "packet_size", "fifo", "outages")
_STEADY_KEYS = ["deadline", "notes", "transport.*"]
_STEADY_KEYS += [f"{part}.{key}" for part in ("link", "forward", "backward") for key in _STEADY_LINK_KEYS]


class Run(NamedTuple):
    """The arguments of `simulate` that tell a job's runs apart, and give each its own network draw."""

    clip: int
    """The index of its trace."""
    seed: int
    start: float | None = None
    """How far into a measurement it begins, as a share. None leaves that to the draw."""


def list_runs(traces: Sequence[Trace], seed: int, seeds: int | None, span: int | None = None) -> list[Run]:
    """Seed by seed, the runs with `seeds` seeds from `seed` on.

    `span` is the length of the link's measurement in nanoseconds, if it replays one. Without `seeds`,
    there are then enough runs, evenly placed, to cover it, and otherwise there is one seed.
    """
    if seeds or not span:
        return [Run(clip, seed + step) for step in range(seeds or 1) for clip in range(len(traces))]
    *offsets, total = accumulate(map(_length, traces), initial=0.0)
    most = min(MAX_SEEDS, max(1, MAX_SAMPLES // sum(map(len, traces))))
    rounds = _rounds_to_cover(span / total, most)
    return [
        Run(clip, seed + step, (step + offset / total) / rounds)
        for step in range(rounds)
        for clip, offset in enumerate(offsets)
    ]


def is_random(scenario: Scenario) -> bool:
    """Whether the seed might change a packet's fate. A key that is not known to be steady counts."""
    return not all(any(fnmatch(key, steady) for steady in _STEADY_KEYS) for key in scenario.keys)


def measured_span(traces: Sequence[Trace], scenario: Scenario) -> int | None:
    """The `span` for `list_runs`."""
    return scenario.measured_span(min(trace.rate for trace in traces))


def share_met(traces: Sequence[Trace], scenario: Scenario, runs: Sequence[Run]) -> float | None:
    """How much of the link's measurement the runs meet, in the direction where that is least."""
    span = measured_span(traces, scenario)
    if not span:
        return None
    lengths = [_length(traces[run.clip]) / span for run in runs]
    shares = []
    for stream in STREAMS:
        link = scenario.link(stream)
        if isinstance(link.measured, Probes | Capacity):
            starts = [start_of(link, stream, Draw(**run._asdict())) for run in runs]
            shares.append(_covered(starts, lengths))
    if scenario.shared and scenario.shared.capacity:
        starts = [shared_start(scenario.shared, Draw(**run._asdict())) for run in runs]
        shares.append(_covered(starts, lengths))
    return round(min(shares), 6)


def _covered(starts: Sequence[float], lengths: Sequence[float]) -> float:
    """The share of a circle of length 1 that these arcs cover."""
    arcs = sorted((start, start + length) for start, length in zip(starts, lengths, strict=True))
    reached = max(stop for _, stop in arcs) - 1  # by the arc that goes furthest past the circle's end
    gaps = 0.0
    for start, stop in arcs:
        gaps += max(0.0, start - reached)
        reached = max(reached, stop)
    return 1 - gaps


def _length(trace: Trace) -> float:
    return len(trace) / trace.rate * SECOND


def _rounds_to_cover(per_pass: float, most: int) -> int:
    """The fewest rounds through the clips that weigh all parts of the measurement about equally."""
    for rounds in range(ceil(per_pass - 1e-9), most):
        passes = rounds / per_pass + 1e-9
        if passes >= 1 and passes % 1 <= UNEVENNESS * int(passes):
            return rounds
    return most
