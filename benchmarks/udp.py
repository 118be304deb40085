"""python -m benchmarks.udp NAME NUMBER: the peers in the live benchmarks. Each ends by itself."""

import socket
import sys
from time import monotonic_ns, sleep

from tisim.clock import MILLISECOND, SECOND
from tisim.live.pacing import punctual

LOOPBACK = "127.0.0.1"
LONGEST_S = 60


def empty_loop(ticks: int) -> None:
    """Sleep to each tick as a live end does, and print the share that woke over a period late."""
    overruns = 0
    with punctual():
        start = monotonic_ns() + 100 * MILLISECOND
        for due in range(start, start + ticks * MILLISECOND, MILLISECOND):
            while (left := due - monotonic_ns()) > 0:
                sleep(left / SECOND)
            overruns += monotonic_ns() - due > MILLISECOND
    print(overruns / ticks)


def bare_forwarder(target: int) -> None:
    """Pass each datagram on at once."""
    with socket.socket(type=socket.SOCK_DGRAM) as own, punctual():
        own.bind((LOOPBACK, 0))
        own.settimeout(LONGEST_S)
        print(f"{LOOPBACK}:{own.getsockname()[1]}", flush=True)
        for _ in range(LONGEST_S * 20_000):
            own.sendto(own.recv(2048), (LOOPBACK, target))


if __name__ == "__main__":
    {"empty_loop": empty_loop, "bare_forwarder": bare_forwarder}[sys.argv[1]](int(sys.argv[2]))
