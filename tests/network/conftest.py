import numpy as np
import pytest

from tisim.clock import MILLISECOND, NEVER, send_times
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import load_scenario
from tisim.network.transport import Transport


@pytest.fixture(scope="session")
def transmit():
    """The fates of packets of the scenario's size, sent at these times."""

    def transmit(scenario, times, stream="human", seed=0, rate=1000, **draw):
        sizes = np.full(len(times), scenario.link(stream).packet_size)
        return Transport(scenario, stream, Draw(seed=seed, **draw), rate).transmit(np.asarray(times), sizes)

    return transmit


@pytest.fixture(scope="session")
def send(transmit):
    """Send packets at 1 kHz over `base` with these overrides; gives delays in ms, infinite where lost."""

    def send(*overrides, base="ideal", ticks=100_000, stream="human", seed=0, selected=None):
        sent, arrival = send_times(0, ticks, 1000), np.full(ticks, NEVER)
        chosen = slice(None) if selected is None else selected
        arrival[chosen] = transmit(load_scenario(base, overrides), sent[chosen], stream, seed).arrival
        return np.where(arrival == NEVER, np.inf, (arrival - sent) / MILLISECOND)

    return send


@pytest.fixture(scope="session")
def bursts():
    """The lengths of the runs of lost packets."""

    def bursts(delays):
        edges = np.flatnonzero(np.diff(np.isinf(delays), prepend=False, append=False))
        return edges[1::2] - edges[::2]

    return bursts


@pytest.fixture
def write(tmp_path):
    def write(text, name="link.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
