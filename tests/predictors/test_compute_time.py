import time

import numpy as np
import pytest

import tisim
from tisim import InputError, load_predictor
from tisim.predictors import timing
from tisim.predictors.config import predictor_names


class Busy(tisim.Predictor):
    """Computes for 0.2 ms in each hook, and is kept off the processor for far longer."""

    window, horizon, memory, update_interval, compute_time = 4, 2, 500, 100, "measured"
    told = 0

    def work(self):
        start = time.thread_time_ns()
        while time.thread_time_ns() < start + 200_000:
            pass

    def remember(self, samples, first):
        assert first == self.told
        assert len(samples) <= self.memory
        self.told += len(samples)
        self.work()

    def fit(self, window):
        self.work()

    def forecast(self, history, steps):
        self.work()
        time.sleep(0.02)
        return history[:, :steps]


def test_no_predictor_is_charged_unless_asked():
    assert {load_predictor(name).compute_time for name in predictor_names()} == {0}
    assert load_predictor("ar", compute_time="2ms").compute_time == 2_000_000


def test_stored_is_the_cards_time():
    predictor = load_predictor("mixture", compute_time="stored")
    assert predictor.compute_time == predictor.card.compute_time_ns > 0
    assert load_predictor("hold", compute_time="stored").compute_time == 0
    with pytest.raises(InputError, match="ar is none; give a time, or measured"):
        load_predictor("ar", compute_time="stored")


def test_measuring_counts_the_cpu_time_of_every_hook_on_a_spare_instance(monkeypatch):
    monkeypatch.setattr(timing, "ALLOWANCE", 200_000_000)
    predictor = load_predictor(Busy())
    assert 600_000 <= predictor.compute_time < 20_000_000
    assert predictor.told == 0


def test_a_slow_model_is_called_three_times(monkeypatch):
    monkeypatch.setattr(timing, "ALLOWANCE", 1_000_000)
    predictor = Busy()
    timing.measure_compute_time(predictor)
    assert predictor.told == predictor.memory + 3 * timing.SPACING


def test_a_call_that_was_disturbed_does_not_count():
    took = np.full((timing.PASSES, timing.MOMENTS), 100)
    took[:, 0], took[1:, 1] = 300, 9000
    readings = iter(np.c_[np.zeros_like(took.ravel()), took.ravel()].ravel())
    assert timing.measure_compute_time(load_predictor("linear"), lambda: next(readings)) == 300


def test_a_predictor_of_the_closed_loop_is_measured_too():
    assert load_predictor("model_mediated", "robot", compute_time="measured").compute_time > 0
