"""python -m benchmarks.capacity DATA_FOLDER [PART ...] [--training]: what a predictive sender saves.

`packets` counts what it sends, `losses` what it misses on bad links, and `users` how many fit on 10 Mbit/s.
With --training they run on clips that may be used for tuning. `crowds` is a group of `python -m benchmarks`.
"""

import argparse
import sys
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from time import perf_counter, process_time

import numpy as np
import simpy
from ns.packet.dist_generator import DistPacketGenerator
from ns.packet.sink import PacketSink
from ns.port.port import Port

import tisim
from benchmarks.commands import seconds_of
from benchmarks.timing import Row, medians
from tisim.endpoints.predictive import Tolerance
from tisim.runs.budget.find import find_budget
from tisim.runs.budget.settings import BudgetSettings
from tisim.simulation.setup import Setup
from tisim.traces.data_sets import find_set

Sets = dict[str, list[tisim.Trace]]
"""The lever's clips, a generated trace and the WAM's clips, where they are present."""

PREDICTORS = ("hold", "dmd_smv")
PREDICTIVE = "transport.predictive=true"
SCORED = ("lever/test", "generated/tap_and_hold", "wam_door")
TRAINING = ("lever/train", "generated/tapping", "wam_press")
BUDGET = "budget budget.search=users scenario.shared.rate=10Mbit/s predictor=dmd_smv"


def load_sets(data: str, training: bool) -> Sets:
    sets = {}
    for name in TRAINING if training else SCORED:
        folder, _, part = name.partition("/")
        if folder == "generated":
            sets[name] = [tisim.load_trace(name, duration="30s")]
        elif found := find_set(folder, data):
            sets[name] = tisim.load_traces(found / part)[:: 4 if training else 1]
        else:
            print(f"Skipping {name}, which is absent", file=sys.stderr)
    return sets


def _header(*cells: str) -> None:
    print(f"\n| {' | '.join(cells)} |\n{'|---' * len(cells)}|")


def _row(*cells: str | float) -> None:
    print(f"| {' | '.join(cell if isinstance(cell, str) else f'{cell:.3g}' for cell in cells)} |", flush=True)


def _packets_per_s(trace: tisim.Trace, stream: str, predictor: str, capped: bool) -> float:
    setup = Setup(trace, tisim.load_scenario("ideal", [PREDICTIVE]), predictor, device="cpu")
    sender = replace(setup.sides(trace)[stream], tolerance=Tolerance(caps_position=capped)).open_sender()
    return sender.select(trace.signals[stream]).mean() * trace.rate


def packets(sets: Sets) -> None:
    """Geometric means over streams. Uncapped, a position's threshold grows with its distance from zero."""
    _header("Set", "Streams", "hold, packets/s", "dmd_smv", "Times fewer", "Uncapped", "Perceptible misses")
    ideal, rates, misses = tisim.load_scenario("ideal", [PREDICTIVE]), {}, {}
    for name, traces in sets.items():
        rates[name] = [
            [_packets_per_s(trace, stream, each, capped) for capped in (True, False) for each in PREDICTORS]
            for trace in traces
            for stream in trace.streams
        ]
        runs = [tisim.simulate(trace, ideal, "dmd_smv", device="cpu").metrics for trace in traces]
        misses[name] = max(run["perceptible_miss_rate"].max() for run in runs)
    together = [name for name in sets if not name.startswith("wam")]
    for names in dict.fromkeys([*((name,) for name in sets), tuple(together)]):
        streams = [row for name in names for row in rates[name]]
        hold, ours, hold_uncapped, ours_uncapped = np.exp(np.log(streams).mean(axis=0))
        ratios = hold / ours, hold_uncapped / ours_uncapped
        _row(" and ".join(names), len(streams), hold, ours, *ratios, max(misses[name] for name in names))


def losses(sets: Sets) -> None:
    """Perceptible misses in percent and all-tick PSNR in dB, as means over clips and streams."""
    ways = {"everything": [], "predictive": [PREDICTIVE]}
    _header("Set", "Scenario", *(f"{each}, {way}" for way in ways for each in PREDICTORS))
    for name, traces in sets.items():
        for base in ("lossy", "bursty", "outage"):
            links = [tisim.load_scenario(base, keys) for keys in ways.values()]
            _row(name, base, *(_missed(traces, link, each) for link in links for each in PREDICTORS))


def _missed(traces: list[tisim.Trace], link: tisim.Scenario, predictor: str) -> str:
    runs = [
        tisim.simulate(trace, link, predictor, clip=clip, device="cpu") for clip, trace in enumerate(traces)
    ]
    rate, psnr = np.mean(
        [run.metrics[["perceptible_miss_rate", "psnr_all_db"]].mean() for run in runs], axis=0
    )
    return f"{100 * rate:.2g}%, {psnr:.1f} dB"


def users(sets: Sets) -> None:
    """The most of whom 95% have at most 1% perceptible misses, with a 5 ms deadline."""
    _header(
        "Set", "Scheduler", "Plain", "hold", "dmd_smv", "Times hold", "Its interval", "Times plain", "CPU s"
    )
    settings = BudgetSettings.parse({"search": "users"})
    for name in [name for name in sets if not name.startswith("wam")]:
        for scheduler in ("fifo", "round_robin"):
            keys = [PREDICTIVE, "deadline=5ms", "shared.rate=10Mbit/s", f"shared.scheduler={scheduler}"]
            start = process_time()
            found = find_budget(
                sets[name], tisim.load_scenario("ideal", keys), ["dmd_smv"], settings, device="cpu"
            )
            hold, ours = found.limits.itertuples()
            limits, interval = (
                (ours.plain_limit, hold.limit, ours.limit),
                (ours.multiple_low, ours.multiple_high),
            )
            multiples = ours.multiple_of_hold, "{:.3g} to {:.3g}".format(*interval), ours.multiple_of_plain
            _row(name, scheduler, *limits, *multiples, process_time() - start)


def _crowd(trace: tisim.Trace, count: int, keys: list[str], bits_per_user: int) -> tisim.Result:
    shared = ["deadline=5ms", f"shared.users={count}", f"shared.rate={count * bits_per_user}bit/s"]
    return tisim.simulate(trace, tisim.load_scenario("ideal", [*shared, *keys]), "hold")


def _ns_py(sent: list[np.ndarray], seconds: float, count: int, bits_per_user: int) -> None:
    """The network alone: in each direction, a source per user at the times `sent`, one Port and a sink."""
    env = simpy.Environment()
    for times in sent:
        port = Port(env, count * bits_per_user)
        port.out = PacketSink(env)
        for user, ahead in enumerate(np.random.default_rng(0).random(count) * seconds):
            own = np.sort((times - ahead) % seconds)
            gaps = chain(np.diff(own).tolist(), repeat(seconds)).__next__
            source = DistPacketGenerator(env, str(user), gaps, lambda: 100, own[0], seconds, flow_id=user)
            source.out = port
    env.run()


def crowds() -> Iterator[Row]:
    trace = tisim.load_trace("generated/tap_and_hold", duration="10s")
    for way, keys, bits in (("plain", [], 1_000_000), ("predictive", [PREDICTIVE], 200_000)):
        samples = _crowd(trace, 1, keys, bits).samples.query("status != 'withheld'")
        sent = [own.to_numpy() / trace.rate for _, own in samples.groupby("stream", observed=True)["tick"]]
        few, many = (partial(_crowd, trace, count, keys, bits) for count in (100, 1000))
        ours, tenfold = medians(few, many, rounds=2)
        start = perf_counter()
        _ns_py(sent, len(trace) / trace.rate, 100, bits)
        yield Row(f"100 users for 10 s, hold, {way}", ours, "ns.py, network only", perf_counter() - start, 10)
        memory = f"{_peak_mb(many):.0f} MB against {_peak_mb(few):.0f} MB"
        yield Row(f"1,000 users, {way} ({memory})", tenfold, "100 users", ours, 1 / 12)
    yield Row(f"tisim {BUDGET}", seconds_of(BUDGET), "five minutes", 300, 1)


def _peak_mb(work: partial) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    parts = {"packets": packets, "losses": losses, "users": users}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--training", action="store_true")
    arguments = parser.parse_args()
    chosen = [parts[name] for name in arguments.parts or parts]
    sets = load_sets(arguments.data, arguments.training)
    for part in chosen:
        part(sets)
