import numpy as np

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
