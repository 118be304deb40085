"""How two ends meet. The caller greets until it is welcomed, and then proves that it is no recording."""

import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from select import select
from time import monotonic_ns
from typing import Any, Self

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.core.units import format_duration
from tisim.live import wire
from tisim.live.addresses import Address, parse_address, parse_destination
from tisim.live.connection import Connection, PeerGone
from tisim.live.keys import HOW_TO_MAKE, NO_KEY, PastCallers, read_key
from tisim.live.ports import Port
from tisim.live.wire import NONCE_BYTES, MessageType, Refused, ReplayWindow, Session

GREET_EVERY = 100 * MILLISECOND
MOST_CALLERS = 16
"""That have been welcomed, and have yet to prove themselves."""


@dataclass(frozen=True)
class Meeting:
    """Where and how an end meets its peer. Times are in nanoseconds."""

    address: Address
    listens: bool
    """Whether `address` is this end's own, or the peer's."""
    key: bytes = field(repr=False)
    wait: int
    silence: int
    is_private: bool = False
    """Whether one command started both ends, which then share a clock and a key made for the run."""

    @classmethod
    def of(cls, listen: Any, peer: Any, key: str | PathLike[str] | None, wait: int, silence: int) -> Self:
        if (listen is None) == (peer is None):
            raise InputError("one end takes listen=HOST:PORT, and the other takes peer=HOST:PORT; give one")
        address = parse_address("listen", listen) if peer is None else parse_destination("peer", peer)
        if key is None and not address.ip.is_loopback:
            raise InputError(f"key: {address} is not loopback, so the ends need a key file; {HOW_TO_MAKE}")
        return cls(address, peer is None, NO_KEY if key is None else read_key(key), wait, silence)

    def open_port(self) -> Port:
        return Port.listening(self.address) if self.listens else Port.toward("peer", self.address)


def meet(meeting: Meeting, port: Port, check: Callable[[], None] | None = None) -> Connection:
    """Wait for the peer. `check` is called all the while, and may raise to give up."""
    party = _Listener(meeting, port) if meeting.listens else _Caller(meeting, port)
    dropped: Counter[str] = Counter()
    given_up = monotonic_ns() + meeting.wait
    while monotonic_ns() < given_up:
        if check:
            check()
        party.speak()
        select([port], [], [], GREET_EVERY / SECOND)
        for datagram, source, _ in port.receive(1):  # what follows a success belongs to the connection
            try:
                session = party.hear(datagram, source)
            except Refused as reason:
                dropped[str(reason)] += 1
                continue
            if session:
                peer = source if meeting.listens else meeting.address.place
                follows = not (meeting.listens or meeting.is_private)
                return Connection(port, peer, session, meeting.silence, dropped, follows)
    raise PeerGone(_why_nobody_came(meeting, port, dropped))


def counted(dropped: Counter[str]) -> str:
    """Such as "3 garbage, 1 replayed"."""
    return ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())


def _why_nobody_came(meeting: Meeting, port: Port, dropped: Counter[str]) -> str:
    within = f"within {format_duration(meeting.wait)}"
    if not meeting.listens:
        return (
            f"no answer from {meeting.address} {within}: nothing listens there, a firewall is in the way, "
            "or the two keys differ"
        )
    message = f"no peer came to {port.address} {within}"
    if dropped:
        message += f"; dropped datagrams: {counted(dropped)}"
    if dropped[wire.NOT_AUTHENTIC]:
        message += ". Do both ends have the same key?"
    return message


def _require_version(version: int) -> None:
    if version != wire.VERSION:
        raise InputError(
            f"the peer speaks version {version} of the wire format, and this end version {wire.VERSION}; "
            "install the same tisim on both"
        )


class _Caller:
    def __init__(self, meeting: Meeting, port: Port) -> None:
        self._meeting, self._port = meeting, port
        self._nonce, self._greetings, self._due = secrets.token_bytes(NONCE_BYTES), 0, 0

    def speak(self) -> None:
        if monotonic_ns() >= self._due:
            self._greetings, self._due = self._greetings + 1, monotonic_ns() + GREET_EVERY
            body = self._nonce + bytes(NONCE_BYTES)  # as long as its answer, which so amplifies nothing
            greeting = wire.seal(self._meeting.key, MessageType.HELLO, self._greetings, body)
            self._port.send(greeting, self._meeting.address.place)

    def hear(self, datagram: bytes, source: Any) -> Session | None:
        version, kind, _, nonces = wire.unseal(self._meeting.key, datagram)
        if kind != MessageType.WELCOME or not nonces.startswith(self._nonce):
            raise Refused(wire.REPLAYED)
        _require_version(version)
        return Session(self._meeting.key, nonces, listens=False)


class _Listener:
    def __init__(self, meeting: Meeting, port: Port) -> None:
        self._key, self._port = meeting.key, port
        self._past = None if meeting.is_private or meeting.key == NO_KEY else PastCallers()
        self._nonce = secrets.token_bytes(NONCE_BYTES)
        self._windows: dict[bytes, ReplayWindow] = {}
        self._sessions: list[Session] = []

    def speak(self) -> None:
        """A listener only answers."""

    def hear(self, datagram: bytes, source: Any) -> Session | None:
        for session in self._sessions:
            try:
                session.unseal(datagram)
            except Refused:
                continue
            return session
        version, kind, counter, body = wire.unseal(self._key, datagram)
        if kind != MessageType.HELLO or len(body) != 2 * NONCE_BYTES:
            raise Refused(wire.REPLAYED)
        nonce = body[:NONCE_BYTES]
        self._admit(nonce, counter)
        self._port.send(wire.seal(self._key, MessageType.WELCOME, counter, nonce + self._nonce), source)
        _require_version(version)
        return None

    def _admit(self, nonce: bytes, counter: int) -> None:
        if nonce not in self._windows:
            if self._past is not None:
                if nonce in self._past:
                    raise Refused(wire.REPLAYED)
                self._past.add(nonce)
            self._windows[nonce] = ReplayWindow()
            self._sessions.append(Session(self._key, nonce + self._nonce, listens=True))
            del self._sessions[:-MOST_CALLERS]
        self._windows[nonce].admit(counter)
