"""What `simulate` returns."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from tisim.clock import MILLISECOND, lag_steps
from tisim.core.arrays import read_only
from tisim.core.errors import InputError
from tisim.core.presentable import Presentable
from tisim.core.record import SOURCES, StreamRecord
from tisim.core.trace import QUANTITIES, STREAMS, Stream, Trace
from tisim.metrics.catalog import METRICS
from tisim.metrics.extra import load_extra
from tisim.metrics.scores import Perception
from tisim.metrics.settings import MetricSettings
from tisim.metrics.stream import Fields, StreamScores
from tisim.metrics.tally import STATUSES
from tisim.network.channel import phase_of
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.base import Predictor

DETAILS = ("channels", "ages", "bursts", "delays", "waveform")
OWN_LINKS = "custom"
"""The scenario's name where the links are the user's own."""
_FUNCTIONS = [(name, metric.function) for name, metric in METRICS.items() if metric.function]


class Result(Presentable):
    """One run. The larger tables are built on first use."""

    def __init__(
        self,
        trace: Trace,
        scenario: Scenario | None,
        draw: Draw,
        predictor: Predictor,
        records: dict[Stream, StreamRecord],
        perception: Perception,
        metrics: MetricSettings | None = None,
    ) -> None:
        """`records` holds the streams that were sent. There is no `scenario` over a user's own links."""
        self.trace, self.scenario = trace, scenario
        self.predictor = predictor
        self.predictors = [predictor]
        """Each stream's own instance."""
        metrics = metrics or MetricSettings()
        survival = metrics.survival_ticks(trace.rate)
        self.scores = {
            stream: StreamScores(trace, stream, records[stream], perception, metrics.range, survival)
            for stream in STREAMS
            if stream in records
        }
        self._rendered = {stream: records[stream].rendered for stream in self.scores}
        run = {
            "trace": trace.name,
            "scenario": scenario.name if scenario else OWN_LINKS,
            "predictor": predictor.name,
            "seed": draw.seed,
        }
        deadline = next(iter(records.values())).deadline  # within one tick, no later sample can come
        terms = {
            "compute_time_ms": predictor.compute_time / MILLISECOND,
            "uses_later_samples": bool(predictor.uses_later_samples) and lag_steps(deadline, trace.rate) > 1,
            "trained_on": predictor.card is not None and predictor.card.trained_on(trace.digest),
        }
        built_in = {
            stream: {name: score(self, stream) for name, score in _FUNCTIONS} for stream in self.scores
        }
        whole_run = self._whole_run()
        self.rows: list[Fields] = [
            run
            | {"stream": stream, "ticks": scores.ticks, "generated": trace.generated}
            | built_in[stream]
            | terms
            | {"phase": phase_of(scenario.link(stream), stream, draw) if scenario else np.nan}
            | whole_run
            for stream, scores in self.scores.items()
        ]
        """Those of `metrics`, for a caller that gathers many runs."""
        self._extra = load_extra(metrics.extra)
        for extra in self._extra:
            view = self._read_only()
            values = [extra.value(view, stream) for stream in self.scores]
            for row, value in zip(self.rows, values, strict=True):
                row[extra.metric.name] = value

    def _read_only(self) -> "Result":
        """For a user's metric, which must not alter this run, nor the trace that later runs replay."""
        view = copy(self)  # The tables that it builds are its own.
        signals = {stream: read_only(values) for stream, values in self.trace.signals.items()}
        view.trace = replace(self.trace, signals=signals)
        view._rendered = {stream: read_only(values) for stream, values in self._rendered.items()}
        return view

    def _whole_run(self) -> Fields:
        """The columns that all streams share."""
        return {}

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row per stream."""
        return metrics_table(self.rows)

    def rendered(self, stream: Stream) -> np.ndarray:
        """What the other side made of `stream`, (ticks, 3, axes)."""
        if stream not in self.scores:
            raise InputError(f"stream: this run sent {' and '.join(self.scores)}, not {stream!r}")
        return self._rendered[stream]

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row per stream and tick."""
        table = self._table(StreamScores.samples, categorical=True)
        for column, names in (("status", STATUSES), ("source", SOURCES)):
            table[column] = pd.Categorical.from_codes(table[column].to_numpy(), pd.Index(names))
        return table

    def sample_parts(self) -> Iterator[pd.DataFrame]:
        """`samples` in pieces, none larger than that of one pair."""
        yield self.samples

    @cached_property
    def details(self) -> dict[str, pd.DataFrame]:
        """Small tables: per channel, per forecast age, burst lengths, delay quantiles, the worst gap."""
        return {name: self._table(getattr(StreamScores, name)) for name in DETAILS}

    @property
    def devices(self) -> set[str]:
        """Where the forecasts really ran."""
        return {name for each in self.predictors for name in each.device_used().split("+")}

    @cached_property
    def provenance(self) -> dict[str, Any]:
        constant = [
            f"{stream}_{name}"
            for stream, scores in self.scores.items()
            for name, left_out in zip(self.trace.channels, scores.present & ~scores.varying, strict=True)
            if left_out
        ]
        notes = [*self.trace.notes, *(self.scenario.notes if self.scenario else ()), *self._unscored()]
        return {
            "trace_sha256": self.trace.digest,
            "generated": self.trace.generated,
            "rate_hz": self.trace.rate,
            "weights_sha256": self.predictor.digest,
            "link_sha256": self.scenario.element_digests if self.scenario else {},
            "device": "+".join(sorted(self.devices)),
            "compute_time_ns": self.predictor.compute_time,
            "constant_channels": constant,
            "extra_metrics": [extra.record for extra in self._extra],
            "notes": notes,
        }

    def _unscored(self) -> Iterator[str]:
        """Notes on what the scores leave out."""
        for stream, scores in self.scores.items():
            recorded = self.trace.present(stream).any(axis=1)
            flat = np.array(QUANTITIES)[recorded & ~scores.scorer.ranges.any(axis=1)]
            if len(flat):
                names = ", ".join(f"{stream}_{quantity}" for quantity in flat)
                yield f"{self.trace.name}: constant quantities are left out of the scores: {names}"
            if len(scores.glitches):
                yield (
                    f"{self.trace.name}: the errors leave out {len(scores.glitches)} of the {stream}'s "
                    f"samples as glitches, far outside the rest; the first is tick {scores.glitches[0]}. "
                    "Predictors still receive them"
                )

    def _table(self, columns_of: Callable[[StreamScores], Fields], categorical: bool = False) -> pd.DataFrame:
        parts = [columns_of(scores) for scores in self.scores.values()]
        lengths = [len(next(iter(part.values()))) for part in parts]
        codes = np.repeat(np.array([STREAMS.index(stream) for stream in self.scores], np.int8), lengths)
        stream = (
            pd.Categorical.from_codes(codes, pd.Index(STREAMS)) if categorical else np.array(STREAMS)[codes]
        )
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return pd.DataFrame({"stream": stream} | columns, copy=False)


def metrics_table(rows: list[Fields]) -> pd.DataFrame:
    """From arrays, and text columns made once, which spares pandas a guess at each column's type."""
    columns = zip(*(row.values() for row in rows), strict=True)
    arrays = [_texts(values).copy() if isinstance(values[0], str) else np.array(values) for values in columns]
    table: Fields = dict(zip(rows[0], arrays, strict=True))
    if "stable" in table:
        table["stable"] = pd.array([row["stable"] for row in rows], dtype="boolean")
    return pd.DataFrame(table, copy=False)


@lru_cache
def _texts(values: tuple[str, ...]) -> Any:
    return pd.Series(values).values
