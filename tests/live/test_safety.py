import random
from threading import Event

import pytest

import tisim
from tisim.live import wire
from tisim.live.connection import PeerGone
from tisim.live.keys import read_key
from tisim.live.wire import MessageType
from tisim.simulation.setup import Setup


@pytest.fixture
def script(trace):
    return Setup(trace, tisim.load_scenario("ideal"), "hold")


def assert_unanswered(socket):
    socket.setblocking(False)
    with pytest.raises(BlockingIOError):
        socket.recv(2000)


def hello(key):
    return wire.seal(read_key(key), MessageType.HELLO, 1, b"n" * 16 + bytes(16))


def test_a_wrong_key_is_not_answered_and_disturbs_nothing(listening, calling, script, key, tmp_path):
    (tmp_path / "other.key").write_text("another secret, long enough")
    robot, port = listening(script, key=key)
    with pytest.raises(PeerGone, match=r"no answer .* or the two keys differ"):
        calling(script, port, key="other.key", wait="300ms")
    assert calling(script, port, key=key).troubles == []
    assert "not authentic" in " ".join(robot.result().result.provenance["notes"])


def test_garbage_and_replays_are_counted_and_never_answered(listening, calling, script, key, udp, background):
    robot, port = listening(script, key=key)
    tap, stranger, done, rng = udp(), udp(), Event(), random.Random(0)
    tap.settimeout(0.1)

    def forward():
        """Passes datagrams on, and repeats the human's from another address, beside some garbage."""
        human = None
        for _ in range(20_000):
            try:
                datagram, source = tap.recvfrom(2000)
            except TimeoutError:
                if done.is_set():
                    return
                continue
            human = human or source
            tap.sendto(datagram, human if source[1] == port else ("127.0.0.1", port))
            if source == human:
                junk = rng.choice([b"", rng.randbytes(60), datagram[:-1]])
                for each in (datagram, junk):
                    stranger.sendto(each, ("127.0.0.1", port))

    background(forward)
    try:
        human = calling(script, tap.getsockname()[1], key=key)
        dropped = robot.result().result.provenance["live"]["ends"]["robot"]["dropped"]
    finally:
        done.set()
    assert human.troubles == [] and human.result.metrics["ticks"].tolist() == [400, 400]
    assert dropped["replayed"] > 100 and dropped["garbage"] > 50 and dropped["not authentic"] > 20
    assert_unanswered(stranger)


def test_a_greeting_is_answered_once_even_by_a_later_listener(listening, script, key, udp):
    caller = udp()
    for is_first in (True, False):
        robot, port = listening(script, key=key, wait="1s")
        for _ in range(2):
            caller.sendto(hello(key), ("127.0.0.1", port))
        with pytest.raises(PeerGone, match=f"no peer came .* {1 if is_first else 2} replayed"):
            robot.result()
        if is_first:
            assert len(caller.recv(2000)) <= len(hello(key))
    assert_unanswered(caller)


def test_another_version_of_the_wire_format_is_named(listening, script, key, udp, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(wire, "VERSION", 9)
        greeting = hello(key)
    robot, port = listening(script, key=key)
    caller = udp()
    caller.sendto(greeting, ("127.0.0.1", port))
    with pytest.raises(tisim.InputError, match=r"peer speaks version 9 .* this end version 1"):
        robot.result()
    assert wire.unseal(read_key(key), caller.recv(2000)).version == 1


def test_a_port_in_use_is_named(calling, script, udp):
    with pytest.raises(tisim.InputError, match=r"listen: .* the port is in use"):
        calling(script, None, listen=udp().getsockname()[1])


def test_an_absent_peer_ends_the_wait(calling, script, udp):
    with pytest.raises(PeerGone, match=r"no answer from 127\.0\.0\.1:\d+ within 200ms"):
        calling(script, udp().getsockname()[1], wait="200ms")
