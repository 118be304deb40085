"""The log of ns-3's UdpServer, at level info. UdpClient's lines, if present, say how many were sent."""

import re
from array import array
from collections import defaultdict

import numpy as np

from tisim.core.errors import InputError
from tisim.core.units import TIME_UNITS
from tisim.network.measured.echoes import lines_of
from tisim.network.measured.flows import choose_flow
from tisim.network.measured.probe_log import Logs, ProbeLog

_UNITS = TIME_UNITS | {"ps": 1e-3, "fs": 1e-6}
_TIME = rf"([-+]?\d+\.?\d*(?:e[-+]?\d\d?)?)({'|'.join(_UNITS)})\b"
_RECEIVED = re.compile(rf"from (\S+) .*?Sequence Number: (\d{{1,18}}) .*?TXtime: {_TIME} .*?Delay: {_TIME}")
_SENT = re.compile(r"TraceDelay TX \d+ bytes to (\S+)")
_NODE = re.compile(r"(?:^|\s)(\d+) (?:UdpServer:|\[INFO|TraceDelay)")
"""The receiver's number, which NS_LOG's prefix_node adds."""


def read_ns3(text: str, flow: str | None) -> Logs:
    rows: dict[str, array[float]] = defaultdict(lambda: array("d"))
    sent_to: dict[str, int] = defaultdict(int)
    for line in lines_of(text):
        if "TraceDelay: RX" in line:
            packet = _RECEIVED.search(line)
            if not packet:
                raise InputError(f"{line[:80]!r} lacks UdpServer's sequence number, TXtime or Delay")
            node = _NODE.search(line)
            name = f"{packet[1]} to node {node[1]}" if node else packet[1]
            sent, delay = float(packet[3]) * _UNITS[packet[4]], float(packet[5]) * _UNITS[packet[6]]
            rows[name].extend((int(packet[2]), sent, delay))
        elif request := _SENT.search(line):
            sent_to[request[1]] += 1
    if not rows:
        raise InputError("no packet in it arrived, or UdpServer's log was off; set NS_LOG=UdpServer=info")
    flows = choose_flow({name: len(values) // 3 for name, values in rows.items()}, flow)
    sequence, sent_times, delays = np.reshape(rows[flows[0]], (-1, 3)).T
    if len(np.unique(sequence)) < 0.75 * len(sequence):
        raise InputError("sequence numbers repeat; keep one client's packets, or log with prefix_node")
    first, last, notes = sequence.min(), sequence.max(), []
    counted = sum(sent_to.values()) if len(flows) == len(sent_to) == 1 else None
    if counted and counted > last:
        first, last = 0, counted - 1
    elif first > 1:
        notes.append(f"it starts at packet {first:,.0f}, so it is read as an excerpt")
    else:
        first = 0
    if counted and counted != last - first + 1:
        notes.append(f"the client logged {counted:,} packets, but the numbers span {last - first + 1:,.0f}")
    log = ProbeLog.spanning(first, last, sequence, sent_times, delays)
    return Logs("ns-3 UdpServer log", log, notes=notes, flows=flows)
