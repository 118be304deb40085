"""Messages of any length that must arrive, before and after the ticks. Each end pulls the parts it lacks."""

from contextlib import suppress
from itertools import islice
from struct import iter_unpack, pack
from time import monotonic_ns

from tisim.clock import MILLISECOND, SECOND
from tisim.live import wire
from tisim.live.connection import Connection, PeerGone
from tisim.live.wire import MessageType

PART_BYTES = 1100
"""With all headers, it fits IPv6's smallest packet."""
PARTS_AT_ONCE = 64
"""They fit a socket's default buffer."""
ASK_AGAIN = 30 * MILLISECOND
"""After this and two round trips without a part."""
LINGER = 2 * SECOND


class Sharing:
    """The ends take turns in step: each gives its next message, and gets the other's."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._given: list[bytes] = []
        self._parts: dict[int, bytes] = {}
        self._count = 1
        """Of the parts of the message being fetched, as far as is known."""
        self._pulled = 0
        connection.handlers |= {MessageType.PULL: self._take_pull, MessageType.PART: self._take_part}

    def swap(self, message: bytes, patience: int) -> bytes:
        """Give up once no part has come for `patience` nanoseconds."""
        connection = self._connection
        self._given.append(message)
        self._send_part(len(self._given) - 1, 0)
        first, progressed = 0, monotonic_ns()
        while len(self._parts) < self._count:
            while first in self._parts:
                first += 1
            lacking = (part for part in range(first, self._count) if part not in self._parts)
            if self._pull(list(islice(lacking, PARTS_AT_ONCE)), patience):
                progressed = monotonic_ns()
            elif monotonic_ns() - progressed > patience:
                raise PeerGone("the peer has stopped answering")
        fetched = b"".join(self._parts[part] for part in range(self._count))
        self._parts, self._count = {}, 1
        connection.fetched += 1
        connection.beat()
        return fetched

    def linger(self) -> None:
        """Stay while the peer is still fetching, and then say for the last time that this end is done."""
        connection = self._connection
        self._pulled = monotonic_ns()
        with suppress(PeerGone):
            while connection.peer_fetched < len(self._given) and monotonic_ns() - self._pulled < LINGER:
                connection.listen(LINGER)
        for _ in range(3):
            connection.beat()

    def _pull(self, wanted: list[int], patience: int) -> bool:
        """Ask once, and wait while parts keep coming. Returns whether any did."""
        connection, parts = self._connection, self._parts
        connection.send(
            MessageType.PULL, wire.PULL.pack(connection.fetched) + pack(f"<{len(wanted)}I", *wanted)
        )
        before = had = len(parts)
        timeout, latest = ASK_AGAIN + 2 * connection.clock.round_trip, monotonic_ns()
        while wanted[-1] not in parts and (left := latest + timeout - monotonic_ns()) > 0:
            connection.listen(left, patience)
            if len(parts) > had:
                had, latest = len(parts), monotonic_ns()
        return len(parts) > before

    def _send_part(self, number: int, part: int) -> None:
        message = self._given[number]
        head = wire.PART.pack(number, part, len(message) // PART_BYTES + 1)
        self._connection.send(MessageType.PART, head + message[part * PART_BYTES : (part + 1) * PART_BYTES])

    def _take_pull(self, body: bytes, arrival: int) -> None:
        (number,) = wire.PULL.unpack_from(body)
        self._pulled = arrival
        if number < len(self._given):
            for (part,) in islice(iter_unpack("<I", body[wire.PULL.size :]), PARTS_AT_ONCE):
                self._send_part(number, part)

    def _take_part(self, body: bytes, arrival: int) -> None:
        number, part, count = wire.PART.unpack_from(body)
        if number == self._connection.fetched and part < count:
            self._parts[part], self._count = body[wire.PART.size :], count
