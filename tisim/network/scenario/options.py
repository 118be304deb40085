"""A scenario's `transport` and `shared` keys, checked against each other."""

from dataclasses import dataclass
from typing import Literal

from tisim.clock import MILLISECOND, SECOND
from tisim.core.keys import Keys
from tisim.network.invalid import InvalidCombination
from tisim.network.measured.measurement import Capacity, Measured

DEFAULT_RETRIES = 3
DEADBAND_HEARTBEAT, PREDICTIVE_HEARTBEAT = 25 * MILLISECOND, 100 * MILLISECOND
"""Under a deadband no forecast starts before a heartbeat is overdue, so it has the shorter default."""

Scheduler = Literal["fifo", "round_robin", "deadline"]


@dataclass(frozen=True)
class TransportOptions:
    """Times are in nanoseconds, and 0 turns an option off."""

    retransmit: int = 0
    retries: int = 0
    redundancy: int = 1
    spacing: int = 0
    deadband: float = 0.0
    predictive: bool = False
    threshold: float = 1.0
    """The errors that a predictive sender tolerates, as a multiple of those that are just perceptible."""
    heartbeat: int = 0
    """0 for the sender's default."""
    bundle: int = 1

    @property
    def withholds(self) -> bool:
        """Whether the senders keep some samples back."""
        return self.deadband > 0 or self.predictive

    @property
    def makes_copies(self) -> bool:
        return self.retries > 0 or self.redundancy > 1

    def heartbeat_ticks(self, rate: float) -> int:
        """The most ticks from one packet to the next; 0 if every sample is sent."""
        if not self.withholds:
            return 0
        heartbeat = self.heartbeat or (PREDICTIVE_HEARTBEAT if self.predictive else DEADBAND_HEARTBEAT)
        return max(int(heartbeat * rate / SECOND + 1e-9), 1)


@dataclass(frozen=True)
class Shared:
    """The bottleneck that several pairs share in each direction."""

    users: int = 1
    rate: float | None = None
    """In bits a second. Either this or `capacity` is set."""
    capacity: Capacity | None = None
    queue: int | None = None
    scheduler: Scheduler = "fifo"
    background: float = 0.0
    """The mean bit rate of other traffic."""


def build_transport(keys: Keys) -> TransportOptions:
    needs = {
        "retries": ["retransmit"],
        "spacing": ["redundancy"],
        "heartbeat": ["deadband", "predictive"],
        "threshold": ["predictive"],
    }
    for key, needed in needs.items():
        if keys.get(key) and keys.keys().isdisjoint(needed):
            raise InvalidCombination(f"scenario.transport.{key} has no effect without {' or '.join(needed)}")
    defaults: Keys = {"retries": DEFAULT_RETRIES if "retransmit" in keys else 0}
    options = TransportOptions(**defaults | keys)
    ways = {"deadband": options.deadband > 0, "predictive": options.predictive, "bundle": options.bundle > 1}
    chosen = [name for name, is_on in ways.items() if is_on]
    if len(chosen) > 1:
        raise InvalidCombination(
            f"scenario.transport.{chosen[0]} cannot be combined with {chosen[1]}: "
            "each decides when a packet leaves"
        )
    return options


def build_shared(keys: Keys, measured: Measured | None, transport: TransportOptions) -> Shared | None:
    """`measured` is what the file under `replay` holds."""
    if not keys:
        return None
    if ("rate" in keys) == ("replay" in keys):
        raise InvalidCombination(
            "scenario.shared needs one capacity: a rate, such as 10Mbit/s, or a Mahimahi trace as replay"
        )
    if not isinstance(measured, Capacity | None):
        raise InvalidCombination("scenario.shared.replay: must be a Mahimahi trace; this file holds delays")
    if transport.makes_copies:
        raise InvalidCombination(
            "scenario.shared cannot be combined with transport.retransmit or transport.redundancy, "
            "whose copies are made after the bottleneck"
        )
    return Shared(capacity=measured, **{key: value for key, value in keys.items() if key != "replay"})
