"""Later samples correct a forecast."""

import numpy as np
import pytest
from scipy.signal import lfilter

import tisim
from tisim.endpoints.conditioning import _conditional_mean

BUFFERED = tisim.load_scenario("bursty", ["deadline=30ms"])


class Still:
    def forecast(self, history, steps):
        return np.repeat(history[..., -1:, :, :], steps, axis=-3)


def trace_of(signal):
    signal = np.tile(signal[:, None, None], (1, 3, 1))
    return tisim.Trace("made up", 1000, {"human": signal, "robot": signal}, generated=True)


def psnr(trace, predictor, **options):
    return (
        tisim.simulate(trace, BUFFERED, tisim.load_predictor(predictor, **options)).metrics["psnr_db"].mean()
    )


def test_the_correction_is_the_conditional_mean_of_a_gaussian():
    rng, ages = np.random.default_rng(0), np.array([7, 8, 11])
    response, errors = np.r_[1, rng.normal(size=11)], rng.normal(size=3)
    factor = np.array([[response[i - j] if i >= j else 0 for j in range(12)] for i in range(12)])
    covariance = factor @ factor.T
    weights = np.linalg.solve(covariance[np.ix_(ages - 1, ages - 1)], errors)
    mean, square = _conditional_mean(response, 4, ages, errors, np.empty((5, 3)))
    assert (mean, square) == pytest.approx((covariance[3, ages - 1] @ weights, errors @ weights / 3))


def test_on_a_random_walk_it_finds_the_line_which_is_the_best_there_is():
    trace = trace_of(np.random.default_rng(0).normal(size=20_000).cumsum())
    assert psnr(trace, Still(), later_samples=True) == pytest.approx(psnr(trace, "interpolate"), abs=0.3)
    assert psnr(trace, Still()) == psnr(trace, "hold") < psnr(trace, "interpolate") - 3


def test_on_a_vibration_it_beats_both_the_forecast_and_the_line():
    noise = np.random.default_rng(0).normal(size=20_000)
    trace = trace_of(lfilter([1], [1, -2 * 0.98 * np.cos(0.5), 0.98**2], noise))
    assert psnr(trace, "ar", later_samples=True) > 2 + max(psnr(trace, "ar"), psnr(trace, "interpolate"))


def test_a_step_out_of_a_constant_is_crossed_by_the_line():
    trace = trace_of(np.where(np.arange(400) >= 305, 1.0, 0.0))
    scenario = tisim.load_scenario("ideal", ["deadline=30ms", "link.outages=[{start:301ms,duration:9ms}]"])
    result = tisim.simulate(trace, scenario, tisim.load_predictor("ar", later_samples=True))
    np.testing.assert_allclose(result.rendered("human")[300:311, 0, 0], np.linspace(0, 1, 11))


def test_the_results_say_which_predictor_used_them():
    trace = trace_of(np.arange(100.0))
    used = {
        wanted: tisim.simulate(trace, BUFFERED, tisim.load_predictor("linear", later_samples=wanted))
        for wanted in (False, True)
    }
    assert [result.metrics["uses_later_samples"].all() for result in used.values()] == [False, True]
    with pytest.raises(tisim.InputError, match="later_samples: must be true or false"):
        tisim.load_predictor("ar", later_samples="often")
