"""A UDP socket that never blocks, and says when each datagram really came."""

import errno
import socket
import sys
from contextlib import suppress
from struct import Struct
from time import monotonic_ns, time_ns
from typing import Any, Self

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.live.addresses import Address

Datagram = tuple[bytes, Any, int]
"""The content, the source, and the arrival on the monotonic clock."""

LARGEST = 65_535
BUFFER_BYTES = 4 * 2**20
_SO_TIMESTAMPNS, _SO_MEMINFO = 35, 55
"""Linux's, which Python does not name."""
_TIMESPEC, _DROPS = Struct("@ll"), Struct("@32xI")
_STAMP_SPACE = 64
_STAMP_SLACK = 20 * MILLISECOND
"""The kernel stamps a datagram a little before a program can read it."""


class Port:
    """Where the kernel stamps arrivals, datagrams may wait to be read. Elsewhere, reading stamps them."""

    def __init__(self, family: socket.AddressFamily) -> None:
        self.socket = socket.socket(family, socket.SOCK_DGRAM)
        self.socket.setblocking(False)
        self.stamps, self.refusals = False, 0
        """`refusals` counts the replies that nothing listens where this port has sent to."""
        with suppress(OSError):
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
            if sys.platform == "linux":
                self.socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
                self.stamps = True
        self._emptied, self._wall_lead = monotonic_ns(), time_ns() - monotonic_ns()

    @classmethod
    def listening(cls, address: Address) -> Self:
        port = cls(address.family)
        try:
            port.socket.bind(address.place)
        except OSError as error:
            port.close()
            causes = {
                errno.EADDRINUSE: "the port is in use; choose another, or end the program that has it",
                errno.EADDRNOTAVAIL: "it is not an address of this host",
            }
            cause = causes.get(error.errno or 0, error.strerror)
            raise InputError(f"listen: cannot listen on {address}: {cause}") from None
        return port

    @classmethod
    def connected(cls, key: str, address: Address) -> Self:
        """It hears only from `address`, and is bound only to the interface that leads there."""
        port = cls(address.family)
        try:
            port.socket.connect(address.place)
        except OSError as error:
            port.close()
            raise InputError(f"{key}: cannot reach {address}: {error.strerror}") from None
        return port

    @classmethod
    def toward(cls, key: str, address: Address) -> Self:
        """As `connected`, but a host with several addresses may answer from any of them."""
        probe = cls.connected(key, address)
        host, _, *scope = probe.address.place
        probe.close()
        return cls.listening(Address(address.family, (host, 0, *scope)))

    @property
    def address(self) -> Address:
        return Address(self.socket.family, self.socket.getsockname())

    @property
    def overflows(self) -> int:
        """The datagrams that the kernel dropped because they were not read in time, where it tells."""
        with suppress(OSError):
            if self.stamps:
                return _DROPS.unpack(self.socket.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _DROPS.size))[0]
        return 0

    def fileno(self) -> int:
        return self.socket.fileno()

    def close(self) -> None:
        self.socket.close()

    def send(self, content: bytes, place: Any = None) -> bool:
        """Whether it left. A path that is down loses datagrams, and is no error."""
        for _ in range(2):  # the first try may only report the refusal of an earlier datagram
            try:
                self.socket.sendto(content, place) if place else self.socket.send(content)
            except ConnectionError:
                self.refusals += 1
            except OSError:
                break
            else:
                return True
        return False

    def receive(self, most: int) -> list[Datagram]:
        """Up to `most` of those that wait, so that a flood cannot hold the caller."""
        datagrams, began = [], self._read_clocks()
        for _ in range(most):
            try:
                datagrams.append(self._stamped() if self.stamps else self._unstamped())
            except BlockingIOError:
                self._emptied = began
                break
            except OSError:
                self.refusals += 1
        return datagrams

    def _read_clocks(self) -> int:
        """The monotonic time. The kernel stamps by the wall clock, whose lead is kept up to date here."""
        before, wall, after = monotonic_ns(), time_ns(), monotonic_ns()
        if after - before < 5000:  # or the process was paused in between
            self._wall_lead = wall - after
        return after

    def _stamped(self) -> Datagram:
        content, extras, _, source = self.socket.recvmsg(LARGEST, _STAMP_SPACE)
        now = monotonic_ns()
        if extras:
            seconds, nanoseconds = _TIMESPEC.unpack(extras[0][2])
            stamp = seconds * SECOND + nanoseconds - self._wall_lead
            if self._emptied - _STAMP_SLACK <= stamp <= now:  # or the wall clock has been set since
                return content, source, stamp
        return content, source, now

    def _unstamped(self) -> Datagram:
        content, source = self.socket.recvfrom(LARGEST)
        return content, source, monotonic_ns()
