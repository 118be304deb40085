"""The runs of a job: each clip with each seed, and where each begins in a measured link."""

from collections.abc import Sequence
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from tisim.clock import SECOND
from tisim.core.limits import MAX_SAMPLES, MAX_SEEDS
from tisim.core.trace import Trace

UNEVENNESS = 0.1
"""The runs meet a measurement a whole number of times, and at most this share more."""


class Run(NamedTuple):
    """The arguments of `simulate` that tell a job's runs apart, and give each its own network draw."""

    clip: int
    """The index of its trace."""
    seed: int
    start: float | None = None
    """How far into a measurement it begins, as a share. None leaves that to the draw."""


def list_runs(traces: Sequence[Trace], seed: int, seeds: int | None, span: int | None = None) -> list[Run]:
    """Clip by clip, the runs with `seeds` seeds from `seed` on.

    `span` is the length of the link's measurement in nanoseconds, if it replays one. Without `seeds`,
    there are then enough runs, evenly placed, to cover it, and otherwise there is one seed.
    """
    if seeds or not span:
        return [Run(clip, seed + step) for clip in range(len(traces)) for step in range(seeds or 1)]
    *offsets, total = accumulate(map(_length, traces), initial=0.0)
    most = min(MAX_SEEDS, max(1, MAX_SAMPLES // sum(map(len, traces))))
    rounds = _rounds_to_cover(span / total, most)
    return [
        Run(clip, seed + step, (step + offset / total) / rounds)
        for clip, offset in enumerate(offsets)
        for step in range(rounds)
    ]


def _length(trace: Trace) -> float:
    return len(trace) / trace.rate * SECOND


def _rounds_to_cover(per_pass: float, most: int) -> int:
    """The fewest rounds through the clips that weigh all parts of the measurement about equally."""
    for rounds in range(ceil(per_pass - 1e-9), most):
        passes = rounds / per_pass + 1e-9
        if passes >= 1 and passes % 1 <= UNEVENNESS * int(passes):
            return rounds
    return most
