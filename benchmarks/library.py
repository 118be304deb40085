"""Timings through the Python API."""

from collections.abc import Iterator
from functools import partial
from itertools import count, cycle
from pathlib import Path

import numpy as np

import tisim
from benchmarks import peers
from benchmarks.timing import Row, Work, medians
from tisim.traces.data_sets import find_set

JITTERY = ["link.delay=5ms", "link.jitter=2ms", "link.loss=1%", "deadline=5ms"]
ENCODER = "torch's stock encoder"


def generated(seconds: int) -> tisim.Trace:
    return tisim.load_trace("generated/tap_and_hold", duration=f"{seconds}s", seed=5)


def links() -> Iterator[Row]:
    scenario = tisim.load_scenario("ideal", JITTERY)
    for seconds, rounds, target in ((6, 31, None), (60, 9, 6), (600, 3, None)):
        run, packets = partial(tisim.simulate, generated(seconds), scenario, "hold"), 1000 * seconds
        ours, loop, ns = medians(
            run, partial(peers.simpy_callbacks, packets), partial(peers.ns_py, packets), rounds=rounds
        )
        yield Row(f"simulate, hold, {seconds} s", ours, "SimPy callbacks", loop, target)
        yield Row(f"simulate, hold, {seconds} s", ours, "ns.py", ns)


def decomposition(data: Path) -> Iterator[Row]:
    from pysdkit import SVMD  # only the bench extra has it, and the other groups do without

    clip = find_set("lever/test/m1_f_rigid", data)
    trace, kind = (tisim.load_trace(clip), "real") if clip else (generated(5), "generated")
    for samples, target in ((1024, 200), (4096, None)):
        signals = [
            trace.signals[side][:samples, quantity, -1].copy()
            for side in trace.signals
            for quantity in range(3)
        ]
        pairs = [
            medians(partial(tisim.decompose, x), partial(SVMD().fit_transform, x), rounds=1, burst=5)
            for x in signals
        ]
        ours, theirs = np.mean(pairs, axis=0)
        yield Row(f"decompose, {len(signals[0])} {kind} samples", ours, "PySDKit SVMD", theirs, target)


def ticking(name: str, update_interval: int, age: int = 20) -> Work:
    """One tick of a concealer whose every packet is `age` ticks late, and which so makes one new forecast."""
    payloads, ticks = generated(30).signals["robot"], count(22_000)
    concealer = tisim.Concealer(name, "robot", device="cpu", update_interval=update_interval)
    for tick in range(22_000 - age):
        concealer.push(tick, payloads[tick])

    def work() -> None:
        tick = next(ticks)
        concealer.push(tick - age, payloads[(tick - age) % len(payloads)])
        concealer.render(tick)

    return work


def forecasts() -> Iterator[Row]:
    signal, encoder = generated(30).signals["robot"], peers.stock_encoder()
    histories = cycle([signal[start : start + 1024] for start in range(0, 28_000, 700)])
    for name in ("dmd_smv", "mixture"):
        predictor = tisim.load_predictor(name, device="cpu")
        works = ticking(name, 100), ticking(name, 1), lambda p=predictor: p.forecast(next(histories), 100)
        *ours, theirs = medians(*works, ticking(name, 100, age=5), encoder, rounds=10, burst=50)
        kinds = ("in the receiver", 10), ("with an update", 3), ("from a bare history", 3), ("near", None)
        for seconds, (kind, target) in zip(ours, kinds, strict=True):
            yield Row(f"one forecast, {name}, {kind}", seconds, ENCODER, theirs, target)
