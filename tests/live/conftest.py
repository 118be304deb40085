"""Every socket here is on loopback, at a port that the test was given. No test needs a deadline to be met."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue
from threading import Event, Thread

import pytest

import tisim
from tisim.live.addresses import parse_address
from tisim.live.relay import Limits, Relay
from tisim.live.run import run_live
from tisim.live.settings import EndSettings
from tisim.network.draw import Draw


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def trace():
    return tisim.load_trace("generated/tap_and_hold", duration="400ms")


@pytest.fixture
def key(tmp_path):
    path = tmp_path / "tisim.key"
    path.write_text("0123456789abcdef" * 4 + "\n")
    return path


@pytest.fixture
def udp():
    """Makes blocking sockets."""
    with ExitStack() as stack:

        def make():
            made = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
            made.bind(("127.0.0.1", 0))
            made.settimeout(20)
            return made

        yield make


@pytest.fixture
def background():
    with ThreadPoolExecutor(4) as pool:
        yield pool.submit


@pytest.fixture
def listening(background):
    """Starts a robot's end on a thread, and gives its future outcome and its port."""

    def start(script, **keys):
        lines = SimpleQueue()
        settings = EndSettings.parse(
            {"side": "robot", "listen": "0", "wait": "4min", "silence": "20s"} | keys
        )
        robot = background(run_live, script, settings, say=lines.put)
        robot.add_done_callback(lambda future: lines.put(repr(future.exception())))
        line = lines.get(timeout=300)
        assert line.startswith("Waiting"), line
        return robot, int(re.search(r":(\d+)", line)[1])

    return start


@pytest.fixture
def calling():
    def play(script, port, **keys):
        defaults = {"side": "human", "peer": port, "wait": "20s", "silence": "20s"}
        return run_live(script, EndSettings.parse(defaults | keys))

    return play


@pytest.fixture
def relay():
    """Starts a relay toward a port, on a thread."""
    stop, threads = Event(), []
    with ExitStack() as stack:

        def start(port, overrides=(), seed=0, **limits):
            scenario = tisim.load_scenario("ideal", overrides)
            addresses = parse_address("listen", 0), parse_address("target", port)
            made = stack.enter_context(Relay(*addresses, scenario, Draw(seed=seed), 1000, Limits(**limits)))
            threads.append(Thread(target=made.serve, args=[stop]))
            threads[-1].start()
            return made

        yield start
        stop.set()
        for thread in threads:
            thread.join()
