import numpy as np
import pytest
from pytest import approx

from tisim.clock import NEVER, send_times
from tisim.network.scenario.scenario import load_scenario


def test_a_rare_loss_is_not_rounded_away(send):
    assert 70 <= np.isinf(send("link.loss=0.01%", ticks=1_000_000)).sum() <= 130


@pytest.mark.parametrize(("keys", "length"), [([], 1 / 0.95), (["link.burst=10"], 10), (["link.burst=1"], 1)])
def test_loss_has_its_rate_and_mean_burst_length(send, bursts, keys, length):
    delays = send("link.loss=5%", *keys, ticks=1_000_000)
    assert [np.isinf(delays).mean(), bursts(delays).mean()] == approx([0.05, length], rel=0.04)


@pytest.mark.parametrize(
    "keys",
    [
        ["link.loss=20%", "link.burst=100"],
        ["link.outage.duration=200ms", "link.outage.every=1s", "link.outage.random=true"],
    ],
)
def test_the_long_run_rate_holds_from_the_start(transmit, keys):
    scenario, sent = load_scenario("ideal", keys), send_times(0, 1000, 1000)
    tick = 0 if "link.burst=100" in keys else 999
    lost = [transmit(scenario, sent, seed=seed).arrival[tick] == NEVER for seed in range(1000)]
    assert np.mean(lost) == approx(0.2, abs=0.04)


def test_total_loss_loses_everything_even_in_bursts(send):
    assert np.isinf(send("link.loss=100%", base="bursty")).all()


def test_a_duplicate_rescues_a_lost_packet(send):
    assert np.isinf(send("link.loss=20%", "link.duplicate=50%")).mean() == approx(0.2 * 0.6, rel=0.03)


def test_one_impairment_does_not_change_the_draws_of_another(send):
    jitter = ["link.delay=5ms", "link.jitter=2ms"]
    both, lost = send(*jitter, "link.loss=10%"), np.isinf(send("link.loss=10%"))
    assert (both == np.where(lost, np.inf, send(*jitter))).all()


def test_losses_in_the_two_directions_are_independent(send):
    forward, backward = (np.isinf(send("link.loss=30%", stream=stream)) for stream in ("human", "robot"))
    assert np.mean(forward & backward) == approx(0.09, rel=0.03)


def test_scheduled_outages_are_half_open_and_may_overlap(send):
    delays = send(
        "link.outages=[{start:1s,duration:100ms},{start:0,duration:2ms},{start:1050ms,duration:10ms}]"
    )
    assert np.flatnonzero(np.isinf(delays)).tolist() == [0, 1, *range(1000, 1100)]


@pytest.mark.parametrize("seed", range(5))
def test_the_outage_scenario_loses_100_ms_of_every_second(send, bursts, seed):
    assert bursts(send(base="outage", ticks=30_000, seed=seed)).tolist() == [100] * 30


def test_random_outages_have_their_length_and_mean_spacing(send, bursts):
    delays = send(
        "link.outage.every=100ms", "link.outage.duration=20ms", "link.outage.random=true", ticks=10**6
    )
    gaps = bursts(np.where(np.isinf(delays), 0, np.inf))
    assert np.median(bursts(delays)) == 20
    assert [np.isinf(delays).mean(), gaps.mean(), gaps.std()] == approx([0.2, 80, 80], rel=0.04)


@pytest.mark.parametrize("random", ["true", "false"])
@pytest.mark.parametrize(("sections", "together"), [(["link"], True), (["forward", "backward"], False)])
def test_only_outages_set_under_link_hit_both_directions_together(send, random, sections, together):
    keys = [
        f"{name}.outage.{key}"
        for name in sections
        for key in ("duration=50ms", "every=1s", f"random={random}")
    ]
    assert np.array_equal(send(*keys), send(*keys, stream="robot")) == together


@pytest.mark.parametrize("random", ["true", "false"])
def test_an_outage_as_long_as_its_period_never_ends(send, random):
    assert np.isinf(send("link.outage.duration=5s", f"link.outage.random={random}", base="outage")).all()
