import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import tisim
from tisim.cli.main import execute
from tisim.live.player import Player
from tisim.live.run import run_live
from tisim.runs.store import read_results

TISIM = [sys.executable, "-m", "tisim.cli"]
QUICK = ["predictor=hold", "plots=false"]


@pytest.fixture
def launch():
    with ExitStack() as stack:

        def start(*command):
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def at_tick(monkeypatch):
    """Arranges one call for when both ends have taken a given tick."""

    def arrange(tick, action):
        take = Player._take

        def watched(player):
            take(player)
            if min(player.rendered, player.end.connection.peer_taken) >= tick:
                monkeypatch.setattr(Player, "_take", take)
                action(player)

        monkeypatch.setattr(Player, "_take", watched)

    return arrange


def names(folder):
    return {path.name for path in Path(folder).iterdir()}


def test_a_run_is_stored_like_a_simulated_one_and_its_log_replays(capsys):
    keys = ["duration=1200ms", "scenario.deadline=3ms", "predictor=hold", "samples=true"]
    assert execute(["live", *keys, "silence=60s", "out=live"]) == 0
    assert "Overrun" in capsys.readouterr().out and Path("live/report.html").exists()
    assert execute(["run", *keys, "plots=false", "out=run"]) == 0
    assert execute(["run", *keys, "plots=false", "scenario.link.replay=live/packets.csv", "out=again"]) == 0
    live, run, again = (read_results(folder).metrics for folder in ("live", "run", "again"))
    assert names("run") < names("live") and set(run) < set(live)
    assert live["loss_rate"].equals(run["loss_rate"])
    np.testing.assert_allclose(live[["psnr_db", "late_rate"]], again[["psnr_db", "late_rate"]])
    assert execute(["live", *keys, "out=live"]) == 2
    assert "already holds" in capsys.readouterr().err


def test_ctrl_c_keeps_both_streams_of_a_closed_loop(at_tick, capsys):
    at_tick(300, lambda player: signal.raise_signal(signal.SIGINT))
    assert (
        execute(["live", *QUICK, "mode=closed_loop", "duration=60s", "seeds=2", "silence=60s", "out=cut"])
        == 130
    )
    assert "What had been measured is kept" in capsys.readouterr().err
    results = read_results("cut")
    assert results.metrics["ticks"].between(300, 59_000).tolist() == [True, True]
    assert "peak_force_n" in results.metrics and "cut short" in results.notes[0]


def test_a_series_that_is_stopped_within_a_seed_opens_whole(monkeypatch):
    Path("clips").mkdir()
    for seed in range(2):
        trace = tisim.load_trace("generated/tap_and_hold", duration="100ms", seed=seed)
        tisim.save_trace(trace, f"clips/{seed}.csv")
    played = []

    def three_runs(*arguments, **options):
        if len(played) == 3:
            raise KeyboardInterrupt
        played.append(run_live(*arguments, **options))
        return played[-1]

    monkeypatch.setattr("tisim.cli.live.run_live", three_runs)
    assert execute(["live", *QUICK, "trace=clips", "seeds=3", "out=cut"]) == 130
    assert read_results("cut").metrics["seed"].tolist() == [0, 0, 0, 0, 1, 1]


def test_a_killed_peer_leaves_the_stream_that_was_received(launch, at_tick, key, capsys):
    keys = [*QUICK, "duration=60s", "scenario=lossy", f"key={key}", "wait=5min", "silence=60s"]
    robot = launch(*TISIM, "live", *keys, "side=robot", "listen=0")
    port = re.search(r":(\d+)", robot.stdout.readline())[1]

    def kill(player):
        robot.kill()
        player.end.connection.silence = 300_000_000

    at_tick(300, kill)
    assert execute(["live", *keys, "side=human", f"peer={port}", "out=half"]) == 1
    assert "lost its peer: the peer has not been heard" in capsys.readouterr().err
    (row,) = read_results("half").metrics.to_dict("records")
    assert row["stream"] == "robot" and 300 <= row["ticks"] < 59_000 and row["loss_rate"] < 0.2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("live side=human", "peer=HOST:PORT"),
        ("live side=cat", "side:"),
        ("live peer=9000", "peer: goes with side"),
        ("live side=robot listen=nine", "listen: expected HOST:PORT"),
        ("live side=robot key=absent", "key: cannot read"),
        ("live seed=0,1", "add -m"),
        ("relay listen=0", "target"),
        ("relay listen=0 target=9 scenario.transport.deadband=5%", "does not read datagrams"),
        ("relay listen=0 target=9 allow=everyone", "allow"),
    ],
)
def test_bad_keys_are_refused_before_any_socket_opens(arguments, cause, capsys, monkeypatch):
    monkeypatch.setattr("tisim.live.ports.Port.__init__", lambda *_: pytest.fail("opened a socket"))
    assert execute(arguments.split() + ["duration=100ms", *QUICK] * arguments.startswith("live")) == 2
    assert cause in capsys.readouterr().err
    assert not Path("outputs").exists()


def test_the_relay_shows_counts_and_ends_cleanly_on_sigterm(launch, udp):
    target = udp()
    relay = launch(
        *TISIM, "relay", "listen=0", f"target={target.getsockname()[1]}", "scenario=ideal", "duration=5min"
    )
    port = int(re.search(r"127\.0\.0\.1:(\d+)", relay.stdout.readline())[1])
    udp().sendto(b"x", ("127.0.0.1", port))
    assert target.recv(10) == b"x"
    assert "forward 1 in" in relay.stderr.readline()
    relay.terminate()
    out, errors = relay.communicate(timeout=60)
    assert relay.returncode == 0 and "forward 1 in, 1 out, 0 lost" in out and "Traceback" not in errors


@pytest.fixture
def namespaces():
    """Two network namespaces, joined only to each other, at 192.0.2.1 and 192.0.2.2."""
    made = [f"tisim-{os.getpid()}-{side}" for side in ("human", "robot")]

    def succeeds(command):
        return subprocess.run(command.split(), capture_output=True).returncode == 0

    if not (shutil.which("ip") and shutil.which("unshare") and succeeds("unshare --time --fork true")):
        pytest.skip("needs ip, unshare and the right to make namespaces")
    with ExitStack() as stack:
        for name in made:
            if not succeeds(f"ip netns add {name}"):
                pytest.skip("cannot make a network namespace")
            stack.callback(succeeds, f"ip netns delete {name}")
        if not succeeds(f"ip -n {made[0]} link add wire type veth peer name wire netns {made[1]}"):
            pytest.skip("cannot join two namespaces")
        for number, name in enumerate(made, 1):
            assert succeeds(f"ip -n {name} address add 192.0.2.{number}/24 dev wire")
            assert succeeds(f"ip -n {name} link set wire up")
        yield [["ip", "netns", "exec", name] for name in made]


def test_two_hosts_complete_a_run_with_one_clock_seconds_ahead(namespaces, launch, key):
    live = [*TISIM, "live", *QUICK, "duration=500ms", f"key={key}", "wait=5min", "silence=60s"]
    ahead = ["unshare", "--time", "--monotonic=5", "--fork", "--kill-child"]
    ends = [
        launch(*namespaces[0], *live, "side=human", "peer=192.0.2.2:9750", "out=human"),
        launch(*namespaces[1], *ahead, *live, "side=robot", "listen=192.0.2.2:9750", "out=robot"),
    ]
    for process in ends:
        assert process.communicate(timeout=400)[1] == "" and process.returncode == 0
    for folder, offset in (("human", 5000), ("robot", -5000)):
        metrics = read_results(folder).metrics
        assert metrics[["scenario", "ticks", "loss_rate"]].values.tolist() == [["real_path", 500, 0]] * 2
        assert (abs(metrics["clock_offset_ms"] - offset) <= metrics["clock_uncertainty_ms"]).all()
        assert (metrics["clock_uncertainty_ms"] < 1000).all() and (metrics["delay_mean_ms"] < 2500).all()
        assert key.read_text().strip() not in json.dumps(read_results(folder).provenance)
