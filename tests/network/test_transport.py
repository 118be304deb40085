import numpy as np
import pytest
from pytest import approx

from tisim.clock import MILLISECOND, NEVER, send_times
from tisim.core.errors import InputError
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import load_scenario
from tisim.network.transport import Transport

OUTAGE = "link.outages=[{start:10ms,duration:5ms}]"
JITTER = ["link.delay=5ms", "link.jitter=2ms", "link.loss=10%"]


@pytest.mark.parametrize(
    ("keys", "packets"),
    [
        (["link.delay=5ms"], 1),
        (["link.loss=50%", "link.duplicate=50%"], 1),
        (["transport.redundancy=3"], 3),
        (["forward.loss=20%", "transport.retransmit=5ms", "transport.retries=2"], approx(1.24, rel=0.01)),
        (["backward.loss=20%", "transport.retransmit=5ms", "transport.retries=2"], approx(1.24, rel=0.01)),
        (["link.delay=10ms", "transport.retransmit=20ms"], 1),
        (["link.delay=10ms", "transport.retransmit=11ms"], 2),
        (["forward.delay=1ms", "backward.delay=10ms", "transport.retransmit=5ms"], 3),
    ],
)
def test_every_packet_that_the_sender_makes_is_counted_once(transmit, keys, packets):
    sender = transmit(load_scenario("ideal", ["link.packet_size=60", *keys]), send_times(0, 50_000, 1000))
    assert sender.packets_sent / 50_000 == packets
    assert sender.bytes_sent == 60 * sender.packets_sent


def test_retransmission_makes_losses_late_at_the_analytic_rates(send):
    delays = send("link.loss=30%", "link.delay=1ms", "transport.retransmit=20ms", "transport.retries=2")
    shares = [np.mean(delays == delay) for delay in (1, 21, 41, np.inf)]
    assert shares == approx([0.7, 0.21, 0.063, 0.027], rel=0.05)


def test_a_copy_meets_the_outage_as_it_is_when_it_leaves(send):
    delays = send(OUTAGE, "transport.retransmit=2ms", "transport.retries=2")
    assert delays[9:16].tolist() == [0, np.inf, 4, 4, 2, 2, 0]


def test_waits_need_not_be_whole_ticks(send):
    delays = send(OUTAGE, "transport.redundancy=2", "transport.spacing=1.2ms")
    assert delays[13:16].tolist() == [np.inf, 1.2, 0]
    delays = send("link.delay=0.1ms", "link.loss=20%", "transport.retransmit=250us")
    assert np.mean(delays > 1) == approx(0.2**4, rel=0.2)


def test_an_acknowledgement_meets_the_return_link_when_its_packet_has_arrived(transmit):
    keys = ["link.delay=20ms", "transport.retransmit=50ms", "backward.outages=[{start:30ms,duration:5ms}]"]
    scenario = load_scenario("ideal", keys)
    counts = [transmit(scenario, [ms * MILLISECOND]).packets_sent for ms in (9, 10, 14, 15, 31)]
    assert counts == [1, 2, 2, 1, 1]


def test_copies_within_one_probe_are_pointed_out(write):
    log = write("seq,sent_ms,delay_ms\n0,0,1\n1,10,2\n2,20,3\n")
    keys = [f"link.replay={log}", "transport.redundancy=2"]
    assert "transport.spacing to 10ms" in " ".join(load_scenario("ideal", keys).notes)
    assert "spacing" not in " ".join(load_scenario("ideal", [*keys, "transport.spacing=10ms"]).notes)


def test_the_times_and_sizes_given_are_honoured():
    scenario = load_scenario("ideal", ["link.rate=8Mbit/s", "link.outages=[{start:2500us,duration:100us}]"])
    times, sizes = np.array([0, 10, 2499, 2500, 2600, 10**8]) * 1000, np.array([1000, 50, 1, 1, 7, 300])
    arrival = Transport(scenario, "human", Draw(), 1000).transmit(times, sizes).arrival
    assert arrival.tolist() == [1_000_000, 1_050_000, 2_500_000, NEVER, 2_607_000, 10**11 + 300_000]


def test_packets_within_one_tick_share_a_burst_and_draw_the_rest_anew(transmit):
    times = np.arange(100_000) * (MILLISECOND // 10)
    lossy, bursty = (transmit(load_scenario(name), times).arrival == NEVER for name in ("lossy", "bursty"))
    assert lossy.reshape(-1, 10).any(axis=1).mean() == approx(1 - 0.95**10, rel=0.05)
    assert (bursty.reshape(-1, 10) == bursty[::10, None]).all()


@pytest.mark.parametrize("seed", range(5))
def test_no_seed_is_a_best_case_on_a_mahimahi_trace(send, write, seed):
    trace = write("1\n")
    assert (send(f"link.replay={trace}", "link.delay=500us", ticks=50, seed=seed) == 1.5).all()


def test_each_clip_has_a_draw_of_its_own_and_a_start_may_be_chosen(transmit, write):
    times, lossy = send_times(0, 1000, 1000), load_scenario("lossy")
    draws = [(seed, clip) for seed in range(3) for clip in range(3)]
    assert len({transmit(lossy, times, seed=seed, clip=clip).arrival.tobytes() for seed, clip in draws}) == 9
    log = write("delay_ms\n1\n2\n3\n4\n")
    measured = load_scenario("ideal", [f"link.replay={log}"])
    assert (transmit(measured, times, start=0.5).arrival - times)[:3].tolist() == [3e6, 4e6, 1e6]
    assert measured.measured_span(500) == 8 * MILLISECOND


def test_outages_too_frequent_to_list_are_refused():
    with pytest.raises(InputError, match=r"outage.every: must be at least 100us"):
        load_scenario("ideal", ["link.outage.duration=1ns", "link.outage.every=2ns"])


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


@pytest.mark.parametrize("keys", [[], ["link.burst=5"], ["transport.retransmit=9ms"]])
def test_withholding_a_packet_leaves_the_others_fates_alone(send, keys):
    selected = np.random.default_rng(0).random(100_000) < 0.5
    assert (send(*JITTER, *keys, selected=selected) == np.where(selected, send(*JITTER, *keys), np.inf)).all()


def test_a_withheld_packet_takes_no_capacity(send):
    selected = np.arange(1000) % 2 == 0
    assert (send("link.rate=400kbit/s", ticks=1000, selected=selected)[selected] == 2).all()
