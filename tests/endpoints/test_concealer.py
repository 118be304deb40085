import pickle
import tracemalloc

import numpy as np
import pytest

import tisim
from tisim.predictors.config import predictor_names

ROUGH = ["link.delay=4ms", "link.jitter=4ms", "link.loss=10%", "link.burst=6", "deadline=6ms"]
ROUGH += ["link.outages=[{start: 1200ms, duration: 130ms}]"]
SAMPLE = np.arange(6.0).reshape(3, 2)


@pytest.fixture(scope="module")
def trace():
    return tisim.load_trace("generated/tapping", duration="2500ms", seed=7)


def conceal(result, concealer):
    """What `concealer` renders of the robot's stream, given the packets as they arrived in `result`."""
    rows, signal = result.samples.query("stream == 'robot'"), result.trace.signals["robot"]
    sent = rows[rows["status"] != "withheld"]
    sent = sent.assign(previous=sent["tick"].shift(fill_value=-1), time=sent["tick"] + sent["delay_ms"])
    packets = sent.dropna(subset="time").sort_values("time")[["time", "tick", "previous"]].to_numpy().tolist()
    concealer.push(0, signal[0])
    for tick in range(len(signal)):
        while packets and packets[0][0] <= tick + result.scenario.deadline / 1e6:
            _, arrived, previous = map(int, packets.pop(0))
            concealer.push(arrived, signal[arrived], previous)
        yield concealer.render(tick)


@pytest.mark.parametrize(
    "keys",
    [[], ["transport.deadband=30%", "transport.heartbeat=9ms"], ["transport.predictive=true"]],
    ids=str,
)
@pytest.mark.parametrize("name", sorted(set(predictor_names()) - {"model_mediated"}))
def test_it_renders_what_simulate_does_on_lossy_late_and_reordered_arrivals(trace, name, keys):
    scenario = tisim.load_scenario("ideal", ROUGH + keys)
    result = tisim.simulate(trace, scenario, name, seed=3, device="cpu")
    concealer = tisim.Concealer(name, "robot", device="cpu", scenario=scenario)
    np.testing.assert_array_equal(list(conceal(result, concealer)), result.rendered("robot"))


def test_forgetting_changes_nothing_even_across_an_outage_longer_than_the_window(trace):
    keys = [*ROUGH[:-1], "link.outages=[{start: 700ms, duration: 900ms}]"]
    result = tisim.simulate(trace, tisim.load_scenario("ideal", keys), "linear", block=10**6)
    concealer = tisim.Concealer("linear")
    np.testing.assert_array_equal(list(conceal(result, concealer)), result.rendered("robot"))
    assert len(concealer.receiver.history.log) < 400


@pytest.mark.parametrize(("pushes", "renders"), [(True, True), (False, True), (True, False)])
def test_its_memory_is_flat(monkeypatch, pushes, renders):
    monkeypatch.setattr("tisim.endpoints.concealer.MOST_UNRENDERED", 300)
    concealer, used = tisim.Concealer("linear"), []
    concealer.push(0, SAMPLE)
    for tick in range(1, 6000):
        if tick == 2000:
            tracemalloc.start()
        if pushes and tick % 50:
            concealer.push(tick, SAMPLE)
        if renders:
            concealer.render(tick)
        if tick in (3000, 5999):
            used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[1] < used[0] + 20_000


@pytest.mark.parametrize(
    ("tick", "sample", "cause"),
    [
        (6, SAMPLE.T, r"shape must be \(3, 2\)"),
        (6, SAMPLE * np.nan, "NaN"),
        (6, SAMPLE * 1j, "complex"),
        (6, "text", "real numbers"),
        (10**12, SAMPLE, "600 s after the latest"),
        (-1, SAMPLE, "negative"),
        (6.5, SAMPLE, "whole number"),
    ],
)
def test_a_bad_push_is_refused_and_changes_nothing(tick, sample, cause):
    concealer = tisim.Concealer("linear", span=1)
    for good in range(6):
        concealer.push(good, SAMPLE * good)
    with pytest.raises(tisim.InputError, match=cause):
        concealer.push(tick, sample)
    np.testing.assert_array_equal(concealer.render(7), SAMPLE * 7)
    assert concealer.source == "forecast"


def test_a_bad_render_is_refused_and_changes_nothing():
    concealer = tisim.Concealer("hold")
    with pytest.raises(tisim.InputError, match="no sample has been pushed"):
        concealer.render(0)
    concealer.push(3, SAMPLE)
    np.testing.assert_array_equal(concealer.render(2), SAMPLE)
    for tick, cause in ((1, "has passed"), (10**9, "600 s after")):
        with pytest.raises(tisim.InputError, match=cause):
            concealer.render(tick)
    np.testing.assert_array_equal(concealer.render(3), SAMPLE)


def test_the_latest_tick_may_be_asked_for_again_once_its_packet_has_come():
    concealer, sample = tisim.Concealer("hold"), SAMPLE.copy()
    concealer.push(0, sample)
    sample += 1  # the caller's buffer is its own again
    assert concealer.render(1)[0, 0] == concealer.render(1)[0, 0] == 0
    concealer.push(1, sample)
    assert (concealer.render(1)[0, 0], concealer.source) == (1, "packet")


def test_an_overdue_heartbeat_tells_an_outage_from_silence():
    scenario = tisim.load_scenario("ideal", ["transport.predictive=true", "transport.heartbeat=3ms"])
    concealer, overdue = tisim.Concealer("hold", scenario=scenario), []
    concealer.push(0, SAMPLE)
    for tick in range(5):
        concealer.render(tick)
        overdue.append(concealer.overdue)
    assert overdue == [False, False, False, True, True]


def test_a_fit_that_raised_is_tried_again():
    class Fickle(tisim.Predictor):
        update_interval, calls = 100, 0

        def fit(self, window):
            self.calls += 1
            if self.calls == 1:
                raise RuntimeError("not yet")
            return 7.0

        def predict(self, windows, fits):
            return np.full((1, self.horizon, 3, 1), fits[0])

    concealer = tisim.Concealer(Fickle())
    concealer.push(0, np.zeros((3, 1)))
    with pytest.raises(tisim.InputError, match="no tick has been rendered"):
        _ = concealer.source
    with pytest.raises(tisim.InputError, match="RuntimeError: not yet"):
        concealer.render(1)
    assert (concealer.render(1) == 7).all()


def test_a_pickled_concealer_goes_on_as_the_original_does():
    samples = tisim.load_trace("generated/tapping", duration="600ms").signals["robot"]
    concealers = [tisim.Concealer("dmd_smv", "robot")]
    for tick, sample in enumerate(samples):
        if tick == 290:
            concealers.append(pickle.loads(pickle.dumps(concealers[0])))
        for concealer in concealers if tick % 100 < 70 else []:
            concealer.push(tick, sample)
        np.testing.assert_array_equal(concealers[0].render(tick), concealers[-1].render(tick))
