import numpy as np
import pytest

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.trace import FORCE, POS
from tisim.plant.settings import PlantSettings
from tisim.predictors.load import load_predictor
from tisim.simulation.simulate import simulate
from tisim.traces.generate import generate


def taught(position, force):
    """The predictor after one-axis samples have arrived, as a function from local position to its force."""
    predictor = load_predictor("model_mediated", "robot")
    predictor.connect(PlantSettings(follower_stiffness=1000))
    arrived = np.zeros((len(position), 3, 1))
    arrived[:, POS, 0], arrived[:, FORCE, 0] = position, force
    predictor.mediate(arrived, arrived[0])
    return lambda x: predictor.mediate(arrived[:0], np.array([[x], [0.0], [0.0]]))


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("stiffness", [250, 4000, 1e7])
def test_it_renders_the_wall_in_series_with_the_servo(side, stiffness):
    force = np.linspace(0, 10, 1000)
    sample_at = taught(0.3 + side * force / stiffness, -side * force)
    assert sample_at(0.3 + side * 0.01)[FORCE] == pytest.approx(
        -side * 0.01 / (1 / stiffness + 1e-3), rel=0.01
    )
    assert sample_at(0.3 - side * 0.01)[FORCE] == 0


def test_a_brief_jolt_is_not_taken_for_a_wall():
    assert taught(np.zeros(100), 5.0 * (np.arange(100) < 15))(0.0) is None


@pytest.mark.parametrize("task", ["tap_and_hold", "dragging"])
def test_it_stays_stable_and_stiff_at_a_delay_that_hold_does_not_survive(run, task):
    hold, model = (run("link.delay=40ms", name, task).metrics.iloc[0] for name in ("hold", "model_mediated"))
    assert (hold["stable"], model["stable"]) == (False, True)
    assert model["displayed_stiffness_n_per_m"] == pytest.approx(1000, rel=0.15)
    assert model["force_error_n"] < hold["force_error_n"] / 3


def test_it_is_refused_in_replay():
    with pytest.raises(InputError, match="needs mode=closed_loop"):
        simulate(generate("tapping", SECOND, 0), "ideal", "model_mediated")
    with pytest.raises(InputError, match="needs mode=closed_loop"):
        load_predictor("model_mediated").forecast(np.zeros((10, 3, 1)), 5)
