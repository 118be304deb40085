"""The UDP packets of a pcap or pcapng file, which dpkt decodes."""

import io
import struct
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import ip_address
from typing import IO, Any

import dpkt
import pandas as pd
from dpkt import pcapng

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.network.measured.captures import PAYLOAD_BYTES, Capture, flow_name
from tisim.network.measured.kinds import PCAPNG

MAX_PACKETS = 5_000_000
"""Of one capture: 80 minutes of one flow at 1 kHz."""

_ETHERNET = 1
_HEADER_BYTES = {0: 4, 108: 4, 9: 2, 12: 0, 14: 0, 101: 0, 228: 0, 229: 0, 113: 16, 276: 20}
"""Before the IP header, by link type: BSD loopback, ns-3's PPP, raw IP, and Linux's "any" device."""
_LONGEST_BLOCK = 1 << 24

Frame = tuple[int, int, bytes]
"""Its time in nanoseconds, its link type and its content."""


def read_pcap(file: io.BufferedReader) -> Capture:
    rows: list[tuple[int, str, int, str]] = []
    notes = []
    has_fragments = False
    frames = _pcapng_frames(file) if file.peek(4).startswith(PCAPNG) else _pcap_frames(file)
    try:
        for count, (time, link_type, frame) in enumerate(frames):
            if count >= MAX_PACKETS:
                raise InputError(
                    f"more than the limit of {MAX_PACKETS:,} packets; filter it, or export its fields"
                )
            ip = _ip_packet(link_type, frame)
            udp = getattr(ip, "data", None)
            if isinstance(udp, dpkt.udp.UDP):
                flow = _flow(ip.src, udp.sport, ip.dst, udp.dport)
                rows.append((time, flow, getattr(ip, "id", 0), bytes(udp.data)[:PAYLOAD_BYTES].hex()))
                has_fragments |= bool(getattr(ip, "mf", False))
    except InputError:
        raise
    except (dpkt.Error, struct.error, ValueError, LookupError):
        if not rows:
            raise InputError("this capture is damaged or cut short") from None
        notes.append(f"a capture is cut short or damaged after {len(rows):,} UDP packets, which are read")
    if not rows:
        raise InputError("this capture holds no UDP packet")
    if has_fragments:
        notes.append("a fragmented packet is timed by its first fragment")
    return Capture(pd.DataFrame(rows, columns=["time", "flow", "ip.id", "payload"]), notes)


@lru_cache(maxsize=4096)
def _flow(source: bytes, source_port: int, destination: bytes, destination_port: int) -> str:
    return flow_name(*map(str, (ip_address(source), source_port, ip_address(destination), destination_port)))


def _ip_packet(link_type: int, frame: bytes) -> Any:
    """What the frame carries, or None if it is too short to tell."""
    if link_type != _ETHERNET and link_type not in _HEADER_BYTES:
        raise InputError(f"link type {link_type} is not decoded; export its UDP packets' fields with tshark")
    try:
        if link_type == _ETHERNET:
            return dpkt.ethernet.Ethernet(frame).data
        packet = frame[_HEADER_BYTES[link_type] :]
        return {4: dpkt.ip.IP, 6: dpkt.ip6.IP6}[packet[0] >> 4](packet)
    except (dpkt.Error, LookupError, AttributeError):
        return None


def _pcap_frames(file: IO[bytes]) -> Iterator[Frame]:
    reader = dpkt.pcap.Reader(file)
    link_type = reader.datalink() & 0xFFFF
    for seconds, frame in reader:
        if not frame:
            raise dpkt.NeedData
        # dpkt gives a Decimal for nanoseconds, and a float for microseconds.
        time = round(seconds * 1e6) * 1000 if isinstance(seconds, float) else int(seconds * SECOND)
        yield time, link_type, frame


def _pcapng_frames(file: IO[bytes]) -> Iterator[Frame]:
    """dpkt's own reader gives every packet the first interface's link type and unit of time."""
    interfaces: list[tuple[int, int, int]] = []
    order, suffix = "<", "LE"
    while start := file.read(12):
        if start.startswith(PCAPNG):
            interfaces = []
            order, suffix = ("<", "LE") if start[8:] == b"\x4d\x3c\x2b\x1a" else (">", "")
        kind, length = struct.unpack_from(f"{order}II", start)
        if not 12 <= length <= _LONGEST_BLOCK:
            raise ValueError("no block is that long")
        block = start + file.read(length - 12)
        if kind == pcapng.PCAPNG_BT_IDB:
            interface = getattr(pcapng, f"InterfaceDescriptionBlock{suffix}")(block)
            options = {option.code: option.data for option in interface.opts}
            resolution = options.get(pcapng.PCAPNG_OPT_IF_TSRESOL, b"\x06")[0]
            per_second = 2 ** (resolution - 128) if resolution >= 128 else 10**resolution
            (origin,) = struct.unpack(f"{order}q", options.get(pcapng.PCAPNG_OPT_IF_TSOFFSET, bytes(8)))
            interfaces.append((interface.linktype, per_second, origin))
        elif kind == pcapng.PCAPNG_BT_EPB:
            packet = getattr(pcapng, f"EnhancedPacketBlock{suffix}")(block)
            link_type, per_second, origin = interfaces[packet.iface_id]
            time = origin * SECOND + (packet.ts_high << 32 | packet.ts_low) * SECOND // per_second
            if not 0 <= time < 2**62:
                raise ValueError("no clock shows that time")
            yield time, link_type, packet.pkt_data
