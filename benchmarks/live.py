"""python -m benchmarks.live DATA_FOLDER [NAME ...] [--seconds N]: live ends and the relay, with peers.

It needs two idle cores, and uses only loopback. All but `memory`, which takes ten minutes, run by default.
"""

import json
import re
import shutil
import struct
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, monotonic_ns, sleep
from typing import NamedTuple

import numpy as np
import pandas as pd

import tisim
from tisim.clock import MILLISECOND, SECOND
from tisim.live.addresses import parse_address
from tisim.live.pacing import punctual
from tisim.live.ports import Port
from tisim.runs.store import read_results

TISIM = [sys.executable, "-m", "tisim.cli"]
HELPER = [sys.executable, "-m", "benchmarks.udp"]
EVERY_TICK = ["predictor=dmd_smv", "scenario=ideal", "scenario.link.delay=20ms"]
"""Every packet is late, by more than the cheap near forecast covers."""
STAMP = struct.Struct("<q64x")
"""72 bytes, which are 100 with their headers."""


class Figure(NamedTuple):
    what: str
    ours: str
    peer: str
    target: str = ""
    is_met: bool = True


@contextmanager
def started(*command: str) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def port_of(process: subprocess.Popen) -> int:
    """The first that it names."""
    return next(int(found[1]) for line in process.stdout if (found := re.search(r"127\.0\.0\.1:(\d+)", line)))


def relay(target: int, *keys: str):
    return started(*TISIM, "relay", "listen=0", f"target={target}", "duration=10min", "scenario=ideal", *keys)


def scores(command: str, out: Path, seconds: int, *keys: str) -> pd.DataFrame:
    arguments = [command, f"duration={seconds}s", "plots=false", f"out={out}", *keys]
    subprocess.run([*TISIM, *arguments], check=True, stdout=subprocess.DEVNULL, timeout=seconds + 600)
    return read_results(out).metrics


def pair(values, digits: int = 2) -> str:
    return ", ".join(f"{value:.{digits}f}" for value in values)


def agreement(data: Path, folder: Path, seconds: int = 60) -> Iterator[Figure]:
    keys = ["scenario=outage", "scenario.deadline=3ms"]
    live, simulated = (scores(command, folder / command, seconds, *keys) for command in ("live", "run"))
    replayed = scores(
        "run", folder / "log", seconds, *keys, f"scenario.link.replay={folder}/live/packets.csv"
    )
    for what, ours, name, peer in (
        ("live", live, "tisim run", simulated),
        ("its log replayed", replayed, "tisim run", simulated),
        ("its log replayed", replayed, "live", live),
    ):
        is_met = (ours["psnr_db"] - peer["psnr_db"]).abs().max() <= 0.3
        what = f"PSNR of {seconds} s on outage, {what} (dB)"
        yield Figure(what, pair(ours["psnr_db"]), f"{name}: {pair(peer['psnr_db'])}", "within 0.3", is_met)
    yield Figure("Late packets in that run (%)", pair(100 * live["late_rate"], 3), "tisim run: 0")


def overruns(data: Path, folder: Path, seconds: int = 20) -> Iterator[Figure]:
    """The empty loops run before and after, in pairs. Beside the ends, they would wait for them."""

    def empty() -> list[float]:
        command = [*HELPER, "empty_loop", str(500 * seconds)]
        with started(*command) as one, started(*command) as other:
            return [float(process.stdout.read()) for process in (one, other)]

    before, live, after = empty(), scores("live", folder / "live", seconds, *EVERY_TICK), empty()
    ours, peer = 100 * live["overrun_rate"], 100 * np.mean(before + after)
    what = f"Overruns in {seconds} s with a dmd_smv forecast at every tick (%)"
    yield Figure(
        what, pair(ours, 3), f"an empty loop: {peer:.3f}", "at most 0.1 more", ours.max() <= peer + 0.1
    )
    times = f"{pair(live['compute_mean_ms'])}; p99 {pair(live['compute_p99_ms'])}"
    yield Figure("A tick's rendering in that run (ms)", times, "the period: 1")


def memory(data: Path, folder: Path, seconds: int = 600) -> Iterator[Figure]:
    """Resident memory, on Linux. It grows by 10 MB in the first 80 s, as the predictor's own fills."""

    def megabytes(pid: int) -> float:
        return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024

    with started(
        *TISIM, "live", f"duration={seconds}s", "plots=false", f"out={folder}/live", *EVERY_TICK
    ) as human:
        children = Path(f"/proc/{human.pid}/task/{human.pid}/children")
        while human.poll() is None and not children.read_text():
            sleep(0.1)
        began, pids, readings = monotonic(), [human.pid, int(children.read_text())], []
        for share in np.linspace(0.2, 1, 9):
            sleep(max(began + share * seconds - monotonic(), 0))
            readings.append([megabytes(pid) for pid in pids])
        human.wait(seconds + 600)
    growth = np.max(readings, axis=0) - readings[0]
    what = f"Growth of each end's memory from {seconds // 5} s to {seconds} s (MB)"
    yield Figure(what, pair(growth, 1), f"at first: {pair(readings[0], 0)}", "under 2", growth.max() < 2)
    yield Figure(
        "Overruns in that run (%)", pair(100 * read_results(folder / "live").metrics["overrun_rate"], 3), ""
    )


def loop(data: Path, folder: Path, seconds: int = 8) -> Iterator[Figure]:
    for delay in ("2ms", "60ms"):
        keys = ["mode=closed_loop", "predictor=hold", "scenario=ideal", f"scenario.link.delay={delay}"]
        runs = [
            scores(command, folder / f"{command}{delay}", seconds, *keys).iloc[0]
            for command in ("live", "run")
        ]
        ours, peer = (f"stable {run['stable']}, force error {run['force_error_n']:.3f} N" for run in runs)
        is_met = str(runs[0]["stable"]) == str(runs[1]["stable"])
        yield Figure(f"Closed loop at {delay}", ours, f"tisim run: {peer}", "the same verdict", is_met)


def irtt(data: Path, folder: Path, seconds: int = 5) -> Iterator[Figure]:
    """One way, at 1 kHz. The loss interval is the configured link's 95% range for a run of this length."""
    if not shutil.which("irtt"):
        yield Figure("irtt through the relay", "skipped: irtt is not installed", "")
        return
    links = {
        "a fixed link": {"forward.delay": "10ms", "forward.loss": "2%"},
        "a bursty link": {
            "forward.delay": "5ms",
            "forward.jitter": "1ms",
            "forward.loss": "5%",
            "forward.burst": 10,
        },
    }
    if (measured := data / "network/edaf/uplink.csv").exists():
        links["a measured link"] = {"forward.replay": str(measured)}
    with started("irtt", "server", "-b", "127.0.0.1:0", "-i", "0", "-d", "0") as server:
        target = port_of(server)
        for name, link in links.items():
            with relay(target, *(f"scenario.{key}={value}" for key, value in link.items())) as process:
                delay, loss = _irtt_client(port_of(process), seconds, folder / "irtt.json")
            median, low, high = _configured(link, seconds)
            is_close = abs(delay - median) <= 0.2
            yield Figure(
                f"irtt's median delay, {name} (ms)",
                f"{delay:.3f}",
                f"configured: {median:.3f}",
                "within 0.2",
                is_close,
            )
            yield Figure(
                f"irtt's loss, {name} (%)",
                f"{loss:.2f}",
                f"configured: {low:.2f} to {high:.2f}",
                "within",
                low <= loss <= high,
            )


def _irtt_client(port: int, seconds: int, file: Path) -> tuple[float, float]:
    options = ["-Q", "-i", "1ms", "-d", f"{seconds}s", "--wait=500ms", "--timer=hybrid", "-o", str(file)]
    subprocess.run(["irtt", "client", *options, f"127.0.0.1:{port}"], check=True, timeout=seconds + 60)
    stats = json.loads(file.read_text())["stats"]
    return stats["send_delay"]["median"] / MILLISECOND, stats["packet_loss_percent"]


def _configured(link: dict, seconds: int) -> tuple[float, float, float]:
    """The median delay and the range of the loss. A measurement is met from its start, by chance probes."""
    scenario, rng = tisim.load_scenario("ideal", link), np.random.default_rng(0)
    if probes := scenario.forward.measured:
        count = seconds * SECOND // probes.interval
        delay, lost = probes.delay[:count], probes.lost[:count]
        losses = rng.binomial(count, lost.mean(), 1000) / count
        return np.median(delay[~lost]) / MILLISECOND, *np.percentile(100 * losses, [2.5, 97.5])
    trace = tisim.load_trace("generated/tap_and_hold", duration=f"{seconds}s")
    losses = [tisim.simulate(trace, scenario, "hold", seed).rows[0]["loss_rate"] for seed in range(1, 201)]
    return scenario.forward.delay / MILLISECOND, *np.percentile(100 * np.array(losses), [2.5, 97.5])


def _probe(sink: Port, port: int, seconds: int, per_ms: int) -> tuple[np.ndarray, float]:
    """The delays in ms, by the kernel's stamps, of datagrams sent through `port`, and the rate reached."""
    delays, destination = [], ("127.0.0.1", port)
    with closing(Port.listening(parse_address("listen", 0))) as source, punctual():
        start = monotonic_ns()
        for step in range(1000 * seconds + 300):
            sleep(max(start + step * MILLISECOND - monotonic_ns(), 0) / SECOND)
            for _ in range(per_ms * (step < 1000 * seconds)):
                source.send(STAMP.pack(monotonic_ns()), destination)
                ended = monotonic_ns()
            delays += [arrival - STAMP.unpack(content)[0] for content, _, arrival in sink.receive(10_000)]
    return np.array(delays) / MILLISECOND, 1000 * seconds * per_ms * SECOND / (ended - start + MILLISECOND)


def timing(data: Path, folder: Path, seconds: int = 5) -> Iterator[Figure]:
    with closing(Port.listening(parse_address("listen", 0))) as sink:
        with relay(sink.address.port, "scenario.link.delay=5500us") as process:
            ours = abs(_probe(sink, port_of(process), seconds, 1)[0] - 5.5)
        with started(*HELPER, "bare_forwarder", str(sink.address.port)) as process:
            bare = _probe(sink, port_of(process), seconds, 1)[0]
    ours, bare = np.percentile(ours, [50, 99]), np.percentile(bare, [50, 99])
    what = "The relay's timing error at 1 kHz, median and p99 (ms)"
    yield Figure(
        what, pair(ours, 3), f"a bare loop: {pair(bare, 3)}", "p99 within 0.2", ours[1] <= bare[1] + 0.2
    )


def throughput(data: Path, folder: Path, seconds: int = 3) -> Iterator[Figure]:
    for per_ms in (20, 60):
        keys = ["scenario.link.delay=5ms", "scenario.link.jitter=1ms"]
        with (
            closing(Port.listening(parse_address("listen", 0))) as sink,
            relay(sink.address.port, *keys) as process,
        ):
            delays, rate = _probe(sink, port_of(process), seconds, per_ms)
        lost = 1000 * seconds * per_ms - len(delays)
        target = ("none lost", lost == 0 and rate >= 19_900) if per_ms == 20 else ()
        ours = f"{lost} lost; median delay {np.median(delays):.3f} ms"
        yield Figure(f"{rate:,.0f} packets a second through the relay", ours, "configured: 5 ms", *target)


BENCHMARKS = {each.__name__: each for each in (agreement, overruns, loop, irtt, timing, throughput, memory)}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--seconds", type=int, help="the length of each run, in place of its own")
    arguments = parser.parse_args()
    length = {"seconds": arguments.seconds} if arguments.seconds else {}
    print("| Measure | tisim | Beside | Target |\n|---|---|---|---|")
    for name in arguments.names or list(BENCHMARKS)[:-1]:
        with TemporaryDirectory() as folder:
            for figure in BENCHMARKS[name](arguments.data, Path(folder), **length):
                target = figure.target + ("" if figure.is_met else ", missed")
                print(f"| {figure.what} | {figure.ours} | {figure.peer} | {target} |", flush=True)


if __name__ == "__main__":
    main()
