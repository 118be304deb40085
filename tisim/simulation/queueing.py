"""Several users on a shared link: how long each of their packets waits in the bottleneck."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tisim.clock import NEVER, SECOND
from tisim.core.errors import InputError
from tisim.core.trace import Stream
from tisim.network.background import PACKET_BYTES
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario
from tisim.network.server import Offered, Server

MAX_PACKETS = 120_000_000
"""Of all users and the background together, in one direction: 1,000 users for two minutes at 1 kHz."""
_PACKETS_AT_ONCE = 65_536


class Traffic(NamedTuple):
    """What one user sends in one direction, by the time of their own trace, which repeats after `period`."""

    times: np.ndarray
    sizes: np.ndarray
    period: int


def waits(scenario: Scenario, stream: Stream, draw: Draw, users: Sequence[Traffic]) -> list[np.ndarray]:
    """Per user and packet: nanoseconds in the bottleneck, or NEVER if dropped there.

    Each user's trace is ahead of the link's time by a random share of its length, so each has a clock phase
    of their own. It repeats until the longest has been played, and only the first round counts. So the load
    is steady, and no signal has a jump where it wraps. More users leave the earlier ones as they were.
    """
    shared, span = scenario.shared, max(user.period for user in users)
    assert shared is not None
    background = shared.background * span / SECOND / 8 / PACKET_BYTES
    _check_size(sum(len(user.times) * span / user.period for user in users) + background)
    shares = np.r_[0, draw.generator("users").random(len(users) - 1)]
    sent = [_on_link(user, share, span) for user, share in zip(users, shares, strict=True)]
    counts = [len(times) for times, _ in sent]
    times, sizes = map(np.concatenate, zip(*sent, strict=True))
    del sent
    flows = np.arange(len(users), dtype=np.int16).repeat(counts)
    waited = _waited(Server(shared, stream, draw), times, sizes, flows, scenario.slack(stream))
    parts = np.split(waited, np.cumsum(counts[:-1], dtype=int))
    return [part[: len(user.times)] for part, user in zip(parts, users, strict=True)]


def _on_link(user: Traffic, share: float, span: int) -> tuple[np.ndarray, np.ndarray]:
    """The link's times and the sizes of all rounds, the first round first."""
    first = (user.times - int(share * user.period)) % user.period
    sizes = user.sizes.astype(np.int32)
    if user.period == span:
        return first, sizes
    times = (first + np.arange(0, span, user.period)[:, None]).ravel()
    return times[times < span], np.resize(sizes, len(times))[times < span]


def _waited(
    server: Server, times: np.ndarray, sizes: np.ndarray, flows: np.ndarray, slack: int
) -> np.ndarray:
    """Overwrites each of `times` with its packet's wait, which saves a copy of the largest array."""
    order = _in_order(times)

    def fates() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for start in range(0, len(order), _PACKETS_AT_ONCE):
            places = order[start : start + _PACKETS_AT_ONCE]
            now = times[places]
            packets = Offered(
                now, sizes[places].astype(np.int64), flows[places].astype(np.int64), now + slack
            )
            yield server.offer(packets, now[-1])
        yield from server.drain()

    for numbers, departures in fates():
        places = order[numbers]
        times[places] = np.where(departures < NEVER, departures - times[places], NEVER)
    return times


def _in_order(times: np.ndarray) -> np.ndarray:
    """A stable argsort. Sorting numbers that hold both time and place is faster, where the two fit."""
    bits = len(times).bit_length()
    if int(times.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(times, kind="stable")
    packed = times << bits
    packed |= np.arange(len(times), dtype=np.int32)
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def _check_size(packets: float) -> None:
    if packets > MAX_PACKETS:
        raise InputError(
            f"scenario.shared: {packets:.3g} packets in one direction are past the limit of {MAX_PACKETS:,}; "
            "use fewer users, a shorter trace or less background"
        )
