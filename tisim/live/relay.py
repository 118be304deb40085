"""`Relay`: any UDP program's traffic, both ways through a scenario."""

from collections import Counter
from dataclasses import dataclass, field
from heapq import heappop, heappush
from ipaddress import IPv4Network, IPv6Network
from itertools import count
from operator import itemgetter
from select import select
from threading import Event
from time import monotonic_ns
from typing import Any, NamedTuple, Self

from tisim.clock import MILLISECOND, NEVER, SECOND
from tisim.core.errors import InputError
from tisim.core.trace import STREAMS
from tisim.live.addresses import Address
from tisim.live.pacing import punctual
from tisim.live.ports import Port
from tisim.network.draw import Draw
from tisim.network.emulation import Emulation, real_time_emulation
from tisim.network.scenario.scenario import Scenario

BATCH = 64
"""Datagrams read from one socket before those that are due get their turn."""
LOOK_UP_EVERY = 100 * MILLISECOND
"""For a request to stop, and for clients that have left."""
WAKE_EARLY = 60_000
"""Nanoseconds before a datagram is due, about what waking takes. The rest is spent polling."""
BOOKKEEPING_BYTES = 200
"""What a held datagram costs beside its content."""
FULL, TOO_MANY, NOT_ALLOWED = "with its queue full", "from clients beyond its limit", "from hosts not allowed"
UNREAD, UNSENT, CLIENT_GONE = "unread in time", "that could not be sent", "for clients that had left"


class Limits(NamedTuple):
    clients: int = 64
    queue_bytes: int = 64 * 2**20
    idle: int = 60 * SECOND
    """After this long without a datagram from or for it, a client is no longer served."""
    allowed: tuple[IPv4Network | IPv6Network, ...] = ()
    """Where clients may be; empty for anywhere."""


@dataclass(eq=False)
class _Client:
    place: Any
    port: Port
    """Its own toward the target, so that replies find their way back."""
    heard: int
    held: int = 0
    is_served: bool = True


@dataclass(eq=False)
class Way:
    """One direction and its counts."""

    name: str
    received: int = 0
    delivered: int = 0
    lost: int = 0
    """By the scenario. Copies count, here and in `delivered`."""
    latest: int = 0
    emulation: Emulation[tuple[_Client, bytes]] = field(init=False)

    def __str__(self) -> str:
        return f"{self.name} {self.received:,} in, {self.delivered:,} out, {self.lost:,} lost"


class Relay:
    """All clients share the two links. The scenario's time starts with the first datagram of the first."""

    def __init__(
        self, listen: Address, target: Address, scenario: Scenario, draw: Draw, rate: float, limits: Limits
    ) -> None:
        if listen.port == target.port and (listen.ip == target.ip or _is_own(listen, target)):
            raise InputError(f"target: {target} is the relay itself; listen on another port")
        self.target, self._limits = target, limits
        self._links = scenario, draw, rate
        self.forward, self.backward = Way("forward"), Way("backward")
        self._dropped: Counter[str] = Counter()
        self._clients: dict[Any, _Client] = {}
        self._by_port: dict[Port, _Client] = {}
        self._held: list[tuple[int, int, Way, _Client, bytes]] = []
        self._held_bytes, self._order, self._refusals = 0, count(), 0
        self._rewind()
        self.forward.emulation.carry([], [], [], 0)  # loads the kernel
        Port.connected("target", target).close()
        self._port = Port.listening(listen)
        self.address = self._port.address

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for client in list(self._clients.values()):
            self._dismiss(client)
        self._dropped[UNREAD] += self._port.overflows
        self._port.close()

    @property
    def dropped(self) -> Counter[str]:
        """What the relay itself has dropped, by cause."""
        unread = sum(port.overflows for port in (self._port, *list(self._by_port)))
        return Counter(dict(self._dropped)) + Counter({UNREAD: unread})

    def describe(self) -> str:
        parts = [str(self.forward), str(self.backward), f"{len(self._held):,} held"]
        parts += [f"dropped {number:,} {cause}" for cause, number in self.dropped.items()]
        if refusals := self._refusals + sum(port.refusals for port in list(self._by_port)):
            parts.append(f"nothing listened at {self.target} for {refusals:,}")
        return "; ".join(parts)

    def serve(self, stop: Event) -> None:
        """Until `stop` is set."""
        with punctual():
            while not stop.is_set():
                until = monotonic_ns() + LOOK_UP_EVERY
                while (now := monotonic_ns()) < until:
                    self._step(now, until)
                self._dismiss_idle(now)

    def _step(self, now: int, until: int) -> None:
        copy_due = self._origin + min(self.forward.emulation.next_time, self.backward.emulation.next_time)
        due = min(until, copy_due, self._held[0][0] if self._held else NEVER)
        wait = max(due - WAKE_EARLY - now, 0) / SECOND
        ready = select([self._port, *self._by_port], [], [], wait)[0]
        self._deliver()
        if self._port in ready:
            ready.remove(self._port)
            self._enter(self.forward, self._from_clients())
        if ready:
            self._enter(self.backward, self._from_target(ready))
        if now >= copy_due:
            for way in (self.forward, self.backward):
                self._carry(way, [], [], [], now - self._origin)
        self._deliver()

    def _from_clients(self) -> list[tuple[int, _Client, bytes]]:
        arrivals = []
        for content, source, time in self._port.receive(BATCH):
            if client := self._clients.get(source) or self._admit(source, time):
                client.heard = time
                arrivals.append((time, client, content))
        return arrivals

    def _from_target(self, ports: list[Port]) -> list[tuple[int, _Client, bytes]]:
        arrivals = []
        for port in ports:
            client = self._by_port[port]
            for content, _, time in port.receive(BATCH):
                client.heard = time
                arrivals.append((time, client, content))
        return sorted(arrivals, key=itemgetter(0)) if len(ports) > 1 else arrivals

    def _enter(self, way: Way, arrivals: list[tuple[int, _Client, bytes]]) -> None:
        items, times, sizes, latest = [], [], [], way.latest
        way.received += len(arrivals)
        room = self._limits.queue_bytes - self._held_bytes
        room -= self.forward.emulation.waiting_bytes + self.backward.emulation.waiting_bytes
        for time, client, content in arrivals:
            if room < len(content) + BOOKKEEPING_BYTES:
                self._dropped[FULL] += 1
                continue
            room -= len(content) + BOOKKEEPING_BYTES
            latest = max(latest, time - self._origin)
            items.append((client, content))
            times.append(latest)
            sizes.append(len(content) + self._header_bytes)
        if items:
            self._carry(way, items, times, sizes, latest)

    def _carry(self, way: Way, items: list, times: list[int], sizes: list[int], until: int) -> None:
        way.latest = max(way.latest, until)
        for (client, content), arrival, _ in way.emulation.carry(items, times, sizes, way.latest):
            if arrival >= NEVER:
                way.lost += 1
                continue
            heappush(self._held, (self._origin + arrival, next(self._order), way, client, content))
            self._held_bytes += len(content) + BOOKKEEPING_BYTES
            client.held += 1

    def _deliver(self) -> None:
        held, now = self._held, monotonic_ns()
        while held and held[0][0] <= now:
            _, _, way, client, content = heappop(held)
            self._held_bytes -= len(content) + BOOKKEEPING_BYTES
            client.held -= 1
            if not client.is_served:
                self._dropped[CLIENT_GONE] += 1
            elif client.port.send(content) if way is self.forward else self._port.send(content, client.place):
                way.delivered += 1
            else:
                self._dropped[UNSENT] += 1

    def _admit(self, source: Any, time: int) -> _Client | None:
        allowed, ip = self._limits.allowed, Address(self.address.family, source).ip
        is_target = (ip, source[1]) == (self.target.ip, self.target.port)  # an echo would go round for ever
        if is_target or (allowed and not any(ip in network for network in allowed)):
            self._dropped[NOT_ALLOWED] += 1
            return None
        if len(self._clients) >= self._limits.clients:
            self._dropped[TOO_MANY] += 1
            return None
        try:
            port = Port.connected("target", self.target)
        except (InputError, OSError):  # the route has gone, or no more files may be open
            self._dropped[UNSENT] += 1
            return None
        if not self._clients:
            self._origin = time
        self._clients[source] = self._by_port[port] = client = _Client(source, port, time)
        return client

    def _dismiss_idle(self, now: int) -> None:
        for client in list(self._clients.values()):
            if now - client.heard > self._limits.idle and not client.held:
                self._dismiss(client)
                if not self._clients:
                    self._rewind()

    def _dismiss(self, client: _Client) -> None:
        del self._clients[client.place], self._by_port[client.port]
        self._dropped[UNREAD] += client.port.overflows
        self._refusals += client.port.refusals
        client.is_served = False
        client.port.close()

    def _rewind(self) -> None:
        """Make the scenario start again with the next client."""
        scenario, draw, rate = self._links
        self._origin, self._header_bytes = 0, self.target.header_bytes
        for way, stream in zip((self.forward, self.backward), STREAMS, strict=True):
            way.emulation, way.latest = real_time_emulation(scenario, stream, draw, rate), 0


def _is_own(listen: Address, target: Address) -> bool:
    """Whether `listen` stands for all of this host's addresses, and `target` is one of them."""
    if not listen.ip.is_unspecified:
        return False
    probe = Port.connected("target", target)
    source = probe.address.ip
    probe.close()
    return target.ip.is_loopback or source == target.ip
