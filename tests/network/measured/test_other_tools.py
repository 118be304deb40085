"""Link logs as other people's scripts and habits give them."""

import pytest

from tisim.core.errors import InputError
from tisim.network.netem import parse_netem

MS = 1_000_000


def table(header, row, rows=40):
    return "\n".join([header, *filter(None, map(row, range(rows)))]) + "\n"


@pytest.mark.parametrize(
    "stamp",
    [
        lambda n: f"2025-01-02 10:11:{n // 5:02}.{n % 5 * 200:03} ",
        lambda n: f"[10:11:{n // 5:02}.{n % 5 * 2}00000] ",
        lambda n: f"Jan 02 10:11:{n // 5:02}: ",
        lambda n: f"Thu Jan  2 10:11:{n // 5:02} UTC 2025: ",
        lambda n: f"{1_700_000_000 + n / 5:.6f} ",
    ],
)
def test_times_before_pings_lines_give_the_interval(read, stamp):
    text = table("", lambda n: f"{stamp(n)}64 bytes from 10.0.0.1: icmp_seq={n} ttl=5 time=8 ms", 201)
    assert read(text).interval == 200 * MS


@pytest.mark.parametrize(
    ("top", "end"),
    [
        ("$ sudo ping -c 3 -i 0.2 host", ""),
        ("", "已发送 3 个包, 已接收 3 个包, 0% 包丢失, 耗时 400 毫秒"),
        ("", "3 пакета, 3 получено, 0% потерь, время 400\u043c\u0441"),
    ],
)
def test_the_command_or_translated_totals_give_the_interval(read, top, end):
    replies = table(top, lambda n: f"64 bytes from host: icmp_seq={n + 1} ttl=5 time=8 ms", 3)
    assert read(replies + end).interval == 200 * MS


def test_another_tools_statistics_are_no_probe(read):
    text = "Reply from 1.1.1.1: 11.25ms\nSent = 1, Received = 1, Lost = 0 (0% loss),\n"
    with pytest.raises(InputError, match="its totals count replies"):
        read(text + "Minimum = 11.25ms, Maximum = 11.25ms, Average = 11.25ms\n")


@pytest.mark.parametrize("status", ["TimedOut", "DestinationHostUnreachable", "TtlExpired", "LOST"])
def test_a_status_of_failure_is_a_loss(read, status):
    assert read(f"seq,rtt_ms,status\n0,8,Success\n1,9,{status}\n2,8,OK\n").forward == [4, None, 4]


@pytest.mark.parametrize(
    ("name", "number"),
    [("id", int), ("count", int), ("seq", lambda n: n % 256), ("seq", lambda n: (n - 99) % 2**32)],
)
def test_counters_of_other_names_and_widths_show_losses(read, name, number):
    text = table(f"{name},delay_ms", lambda n: n % 10 != 3 and f"{number(n)},{5 + n}", 600)
    assert read(text).forward == [None if n % 10 == 3 else 5 + n for n in range(600)]


def test_senders_are_not_merged(read):
    text = table("dst,src,seq,sent_ms,delay_ms", lambda n: f"hub,node{n % 2},{n // 2},{n // 2},{5 + n % 2}")
    with pytest.raises(InputError, match="several flows"):
        read(text)
    assert read(text, replay_flow="node1").forward == [6] * 20
    assert "20 rows repeat" in read(text.replace("src", "who")).note


@pytest.mark.parametrize(("arrival", "delay"), [(7, 7), (20, 10)])
def test_an_arrival_beside_a_round_trip_is_halved_only_if_it_is_the_replys(read, arrival, delay):
    text = table("seq,sent_ms,received_ms,rtt_ms", lambda n: f"{n},{n * 50},{n * 50 + arrival},20")
    assert read(text).forward == [delay] * 40


@pytest.mark.parametrize("header", ["seq,ttl,time_ms", "seq,size,Response Time (ms)", "SeqNum,size,RTTms"])
def test_other_names_of_round_trips(read, header):
    assert read(f"{header}\n0,64,8\n1,64,6\n").forward == [4, 3]


@pytest.mark.parametrize("name", ["cdf", "probability"])
def test_cumulative_shares_are_not_taken_for_bins(replay, name):
    delays = replay(f"delay_ms,{name}\n1,0\n2,0.9\n50,1\n", ticks=2000)
    assert sum(delay <= sorted(delays)[0] * 2 for delay in delays) / 2000 == pytest.approx(0.9, abs=0.03)


def test_packets_under_way_when_a_simulation_ends_are_not_lost(read):
    text = "vector 0 Net.a packetSent:vector TV\nvector 1 Net.b endToEndDelay:vector TV\n"
    text += table("", lambda n: f"0 {n / 1000} 100") + table("", lambda n: f"1 {(n + 10) / 1000} 0.01", 30)
    assert read(text).forward == pytest.approx([10] * 30)


def test_tcs_output_is_pointed_to_its_key(read):
    printed = "qdisc netem 8001: root refcnt 2 limit 1000 delay 5ms\n"
    with pytest.raises(InputError, match=r"give it as scenario\.link\.netem="):
        read(printed)
    with pytest.raises(InputError, match="not a file's name"):
        parse_netem("logs/qdisc.txt")
    assert parse_netem(f"me@pc:~$ tc qdisc show\n{printed}me@pc:~$ ") == parse_netem(printed)
