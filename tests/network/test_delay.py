from statistics import NormalDist

import numpy as np
import pytest
from pytest import approx

from tisim.clock import SECOND, send_times
from tisim.network.invalid import InvalidCombination
from tisim.network.scenario.scenario import load_scenario

Z99 = NormalDist().inv_cdf(0.99)
SIGMA = np.sqrt(np.log(1 + 0.25**2))


def test_sixty_seconds_hold_exactly_sixty_thousand_ticks():
    assert np.count_nonzero(send_times(0, 70_000, 1000) < 60 * SECOND) == 60_000


@pytest.mark.parametrize("rate", [1000, 3000, 999.7])
@pytest.mark.parametrize("delay", ["1ms", "0.3ms", "0.007s"])
def test_a_delay_equal_to_the_deadline_misses_nothing(transmit, delay, rate):
    scenario, sent = (
        load_scenario("ideal", [f"link.delay={delay}", f"deadline={delay}"]),
        send_times(0, 60_000, rate),
    )
    assert (transmit(scenario, sent, rate=rate).arrival == sent + scenario.deadline).all()


@pytest.mark.parametrize(("delay", "ms"), [("5ms", 5), ("2s", 2000)])
def test_a_constant_delay_holds_for_every_packet_and_loses_none(send, delay, ms):
    assert (send(f"link.delay={delay}") == ms).all()


@pytest.mark.parametrize(
    ("shape", "median", "p99"),
    [
        ("uniform", 20, 24.9),
        ("normal", 20, 20 + 5 * Z99),
        ("lognormal", 20 * np.exp(-(SIGMA**2) / 2), 20 * np.exp(SIGMA * Z99 - SIGMA**2 / 2)),
        ("pareto", 20 + 5 * (2 ** (1 / 3) - 1.5) / 0.75**0.5, 20 + 5 * (100 ** (1 / 3) - 1.5) / 0.75**0.5),
    ],
)
@pytest.mark.parametrize("correlation", [0, 0.7])
def test_each_distribution_has_its_mean_quantiles_and_correlation(send, shape, median, p99, correlation):
    keys = [
        "link.delay=20ms",
        "link.jitter=5ms",
        f"link.distribution={shape}",
        f"link.correlation={correlation}",
    ]
    delays = send(*keys, ticks=400_000)
    assert [delays.mean(), *np.percentile(delays, [50, 99])] == approx([20, median, p99], rel=0.015)
    assert delays.std() == approx(
        5 / 3**0.5 if shape == "uniform" else 5, rel=0.1 if shape == "pareto" else 0.01
    )
    assert np.corrcoef(delays[1:], delays[:-1])[0, 1] == approx(
        correlation, abs=0.03 if shape == "pareto" else 0.005
    )


@pytest.mark.parametrize(("fifo", "share"), [("false", 0.125), ("true", 0)])
def test_jitter_reorders_unless_the_link_is_fifo(send, fifo, share):
    arrivals = send("link.delay=50ms", "link.jitter=1ms", f"link.fifo={fifo}") + np.arange(100_000)
    assert np.mean(np.diff(arrivals) < -1e-7) == approx(share, rel=0.03)


@pytest.mark.parametrize(
    ("shape", "delay", "jitter"),
    [("normal", 1, 5), ("normal", 3.08, 1), ("uniform", 1, 1.01), ("pareto", 1, 1.8), ("lognormal", 0, 1)],
)
def test_too_much_mass_below_zero_is_an_invalid_combination(shape, delay, jitter):
    with pytest.raises(InvalidCombination, match=r"link\.jitter.*lognormal"):
        load_scenario(
            "ideal", [f"link.delay={delay}ms", f"link.jitter={jitter}ms", f"link.distribution={shape}"]
        )


def test_the_rare_negative_draw_leaves_at_once(send):
    delays = send("link.delay=3.1ms", "link.jitter=1ms", "link.distribution=normal")
    assert delays.min() == 0
    assert delays.mean() == approx(3.1, abs=0.01)


def test_time_in_the_queue_adds_to_the_delay(send):
    assert send("link.delay=100ms", "link.rate=400kbit/s", ticks=3).tolist() == [102, 103, 104]


def test_a_rate_above_the_load_adds_only_the_time_on_the_wire(send):
    assert (send("link.rate=10Mbit/s", "link.packet_size=250") == 0.2).all()


def test_a_full_queue_drops_the_excess_and_ignores_packets_in_flight(send):
    delays = send("link.rate=400kbit/s", "link.queue=5", "link.delay=2s")[100:]
    assert np.isinf(delays).mean() == 0.5
    assert set(delays) == {2010, np.inf}


def test_a_hopelessly_slow_link_does_not_overflow_the_clock(send):
    delays = send("link.rate=1bit/s", "link.packet_size=65535")
    assert (delays[1:] >= delays[:-1]).all()


def test_reordered_packets_skip_the_delay(send):
    delays = send("link.delay=10ms", "link.reorder=25%")
    assert set(delays) == {0, 10}
    assert np.mean(delays == 0) == approx(0.25, rel=0.02)
