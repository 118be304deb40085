"""Dividing recordings into training, validation and test parts that share no sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tisim.core.trace import Trace

CLIPS_FOR_WHOLE = 10
"""With fewer clips than this, each is divided in time instead."""


class Split(NamedTuple):
    training: list[Trace]
    validation: list[Trace]
    test: list[Trace]


def split_traces(traces: Sequence[Trace], shares: tuple[float, float, float]) -> Split:
    """The same for every seed, so that no run trains on what another is tested on."""
    traces = list({trace.digest: trace for trace in traces}.values())  # a copied file is one clip
    bounds = np.cumsum([0, *shares])
    if len(traces) >= CLIPS_FOR_WHOLE:
        order, edges = (
            np.random.default_rng(0).permutation(len(traces)),
            np.rint(bounds * len(traces)).astype(int),
        )
        return Split(*([traces[i] for i in sorted(order[edges[k] : edges[k + 1]])] for k in range(3)))
    parts = ([_cut(trace, bounds[k], bounds[k + 1]) for trace in traces if shares[k]] for k in range(3))
    return Split(*parts)


def _cut(trace: Trace, begin: float, end: float) -> Trace:
    start, stop = round(begin * len(trace)), round(end * len(trace))
    holes = np.clip(trace.holes, start, stop) - start
    return replace(
        trace,
        name=f"{trace.name}[{start}:{stop}]",
        signals={stream: signal[start:stop] for stream, signal in trace.signals.items()},
        holes=holes[holes[:, 1] > holes[:, 0]],
    )
