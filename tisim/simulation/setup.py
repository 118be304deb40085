"""All that decides one run, simulated or live."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tisim.clock import lag_steps, send_times
from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.core.trace import STREAMS, Stream, Trace
from tisim.endpoints.predictive import Tolerance
from tisim.endpoints.side import Side
from tisim.metrics.scores import Perception
from tisim.metrics.settings import MetricSettings
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario
from tisim.plant.settings import LoopSettings
from tisim.predictors.load import PredictorSpec
from tisim.simulation.loop import ClosedLoop, refuse_changed
from tisim.simulation.source import SampleSource, TraceSource


class _Keys(Settings):
    mode: Literal["replay", "closed_loop"]


@dataclass(frozen=True, eq=False)
class Setup:
    """The fields are `simulate`'s arguments."""

    trace: Trace
    scenario: Scenario
    predictor: PredictorSpec
    draw: Draw = field(default_factory=Draw)
    device: str = "auto"
    mode: str = "replay"
    loop: Mapping[str, Any] | None = None
    perception: Mapping[str, Any] | None = None
    metrics: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        _Keys.parse({"mode": self.mode})
        if not isinstance(self.trace, Trace):
            raise InputError(f"trace: expected what load_trace returns, not a {type(self.trace).__name__}")
        if self.loop and self.is_replay:
            settings = LoopSettings.parse(self.loop, "loop")
            refuse_changed(settings, list(self.loop), "has no effect without mode=closed_loop")

    @property
    def is_replay(self) -> bool:
        return self.mode == "replay"

    @property
    def lag(self) -> int:
        """Ticks from the taking of a sample to its rendering."""
        return lag_steps(self.scenario.deadline, self.trace.rate)

    @cached_property
    def sent(self) -> np.ndarray:
        """When each sample is taken, in nanoseconds."""
        return send_times(0, len(self.trace), self.trace.rate)

    @cached_property
    def scoring(self) -> tuple[Perception, MetricSettings]:
        perception = Perception.parse(self.perception or {}, "perception")
        return perception, MetricSettings.parse(self.metrics or {}, "metrics")

    def open_source(self) -> SampleSource:
        if self.is_replay:
            return TraceSource(self.trace, self.lag)
        return ClosedLoop(self.trace, self.loop or {}, self.lag)

    def sides(self, trace: Trace) -> dict[Stream, Side]:
        """The two that send `trace`, which is the source's."""
        perception, metrics = self.scoring
        ranges = np.ascontiguousarray(metrics.range.table(len(trace.groups)))
        tolerance = Tolerance(perception.weber, perception.floor, ranges)
        present = {stream: trace.present(stream) for stream in STREAMS}
        both = self.scenario, self.predictor, trace.rate, trace.axes, present, self.device, tolerance
        return {name: Side(name, *both) for name in STREAMS}
