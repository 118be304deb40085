"""`Link`: one direction of a scenario as a SimPy element."""

from collections import Counter
from inspect import isgeneratorfunction
from os import PathLike
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import simpy

from tisim.core.errors import InputError
from tisim.core.limits import MAX_USERS
from tisim.core.targets import Target
from tisim.network.carrier import Carrier, Direction
from tisim.network.draw import Draw
from tisim.network.emulation import Departure, Emulation
from tisim.network.packet import Element, Flow, separate_copy
from tisim.network.scenario.scenario import Scenario

DEFAULT_RATE = 1000.0

_made: WeakKeyDictionary[simpy.Environment, Counter] = WeakKeyDictionary()
"""Per environment, how many links have been made with each direction and draw."""


class Link(Carrier):
    """Delays, drops and copies what is `put` into it, and hands each copy that arrives to `out`.

    It takes any packet with a `size` in bytes. With the same `seed`, `clip` and `start`, the first link of a
    direction in an environment gives a pair's packets the fates that `simulate` does, and each further one
    has draws of its own. Bursts and correlated delays step `rate` times a second: by default at the rate of
    the first pair that sends, or at 1 kHz. A class that the scenario names comes after its other keys.
    """

    def __init__(
        self,
        env: simpy.Environment,
        scenario: Scenario | str | PathLike[str] = "outage",
        direction: Direction = "forward",
        seed: int = 0,
        *,
        clip: int = 0,
        user: int = 0,
        start: float | None = None,
        rate: float | None = None,
    ) -> None:
        super().__init__(env, scenario, direction)
        self.rate, self._model = rate, self.scenario.link(self.stream)
        self._draw = self._own_draw(Draw.parse({"seed": seed, "clip": clip, "user": user, "start": start}))
        self._wants_copies = self.scenario.transport.makes_copies
        self._emulation: Emulation[Any] | None = None
        self._element = self._built(self._model.element) if self._model.element else None

    @property
    def makes_copies(self) -> bool:
        """Whether a sender may leave its copies to it. It cannot foresee what a user's class will do."""
        return self._wants_copies and not self.scenario.elements

    def put(self, packet: Any) -> None:
        flow = getattr(packet, "flow", None)
        if self.rate is None:
            self.rate = getattr(flow, "rate", None)
        needs_copies = self._wants_copies and not (isinstance(flow, Flow) and flow.copied_by_sender)
        if needs_copies and self.scenario.transport.retries and self.scenario.elements:
            raise InputError(
                "scenario.transport.retransmit: over a link class, only a pair can retransmit; "
                "give this scenario to tisim.Teleoperation too"
            )
        if self._element and not (self._model.impairs or needs_copies):
            self._element.put(packet)
            return
        emulation, time = self._opened(), self._now()
        spare = separate_copy(packet) if len(emulation.is_duplicate) > 1 else None
        self._dispatch(emulation.carry([(packet, spare)], [time], [round(packet.size)], time, needs_copies))

    def _own_draw(self, draw: Draw) -> Draw:
        """A further link draws as a user would whose number lies beyond those of any shared link."""
        made, key = _made.setdefault(self.env, Counter()), (self.direction, draw.seed, draw.clip, draw.user)
        earlier, made[key] = made[key], made[key] + 1
        return draw.model_copy(update={"user": draw.user + earlier * MAX_USERS})

    def _built(self, target: Target) -> Element:
        element = target.build(self.env, rng=self._draw.generator(f"{self.stream} element"))
        if not callable(getattr(element, "put", None)):
            raise InputError(f"{target.blame.label}: it has no method put(packet)")
        if isgeneratorfunction(element.put):
            raise InputError(
                f"{target.blame.label}: put must not yield, since it is called and not run as a process; "
                "have it start one with env.process(...)"
            )
        with target.blame:
            element.out = SimpleNamespace(put=super()._hand_on)
        return element

    def _opened(self) -> Emulation[Any]:
        if self._emulation is None:
            self._emulation = Emulation(self.scenario, self.stream, self._draw, self.rate or DEFAULT_RATE)
        return self._emulation

    def _dispatch(self, departures: list[Departure]) -> None:
        """Each copy is an object of its own, made from a spare that no later element can have changed."""
        emulation = self._opened()
        for (packet, spare), arrival, copy in departures:
            if copy and not emulation.is_duplicate[copy] and isinstance(getattr(spare, "flow", None), Flow):
                spare.flow.count(1, spare.size)
            self._deliver_at(arrival, separate_copy(spare) if copy else packet)
        self._wake_at(emulation.next_time)

    def _wake(self, time: int) -> None:
        self._dispatch(self._opened().carry([], [], [], time))

    def _hand_on(self, packet: Any) -> None:
        if self._element:
            self._element.put(packet)
        else:
            super()._hand_on(packet)
