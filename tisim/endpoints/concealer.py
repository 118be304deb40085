"""`Concealer`: a receiver for a control loop of the user's own."""

from math import isfinite
from operator import index
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tisim.core.arrays import real_array
from tisim.core.errors import InputError
from tisim.core.record import PACKET, SOURCES
from tisim.core.trace import STREAMS, Stream, other_stream
from tisim.endpoints.gaps import Span
from tisim.endpoints.receiver import Receiver
from tisim.endpoints.side import Side
from tisim.network.scenario.scenario import Scenario, as_scenario, bare_scenario
from tisim.predictors.base import own_side_refusal
from tisim.predictors.load import PredictorSpec

FURTHEST_AHEAD_S = 600
"""A tick that lies further beyond the latest one is taken for a mistake."""
MOST_UNRENDERED = 60_000
"""Samples kept for a loop that pushes and does not render."""


class Concealer:
    """Fills the gaps of one stream, sample by sample, in bounded memory. Ticks count from 0.

    `stream` names the sender. `present` (3, axes) marks the channels that exist. Give the `scenario` if its
    sender withholds samples, so that silence is not taken for loss; only its `transport` keys are read.
    `options` go to the predictor.
    """

    def __init__(
        self,
        predictor: PredictorSpec = "dmd_smv",
        stream: Stream = "human",
        rate: float = 1000.0,
        *,
        device: str = "auto",
        present: np.ndarray | None = None,
        scenario: Scenario | str | PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        check_rate(rate)
        if stream not in STREAMS:
            raise InputError(f"stream: must be human or robot, not {stream!r}")
        terms, channels = (
            as_scenario(scenario or bare_scenario()),
            {} if present is None else {stream: present},
        )
        self._side = Side(
            other_stream(stream), terms, predictor, rate, (), channels, device, predictor_options=options
        )
        self.predictor = self._side.predictor
        if self.predictor.reads_own_side:
            raise own_side_refusal(self.predictor)
        self._furthest = round(FURTHEST_AHEAD_S * rate)
        self._shape = None if present is None else np.shape(present)
        self.receiver: Receiver | None = None
        """There is none until the first sample has shown the number of axes."""
        self._newest = 0
        self._ticks, self._previous, self._times = np.zeros((3, 1), np.int64)

    @property
    def source(self) -> str:
        """Where the sample last rendered came from: "packet", "forecast" or "held"."""
        return SOURCES[self._rendered().source[0]]

    @property
    def overdue(self) -> bool:
        """Whether a packet should have come by the tick last rendered. A sender's silence is no outage."""
        span = self._rendered()
        return bool(span.source[0] != PACKET and span.start - span.anchor[0] >= self._timing.heartbeat)

    def push(self, tick: int, sample: ArrayLike, previous: int | None = None) -> None:
        """Take the sample (3, axes) of `tick`, which has just arrived. It may be late or a repeat.

        Where the sender withholds samples, `previous` is the tick of the one that it sent before.
        """
        tick, values = self._checked_tick(tick), checked_sample(sample, self._shape)
        previous = tick - 1 if previous is None else _whole("previous", previous)
        receiver = self.receiver or self._open(values.shape)
        self._ticks[0], self._previous[0] = tick, min(max(previous, -1), tick - 1)
        self._times[0] = self._timing.ready(receiver.done)
        if not receiver.history.has_room(1):
            receiver.keep_at_most(MOST_UNRENDERED)
        receiver.accept(self._ticks, self._previous, values.reshape(1, -1), self._times)
        self._newest = max(self._newest, tick)

    def render(self, tick: int) -> np.ndarray:
        """The sample (3, axes) of `tick` if it was pushed, or else the best estimate.

        Ticks may be skipped, and the latest may be asked for again, but they cannot go back.
        """
        tick, receiver = self._checked_tick(tick), self.receiver
        if receiver is None:
            raise InputError("render: no sample has been pushed yet; push the one at which both ends start")
        if tick < receiver.done - 1:
            raise InputError(f"tick: {tick} has passed; the earliest to render is {receiver.done - 1}")
        if tick < receiver.done:  # its packet may have come since
            pushed = receiver.history.between(tick, tick + 1, self._timing.ready(receiver.done))
            if len(pushed):
                self._span.source[0] = PACKET
                return pushed[0]
        self._span.start = tick
        receiver.render(self._span)
        return self._span.rendered.reshape(3, -1).copy()

    def _rendered(self) -> Span:
        if self.receiver is None or self._span.start < 0:
            raise InputError("no tick has been rendered yet")
        return self._span

    def _open(self, shape: tuple[int, ...]) -> Receiver:
        self._shape, self._span = shape, Span.of(1, shape[1])
        self.receiver = self._side.open_unpaced_receiver(shape[1])
        self._timing = self.receiver.timing
        return self.receiver

    def _checked_tick(self, tick: int) -> int:
        tick = _whole("tick", tick)
        if tick < 0:
            raise InputError(f"tick: {tick} is negative")
        latest = max(self._newest, self.receiver.done - 1 if self.receiver else 0)
        if tick > latest + self._furthest:
            raise InputError(
                f"tick: {tick} is over {FURTHEST_AHEAD_S} s after the latest, {latest}; ticks count from 0"
            )
        return tick


def check_rate(rate: float) -> None:
    if not (isinstance(rate, int | float | np.number) and isfinite(rate) and rate > 0):
        raise InputError(f"rate: must be a number of ticks a second above 0, not {rate!r}")


def checked_sample(sample: ArrayLike, shape: tuple[int, ...] | None) -> np.ndarray:
    """As float64 (3, axes), if it is finite and has the stream's `shape`, where that is known."""
    values = np.ascontiguousarray(real_array(sample, "sample"))
    if shape and values.shape != shape:
        raise InputError(f"sample: the shape must be {shape}, not {values.shape}")
    if values.ndim != 2 or len(values) != 3 or not values.size:
        raise InputError(f"sample: the shape must be (3, axes), not {values.shape}")
    if np.count_nonzero(np.isfinite(values)) < values.size:
        raise InputError("sample: holds a NaN or an infinite value")
    return values


def _whole(name: str, value: Any) -> int:
    try:
        return index(value)
    except TypeError:
        raise InputError(f"{name}: must be a whole number, not {value!r}") from None
