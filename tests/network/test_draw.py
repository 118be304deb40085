import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import tisim
from tisim.network.draw import Draw


def phases(seeds, name="outage", **more):
    return np.array([Draw(seed=seed, **more).phase(name) for seed in seeds])


@given(st.integers(0, 4), st.integers(0, 10**12), st.integers(0, 3))
def test_a_block_of_seeds_puts_two_runs_into_every_part_of_the_period(halvings, block, clip):
    parts = 2**halvings
    seeds = range(2 * parts * block, 2 * parts * (block + 1))
    assert np.bincount((phases(seeds, clip=clip) * parts).astype(int)).tolist() == [2] * parts


@pytest.mark.parametrize("other", [{"name": "robot outage"}, {"clip": 1}, {"user": 1}])
def test_directions_clips_and_users_meet_every_combination_of_phases(other):
    table = np.histogram2d(phases(range(1024)), phases(range(1024), **other), bins=4)[0]
    assert stats.chisquare(table.ravel()).pvalue > 0.001


def test_seeds_taken_far_apart_are_uniform_too():
    assert stats.kstest(phases(range(0, 64_000, 128)), "uniform").pvalue > 0.001


def test_seed_0_plays_a_measurement_from_its_beginning_and_the_others_are_spread():
    starts = np.array([Draw(seed=seed).start_in("start") for seed in range(32)])
    assert starts[0] == 0 and np.diff(np.sort([*starts, 1])).max() < 2 / 16


def test_a_row_holds_the_phase_at_which_its_outages_began():
    trace = tisim.load_trace("generated/tapping", duration="1s")
    for seed in range(3):
        result = tisim.simulate(trace, "outage", "hold", seed)
        first = result.samples.query("stream == 'human' and status == 'lost'")["tick"].min()
        assert first == np.ceil(900 * result.metrics["phase"][0])
    assert tisim.simulate(trace, "lossy", "hold").metrics["phase"].isna().all()
