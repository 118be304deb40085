"""`Side`: the one place where the senders and receivers of every kind of run are made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from tisim.core.errors import InputError
from tisim.core.trace import Stream, axis_groups, other_stream
from tisim.endpoints.cache import StreamCache
from tisim.endpoints.fits import Fits, OpenFits
from tisim.endpoints.gaps import OwnSide
from tisim.endpoints.packing import Packing
from tisim.endpoints.predictive import Predictive, Tolerance
from tisim.endpoints.receiver import Receiver, timing_of
from tisim.endpoints.sender import Deadband, Sender
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.base import Predictor
from tisim.predictors.load import PredictorSpec, load_predictor


@dataclass(frozen=True, eq=False)
class Side:
    """The human or the robot. It sends the stream of its own `name`, and renders the `far` side's.

    It knows nothing of where its samples come from, or of what carries its packets.
    """

    name: Stream
    scenario: Scenario
    """It gives the deadline, the packet size and the `transport` keys. Its links are not used here."""
    predictor_spec: PredictorSpec
    rate: float
    axes: tuple[str, ...]
    present: Mapping[Stream, np.ndarray]
    """Per stream, which channels exist, (3, axes). A stream without any is not sent."""
    device: str = "auto"
    tolerance: Tolerance = field(default_factory=Tolerance)
    """The errors that a predictive sender leaves to the receiver's forecast."""
    predictor_options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def far(self) -> Stream:
        return other_stream(self.name)

    @property
    def sends(self) -> bool:
        return bool(self.present[self.name].any())

    @property
    def receives(self) -> bool:
        return bool(self.present[self.far].any())

    @cached_property
    def predictor(self) -> Predictor:
        """The one that its receiver uses. A copy of the side has a new one."""
        return self._load_predictor(self.far)

    @property
    def packing(self) -> Packing:
        size = self.scenario.link(self.name).packet_size
        return Packing(size, int(self.present[self.name].sum()), self.scenario.transport.bundle)

    def opposite(self) -> Self:
        return replace(self, name=self.far)

    def open_sender(self, first: np.ndarray | None = None, open_fits: OpenFits = Fits) -> Sender:
        """A predictive sender runs a twin of the far side's receiver, which takes these two arguments."""
        transport = self.scenario.transport
        if not transport.withholds:
            return Sender()
        groups = axis_groups(self.axes)
        if transport.deadband:
            return Deadband(transport.deadband, transport.heartbeat_ticks(self.rate), groups)
        predictor = self._load_predictor(self.name)
        if predictor.reads_own_side:
            raise InputError(
                f"scenario.transport.predictive: the sender cannot run {predictor.name}, "
                "which reads the other side"
            )
        timing = timing_of(self.rate, 0, 0, transport)
        twin = Receiver(predictor, len(self.axes), timing, transport, first=first, open_fits=open_fits)
        return Predictive(twin, groups, self.tolerance.times(transport.threshold))

    def open_receiver(
        self,
        first: np.ndarray,
        own_side: OwnSide | None = None,
        open_fits: OpenFits = Fits,
        cache: StreamCache | None = None,
    ) -> Receiver:
        """One that renders each tick at its deadline. `first` (3, axes) is the far side's sample 0."""
        predictor, transport = self.predictor, self.scenario.transport
        timing = timing_of(self.rate, self.scenario.deadline, predictor.compute_time, transport)
        parts: dict[str, Any] = {"first": first, "own_side": own_side, "open_fits": open_fits, "cache": cache}
        return Receiver(predictor, len(self.axes), timing, transport, **parts)

    def open_unpaced_receiver(self, axes: int) -> Receiver:
        """One that has no deadline: it renders a tick when asked, from all that it has been given."""
        timing = timing_of(self.rate, 0, 0, self.scenario.transport)._replace(reach=2**40)
        return Receiver(self.predictor, axes, timing, self.scenario.transport)

    def _load_predictor(self, stream: Stream) -> Predictor:
        present, options = self.present.get(stream), self.predictor_options
        return load_predictor(self.predictor_spec, stream, self.rate, self.device, present=present, **options)
