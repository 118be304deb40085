import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from tisim.core.errors import InputError
from tisim.network.netem import netem_notes, parse_netem
from tisim.network.scenario.scenario import load_scenario, parse_scenario


@pytest.fixture
def netem(send):
    return lambda arguments, ticks=300_000: send(f"link.netem='{arguments}'", ticks=ticks)


@pytest.mark.parametrize(
    ("arguments", "loss", "burst"),
    [
        ("loss 10%", 0.1, 1 / 0.9),
        ("loss random 10 0%", 0.1, 1 / 0.9),
        ("loss gemodel 10%", 0.1, 1 / 0.9),
        ("loss gemodel 2% 20%", 2 / 22, 5),
        ("loss gemodel 2% 20% 50% 1%", (2 * 0.5 + 20 * 0.01) / 22, None),
        ("loss gemodel 1% 0%", 1, None),
        ("loss state 10%", 0.1, 1 / 0.9),
        ("loss state 2% 20%", 2 / 22, 5),
        # Against state 1, state 3 weighs p13 / p31, state 2 that times p32 / p23, and state 4 p14.
        ("loss state 2% 20% 30% 60% 5%", 0.15 / 1.2, 0.15 / (0.1 * 0.5 + 0.05)),
        ("loss 20% duplicate 50%", 0.1, None),
    ],
)
def test_loss_models_have_their_analytic_rate_and_burst(netem, bursts, arguments, loss, burst):
    delays = netem(arguments)
    assert np.isinf(delays).mean() == approx(loss, rel=0.04)
    assert burst is None or bursts(delays).mean() == approx(burst, rel=0.04)


@pytest.mark.parametrize(("table", "deviation"), [("normal", 1), ("pareto", 0.82), ("paretonormal", 0.83)])
def test_distribution_tables_have_netems_deviation_and_cut(netem, table, deviation):
    values = (netem(f"delay 100ms 10ms distribution {table}") - 100) / 10
    assert values.std() == approx(deviation, abs=0.012)
    assert values.max() == approx(4, abs=0.1)


def test_a_negative_draw_leaves_at_once(netem):
    delays = netem("delay 1ms 2ms")
    assert [np.mean(delays == 0), delays.max()] == approx([0.25, 3], rel=0.02)


def test_a_duplicate_has_its_own_delay(netem):
    assert netem("delay 10ms 3ms duplicate 100%").mean() == approx(9, abs=0.02)


def test_reordering_waits_out_its_gap(netem):
    assert netem("delay 10ms reorder 100% gap 3", 6).tolist() == [10, 10, 0, 10, 10, 0]
    assert np.mean(netem("delay 10ms reorder 25% gap 5") == 0) == approx(1 / (4 + 4), rel=0.02)


def test_with_a_rate_a_packet_leaves_after_the_one_before(netem):
    expected, previous = [], 0
    for now, delay in enumerate(netem("delay 10ms 5ms", 2000)):
        previous = max(now + delay, previous) + 0.1
        expected.append(previous - now)
    assert netem("delay 10ms 5ms rate 8mbit", 2000) == approx(expected)


def test_the_limit_counts_the_packets_being_delayed(netem):
    assert np.isinf(netem("delay 2s", 20_000)).mean() == 0.5
    assert np.isfinite(netem("delay 2s limit 2000", 20_000)).all()
    assert "limit of 1000" in load_scenario("ideal", ["link.netem=delay 2s"]).notes[0]


def test_the_limit_frees_a_place_whichever_packet_leaves(netem):
    held, expected = [], []
    for now, delay in enumerate(netem("delay 30ms 25ms", 2000)):
        held = [departure for departure in held if departure > now]
        expected.append(delay if len(held) < 25 else np.inf)
        held += [now + delay] * (len(held) < 25)
    assert netem("delay 30ms 25ms limit 25", 2000).tolist() == expected


@pytest.mark.parametrize(("rate", "bits"), [("10Mbit", 1e7), ("1kbps", 8000), ("1kibit", 1024), ("500", 500)])
def test_rates_have_tcs_units(rate, bits):
    assert parse_netem(f"rate {rate}") == {"rate": bits}


@pytest.mark.parametrize(
    "text",
    [
        "sudo tc qdisc add dev eth0 root handle 1: netem delay 5ms 1ms loss 1% limit 1000",
        "qdisc netem 8001: root refcnt 2 limit 1000 delay 5.0ms  1.0ms loss 1%",
        "# a slow link\ntc qdisc add dev lo root netem delay\xa05ms 1ms \\\n loss 1% limit 1000  # tbf later",
        "latency 5000us 1msec\n drop 1 limit 1000",
    ],
)
def test_whole_commands_and_synonyms_are_read(text):
    assert parse_netem(text) == parse_netem("delay 5ms 1ms loss 1% limit 1000")


COUNTERS = "\n Sent 9800 bytes 100 pkt (dropped 3, overlimits 0 requeues 0) \n backlog 98b 1p requeues 0\n"
PRINTED = "qdisc netem 8001: root refcnt 2 limit 1000"


@pytest.mark.parametrize(
    ("printed", "typed"),
    [
        (f"{PRINTED} delay 12ms seed 1234567890123456789", "delay 12ms"),
        (f"{PRINTED} loss gemodel p 1% r 20% 1-h 90% 1-k 2%", "loss gemodel 1% 20% 90% 2%"),
        (f"{PRINTED} loss state p13 2% p31 20% p32 30% p23 60% p14 5%", "loss state 2 20 30 60 5"),
        (f"{PRINTED} delay 1e+02ms  1ms reorder 25% rate 8Mbit gap 1", "delay .1s 1ms reorder 25 rate 1mbps"),
        (f"{PRINTED} delay 5ms{COUNTERS}", "delay 5ms"),
        (f"{PRINTED} delay 5ms {' '.join(COUNTERS.split())}", "delay 5ms"),
        (f"{PRINTED} loss 9%\n Sent 0 bytes 0 pkt (dropped 0)\n rate 0bit 0pps backlog 0b 0p", "loss 9%"),
        ("qdisc netem 10:[00100000] dev eth0 parent 1:1 offloaded limit 1000 delay 5ms", "delay 5ms"),
        (
            f"$ tc -s qdisc\nqdisc noqueue 0: dev lo root refcnt 2{COUNTERS}{PRINTED} delay 5ms{COUNTERS}"
            f"qdisc fq_codel 0: dev eth1 root refcnt 2 limit 10240p flows 1024 ecn{COUNTERS}",
            "delay 5ms",
        ),
        (
            '[{"kind":"noqueue","options":{}},{"kind":"netem","handle":"8001:","options":{"limit":1000,'
            '"delay":{"delay":0.005,"jitter":0.001,"correlation":0},"ecn":false,"gap":0,'
            '"loss-gemodel":{"p":0.01,"r":0.2,"1-h":1,"1-k":0},'
            '"rate":{"rate":125000,"packetoverhead":0,"cellsize":0,"celloverhead":0}}}]',
            "delay 5ms 1ms loss gemodel 1% 20% rate 1mbit",
        ),
    ],
)
def test_what_tc_prints_is_the_link_that_was_typed_but_for_its_distribution(netem, printed, typed):
    assert netem(printed, 3000).tolist() == netem(typed, 3000).tolist()
    assert "never prints netem's distribution" in parse_scenario({"link": {"netem": printed}}, "x").notes[0]
    assert not load_scenario("ideal", [f"link.netem={typed}"]).notes


def test_a_distribution_may_be_added_to_what_tc_prints():
    text = f"{PRINTED} delay 5ms  1ms{COUNTERS} distribution normal"
    assert parse_netem(text)["distribution"] == "netem normal"
    assert not netem_notes(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tc qdisc add dev a root netem delay 5ms\ntc qdisc add dev b root netem loss 1%", "2 netem lines"),
        (f"{PRINTED} delay 5ms {PRINTED} loss 1%", "2 netem lines"),
        (f"qdisc tbf 1: root rate 1Mbit burst 4Kb lat 50ms\n{PRINTED} delay 5ms", "tbf is not modelled"),
        ("qdisc noqueue 0: dev lo root refcnt 2", "none of these qdiscs"),
        ("delay 5ms netem loss 1%", "before"),
        (f"{PRINTED} rate 1Mbit packetoverhead 20", "overhead"),
        ("loss 1% 25%", "burst"),
        ("delay 5ms 1ms 25%", "the key correlation"),
        ("delay 5ms reorder 25% 50%", "correlation"),
        ("delay 5ms corrupt 1%", "'corrupt 1%'.*not modelled"),
        ("slot 1ms 2ms", "'slot.*not modelled"),
        ("loss 1% ecn", "'ecn'.*not modelled"),
        ("rate 1mbit 20", "overhead"),
        ("delay 5ms 1ms distribution experimental", "experimental"),
        ("delay 100", "no unit"),
        ("delay", "missing"),
        ("loss 1% loss gemodel 1%", "twice"),
        ("loss state 1% 60% 60%", "more than 100%"),
        ("reorder 25%", "needs a delay"),
        ("delay 5ms distribution normal", "needs a jitter"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(text, cause):
    with pytest.raises(InputError, match=rf"scenario\.link\.netem: .*{cause}"):
        load_scenario("ideal", [f"link.netem={text}"])


@given(st.integers(1, 10**6), st.integers(0, 10**4), st.integers(1, 10**6), st.permutations(range(3)))
def test_options_mean_the_same_in_any_order(micros, loss, limit, order):
    options = [f"delay {micros}us", f"loss {loss / 100}%", f"limit {limit}"]
    keys = parse_netem(" ".join(options[place] for place in order))
    assert (keys["delay"], keys["loss"], keys["queue"]) == (micros * 1000, loss / 10**4, limit)


NAMES = ["delay", "loss", "loss gemodel", "loss state", "rate", "limit", "reorder", "gap", "distribution"]
VALUES = ["5ms", "0", "1%", "100%", "7", "-1", "1e999", "1mbit", "normal", ".", "²"]


@given(st.lists(st.tuples(st.sampled_from(NAMES), st.lists(st.sampled_from(VALUES), max_size=5)), max_size=2))
def test_any_string_gives_a_working_link_or_an_input_error(send, options):
    text = " ".join(" ".join([name, *values]) for name, values in options)
    with contextlib.suppress(InputError):
        assert (send(f"link.netem={text}", ticks=50) >= 0).all()
