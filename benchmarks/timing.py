"""Timing two pieces of work fairly."""

import os
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

ROOT = Path(__file__).parents[1]

Work = Callable[[], object]


class Row(NamedTuple):
    work: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None = None
    """The least ratio of the peer's time to ours that is aimed for."""


def medians(*works: Work, rounds: int = 5, burst: int = 1) -> list[float]:
    """Median seconds per call. The works take turns, `burst` calls at a time, after one call to warm up."""
    times: list[list[float]] = [[] for _ in works]
    for work in works:
        work()
    for _ in range(rounds):
        for work, own in zip(works, times, strict=True):
            for _ in range(burst):
                start = perf_counter()
                work()
                own.append(perf_counter() - start)
    return [median(own) for own in times]


def use_every_core() -> None:
    """Undo the benchmarks' keeping to one core, in a child process."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, range(os.cpu_count() or 1))
