"""HOST:PORT, as users write it."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tisim.core.errors import InputError

LOOPBACK = "127.0.0.1"


class Address(NamedTuple):
    family: socket.AddressFamily
    place: Any
    """As sockets take it: the host and the port, and two more numbers for IPv6."""

    def __str__(self) -> str:
        host, port = self.place[:2]
        return f"[{host}]:{port}" if self.family == socket.AF_INET6 else f"{host}:{port}"

    @property
    def ip(self) -> IPv4Address | IPv6Address:
        ip = ip_address(self.place[0])
        return getattr(ip, "ipv4_mapped", None) or ip

    @property
    def port(self) -> int:
        return self.place[1]

    @property
    def header_bytes(self) -> int:
        """What IP and UDP add to a datagram."""
        return 28 if self.ip.version == 4 else 48


def parse_address(key: str, text: object) -> Address:
    """From HOST:PORT or [IPv6]:PORT. Without a host it is loopback. `key` names it in errors."""
    written = str(text).strip()
    try:
        parts = urlsplit(f"//:{written}" if written.isdecimal() else f"//{written}")
        if parts.port is None or parts.path or "@" in written:
            raise ValueError
        found = socket.getaddrinfo(parts.hostname or LOOPBACK, parts.port, type=socket.SOCK_DGRAM)
    except ValueError:
        raise InputError(
            f"{key}: expected HOST:PORT with a port up to 65535, such as {LOOPBACK}:9000, not {written!r}"
        ) from None
    except OSError as error:
        raise InputError(f"{key}: cannot find the host of {written}: {error.strerror}") from None
    family, *_, place = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return Address(family, place)


def parse_destination(key: str, text: object) -> Address:
    """An address at which one program listens."""
    address = parse_address(key, text)
    if not address.port or address.ip.is_unspecified or address.ip.is_multicast:
        raise InputError(f"{key}: {address} is not the address and port of one host")
    return address
