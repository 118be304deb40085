import gzip
import hashlib
import io
import struct
import sys

import dpkt
import pytest
from dpkt import pcapng
from pytest import approx

from tisim.core.errors import InputError
from tisim.network.scenario.scenario import load_scenario, parse_scenario

START = 1_700_000_000
DELAYS = [4, 15, None, 3, None, None, 5, 6]
"""In ms, of packets sent 10 ms apart. The second is overtaken by none, but outlasts the third's sending."""


def frame(number, port=5000, source=1, destination=2, ip_id=None, payload=None, back=False):
    content = number.to_bytes(4) + bytes(60) if payload is None else payload
    ends = [(source, 4000), (destination, port)]
    (source, source_port), (destination, port) = ends[::-1] if back else ends
    udp = dpkt.udp.UDP(sport=source_port, dport=port, ulen=8 + len(content), data=content)
    addresses = {"src": bytes([10, 0, 0, source]), "dst": bytes([10, 0, 0, destination])}
    ip = dpkt.ip.IP(p=17, id=number if ip_id is None else ip_id, data=udp, **addresses)
    return bytes(dpkt.ethernet.Ethernet(data=ip))


def flow(delays=DELAYS, offset=0, **fields):
    """The sender's and the receiver's frames, each with its time in ms."""
    sent = [(10 * n, frame(n, **fields)) for n in range(len(delays))]
    received = [
        (time + offset + delay, data) for (time, data), delay in zip(sent, delays, strict=True) if delay
    ]
    return sent, received


def pcap(frames, writer=dpkt.pcap.Writer, **options):
    file = io.BytesIO()
    writer(file, **options).writepkts([(START + time / 1000, data) for time, data in sorted(frames)])
    return file.getvalue()


@pytest.mark.parametrize("writer", [dpkt.pcap.Writer, pcapng.Writer])
def test_two_captures_give_each_packets_delay_and_loss(read, writer):
    found = read(*(pcap(side, writer) for side in flow()))
    assert (found.forward, found.interval) == (DELAYS, 10e6)


@pytest.mark.parametrize("receiver", ["receiver.pcapng", "receiver_any.pcap", "receiver.csv"])
def test_the_real_tools_captures_show_the_requests_that_were_dropped(read, samples, receiver):
    delays = read(samples / "sender.pcap", samples / receiver).forward
    assert [number for number, delay in enumerate(delays) if delay is None] == [5, 6]
    assert delays[3] == approx(2.2, abs=0.2)


@pytest.mark.parametrize(
    "change",
    [
        lambda n, data: frame(n, source=9, port=7, ip_id=0),
        lambda n, data: data[:50],
        lambda n, data: data[:12] + b"\x81\x00\x00\x05" + data[12:],
    ],
    ids=["proxy", "short snapshot", "vlan"],
)
def test_packets_are_known_again_after_changes_on_the_way(read, change):
    sent, received = flow()
    received = [(time, change(int.from_bytes(data[42:46]), data)) for time, data in received]
    assert read(pcap(sent), pcap(received)).forward == DELAYS


def test_copies_on_either_side_count_once(read):
    sent, received = flow()
    sent += [(time + 0.01, data) for time, data in sent]
    received += [(time + 30, data) for time, data in received]
    assert read(pcap(sent), pcap(received)).forward == DELAYS


def test_equal_payloads_are_told_apart_by_their_ids_or_refused(read):
    assert read(*map(pcap, flow(payload=b"same"))).forward == DELAYS
    with pytest.raises(InputError, match="cannot be told apart"):
        read(*map(pcap, flow(payload=b"same", ip_id=0)))


def test_ids_that_come_round_again_go_with_the_nearest_packet(read):
    sent = [(1000 * n, frame(n % 4, payload=b"same")) for n in range(12)]
    received = [(time + 5, data) for time, data in sent if time != 5000]
    assert read(pcap(sent[:9]), pcap(received)).forward == [5] * 5 + [None] + [5] * 3


def test_packets_outside_the_receivers_capture_are_not_losses(read):
    found = read(*map(pcap, flow([None] * 20 + DELAYS + [None] * 30)))
    assert found.forward == DELAYS
    assert "50 packets sent before or after" in found.note
    assert read(*map(pcap, flow([None, *DELAYS, None]))).forward == [None, *DELAYS, None]


def test_packets_are_losses_while_the_receiver_saw_other_traffic(read):
    sent, received = flow(DELAYS + [None] * 30)
    assert read(pcap(sent), pcap([*received, (900, frame(99, port=53))])).forward == DELAYS + [None] * 30


@pytest.mark.parametrize("offset", [0, 500, -500])
def test_the_first_file_is_the_senders_whatever_the_clocks_say(read, offset):
    sent, received = flow(offset=offset)
    replies_sent, replies_received = flow([2] * 8, back=True)
    near = pcap(sent + replies_received)
    far = pcap(received + [(time + offset, data) for time, data in replies_sent])
    assert read(near, far, clock_offset=f"{offset}ms").forward == DELAYS
    assert read(far, near, clock_offset=f"{-offset}ms").forward == [2] * 8


def test_one_of_several_flows_is_chosen_by_its_port(read):
    files = [pcap(one + other) for one, other in zip(flow(), flow([9] * 8, port=6000), strict=True)]
    with pytest.raises(InputError, match=r"several flows.*10\.0\.0\.1:4000-10\.0\.0\.2:6000 \(8 packets\)"):
        read(*files)
    assert read(*files, replay_flow=6000).forward == [9] * 8
    with pytest.raises(InputError, match="no flow matches"):
        read(*files, replay_flow=600)


def test_each_interface_of_a_pcapng_has_its_own_link_type_and_clock(read):
    sent, received = flow()
    nanoseconds = [pcapng.PcapngOptionLE(code=9, data=b"\x09"), pcapng.PcapngOptionLE(code=0)]
    blocks = [pcapng.SectionHeaderBlockLE(), pcapng.InterfaceDescriptionBlockLE()]
    blocks.append(pcapng.InterfaceDescriptionBlockLE(linktype=101, opts=nanoseconds))
    for time, data in received:
        high, low = divmod((START * 1000 + time) * 10**6, 2**32)
        blocks.append(pcapng.EnhancedPacketBlockLE(iface_id=1, ts_high=high, ts_low=low, pkt_data=data[14:]))
    assert read(pcap(sent), b"".join(map(bytes, blocks))).forward == DELAYS


@pytest.mark.parametrize(
    ("headers", "cell"),
    [
        (["frame.time_epoch\tip.id"] * 2, "0x{:04x}"),
        (["frame.time_epoch\trtp.seq"] * 2, "{}"),
        (["frame.time_epoch\tdata.data"] * 2, "00:{:02d}"),
        (["sent_s\tseq", "received_s\tseq"], "{}"),
    ],
)
def test_two_tables_serve_as_captures(read, headers, cell):
    rows = [[f"{START}.{time:03d}\t{cell.format(data[45])}" for time, data in side] for side in flow()]
    assert (
        read(*("\n".join([header, *own]) for header, own in zip(headers, rows, strict=True))).forward
        == DELAYS
    )
    bare = ["\n".join(own) for own in rows]
    assert read(*bare, replay_columns=headers[0].split("\t")).forward == DELAYS


def test_a_scenario_file_names_both_captures_and_keeps_both_digests(write):
    sent, received = map(pcap, flow())
    paths = [write(sent, "a.pcap"), write(gzip.compress(received), "b.pcap.gz")]
    scenario = load_scenario(write("link:\n  replay: [a.pcap, b.pcap.gz]\n  replay_flow: 5000\n", "lab.yaml"))
    assert scenario.digests == {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    assert parse_scenario(scenario.resolved(), "again").notes == scenario.notes


SENT, RECEIVED = map(pcap, flow())


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([SENT], "name the sender's and the receiver's"),
        ([SENT, SENT], "name the sender's and the receiver's"),
        ([RECEIVED, SENT], "name the sender's file first"),
        ([SENT, pcap([(1, frame(77))])], "no packet of the first"),
        ([SENT, RECEIVED[:10]], "damaged"),
        ([SENT, RECEIVED[:24]], "no UDP packet"),
        ([SENT, RECEIVED[:24] + struct.pack("<4I", 0, 0, 2**32 - 1, 9)], "damaged"),
        ([SENT, pcap(flow()[1], linktype=127)], "link type 127"),
        ([SENT, "frame.time_relative,ip.id\n0.0,1\n"], "frame.time_epoch"),
        ([SENT, "frame.time_epoch,frame.len\n1700000000.0,100\n"], "tells packets apart"),
        ([SENT, "frame.time_epoch,ip.id\n1700000000.1,0\n,1\n"], "line 3.*is empty"),
    ],
    ids=range(11),
)
def test_captures_that_show_no_link_are_refused(read, files, cause):
    with pytest.raises(InputError, match=cause):
        read(*files)


def test_a_capture_that_was_cut_short_is_read_as_far_as_it_goes(read):
    found = read(SENT, RECEIVED + b"\0" * 7)
    assert found.forward == DELAYS
    assert "cut short" in found.note


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "dpkt", None)
    with pytest.raises(InputError, match=r"pip install '\.\[pcap\]'"):
        read(SENT, RECEIVED)
