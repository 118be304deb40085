"""What the trained predictors keep of a run."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

import tisim
from tisim.predictors.base import by_channel
from tisim.predictors.neural.features import describe
from tisim.predictors.neural.knots import KNOTS
from tisim.predictors.neural.memory.drawn import PACING, RECENT, describe_pacing
from tisim.predictors.neural.memory.layout import GRAIN, SPAN
from tisim.predictors.neural.memory.recall import MATCHED, REGRESSED
from tisim.predictors.neural.memory.search import APART, MATCHES, best_matches
from tisim.predictors.neural.memory.store import Memory


@pytest.fixture
def predictor():
    return tisim.load_predictor("dmd_smv", device="cpu")


@pytest.fixture(scope="module")
def tapping():
    return tisim.load_trace("generated/tapping", duration="50s", seed=3).signals["robot"]


def bumps(samples):
    """A bump every 2.5 s, each announced by a dip: more than a window apart, and of no linear model."""
    phase = np.arange(samples) % 2500
    pos = np.exp(-(((phase - 2000) / 30.0) ** 2)) - 0.3 * np.exp(-(((phase - 1880) / 40.0) ** 2))
    clean = np.stack([pos, 30 * np.gradient(pos), np.maximum(pos, 0) ** 2], axis=1)[..., None]
    return clean + np.random.default_rng(0).normal(0, 0.006, clean.shape)


def recalled(predictor, history):
    """The memory's forecasts (3, guesses, knots) of one axis, in its units."""
    inputs, scale = describe(by_channel(history[None, -1024:]), [predictor.fit_with(history, None)])
    return inputs.recalled[0] * scale[0, :, None, None] + history[-1, :, :, None]


def test_the_searches_find_what_followed_long_ago(predictor):
    signal, now = bumps(12_100), 11_930
    matched = recalled(predictor, signal[: now + 1])[:, MATCHED + 1 : MATCHED + 3]
    assert np.abs(matched - signal[now + KNOTS, :, 0].T[:, None]).max() < 0.06


def test_the_regression_learns_tones_that_never_repeat(predictor):
    t = np.arange(10_100.0)[:, None]
    signal = (np.sin(t / [61, 47, 83]) + np.sin(t / [29.3, 101.7, 37.1]))[..., None]
    regressed = recalled(predictor, signal[:10_000])[:, REGRESSED]
    assert np.abs(regressed - signal[9_999 + KNOTS, :, 0].T).max() < 0.15


def test_a_regression_fitted_to_a_rest_does_not_magnify_the_first_movement(predictor):
    signal = np.random.default_rng(0).normal(0, 1e-5, (3000, 3, 1))
    signal[-60:] += np.linspace(0, 1, 60)[:, None, None]
    assert np.abs(recalled(predictor, signal)[:, REGRESSED] - 1).max() < 0.1


@pytest.mark.parametrize("name", ["baseline", "dmd", "dmd_smv", "mixture"])
def test_a_long_history_foretells_what_its_window_cannot(name):
    signal, predictor = bumps(12_100), tisim.load_predictor(name)
    whole, window = (predictor.forecast(signal[start:11_930], 100) for start in (0, 11_930 - 1024))
    truth = signal[11_930:12_030]
    assert np.square(whole - truth).mean() < 0.2 * np.square(window - truth).mean()


def test_a_bare_history_is_forecast_as_a_receiver_would_and_leaves_no_trace(predictor, tapping):
    history = tapping[:5000]
    expected = predictor.forecast(history, 100)
    for first in range(0, 5000, 250):
        predictor.remember(history[first : first + 250], first)
    predictor.forecast(-tapping[9000:12_000], 100)
    fits = [predictor.fit(history[-1024:])]
    staged = predictor.predict(history[None, -1024:], fits)[0]
    staged[: predictor.near_horizon] = predictor.predict_near(history[None, -predictor.near_window :], fits)[
        0
    ]
    assert (np.abs(staged - expected) < 1e-4 * np.ptp(history, axis=0)).all()
    np.testing.assert_array_equal(predictor.forecast(history, 100), expected)


def test_a_fit_is_untouched_by_all_that_is_remembered_after_it(predictor, tapping):
    predictor.remember(tapping[:3000], 0)
    predictor.remember(tapping[3000:3100], 3000)
    windows = tapping[None, 3100 - 1024 : 3100]
    fits, twin = [predictor.fit(windows[0])], deepcopy(predictor)
    before = predictor.predict(windows, fits)
    for first in range(3100, 50_000, 700):
        predictor.remember(1e3 * tapping[first : first + 700], first)
    np.testing.assert_array_equal(predictor.predict(windows, fits), before)
    np.testing.assert_array_equal(twin.predict(windows, [twin.fit(windows[0])]), before)


@pytest.mark.parametrize("piece", [1, 333, SPAN])
def test_the_memory_is_the_last_span_whatever_the_pieces(tapping, piece):
    signal, memory = tapping[: 6000 if piece == 1 else 50_000, :, 2:], Memory(tapping[0, :, 2:])
    for first in range(0, len(signal), piece):
        memory.add(signal[first : first + piece], first)
    past = memory.recall()
    kept = past.samples[0, :, GRAIN * past.start : GRAIN * past.stop].T + signal[0, :, 0]
    np.testing.assert_allclose(kept, signal[-104 - len(kept) : -104, :, 0], atol=1e-5)
    assert min(SPAN, len(signal)) - 200 < len(kept) <= SPAN
    assert past.samples.shape[-1] < 3.1 * SPAN


def test_after_a_jump_in_time_no_match_spans_it(tapping):
    memory = Memory(tapping[0])
    memory.add(tapping[:5000], 0)
    memory.add(tapping[30_000:31_000], 30_000)
    past = memory.recall()
    assert 0 < GRAIN * (past.stop - past.start) < 1000


def test_the_best_matches_are_those_of_a_plain_search():
    rng = np.random.default_rng(0)
    for count in (1, 20, 5000):
        distance = (1.01 ** rng.permutation(count).astype(float) * 1e-20).astype(np.float32)
        places, weights = np.empty(MATCHES, np.int64), np.empty(MATCHES, np.float32)
        found = best_matches(distance, np.ones_like(distance), np.empty_like(distance), places, weights)
        expected = []
        for place in distance.argsort():
            if len(expected) < MATCHES and all(abs(place - other) > APART for other in expected):
                expected.append(place)
        assert places[:found].tolist() == expected
        assert weights.sum() == pytest.approx(1)


def test_the_samples_that_were_received_are_told_from_those_drawn_in():
    ticks = np.array([0, 50, 97, 117, 120, 127])
    values = 5 + np.random.default_rng(0).normal(size=(3, len(ticks)))
    window = np.stack([np.interp(np.arange(RECENT), ticks, channel) for channel in values])
    describe_pacing(window, np.empty(RECENT, np.float32), pacing := np.empty(PACING, np.float32))
    assert np.exp(pacing[:3]) == pytest.approx([7, 3, 20])
    assert pacing[3:] == pytest.approx([6 / 8, 28 / 32, 122 / 128])


def test_each_of_sixteen_axes_is_forecast_as_if_alone(predictor, tapping):
    history = np.concatenate([tapping[start : start + 3000] for start in range(0, 18_000, 3000)], axis=2)
    history = history[..., :16] * np.logspace(-6, 6, 16)
    np.testing.assert_array_equal(
        predictor.forecast(history, 100)[..., 11:12], predictor.forecast(history[..., 11:12], 100)
    )


def test_a_long_run_is_causal_and_the_same_in_any_blocks(tapping):
    signal = tapping[:46_000, :, 2:].copy()
    trace = tisim.Trace("long", 1000, {"human": signal, "robot": signal})
    whole = tisim.simulate(trace, "outage", "dmd_smv", seed=1).rendered("robot")
    np.testing.assert_array_equal(
        tisim.simulate(trace, "outage", "dmd_smv", seed=1, block=613).rendered("robot"), whole
    )
    changed = replace(trace, signals={"human": signal, "robot": np.r_[signal[:30_001], -signal[30_001:]]})
    np.testing.assert_array_equal(
        tisim.simulate(changed, "outage", "dmd_smv", seed=1).rendered("robot")[:30_000], whole[:30_000]
    )


@pytest.mark.parametrize(
    ("name", "pinned"),
    [
        ("dmd", [-0.992, -0.0306, 0.0009, -0.9498, 0.1604, 0.0043, -0.5974, 0.4154, -0.0025]),
        ("mixture", [-0.992, -0.0309, 0.001, -0.9496, 0.1619, 0.0049, -0.5954, 0.4207, 0.0026]),
    ],
)
def test_a_folder_of_format_2_keeps_its_forecasts(name, pinned):
    """With the same weights, a change here means that the inputs have changed, which needs a new format."""
    t = np.arange(6000.0)
    pos = np.sin(t / 90 + np.sin(t / 700))
    history = np.stack([pos, 50 * np.gradient(pos), np.maximum(pos, 0) ** 2], axis=1)[..., None]
    history += np.random.RandomState(0).normal(0, 0.01, history.shape)
    future = tisim.load_predictor(name, device="cpu").forecast(history, 100)
    assert future[[5, 40, 99]].ravel() == pytest.approx(pinned, abs=3e-4)
