"""`Bottleneck`: one direction of a scenario's shared link as a SimPy element."""

from os import PathLike
from typing import Any

import numpy as np
import simpy

from tisim.clock import NEVER
from tisim.core.errors import InputError
from tisim.network.carrier import Carrier, Direction
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario
from tisim.network.server import NO_PACKETS, Offered, Server


class Bottleneck(Carrier):
    """Queues the packets of any number of flows, as the `shared` keys of `scenario` say, with its background.

    It takes any packet with a `size` and a `flow_id`. To the `deadline` scheduler, each is due at `out` the
    scenario's deadline, less its link's delay, after it is `put`.
    """

    def __init__(
        self,
        env: simpy.Environment,
        scenario: Scenario | str | PathLike[str],
        direction: Direction = "forward",
        seed: int = 0,
        *,
        clip: int = 0,
        start: float | None = None,
    ) -> None:
        super().__init__(env, scenario, direction)
        if self.scenario.shared is None:
            raise InputError("scenario: a bottleneck needs shared.rate or shared.replay")
        draw = Draw.parse({"seed": seed, "clip": clip, "start": start})
        self._server = Server(self.scenario.shared, self.stream, draw)
        self._slack = self.scenario.slack(self.stream)
        self._flows: dict[Any, int] = {}
        self._waiting: dict[int, Any] = {}
        self._taken = 0

    def put(self, packet: Any) -> None:
        self._waiting[self._taken] = packet
        self._taken += 1
        flow, time = self._flows.setdefault(packet.flow_id, len(self._flows)), self._now()
        self._work(Offered(*np.array([[time], [round(packet.size)], [flow], [time + self._slack]])), time)

    def _wake(self, time: int) -> None:
        self._work(NO_PACKETS, time)

    def _work(self, packets: Offered, until: int) -> None:
        numbers, departures = self._server.offer(packets, until)
        for number, departure in zip(numbers.tolist(), departures.tolist(), strict=True):
            self._deliver_at(departure, self._waiting.pop(number))
        self._wake_at(self._server.next_time if self._waiting else NEVER)
