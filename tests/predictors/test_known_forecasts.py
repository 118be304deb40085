import numpy as np
import pytest
from scipy.signal import lfilter

import tisim
from tisim.predictors.classical.burg import burg
from tisim.predictors.neural.features import describe
from tisim.predictors.neural.fitting import fit_window
from tisim.predictors.neural.knots import KNOTS

T = np.arange(1124.0)


def forecast(name, x):
    return tisim.load_predictor(name).forecast(np.repeat(x[:1024, None, None], 3, axis=1), 100)[:, 0, 0]


def test_hold_repeats_and_linear_continues():
    assert (forecast("hold", T) == 1023).all()
    assert forecast("linear", T) == pytest.approx(T[1024:])


def test_ar_continues_a_tone():
    assert forecast("ar", np.sin(T / 20)) == pytest.approx(np.sin(T[1024:] / 20), abs=0.02)


def test_kalman_sees_the_level_through_noise_and_follows_a_slope():
    noise = np.random.default_rng(0).normal(size=1124)
    noise[1023] = 3
    assert np.abs(forecast("kalman", noise)[:5]).max() < 0.8
    assert forecast("kalman", T)[0] == pytest.approx(1024, abs=0.1)


def test_burg_recovers_a_known_process():
    x = lfilter([1], [1, -1.5, 0.7], np.random.default_rng(0).normal(0, 2, 50_000))
    variance, _ = burg(x, weights := np.empty(2))
    assert weights == pytest.approx([-0.7, 1.5], abs=0.01)
    assert variance == pytest.approx(4, rel=0.03)


def test_analogues_continue_a_periodic_signal():
    phase = 2 * np.pi * T / 331
    signal = np.stack([np.sin(phase), np.cos(phase), np.maximum(np.sin(phase), 0) ** 2])
    window = signal[None, :, :1024].copy()
    inputs, scale = describe(window[None], [fit_window(window, np.arange(0))])
    guessed = inputs.guesses[0, :, 4:] * scale[0, :, None, None] + signal[:, 1023, None, None]
    assert np.abs(guessed - signal[:, None, 1023 + KNOTS]).max() < 0.04


def test_a_tone_lands_in_the_slot_of_its_frequency():
    window = np.tile(np.sin(2 * np.pi * 10 * T[:1024] / 1000), (1, 3, 1))
    assert (
        fit_window(window, np.arange(9)).gains[0, 0, :, 25].argmax() == 6
    )  # bin 25 is 9.8 Hz; slot 6, 9-13 Hz


@pytest.mark.parametrize("name", ["baseline", "dmd", "dmd_smv", "mixture"])
def test_the_networks_beat_hold_on_unseen_generated_tap_and_hold(name):
    trace = tisim.load_trace("generated/tap_and_hold", duration="60s", seed=11)
    ours, hold = (tisim.simulate(trace, "outage", p).metrics["psnr_db"].mean() for p in (name, "hold"))
    assert ours > hold + 4


@pytest.mark.parametrize("name", ["ar", "kalman", "dmd_smv", "mixture"])
def test_a_fit_made_on_noise_does_not_pull_a_new_level_back(name):
    x = np.random.default_rng(0).normal(0, 0.01, (1400, 3, 1)) + (np.arange(1400) > 1210)[:, None, None]
    scenario = tisim.load_scenario("ideal", ["link.outages=[{start: 1260ms, duration: 2ms}]"])
    result = tisim.simulate(tisim.Trace("contact", 1000, {"human": x, "robot": x}), scenario, name)
    assert np.abs(result.rendered("robot") - x).max() < 0.1


@pytest.mark.parametrize(("scenario", "seeds"), [("lossy", 1), ("outage", 8)])
def test_an_old_fit_costs_under_a_decibel(scenario, seeds):
    def psnr(update_interval):
        predictor = tisim.load_predictor("dmd_smv", update_interval=update_interval)
        return np.mean(
            [tisim.simulate(trace, scenario, predictor, s).metrics["psnr_db"] for s in range(seeds)]
        )

    trace = tisim.load_trace("generated/tap_and_hold", duration="20s", seed=12)
    assert psnr(100) > psnr(1) - 1
