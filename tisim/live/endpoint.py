"""`Endpoint`: one end of a live pair, for a device loop of the user's own."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tisim.clock import SECOND, send_time
from tisim.core.errors import InputError
from tisim.core.record import SOURCES
from tisim.core.trace import STREAMS, Stream, default_axes
from tisim.endpoints.concealer import check_rate, checked_sample
from tisim.endpoints.side import Side
from tisim.live.clocks import ClockEstimate
from tisim.live.end import End
from tisim.live.greeting import Meeting
from tisim.live.settings import EndSettings
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario, as_scenario, load_scenario
from tisim.predictors.load import PredictorSpec


class Endpoint:
    """Sends this side's samples over UDP, and renders the peer's with their gaps filled.

    Making one warms the predictor, meets the peer, and returns at tick 0. `first` (3, axes) is this side's
    sample at rest. `listen`, `peer`, `key`, `wait` and `silence` are those of `tisim live`. The `scenario`
    gives the transport keys and the deadline, and its links act on what this end sends.
    """

    def __init__(
        self,
        side: Stream,
        first: ArrayLike,
        predictor: PredictorSpec = "dmd_smv",
        deadline: str | None = None,
        *,
        rate: float = 1000.0,
        scenario: Scenario | str | PathLike[str] = "ideal",
        seed: int = 0,
        **meeting: Any,
    ) -> None:
        settings = EndSettings.parse({"side": side} | meeting)
        if settings.side is None:
            raise InputError("side: must be human or robot")
        check_rate(rate)
        scenario = as_scenario(scenario)
        scenario = scenario if deadline is None else load_scenario(scenario, {"deadline": deadline})
        first = checked_sample(first, None)
        self._shape, self._rate, self._deadline = first.shape, rate, scenario.deadline
        present = dict.fromkeys(STREAMS, np.ones(first.shape, bool))
        axes, draw = default_axes(first.shape[1]), Draw.parse({"seed": seed})
        self.tick = 0
        """That of the next sample to be sent."""
        self.overruns = 0
        """The ticks that passed without a call of `exchange`."""
        self._open(Side(side, scenario, predictor, rate, axes, present), draw, first, settings.meeting())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def running(self) -> bool:
        """False once this end has closed, or has answered the last tick of a peer that has."""
        connection = self._connection
        return not (connection.ended or (connection.peer_ended and self.tick >= connection.peer_taken))

    @property
    def source(self) -> str:
        """Where the sample last rendered came from: "packet", "forecast" or "held"."""
        return SOURCES[self._inbox.span.source[0]]

    @property
    def clock(self) -> ClockEstimate:
        """The peer's clock against this end's."""
        return self._connection.clock.estimate

    @property
    def dropped(self) -> Mapping[str, int]:
        """The datagrams that were dropped, by cause."""
        return dict(self._connection.dropped)

    def exchange(self, sample: ArrayLike, wait: bool = True) -> np.ndarray:
        """Send `sample` (3, axes), wait for the next tick, and return the peer's sample that is then due.

        A loop that keeps its own time passes `wait=False`. It raises ConnectionError once the peer has
        not been heard for `silence`.
        """
        connection, values = self._connection, checked_sample(sample, self._shape)
        if connection.ended:
            raise InputError("exchange: this endpoint is closed")
        self._send(values, self._tick_at(connection.now()))
        if wait:
            self._end.wait_until(send_time(self.tick, self._rate))
        now = connection.now()
        connection.poll()
        self._outbox.send_copies(now)
        due = self._tick_at(now - self._deadline)
        if due > self._inbox.span.start:
            self._inbox.render(due)
            self._inbox.fitter.refresh(due)
        return self._inbox.span.rendered.reshape(3, -1).copy()

    def close(self) -> None:
        """Tell the peer, and give up the port."""
        self._stack.close()

    def _open(self, side: Side, draw: Draw, first: np.ndarray, meeting: Meeting) -> None:
        with ExitStack() as stack:
            port = stack.enter_context(closing(meeting.open_port()))
            self._end = end = stack.enter_context(End(side, draw, first))
            end.connect(meeting, port)
            assert end.outbox and end.inbox
            self._connection, self._outbox, self._inbox = end.connection, end.outbox, end.inbox
            end.wait_until(0)
            self._stack = stack.pop_all()

    def _send(self, sample: np.ndarray, present: int) -> None:
        """A tick's slack either way keeps a loop on its own clock from dropping or doubling samples."""
        if present > self.tick + 1:
            self.overruns, self.tick = self.overruns + present - self.tick, present
        if self.tick <= present + 1:
            self._outbox.put(self.tick, sample)
            self._connection.taken = self.tick = self.tick + 1

    def _tick_at(self, time: int) -> int:
        return int((time + 1) * self._rate // SECOND)  # send times are rounded
