import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tisim.core.errors import InputError
from tisim.traces.grid import Stamps, find_grid

EPOCH = 1_723_214_207.0723


def grid_of(seconds, **options):
    return find_grid(Stamps.of(np.asarray(seconds, float), 1.0), **options)


def rows_of(grid):
    return grid.rows(grid.length).tolist()


def jitter(times, size, seed=0):
    return times + np.random.default_rng(seed).uniform(-size, size, len(times))


BLURS = {
    "exact": lambda t: t,
    "summed": lambda t: np.cumsum(np.diff(t, prepend=0)),
    "microseconds": lambda t: t.round(6),
    "four decimals": lambda t: t.round(4),
    "cut to microseconds": lambda t: np.floor(t * 1e6) / 1e6,
    "float32": lambda t: (t + 1500).astype(np.float32),
    "float32 as text": lambda t: (t + 1500).astype(np.float32).astype(str).astype(float),
    "six digits": lambda t: [float(f"{x:g}") for x in t + 98],
    "epoch": lambda t: t + EPOCH,
    "epoch in microseconds": lambda t: (t + EPOCH).round(6),
    "before zero": lambda t: (t - 100).round(5),
    "jitter": lambda t: jitter(t, 0.1 * t[1]),
}


@pytest.mark.parametrize("rate", [30, 256, 500, 1000, 1024, 2000, 3000])
@pytest.mark.parametrize("blur", BLURS.values(), ids=BLURS)
def test_blurred_stamps_give_the_round_rate_and_shift_no_row(blur, rate):
    grid = grid_of(blur(np.arange(12_000) / rate))
    assert grid.rate == rate
    assert rows_of(grid) == list(range(12_000))


@pytest.mark.parametrize("rate", [60, 300, 400, 600, 1024, 2000, 3000])
def test_whole_milliseconds_shift_no_row(rate):
    grid = grid_of((np.arange(3000) / rate).round(3))
    assert (grid.rate, rows_of(grid)) == (rate, list(range(3000)))


def test_a_stated_rate_settles_what_whole_milliseconds_leave_open():
    times = (np.arange(800) / 800).round(3)
    assert grid_of(times).rate == 1000
    assert rows_of(grid_of(times, rate=800)) == list(range(800))


@pytest.mark.parametrize(
    ("times", "rate"),
    [([0, 0.001], 1000), ([5, 5.002], 500), ([0, 0.000333, 0.000667], 3000), ([0, 0.003, 0.006], 1000 / 3)],
)
def test_the_shortest_traces_have_a_rate(times, rate):
    assert grid_of(times).rate == pytest.approx(rate, rel=1e-12)


def test_a_clock_that_runs_fast_keeps_its_rate_and_its_rows():
    grid = grid_of(jitter(np.arange(50_000) / 1000.3, 2e-5))
    assert (grid.rate, rows_of(grid)) == (1000.3, list(range(50_000)))


@pytest.mark.parametrize("missing", [1, 20, 500, 998])
@pytest.mark.parametrize("size", [0, 5e-5])
def test_a_missing_row_repeats_the_one_before(missing, size):
    grid = grid_of(np.delete(jitter(np.arange(1000) / 1000, size), missing))
    assert (grid.rate, rows_of(grid)) == (1000, [n - (n >= missing) for n in range(1000)])
    assert not len(grid.holes(grid.length))


def test_of_two_rows_with_one_stamp_the_later_counts():
    grid = grid_of(np.insert(np.arange(500), 250, 250) / 1000)
    assert (grid.rate, rows_of(grid)) == (1000, [n + (n >= 250) for n in range(500)])


@pytest.mark.parametrize("delay", [0.3e-3, 0.5e-3, 0.7e-3])
def test_a_late_row_misses_its_tick_and_moves_no_other(delay):
    times = jitter(np.arange(2000) / 1000, 3e-5)
    times[50::100] += delay
    assert rows_of(grid_of(times)) == [n - (n % 100 == 50) for n in range(2000)]


@given(seed=st.integers(0, 10**6), spread=st.floats(0.4, 0.95), rate=st.sampled_from([None, 400.0, 2000.0]))
def test_uneven_stamps_give_the_latest_row_at_or_before_each_tick(seed, spread, rate):
    times = np.append(0, np.cumsum(jitter(np.full(400, 1e-3), spread * 1e-3, seed)))
    grid = grid_of(times, rate=rate)
    ticks = np.arange(int(times[-1] * grid.rate) + 1) / grid.rate
    assert rows_of(grid) == (np.searchsorted(times, ticks, side="right") - 1).tolist()
    assert grid.rate == pytest.approx(rate or 1000, rel=0.2)


def test_an_uneven_stamp_on_its_tick_counts_despite_an_epoch_offset():
    micros = np.arange(1000) * 1000 + np.tile([0, 400, 0, -300, 250], 200)
    grid = grid_of(EPOCH + micros / 1e6, rate=1000)
    assert rows_of(grid) == (np.searchsorted(micros, np.arange(1000) * 1000, side="right") - 1).tolist()


def test_a_first_row_out_of_step_does_not_pull_the_others_forward():
    grid = grid_of(np.append(0, 0.0004 + np.arange(100) / 1000))
    assert (grid.rate, rows_of(grid)) == (1000, list(range(100)))


def test_rows_written_in_bursts_keep_their_mean_rate_and_make_no_holes():
    rows = np.arange(4000)
    grid = grid_of(rows // 4 * 0.004 + rows % 4 * 2e-5)
    assert (grid.rate, len(grid.holes(grid.length))) == (1000, 0)


@pytest.mark.parametrize(("resumes_at", "tick"), [(2.0, 2000), (2.0005, 2001)])
def test_a_hole_is_marked_and_the_rows_after_it_stay_in_step(resumes_at, tick):
    grid = grid_of(jitter(np.append(np.arange(500) / 1000, resumes_at + np.arange(500) / 1000), 4e-5))
    assert (grid.rate, grid.holes(grid.length).tolist()) == (1000, [[500, tick]])
    assert rows_of(grid) == [*range(500), *[499] * (tick - 500), *range(500, 1000)]


def test_max_gap_sets_what_a_hole_is():
    times = np.delete(np.arange(100), range(50, 55)) / 1000
    assert grid_of(times).holes(100).tolist() == []
    assert grid_of(times, max_gap_ns=3_000_000).holes(100).tolist() == [[50, 55]]


def test_a_lower_stated_rate_takes_every_nth_row():
    assert rows_of(grid_of((np.arange(3000) / 3000).round(6), rate=1000)) == list(range(0, 3000, 3))


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([0, 3.15e7], "3.15e\\+07 s apart"),
        ([0, 1e-9, 2e-9], "check the time column's unit"),
        ([0, 0.001, 0.002, 3.15e7], "more than the limit of 20,000,000 samples"),
        ([0, 0.001, 0.002, 20_000], "more than the limit"),
        ([0, 0.001, 0.002, 1e308], "more than the limit"),
    ],
)
def test_a_grid_beyond_the_limits_is_refused(times, message):
    with pytest.raises(InputError, match=message):
        grid_of(times)
