"""Several users on a shared link: how long each of their packets waits in the bottleneck."""

from collections.abc import Iterator

import numpy as np

from tisim.clock import NEVER, SECOND
from tisim.core.errors import InputError
from tisim.core.trace import Stream
from tisim.network.background import PACKET_BYTES
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario
from tisim.network.server import Offered, Server

MAX_PACKETS = 100_000_000
"""Of all users and the background together, in one direction: 1,000 users for 100 s at 1 kHz."""
_PACKETS_AT_ONCE = 65_536


def _shifts(users: int, period: int, draw: Draw) -> np.ndarray:
    """Per user, the nanoseconds by which their trace is ahead of the link's time; 0 for the first.

    It is any time within the trace, so each also has a clock phase of their own. More users leave the
    earlier ones as they were.
    """
    return (np.r_[0, draw.generator("users").random(users - 1)] * period).astype(np.int64)


def waits(
    scenario: Scenario, stream: Stream, draw: Draw, times: np.ndarray, sizes: np.ndarray, period: int
) -> np.ndarray:
    """(users, packets): nanoseconds in the bottleneck, or NEVER if dropped there.

    Every user sends packets of `sizes` at the `times` of their own trace, which is ahead of the link's time
    and starts again after `period`. So the load is steady, and no signal has a jump where it wraps.
    """
    shared = scenario.shared
    assert shared is not None
    ahead = _shifts(shared.users, period, draw)
    _check_size(len(ahead) * len(times) + shared.background * period / SECOND / 8 / PACKET_BYTES)
    server, slack = Server(shared, stream, draw), scenario.slack(stream)
    sent = ((times - ahead[:, None]) % period).ravel()
    order, waited = np.argsort(sent, kind="stable"), np.empty(len(sent), np.int64)
    for numbers, departures in _fates(server, sent, order, sizes, slack):
        places = order[numbers]
        waited[places] = np.where(departures < NEVER, departures - sent[places], NEVER)
    return waited.reshape(len(ahead), -1)


def _fates(
    server: Server, sent: np.ndarray, order: np.ndarray, sizes: np.ndarray, slack: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for start in range(0, len(order), _PACKETS_AT_ONCE):
        places = order[start : start + _PACKETS_AT_ONCE]
        times, (users, packets) = sent[places], np.divmod(places, len(sizes))
        yield server.offer(Offered(times, sizes[packets], users, times + slack), times[-1])
    yield from server.drain()


def _check_size(packets: float) -> None:
    if packets > MAX_PACKETS:
        raise InputError(
            f"scenario.shared: {packets:.3g} packets in one direction are past the limit of {MAX_PACKETS:,}; "
            "use fewer users, a shorter trace or less background"
        )
