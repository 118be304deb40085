"""What the built-in SimPy elements that carry packets have in common."""

from math import floor
from os import PathLike
from typing import Any, Literal

import simpy

from tisim.clock import NEVER, SECOND
from tisim.core.errors import InputError
from tisim.core.trace import Stream
from tisim.network.packet import Element
from tisim.network.scenario.scenario import Scenario, as_scenario

Direction = Literal["forward", "backward"]
SENDERS: dict[Direction, Stream] = {"forward": "human", "backward": "robot"}
LATEST_START_S = 1_000_000
"""Up to here, a float counts seconds to an eighth of a nanosecond."""


def now(env: simpy.Environment) -> int:
    """The time of an environment that counts seconds, in whole nanoseconds."""
    return round(env.now * SECOND)


def origin_of(env: simpy.Environment) -> int:
    """The time at which an element is made, and from which it counts."""
    if abs(env.now) > LATEST_START_S:
        raise InputError(
            f"the environment's time is {env.now:.6g} s, at which a float cannot count nanoseconds, so "
            f"packets that are on time would seem late; start it within {LATEST_START_S:,} s of 0"
        )
    return floor(env.now * SECOND + 0.75)  # rounding down by more would make the first packet leave late


def at(env: simpy.Environment, time: int, value: Any = None) -> simpy.Timeout:
    """An event at `time` in nanoseconds, or at once if that has passed."""
    return env.timeout(max(time / SECOND - env.now, 0.0), value)


class Carrier:
    """One direction of a scenario. It hands packets to `out` at their times, and can ask to be woken.

    Its times are nanoseconds since it was made, as a pair's are.
    """

    def __init__(
        self, env: simpy.Environment, scenario: Scenario | str | PathLike[str], direction: Direction
    ) -> None:
        if direction not in SENDERS:
            raise InputError(f"direction: must be forward or backward, not {direction!r}")
        self.env, self.scenario, self.direction = env, as_scenario(scenario), direction
        self.stream = SENDERS[direction]
        self.out: Element | None = None
        self._alarm, self._origin = NEVER, origin_of(env)

    def _now(self) -> int:
        return max(now(self.env) - self._origin, 0)

    def _wake(self, time: int) -> None:
        raise NotImplementedError

    def _wake_at(self, time: int) -> None:
        """Have `_wake` called at `time`, unless an earlier call is due. NEVER asks for none."""
        if time < self._alarm:
            self._alarm = time
            at(self.env, self._origin + time, time).callbacks.append(self._ring)

    def _ring(self, alarm: simpy.Event) -> None:
        if alarm.value == self._alarm:
            time, self._alarm = self._alarm, NEVER
            self._wake(time)

    def _deliver_at(self, time: int, packet: Any) -> None:
        if time < NEVER:
            at(self.env, self._origin + time, packet).callbacks.append(self._deliver)

    def _deliver(self, arrival: simpy.Event) -> None:
        self._hand_on(arrival.value)

    def _hand_on(self, packet: Any) -> None:
        if self.out is None:
            raise InputError(f"the {self.direction} {type(self).__name__} has no `out` to deliver to")
        self.out.put(packet)
