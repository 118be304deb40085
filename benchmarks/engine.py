"""The engine: beside real time, packet by packet beside ns.py, and tick by tick."""

import random
import tracemalloc
from collections.abc import Iterator
from functools import partial
from itertools import count

import simpy
from ns.port.wire import Wire

import tisim
from benchmarks import peers
from benchmarks.library import generated, ticking
from benchmarks.timing import Row, Work, medians


def simulation() -> Iterator[Row]:
    late = {delay: tisim.load_scenario("ideal", [f"link.delay={delay}ms"]) for delay in (5, 20)}
    for work, scenario, predictor, mode, lengths in (
        ("replay, dmd_smv, outage", "outage", "dmd_smv", "replay", (60, 600)),
        ("replay, dmd_smv, 5 ms late", late[5], "dmd_smv", "replay", (6, 60)),
        ("replay, dmd_smv, 20 ms late", late[20], "dmd_smv", "replay", (6,)),
        ("closed loop, hold, 5 ms late", late[5], "hold", "closed_loop", (30,)),
        ("closed loop, dmd_smv, 5 ms late", late[5], "dmd_smv", "closed_loop", (10,)),
    ):
        for seconds in lengths:
            run = partial(tisim.simulate, generated(seconds), scenario, predictor, mode=mode, device="cpu")
            (ours,) = medians(lambda run=run: run().metrics, rounds=3)
            yield Row(f"{work}, {seconds} s", ours, "real time", seconds)


def _through_wires(trace: tisim.Trace) -> None:
    env = simpy.Environment()
    pair = tisim.Teleoperation(env, trace, "hold", "5ms")
    for sender, receiver in ((pair.human, pair.robot), (pair.robot, pair.human)):
        sender.out = wire = Wire(env, lambda: random.uniform(0.003, 0.007), lambda packet_id: 0.01)
        wire.out = receiver
    env.run()
    pair.result()


def per_packet() -> Iterator[Row]:
    for seconds in (6, 60):
        ours, theirs = partial(_through_wires, generated(seconds)), partial(peers.ns_py, 1000 * seconds)
        times = medians(ours, theirs, rounds=3)
        yield Row(f"hold through two ns.py Wires, {seconds} s", times[0], "ns.py alone", times[1], 1 / 1.5)


def _on_time(concealer: tisim.Concealer, lost_every: int = 2**62) -> Work:
    """One tick of a control loop."""
    payloads, ticks = generated(30).signals["robot"], count()

    def work() -> None:
        tick = next(ticks)
        if tick % lost_every < lost_every - 20:
            concealer.push(tick, payloads[tick % len(payloads)])
        concealer.render(tick)

    return work


def concealer() -> Iterator[Row]:
    works = _on_time(tisim.Concealer(device="cpu")), ticking("dmd_smv", 100)
    ours, forecast = medians(*works, rounds=10, burst=100)
    yield Row("Concealer tick whose packet arrived", ours, "a tick with a forecast", forecast, 10)


def print_memory_of_an_hour() -> None:
    """python -m benchmarks.engine: what a concealer holds, with a gap of 20 ticks every second."""
    work = _on_time(tisim.Concealer(device="cpu"), lost_every=1000)
    for minute in range(1, 61):
        for _ in range(60_000):
            work()
        if minute == 1:
            tracemalloc.start()
        if minute % 10 == 0:
            print(
                f"minute {minute}: {tracemalloc.get_traced_memory()[0] / 1000:.0f} kB more than at minute 1"
            )


if __name__ == "__main__":
    print_memory_of_an_hour()
