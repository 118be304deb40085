"""Forecasts are in time, not in samples."""

import numpy as np
import pytest
from scipy.signal import resample_poly

import tisim
from tisim.predictors.rates import reduced


class Still:
    def forecast(self, history, steps):
        return np.repeat(history[..., -1:, :, :], steps, axis=-3)


def at_rate(rate, seconds=6):
    """Generated tapping, resampled."""
    trace = tisim.load_trace("generated/tapping", duration=f"{seconds}s", seed=4)
    signals = {s: resample_poly(x, rate, 1000, padtype="line") for s, x in trace.signals.items()}
    return tisim.Trace("resampled", rate, signals, generated=True)


@pytest.mark.parametrize("rate", [100, 1024, 2500, 10_000])
@pytest.mark.parametrize("predictor", ["linear", "kalman", "ar", "dmd_smv", Still()])
def test_a_forecast_covers_an_outage_of_100_ms_at_any_rate(predictor, rate):
    scenario = tisim.load_scenario("ideal", ["link.outages=[{start:500ms,duration:100ms}]"])
    metrics = tisim.simulate(at_rate(rate, 1), scenario, predictor).metrics
    assert (metrics["deadline_miss_rate"] > 0.09).all()
    assert (metrics["uncovered_rate"] == 0).all()


@pytest.mark.parametrize("rate", [2000, 10_000])
def test_the_lead_over_hold_is_that_at_1_khz(rate):
    def lead(trace):
        hold, ours = (
            tisim.simulate(trace, "outage", name).metrics["psnr_db"] for name in ("hold", "dmd_smv")
        )
        return (ours - hold).mean()

    assert lead(at_rate(rate)) == pytest.approx(lead(at_rate(1000)), abs=1)


def test_a_straight_line_is_continued_exactly_at_a_high_rate():
    line = np.arange(5003.0)[:, None, None] * np.ones((3, 2))
    future = tisim.load_predictor("linear", rate=4000).forecast(line[:4703], 300)
    np.testing.assert_allclose(future, line[4703:])


def test_blocks_change_nothing_at_a_high_rate():
    trace, scenario = at_rate(3000, 1), tisim.load_scenario("bursty", ["deadline=3ms"])
    predictor = tisim.load_predictor("dmd_smv", rate=3000, device="cpu", later_samples=True)
    small, large = (tisim.simulate(trace, scenario, predictor, block=block) for block in (37, None))
    assert small.samples.equals(large.samples)


def test_memory_is_reduced_without_losing_a_sample_between_calls():
    class Keeper(tisim.Predictor):
        fastest_rate, memory = 1000, 100

        def open(self, info):
            self.kept = []

        def remember(self, samples, first):
            self.kept += list(enumerate(samples[:, 0, 0], first))

    samples = np.arange(20.0)[:, None, None] * np.ones((3, 1))
    predictor = tisim.load_predictor(Keeper(), rate=3000)
    for first, stop in ((0, 4), (4, 5), (5, 20)):
        predictor.remember(samples[first:stop], first)
    assert (
        predictor.kept
        == list(enumerate(reduced(samples[:18], 3)[:, 0, 0]))
        == [(n, 3 * n + 1) for n in range(6)]
    )
