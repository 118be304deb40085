import gzip
import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tisim.clock import send_times
from tisim.core.errors import InputError
from tisim.network.scenario.scenario import load_scenario


def table(header, *cells):
    return "\n".join([header, *(f"{number},{cell}" for number, cell in enumerate(cells))]) + "\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("name", ["Delay (µs)", "delayUs", "latency in microseconds", "OWD [usec]"])
def test_microseconds_stay_microseconds(read, name, encoding):
    assert read(table(f"seq,{name}", 600, 700).encode(encoding)).forward == [0.6, 0.7]


@pytest.mark.parametrize("unit", ["?s", "\ufffds", "Âµs", "æs"])
def test_a_unit_that_was_saved_wrongly_is_not_taken_for_seconds(read, unit):
    with pytest.raises(InputError, match="saved wrongly"):
        read(table(f"seq,Delay ({unit})", 600, 700))


@pytest.mark.parametrize("marker", [0, -1, -999, 9999, 65535, "timeout", "LOST", "-", "inf", "*"])
@pytest.mark.parametrize(("column", "delay"), [("rtt_ms", 20), ("delay_ms", 40)])
def test_a_loss_marker_is_no_delay(read, marker, column, delay):
    assert read(table(f"seq,{column}", 40.0, marker, 40.0, 40.0)).forward == [delay, None, delay, delay]


def test_a_timeout_logged_as_a_round_trip_is_a_loss_but_a_spike_is_not(read):
    assert read(table("seq,rtt_ms", 40, 2000, 44, 2000)).forward == [20, None, 22, None]
    assert read(table("seq,rtt_ms", 40, 2000, 44, 1980)).forward == [20, 1000, 22, 990]


@pytest.mark.parametrize("delays", [[0, 1, 2, 1], [0, 0, 0], [0, 0.001, 3, 4], [700, 999, 800]])
def test_delays_that_reach_a_markers_value_are_delays(read, delays):
    assert read(table("seq,delay_ms", *delays)).forward == delays


@pytest.mark.parametrize("delays", [[-1, 0, 1], [-1, -0.5, 3], [-2, 5, 5]])
def test_negative_delays_that_are_no_markers_show_a_clock_offset(read, delays):
    with pytest.raises(InputError, match="clock offset"):
        read(table("seq,delay_ms", *delays))


@pytest.mark.parametrize("start", [0, 1_700_000_000_000])
@pytest.mark.parametrize("marker", [0, -1])
def test_a_time_of_arrival_may_be_a_marker(read, start, marker):
    rows = [f"{start + 10 * n},{start + 10 * n + 7 if n % 2 else marker}" for n in range(4)]
    assert read(table("seq,sent_ms,received_ms", *rows)).forward == [None, 7, None, 7]


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("lost", False, True),
        ("lost", "", "lost"),
        ("success", 1, 0),
        ("received", 1, 0),
        ("status", "", "Timeout"),
    ],
)
def test_a_column_of_flags_tells_the_losses(read, column, good, bad):
    assert read(table(f"seq,delay_ms,{column}", f"5,{good}", f"1000,{bad}", f"0,{good}")).forward[:2] == [
        5,
        None,
    ]


@pytest.mark.parametrize(
    "stamp",
    [lambda n: f"2024-05-01T10:00:00.{n}Z", lambda n: 1_700_000_000_000 + 100 * n],
    ids=["date", "epoch"],
)
def test_dates_and_epoch_times_need_no_unit(read, stamp):
    assert read("timestamp,rtt_ms\n" + "".join(f"{stamp(n)},8\n" for n in range(4))).interval == 100e6


@pytest.mark.parametrize(
    "times", [np.arange(300) // 100 * 1000, np.arange(300) // 5 * 50 + np.arange(300) / 1e3]
)
def test_a_coarse_clock_or_bursts_give_the_mean_interval(read, times):
    times = np.append(times, 3000)
    assert read(table("seq,sent_ms,delay_ms", *(f"{time},5" for time in times))).interval == approx(
        10e6, rel=0.01
    )


@pytest.mark.parametrize("first", [range(600), range(0, 6000, 10), np.arange(600) / 100, range(4)])
def test_a_log_without_a_header_is_not_taken_for_a_histogram(read, first):
    text = "".join(f"{cell},{4 + n % 3}\n" for n, cell in enumerate(first))
    with pytest.raises(InputError, match="without a header"):
        read(text)
    assert read(text, replay_columns=["_", "rtt_ms"]).forward[:4] == [2, 2.5, 3, 2]


def test_whole_counts_that_tail_off_are_a_histogram(replay):
    text = "".join(f"{edge},{round(1000 * np.exp(-(((edge - 10) / 6) ** 2)))}\n" for edge in range(40))
    assert np.median(replay(text, ticks=5000)) == approx(10.5, abs=0.3)


def test_a_histogram_of_round_trips_is_halved(replay):
    assert np.mean(replay("rtt_ms,count\n20,5\n22,5\n", ticks=5000)) == approx(11, abs=0.05)


def test_a_column_for_each_direction_drives_its_own(read):
    found = read("rtt_ms,uplink_ms,downlink_ms\n40,22,18\n0,0,-1\n41,24,17\n")
    assert (found.forward, found.backward) == ([22, None, 24], [18, None, 17])


def test_two_runs_or_two_hosts_in_one_table_are_not_merged(read):
    rows = [f"{n},{delay},{host}" for host, delay in (("a", 5), ("b", 9)) for n in range(20)]
    assert read("\n".join(["seq,delay_ms,host", *rows]), replay_flow="b").forward == [9] * 20
    with pytest.raises(InputError, match="several flows"):
        read("\n".join(["seq,delay_ms,host", *rows]))
    with pytest.raises(InputError, match="start again"):
        read("\n".join(["seq,delay_ms,remark", *rows]))


def test_tsharks_export_of_pings_is_a_log_of_round_trips(read):
    rows = ["1700000000.0\t1\t", "1700000000.018\t1\t18.000", "1700000000.1\t2\t", "1700000000.2\t3\t"]
    found = read("\n".join(["frame.time_epoch\ticmp.seq\ticmp.resptime", *rows, "1700000000.22\t3\t20.000"]))
    assert (found.forward, found.interval) == ([9, None, 10], 100e6)


@pytest.mark.parametrize("rate", [1000, 300])
@settings(max_examples=10, deadline=None, database=None, derandomize=True)
@given(seed=st.integers(0, 99), share=st.sampled_from([1, 0.1]))
def test_a_log_of_both_directions_gives_each_sent_tick_its_own_fate(tmp_path_factory, rate, seed, share):
    rng, times = np.random.default_rng(seed), send_times(0, 400, rate)
    rows, fates = [], {}
    for direction in ("forward", "backward"):
        ticks = np.flatnonzero(rng.random(400) < share)
        delays = np.where(rng.random(len(ticks)) < 0.3, -1, rng.integers(0, 4, len(ticks)) * 1_234_567)
        fates[direction] = ticks, delays
        for number, (tick, delay) in enumerate(zip(ticks, delays, strict=True)):
            rows.append(f"{direction},{number},{tick},{times[tick]},{'' if delay < 0 else delay}")
    path = tmp_path_factory.mktemp("log") / "packets.csv"
    path.write_text("\n".join(["direction,seq,tick,sent_ns,delay_ns", *rng.permutation(rows)]))
    scenario = load_scenario("ideal", [f"link.replay={path}"])
    for direction, (ticks, delays) in fates.items():
        probes = getattr(scenario, direction).measured
        places = times[ticks] // probes.interval if probes.interval else ticks
        assert np.where(probes.lost, -1, probes.delay)[places].tolist() == delays.tolist()
    assert len(scenario.forward.measured.lost) == len(scenario.backward.measured.lost)


def test_sparse_packets_on_a_grid_stand_for_the_ticks_until_the_next(replay):
    text = (
        "direction,seq,sent_s,received_s\nforward,0,0,0.005\nbackward,0,0,0.002\nforward,1,0.003,\n"
        "backward,1,0.001,0.005\nforward,2,0.005,0.012\n"
    )
    assert replay(text, ticks=6) == [5, 5, 5, np.inf, np.inf, 7]
    assert replay(text, ticks=6, stream="robot") == [2, 4, 4, 4, 4, 4]


def test_one_direction_may_lose_everything(read):
    found = read("direction,tick,delay_ms\nforward,0,5\nforward,1,6\nforward,2,7\nbackward,1,\n")
    assert (found.forward, found.backward) == ([5, 6, 7], [None] * 3)


def test_one_counter_for_both_directions_invents_no_losses(read):
    found = read(table("seq,direction,delay_ms", *["up,5", "down,7"] * 4))
    assert (found.forward, found.backward) == ([5] * 4, [7] * 4)


def test_a_thinned_log_invents_no_losses(read):
    found = read("seq,delay_ms\n" + "".join(f"{number},5\n" for number in range(0, 300, 10) if number != 20))
    assert found.forward == [5, 5, None] + [5] * 27


def test_a_pause_after_a_lost_packet_is_no_outage(read):
    found = read("tick,sent_ms,delay_ms\n0,0,5\n1,1,\n65000,65000,5\n")
    assert found.forward.count(None) == 1000


def irtt(losses, **totals):
    delays = {"send": 2e6, "receive": 3e6}
    trips = [
        {"seqno": n, "lost": lost, "delay": delays if lost == "false" else {}}
        for n, lost in enumerate(losses)
    ]
    return json.dumps({"stats": totals, "round_trips": trips})


@pytest.mark.parametrize(("placed", "forward", "backward"), [("true_down", 0, 200), ("true_up", 200, 0)])
def test_irtts_totals_give_the_direction_of_a_long_run_of_losses(read, placed, forward, backward):
    losses = ["false"] * 300 + ["true"] * 137 + [placed] * 63 + ["false"] * 300
    found = read(irtt(losses, packets_sent=800, packets_received=600, server_packets_received=800 - forward))
    assert (found.forward.count(None), found.backward.count(None)) == (forward, backward)


def test_each_run_of_irtts_losses_goes_the_way_of_its_end(read):
    losses = ["false", "true", "true_down", "false", "true", "true_up", "false"]
    found = read(irtt(losses, packets_sent=7, server_packets_received=5))
    assert found.forward == [2, 2, 2, 2, None, None, 2]
    assert found.backward == [3, None, None, 3, 3, 3, 3]


def test_irtts_totals_check_the_reading(read):
    assert "count 9 packets sent, but it lists 2" in read(irtt(["false"] * 2, packets_sent=9)).note


@pytest.mark.parametrize(
    "text",
    [
        *(
            f'{{"round_trips": [{{"seqno": {n}}}]}}'
            for n in ("Infinity", "NaN", "1e999", "-1", "1.5", "9" * 5000)
        ),
        '{"round_trips": [{"seqno": 0, "delay": {"send": 1e300}}]}',
        '{"round_trips": [{"seqno": 0, "delay": {"rtt": 1}}, {"seqno": 4000000000}]}',
        '{"stats": ' + "[" * 100_000,
        '{"x": ' + "[" * 100_000,
        "icmp_seq=1 time=1 ms\n999999999999 packets transmitted, 1 received",
        "icmp_seq=1 time=" + "9" * 400 + " ms",
        "tick,delay_ms\n0,1\n1e15,1\n",
        "seq,delay_ms\n-1e308,1\n1e308,1\n",
    ],
    ids=range(14),
)
def test_numbers_past_all_limits_are_refused(read, text):
    with pytest.raises(InputError):
        read(text)


def test_a_log_that_unpacks_to_12_gb_is_refused_in_little_memory(read, write):
    path = write(gzip.compress(b'{"round_trips": [') + gzip.compress(b" " * 2**24) * 720, "link.gz")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
