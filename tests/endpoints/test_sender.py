import numpy as np
import pytest

import tisim
from tisim.endpoints.sender import Deadband


def test_the_deadband_sends_what_differs_enough_from_the_last_sample_sent():
    values = np.ones((6, 3, 2))
    values[:, 2] = [[3, 4], [3.4, 4], [3, 4.4], [3.4, 4.4], [3.4, 4.9], [0, 0]]
    assert Deadband(0.1, 100, [np.arange(2)]).select(values).tolist() == [1, 0, 0, 1, 0, 1]


def test_a_rotation_is_not_hidden_behind_a_large_translation():
    values = np.tile([100.0, 1.0], (2, 3, 1))
    values[1, 0, 1] = 2
    assert Deadband(0.1, 100, [np.array([0]), np.array([1])]).select(values).all()


def test_a_heartbeat_ends_every_silence_whatever_the_blocks():
    sender, still = Deadband(0.1, 3, [np.arange(1)]), np.ones((8, 3, 1))
    assert [*sender.select(still[:2]), *sender.select(still[2:])] == [1, 0, 0, 1, 0, 0, 1, 0]


def test_on_a_perfect_link_no_predictor_leaves_the_band():
    trace = tisim.load_trace("generated/tapping", duration="2s")
    scenario = tisim.load_scenario("ideal", ["transport.deadband=10%"])
    hold, forecast = (tisim.simulate(trace, scenario, name) for name in ("hold", "dmd_smv"))
    assert (hold.metrics["withheld_rate"] > 0).all()
    assert hold.samples.equals(forecast.samples)


def run(predictor, *keys, base="ideal", seconds=3, **options):
    trace = tisim.load_trace("generated/tapping", duration=f"{seconds}s", seed=3)
    scenario = tisim.load_scenario(base, ["transport.predictive=true", *keys])
    return tisim.simulate(trace, scenario, predictor, device="cpu", **options)


@pytest.mark.parametrize("mode", ["replay", "closed_loop"])
@pytest.mark.parametrize("keys", [[], ["link.delay=4ms", "link.jitter=3ms", "deadline=7ms"]], ids=str)
@pytest.mark.parametrize("predictor", ["hold", "interpolate", "ar", "dmd_smv"])
def test_while_packets_are_on_time_a_predictive_sender_leaves_no_perceptible_miss(predictor, keys, mode):
    metrics = run(predictor, *keys, seconds=1.5, mode=mode).metrics
    assert (metrics["perceptible_miss_rate"] == 0).all()
    assert (metrics["packets_per_s"] < 600).all()


def test_a_better_predictor_and_a_wider_threshold_each_save_packets():
    hold, ours = (run(name).metrics["packets_per_s"] for name in ("hold", "dmd_smv"))
    assert (ours < hold).all()
    wide = run("hold", "transport.threshold=2")
    assert (wide.metrics["packets_per_s"] < hold).all()


def test_the_senders_threshold_changes_what_is_sent_and_not_what_is_perceptible():
    own, both = run("hold", "transport.threshold=2"), run("hold", perception={"weber": "20%", "floor": "4%"})
    assert own.samples.equals(both.samples)
    assert (own.metrics["perceptible_miss_rate"] > 0).all()


def test_it_sends_exactly_when_holding_would_be_wrong_or_a_heartbeat_is_due():
    signal = np.zeros((12, 3, 1))
    signal[:, 2, 0] = [10, 10, 10.9, 11.2, 11.2, 11.2, 11.2, 11.2, 11.2, 0, 0.1, 0.5]
    scenario = tisim.load_scenario("ideal", ["transport.predictive=true", "transport.heartbeat=4ms"])
    trace, fixed = tisim.Trace("steps", 1000, {"human": signal}), {"range": {"force": 10}}
    samples = tisim.simulate(trace, scenario, "hold", metrics=fixed).samples
    assert samples.query("status == 'on_time'")["tick"].tolist() == [0, 3, 7, 9, 11]


@pytest.mark.parametrize("predictor", ["hold", "dmd_smv"])
def test_its_choices_use_only_the_past(predictor):
    whole, start = (run(predictor, seconds=seconds).samples.query("tick < 1000") for seconds in (3, 1))
    np.testing.assert_array_equal(whole["status"], start["status"])


@pytest.mark.parametrize("predictor", ["hold", "ar", "dmd_smv"])
def test_after_an_outage_both_ends_are_in_step_again_within_a_second_and_a_half(predictor):
    clean, cut = run(predictor), run(predictor, "link.outages=[{start:1s,duration:200ms}]")
    for stream in ("human", "robot"):
        differs = np.flatnonzero((clean.rendered(stream) != cut.rendered(stream)).any(axis=(1, 2)))
        assert differs[0] >= 1000 and differs[-1] < 2700


def test_a_bundle_leaves_with_its_last_sample_and_adds_only_its_samples_bytes():
    trace = tisim.load_trace("generated/tapping", duration="10ms")
    result = tisim.simulate(trace, tisim.load_scenario("ideal", ["transport.bundle=4"]), "linear")
    human = result.samples.query("stream == 'human'")
    assert human["delay_ms"].tolist() == [3, 2, 1, 0, 3, 2, 1, 0, 1, 0]
    assert human["source"].tolist()[4:8] == ["forecast", "forecast", "packet", "packet"]
    assert result.metrics.at[0, "packets_per_s"] == 300
    assert result.metrics.at[0, "bytes_per_s"] == 100 * (3 * 100 + 7 * 9 * 4)


@pytest.mark.parametrize("other", ["deadband=10%", "bundle=2"])
def test_two_ways_of_sending_are_refused(other):
    with pytest.raises(tisim.InputError, match="cannot be combined"):
        run("hold", f"transport.{other}")
