"""What `simulate` returns."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tisim.core.record import SOURCES, StreamRecord
from tisim.core.trace import STREAMS, Stream, Trace
from tisim.metrics.scores import Perception
from tisim.metrics.stream import STATUSES, Columns, StreamScores
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.base import Predictor

DETAILS = ("channels", "ages", "bursts", "delays", "waveform")


class Result:
    """One run. The larger tables are built on first use."""

    def __init__(
        self,
        trace: Trace,
        scenario: Scenario,
        seed: int,
        predictor: Predictor,
        records: dict[Stream, StreamRecord],
        perception: Perception,
    ) -> None:
        self.trace, self.scenario = trace, scenario
        self.predictor = predictor
        self._streams = {s: StreamScores(trace, s, records[s], perception) for s in STREAMS}
        run = {"trace": trace.name, "scenario": scenario.name, "predictor": self.predictor.name, "seed": seed}
        self.metrics = pd.DataFrame([run | {"stream": s} | self._streams[s].summary() for s in STREAMS])
        """A row per stream."""

    def rendered(self, stream: Stream) -> np.ndarray:
        """What the other side made of `stream`, (ticks, 3, axes)."""
        return self._streams[stream].record.rendered

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row per stream and tick."""
        table = self._table(StreamScores.samples, categorical=True)
        for column, names in (("status", STATUSES), ("source", SOURCES)):
            table[column] = pd.Categorical.from_codes(table[column].to_numpy(), pd.Index(names))
        return table

    @cached_property
    def details(self) -> dict[str, pd.DataFrame]:
        """Small tables: per channel, per forecast age, burst lengths, delay quantiles, the worst gap."""
        return {name: self._table(getattr(StreamScores, name)) for name in DETAILS}

    @cached_property
    def provenance(self) -> dict[str, Any]:
        constant = [
            f"{stream}_{name}"
            for stream, scores in self._streams.items()
            for name, left_out in zip(self.trace.channels, scores.present & ~scores.varying, strict=True)
            if left_out
        ]
        notes = [*self.trace.notes, *self.scenario.notes]
        if constant:
            notes.append(
                f"{self.trace.name}: constant channels are left out of the scores: {', '.join(constant)}"
            )
        return {
            "trace_sha256": self.trace.digest,
            "generated": self.trace.generated,
            "rate_hz": self.trace.rate,
            "weights_sha256": self.predictor.digest,
            "compute_time_ns": self.predictor.compute_time,
            "constant_channels": constant,
            "notes": notes,
        }

    def _table(
        self, columns_of: Callable[[StreamScores], Columns], categorical: bool = False
    ) -> pd.DataFrame:
        parts = [columns_of(scores) for scores in self._streams.values()]
        codes = np.repeat(np.arange(2, dtype=np.int8), [len(next(iter(part.values()))) for part in parts])
        stream = (
            pd.Categorical.from_codes(codes, pd.Index(STREAMS)) if categorical else np.array(STREAMS)[codes]
        )
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return pd.DataFrame({"stream": stream} | columns, copy=False)
