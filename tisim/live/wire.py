"""The datagrams between two ends; see docs/appendix/wire-format.md. All numbers are little-endian."""

import hmac
from collections.abc import Sequence
from enum import IntEnum
from struct import Struct
from typing import NamedTuple

import numpy as np

MAGIC, VERSION = b"TISM", 1
HEADER = Struct("<4sBBQ")
"""The magic, the version, the kind, and a counter that rises with every datagram of a sender."""
TAG_BYTES = NONCE_BYTES = 16
LARGEST_DATAGRAM = 65_507
REPLAY_WINDOW = 8192
"""A datagram that this many later ones have overtaken counts as a replay."""


class MessageType(IntEnum):
    """HELLO and WELCOME keep their form in every version, so that ends can tell each other theirs."""

    HELLO = 1
    WELCOME = 2
    BEAT = 3
    SAMPLES = 4
    ACKNOWLEDGEMENT = 5
    PULL = 6
    PART = 7


BEAT = Struct("<qqqqB?")
"""Sent at; the latest beat received was sent at, and came at; ticks taken; messages fetched; ended."""
SAMPLES = Struct("<qqqq")
"""Sent at; the delay to add; the number of samples; the tick that was sent before the first of them."""
ACKNOWLEDGEMENT = Struct("<q")
"""The first tick of a packet that has come."""
PULL = Struct("<B")
"""The message's number. The numbers of the wanted parts follow, as uint32."""
PART = Struct("<BII")
"""The message's number, this part's, and how many parts there are. The bytes follow."""
OVERHEAD = HEADER.size + TAG_BYTES


class Refused(Exception):
    """Why a datagram is dropped. The text is the name under which it is counted."""


GARBAGE, NOT_AUTHENTIC, REPLAYED, OTHER_VERSION = "garbage", "not authentic", "replayed", "of another version"


class Message(NamedTuple):
    version: int
    kind: int
    counter: int
    body: bytes


def seal(key: bytes, kind: MessageType, counter: int, body: bytes) -> bytes:
    content = HEADER.pack(MAGIC, VERSION, kind, counter) + body
    return content + _tag(key, content)


def unseal(key: bytes, datagram: bytes) -> Message:
    if len(datagram) < OVERHEAD or not datagram.startswith(MAGIC):
        raise Refused(GARBAGE)
    _, version, kind, counter = HEADER.unpack_from(datagram)
    content = datagram[:-TAG_BYTES]
    if not hmac.compare_digest(_tag(key, content), datagram[-TAG_BYTES:]):
        raise Refused(NOT_AUTHENTIC if version == VERSION else OTHER_VERSION)
    return Message(version, kind, counter, content[HEADER.size :])


def _tag(key: bytes, content: bytes) -> bytes:
    return hmac.digest(key, content, "sha256")[:TAG_BYTES]


class ReplayWindow:
    """Lets each counter pass once, as IPsec does (RFC 4303, section 3.4.3)."""

    def __init__(self) -> None:
        self._highest, self._seen = -1, 0

    def admit(self, counter: int) -> None:
        age = self._highest - counter
        if age < 0:
            self._seen = (self._seen << min(-age, REPLAY_WINDOW) | 1) & _WINDOW_BITS
            self._highest = counter
        elif age >= REPLAY_WINDOW or self._seen >> age & 1:
            raise Refused(REPLAYED)
        else:
            self._seen |= 1 << age


_WINDOW_BITS = 2**REPLAY_WINDOW - 1


class Session:
    """Seals and opens the datagrams of one run. Each direction has a key that no other run has."""

    def __init__(self, key: bytes, nonces: bytes, listens: bool) -> None:
        """`nonces` is the caller's, and then the listener's."""
        keys = [hmac.digest(key, role + nonces, "sha256") for role in (b"caller", b"listener")]
        self._own_key, self._peer_key = keys[listens], keys[not listens]
        self._counter, self._window = 0, ReplayWindow()

    def seal(self, kind: MessageType, body: bytes) -> bytes:
        self._counter += 1
        return seal(self._own_key, kind, self._counter, body)

    def unseal(self, datagram: bytes) -> Message:
        message = unseal(self._peer_key, datagram)
        self._window.admit(message.counter)
        return message


class SampleMessage(NamedTuple):
    """The content of a packet. Each array has a row per sample."""

    sent: int
    delay: int
    ticks: np.ndarray
    previous: np.ndarray
    energy: np.ndarray
    """The joules that the sender's passivity control has given so far, or 0."""
    values: np.ndarray
    """(samples, 3 * axes)"""


def pack_samples(ticks: Sequence[int], energy: Sequence[float], values: bytes) -> bytes:
    """What follows the fields of `SAMPLES`."""
    return Struct(f"<{len(ticks)}q{len(ticks)}d").pack(*ticks, *energy) + values


def samples_size(count: int, axes: int) -> int:
    """The bytes of a datagram with `count` samples, before any padding."""
    return OVERHEAD + SAMPLES.size + 8 * count * (2 + 3 * axes)


def unpack_samples(body: bytes, axes: int) -> SampleMessage:
    if len(body) < SAMPLES.size:
        raise Refused(GARBAGE)
    sent, delay, count, _ = SAMPLES.unpack_from(body)
    if count < 1 or len(body) + OVERHEAD < samples_size(count, axes):
        raise Refused(GARBAGE)
    content = bytearray(body)  # kernels would compile anew for arrays that cannot be written
    order = np.frombuffer(content, "<i8", count + 1, SAMPLES.size - 8)
    numbers = np.frombuffer(content, "<f8", count * (1 + 3 * axes), SAMPLES.size + 8 * count)
    ticks = order.tolist()
    is_in_order = ticks[0] >= -1 and all(map(int.__lt__, ticks, ticks[1:]))
    if not is_in_order or np.count_nonzero(np.isfinite(numbers)) < len(numbers):
        raise Refused(GARBAGE)
    return SampleMessage(
        sent, delay, order[1:], order[:-1], numbers[:count], numbers[count:].reshape(count, -1)
    )
