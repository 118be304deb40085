import numpy as np
import pytest

from tisim.live.clocks import STRETCHES, PeerClock

MS, S = 10**6, 10**9


def measured(seconds, offset, drift, there, back):
    """`there` and `back` give each beat's delay, from its time."""
    clock = PeerClock()
    for left in range(S, (seconds + 1) * S, 100 * MS):
        came_there = left + there(left)
        left_there = came_there + 30 * MS
        peers = [round(time + offset + drift * time) for time in (came_there, left_there)]
        clock.observe(left, *peers, round(left_there + back(left)))
    clock.settle()
    return clock


def test_the_intervals_cover_the_offset_and_the_drift():
    covered = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        delays = [lambda time, rng=rng: 2 * MS + rng.exponential(MS)] * 2
        estimate = measured(20, -7 * S, 80e-6, *delays).estimate
        assert abs(estimate.offset_at(21 * S) - (-7 * S + 80e-6 * 21 * S)) < 0.2 * MS
        assert 1.9 * MS < estimate.uncertainty < 2.3 * MS and estimate.drift_uncertainty < 10e-6
        covered.append(abs(estimate.drift - 80e-6) < estimate.drift_uncertainty)
    assert np.mean(covered) >= 0.9


def test_an_uneven_path_errs_within_the_uncertainty():
    estimate = measured(1, 3 * S, 0, lambda time: 9 * MS, lambda time: MS).estimate
    assert (estimate.offset - 3 * S, estimate.uncertainty) == pytest.approx((4 * MS, 5 * MS))


def test_a_spell_of_queueing_in_one_direction_moves_nothing():
    estimate = measured(20, 0, 0, lambda time: MS + 200 * MS * (time > 15 * S), lambda time: MS).estimate
    assert abs(estimate.offset_at(21 * S)) < 1000


def test_its_memory_is_bounded():
    assert len(measured(2 * STRETCHES, 0, 0, lambda time: MS, lambda time: MS)._points) == STRETCHES
