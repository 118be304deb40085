import hashlib
import hmac
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tisim import InputError
from tisim.live import wire
from tisim.live.addresses import parse_address, parse_destination
from tisim.live.keys import read_key
from tisim.live.settings import EndSettings
from tisim.live.wire import MessageType, Refused, ReplayWindow, Session

KEY, NONCES = bytes(range(32)), b"c" * 16 + b"l" * 16


def body(ticks=(7, 9), previous=3, values=(0.5,) * 12, count=2):
    return struct.pack("<4q2q2d12d", 1000, 20, count, previous, *ticks, 0.25, 0.75, *values)


def test_a_datagram_is_what_the_manual_describes():
    session_key = hmac.digest(KEY, b"caller" + NONCES, "sha256")
    content = b"TISM\x01\x04" + struct.pack("<Q", 1) + body()
    datagram = content + hmac.digest(session_key, content, "sha256")[:16]
    assert Session(KEY, NONCES, listens=False).seal(MessageType.SAMPLES, body()) == datagram
    samples = wire.unpack_samples(Session(KEY, NONCES, listens=True).unseal(datagram).body, axes=2)
    assert (samples.sent, samples.delay) == (1000, 20)
    assert [a.tolist() for a in samples[2:5]] == [[7, 9], [3, 7], [0.25, 0.75]]
    assert samples.values.shape == (2, 6)


@given(st.integers(0, 8 * (len(body()) + wire.OVERHEAD) - 1))
def test_no_bit_can_be_changed(bit):
    datagram = bytearray(Session(KEY, NONCES, listens=False).seal(MessageType.SAMPLES, body()))
    datagram[bit // 8] ^= 1 << bit % 8
    with pytest.raises(Refused):
        Session(KEY, NONCES, listens=True).unseal(bytes(datagram))


def test_a_datagram_opens_neither_at_its_sender_nor_in_another_run():
    sender = Session(KEY, NONCES, listens=False)
    datagram = sender.seal(MessageType.BEAT, b"")
    for session in (sender, Session(KEY, NONCES[::-1], listens=True)):
        with pytest.raises(Refused, match="not authentic"):
            session.unseal(datagram)


@given(st.lists(st.integers(0, 40) | st.integers(8180, 8230) | st.just(2**64 - 1), max_size=60))
def test_each_counter_passes_once_unless_it_is_too_old(counters):
    window, seen = ReplayWindow(), set()
    for counter in counters:
        if counter in seen or counter <= max(seen, default=0) - wire.REPLAY_WINDOW:
            with pytest.raises(Refused, match="replayed"):
                window.admit(counter)
        else:
            window.admit(counter)
            seen.add(counter)


MALFORMED = [b"", body()[:-1], body(count=0), body(count=2**60), body(ticks=(9, 7)), body(previous=7)]
MALFORMED += [body(previous=-5), body(values=(np.nan,) * 12)]


@pytest.mark.parametrize("malformed", MALFORMED, ids=range(len(MALFORMED)))
def test_malformed_samples_are_garbage(malformed):
    with pytest.raises(Refused, match="garbage"):
        wire.unpack_samples(malformed, axes=2)


@pytest.mark.parametrize("saved", [b"%s", b"%s\n", b"%s\r\n", b"\xef\xbb\xbf%s\r\n\r\n"])
def test_a_key_is_the_same_from_any_editor(tmp_path, saved):
    (tmp_path / "key").write_bytes(saved % (b"a" * 32))
    assert read_key(tmp_path / "key") == hashlib.sha256(b"a" * 32).digest()


@pytest.mark.parametrize(("size", "cause"), [(None, "cannot read"), (15, "16 to"), (10**5, "16 to")])
def test_a_bad_key_file_is_refused(tmp_path, size, cause):
    if size:
        (tmp_path / "key").write_bytes(b"a" * size)
    with pytest.raises(InputError, match=cause):
        read_key(tmp_path / "key")


@pytest.mark.parametrize(
    ("text", "meant"), [(9000, "127.0.0.1:9000"), (":9000", "127.0.0.1:9000"), ("[::1]:7", "[::1]:7")]
)
def test_an_address_is_loopback_unless_it_says_otherwise(text, meant):
    assert str(parse_address("listen", text)) == meant


@pytest.mark.parametrize(
    "text", ["", "127.0.0.1", ":70000", "::1:9", "udp://x:1", "0.0.0.0:9", "224.0.0.1:9", ":0"]
)
def test_a_bad_destination_is_refused(text):
    with pytest.raises(InputError, match=r"^target: "):
        parse_destination("target", text)


@pytest.mark.parametrize("keys", [{"listen": "0.0.0.0:9"}, {"listen": "[::]:9"}, {"peer": "192.0.2.1:9"}])
def test_only_loopback_does_without_a_key(keys, key):
    """A meeting only describes; nothing is opened."""
    with pytest.raises(InputError, match="need a key file"):
        EndSettings.parse({"side": "robot"} | keys).meeting()
    assert EndSettings.parse({"side": "robot", "key": key} | keys).meeting().key == read_key(key)


def test_a_robot_listens_on_loopback_by_default():
    meeting = EndSettings.parse({"side": "robot"}).meeting()
    assert meeting.listens and meeting.address.ip.is_loopback
