import numpy as np
import pytest
from pytest import approx

from tisim.clock import send_times
from tisim.network.scenario.scenario import load_scenario
from tisim.network.transport import Transport

OUTAGE = "link.outages=[{start:10ms,duration:5ms}]"
JITTER = ["link.delay=5ms", "link.jitter=2ms", "link.loss=10%"]


def transport(*overrides):
    return Transport(load_scenario("ideal", overrides), "human", 0, 1000)


@pytest.mark.parametrize(
    ("keys", "packets"),
    [
        (["link.delay=5ms"], 1),
        (["link.loss=50%", "link.duplicate=50%"], 1),
        (["transport.redundancy=3"], 3),
        (["link.loss=20%", "transport.retransmit=5ms", "transport.retries=2"], approx(1.24, rel=0.01)),
        (["link.delay=5ms", "transport.retransmit=5ms"], 1),
        (["link.delay=5ms", "transport.retransmit=4ms"], 2),
    ],
)
def test_every_packet_that_the_sender_makes_is_counted_once(keys, packets):
    sender = transport("link.packet_size=60", *keys)
    sender.transmit(send_times(0, 50_000, 1000))
    assert sender.packets_sent / 50_000 == packets
    assert sender.bytes_sent == 60 * sender.packets_sent


def test_retransmission_makes_losses_late_at_the_analytic_rates(send):
    delays = send("link.loss=30%", "link.delay=1ms", "transport.retransmit=20ms", "transport.retries=2")
    shares = [np.mean(delays == delay) for delay in (1, 21, 41, np.inf)]
    assert shares == approx([0.7, 0.21, 0.063, 0.027], rel=0.05)


def test_a_copy_meets_the_outage_as_it_is_when_it_leaves(send):
    delays = send(OUTAGE, "transport.retransmit=2ms", "transport.retries=2")
    assert delays[9:16].tolist() == [0, np.inf, 4, 4, 2, 2, 0]


def test_a_wait_is_rounded_up_to_whole_ticks(send):
    assert send(OUTAGE, "transport.redundancy=2", "transport.spacing=1.2ms")[12:15].tolist() == [np.inf, 2, 2]


def test_redundancy_cubes_independent_loss(send):
    assert np.isinf(send("link.loss=30%", "transport.redundancy=3")).mean() == approx(0.027, rel=0.05)


@pytest.mark.parametrize("spacing", [0, 4])
def test_a_copy_inside_the_same_burst_is_lost_too(send, spacing):
    lost = np.isinf(send(base="bursty", ticks=100_000 + spacing))
    twice = send("transport.redundancy=2", f"transport.spacing={spacing}ms", base="bursty")
    assert (np.isinf(twice) == lost[:100_000] & lost[spacing:]).all()


def test_copies_compete_for_a_limited_rate(send):
    assert send("link.rate=800kbit/s", "transport.redundancy=2", ticks=3).tolist() == [1, 2, 3]


def test_extra_copies_leave_the_first_copys_fate_alone(send):
    plain = send(*JITTER)
    delivered = np.isfinite(plain)
    assert (send(*JITTER, "transport.retransmit=20ms")[delivered] == plain[delivered]).all()
    assert np.mean(send(*JITTER, "transport.redundancy=2") <= plain) == 1


@pytest.mark.parametrize("keys", [[], ["link.burst=5"], ["transport.retransmit=9ms"], ["link.fifo=true"]])
def test_withholding_a_packet_leaves_the_others_fates_alone(send, keys):
    selected = np.random.default_rng(0).random(100_000) < 0.5
    assert (send(*JITTER, *keys, selected=selected) == np.where(selected, send(*JITTER, *keys), np.inf)).all()


def test_a_withheld_packet_takes_no_capacity(send):
    selected = np.arange(1000) % 2 == 0
    assert (send("link.rate=400kbit/s", ticks=1000, selected=selected)[selected] == 2).all()


def test_the_deadband_sends_what_differs_enough_from_the_last_sample_sent():
    values = np.ones((6, 3, 2))
    values[:, 2] = [[3, 4], [3.4, 4], [3, 4.4], [3.4, 4.4], [3.4, 4.9], [0, 0]]
    sender = transport("transport.deadband=10%")
    selected = sender.select(values)
    sender.transmit(send_times(0, 6, 1000), selected)
    assert selected.tolist() == [True, False, False, True, False, True]
    assert sender.packets_sent == 3


def test_a_deadband_of_zero_is_none():
    sender = transport("transport.deadband=0")
    assert not sender.has_deadband
    assert sender.select(np.ones((5, 3, 1))) is None
