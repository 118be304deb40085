import gzip
import json
import re
from importlib.resources import files

import numpy as np
import pytest
from pytest import approx

from tisim.core.errors import InputError
from tisim.network.scenario.scenario import load_scenario

LOST = np.inf


def ping(*lines, header="PING 127.0.0.1 (127.0.0.1) 56(84) bytes of data."):
    replies = [
        line if isinstance(line, str) else "64 bytes from x: icmp_seq={} ttl=64 time={} ms".format(*line)
        for line in lines
    ]
    return "\n".join([header, *replies])


@pytest.mark.parametrize(
    "text",
    [
        "seq,sent_s,received_s\n0,1700000000.000,1700000000.0055\n2,1700000000.004,1700000000.011\n",
        "seq,sent_us,received_us\n2,4000,11000\n0,0,5500\n2,4000,12000\n",
        "\ufeffLab run\r\n\r\nSeq; Sent (ms); Delay (ms)\r\n7;0;5,5\r\n8;2;\r\n9;4;7\r\n\r\n",
        "time_ms\trtt_ms\tlost\n0\t11\t0\n2\t0\t1\n4\t14\t0\n",
        "seq,tx_ns,owd_ms\n65535,1700000000000000000,5.5\n1,1700000000004000000,7\n",
        "seq,sent_ms,delay_ms\n-,ms,ms\n0,0,5.5\n2,4,7\n",
        "seq,sent_ms,delay_ms,host\n0,0,5.5,a\n2,4,7,b\n",
    ],
)
def test_a_probe_stands_for_the_time_until_the_next_and_the_log_wraps(replay, text):
    assert replay(text) == [5.5, 5.5, LOST, LOST, 7, 7, 5.5, 5.5]


def test_without_send_times_a_row_is_a_tick_unless_an_interval_is_set(replay):
    assert replay("delay_ms\n3\nNaN\n1\n", ticks=4) == [3, LOST, 1, 3]
    assert replay("delay_ms\n3\nNaN\n1\n", "link.replay_interval=2ms", ticks=4) == [3, 3, LOST, LOST]


@pytest.mark.parametrize("header", ["seq", "row"])
def test_a_pause_of_the_sender_is_no_outage(replay, header):
    text = f"{header},sent_ms,delay_ms\n0,0,1\n1,2,2\n2,65004,3\n3,65006,4\n"
    assert replay(text) == [1, 1, 2, 2, 3, 3, 4, 4]


def test_a_negative_delay_is_refused_until_the_clock_offset_is_given(replay):
    text = "seq,sent_ms,received_ms\n0,0,-2\n1,1,2\n"
    with pytest.raises(InputError, match="-2ms shows a clock offset; set clock_offset"):
        replay(text)
    assert replay(text, "link.clock_offset=-5ms", ticks=2) == [3, 6]


def test_delay_adds_to_a_measurement_and_loss_replaces_its_losses(replay):
    assert replay("seq,delay_ms\n0,3\n2,1\n", "link.delay=10ms", "link.loss=0", ticks=3) == [13, 13, 11]


def test_irtt_drives_each_direction_with_its_own_delays_and_losses(replay, samples):
    result = json.loads((samples / "irtt.json").read_text())
    trips = result["round_trips"]
    for trip, lost in zip(trips[1:4], ["true_up", "true_down", "true"], strict=True):
        trip.update(lost=lost, delay={})
    text, (up, down) = json.dumps(result), (trips[0]["delay"][kind] / 1e6 for kind in ("send", "receive"))
    assert replay(text, ticks=40)[5::10] == [up, LOST, up, LOST]
    assert replay(text, ticks=40, stream="robot")[5::10] == [down, down, LOST, LOST]
    assert replay(text, "link.clock_offset=1us", stream="robot")[0] == approx(down + 0.001)


def test_irtt_without_server_timestamps_halves_its_round_trips(replay):
    trips = [{"seqno": 0, "delay": {"rtt": 4_000_000}}, {"seqno": 1, "lost": "true", "delay": {}}]
    assert replay(json.dumps({"round_trips": trips}), ticks=2) == [2, LOST]


def test_gzipped_nlmt_ends_with_an_empty_entry_that_is_no_loss(replay):
    trips = [{"seqno": n, "delay": delay} for n, delay in enumerate([{"send": 10**6}, {}, {"send": 0}, {}])]
    packed = gzip.compress(json.dumps({"oneway_trips": trips}).encode())
    assert replay(packed, name="link.json.gz", ticks=4) == [1, LOST, 0, 1]


def test_ping_without_its_first_reply_lost_that_packet_and_says_it_is_halved(write, samples):
    lines = (samples / "ping.txt").read_text().splitlines()
    scenario = load_scenario("ideal", ["link.replay=" + str(write("\n".join(lines[:1] + lines[2:])))])
    probes = scenario.forward.measured
    assert probes.lost.tolist() == [True] + [False] * 11
    assert probes.delay[1] == approx(float(lines[2].split("=")[-1].split()[0]) * 1e6 / 2)
    assert probes.interval == approx(16e6, rel=0.05)
    assert "halved" in scenario.notes[0]
    assert "counted 12 replies" in scenario.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        ping((2, 10), (3, "4,0"), "4\xa0packets transmitted, 2 received, 50% packet loss, time 3000ms"),
        ping(
            "no answer yet for icmp_seq=1", (3, 4), (2, 10), "From x icmp_seq=4 Destination Host Unreachable"
        ),
        ping(
            (2, 10),
            "64 bytes from x: icmp_seq=2 ttl=64 time=90 ms (DUP!)",
            (3, 4),
            "4 packets transmitted, 2 received",
        ),
        ping((1, 10), (2, 4), "Request timeout for icmp_seq 3", header="PING x (127.0.0.1): 56 data bytes"),
        "Hardware error.\r\nReply: time=10ms TTL=5\r\nReply from x: time=4ms\r\nGeneral failure.",
    ],
)
def test_each_dialect_of_ping_gives_the_same_link(replay, text):
    assert replay(text, ticks=5000)[500::1000] == [LOST, 5, 2, LOST, LOST]


def test_pings_timestamps_give_its_interval(replay):
    lines = [
        f"[{1700000000 + n / 500 + n / 1000:.6f}] 64 bytes: icmp_seq={n} ttl=64 time={n} ms"
        for n in (1, 2, 3)
    ]
    assert replay(ping(*lines), ticks=6) == [0.5, 0.5, 1, 1, 1.5, 1.5]


def test_round_trips_stay_in_step_in_both_directions_whatever_the_seed(replay):
    text = ping(*((n, n) for n in range(1, 100)))
    assert replay(text, seed=3) == replay(text, seed=3, stream="robot") != replay(text)


@pytest.mark.parametrize(
    "text",
    ["2\t1\n4\t0\n6\t3\n", "0,0\n2,0.25\n4,0\n6,0.75\n8,0\n", "delay_us,count\n2000,1\n4000,0\n6000,3\n"],
)
def test_a_histogram_is_drawn_from_evenly_within_its_bins(replay, text):
    counts, _ = np.histogram(replay(text, ticks=50_000), range(10))
    assert counts / 50_000 == approx([0, 0, 0.125, 0.125, 0, 0, 0.375, 0.375, 0], abs=0.006)


def test_packets_share_a_mahimahi_slot_and_the_trace_wraps(replay):
    arrivals = np.array(replay("20\n40\n", ticks=50)) + np.arange(50)
    assert arrivals.tolist() == [20] * 15 + [40] * 15 + [60] * 15 + [80] * 5


def test_a_packet_may_span_mahimahi_slots_and_unused_bytes_are_gone(replay):
    assert replay("1\n1\n2\n", "link.packet_size=2000", ticks=3) == [1, 2, 1]
    assert replay("0\n0\n0\n5\n", "link.packet_size=1500", "link.delay=100ms", ticks=3) == [105, 104, 103]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("seq,delay\n0,5\n", "'delay' has no unit"),
        ("seq,delay_ms\n0,5\n1,slow\n", "line 3"),
        ("seq,delay_ms\n0,\n1,\n", "no packet in it arrived"),
        ("seq,size\n0,5\n1,5\n", "found no delay"),
        ("seq,delay_ms\n0,5\n1e12,5\n", "limit"),
        ("seq,delay_s\n0,1e15\n", "check the units"),
        ("seq,sent_s,delay_ms\n0,0,5\n1,1,5\n0,9,5\n", "0 was sent twice"),
        ("seq,sent_s,delay_ms\n0,7,5\n1,7,5\n2,7,5\n", "do not advance"),
        ("0,0.01,0.02\n1,0.02,0.03\n", "name the columns"),
        ("0,5.5\n1,7.25\n", "neither counts nor shares"),
        ("NaN\t4\n2\t5\n3\t7\n", "line 1"),
        ("1\tn/a\n2\t5\n3\t7\n", "line 1"),
        ("delay_ms,n\n1,0.2\n2,0.9\n3,1\n", "if this is a histogram"),
        ("2,0\n3,0\n", "a count above 0"),
        ("2,5\n1,7\n", "line 2.*must rise"),
        ("5\n7\n6\n", "line 3.*delay_ms"),
        ("0\n0\n", "must end after 0"),
        ('{"round_trips": [', "not valid JSON"),
        ('{"end": {}}', "not irtt"),
        (ping((1, 5), (1, 6)), "one run of ping"),
        (ping("9 packets transmitted, 0 received"), "no probe was answered"),
    ],
)
def test_a_bad_measurement_is_refused_with_its_name_and_the_cause(replay, text, cause):
    with pytest.raises(InputError, match=rf"scenario\.link\.replay: .*link\.csv.*{cause}"):
        replay(text)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_measured_5g_uplink_keeps_its_loss_and_delays(send, shared_data, seed):
    delays = send(
        f"link.replay={shared_data}/network/edaf/uplink.csv", base="outage", ticks=28_500, seed=seed
    )
    assert np.isinf(delays).mean() == approx(105 / 2815, abs=0.001)
    assert np.percentile(delays[np.isfinite(delays)], [50, 99]) == approx([13.4, 43.1], rel=0.01)


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("edaf/steady.json.gz", "500 probes of 20.14ms each, 0.00% lost"),
        ("edaf/spiky.json.gz", "499 probes of 20.13ms each, 0.20% lost"),
        ("det6g/5G-midband-Downlink_PD-Wireless-5G-2a.csv", "p50 5.3 ms and p99 10.8 ms"),
        ("det6g/5G-URLLC-mmW-Uplink_PD-Wireless-5G-3a.csv", "p50 0.687 ms and p99 0.916 ms"),
        ("mahimahi/ATT-LTE-driving-2016.up", "120.002 s at a mean of 1.92 Mbit/s"),
    ],
)
def test_real_measurements_are_told_apart_and_summarised(shared_data, name, reading):
    assert reading in load_scenario("ideal", [f"link.replay={shared_data}/network/{name}"]).notes[0]


@pytest.mark.parametrize(("name", "band"), [("5g_urllc", "URLLC-mmW"), ("5g_midband", "midband")])
@pytest.mark.parametrize(("direction", "way"), [("forward", "Uplink"), ("backward", "Downlink")])
def test_fitted_scenarios_have_and_state_their_histograms_quantiles(shared_data, name, band, direction, way):
    (path,) = (shared_data / "network/det6g").glob(f"5G-{band}-{way}*")
    source, shares = load_scenario("ideal", [f"link.replay={path}"]), np.array([0.5, 0.99])
    fitted = getattr(load_scenario(name), direction).jitter
    assert fitted.quantile(shares) == approx(source.forward.measured.quantile(shares), rel=0.002)
    stated = re.search(r"p50 .* ms", source.notes[0])[0].replace(" and", ",")
    assert f"{way.lower()}: {stated}" in (files("tisim.scenarios") / f"{name}.yaml").read_text()
