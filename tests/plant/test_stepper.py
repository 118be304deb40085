import numpy as np
import pytest

from tisim.core.errors import InputError
from tisim.core.trace import FORCE, POS, VEL
from tisim.metrics.loop import travel_ratio
from tisim.plant.operator import intended_path
from tisim.plant.settings import LoopSettings, PlantSettings
from tisim.plant.stepper import HUMAN, ROBOT, Plant, Wall
from tisim.traces.generate import TASKS, random_plant, task_plant

CLEAN = {"device_friction": 0, "follower_friction": 0, "encoder_step": 0, "force_noise": 0}


def pressed(depth, rate=1000, side=-1, **settings):
    """The last samples (2, 3) of a one-axis plant whose operator aims `depth` behind the wall."""
    path = side * np.minimum(np.arange(3 * rate) / rate, 1)[:, None] * depth
    plant = Plant(PlantSettings(**CLEAN | settings), path, rate, Wall(0, 0, side), np.random.default_rng(0))
    plant.advance(len(path), plant.signals, 1)
    return plant.signals[:, -1, :, 0]


@pytest.mark.parametrize(("rate", "side", "wall"), [(1000, -1, 3000), (500, 1, 500), (4000, -1, 1e6)])
def test_at_rest_the_hand_the_servo_and_the_wall_are_springs_in_series(rate, side, wall):
    force = 0.01 / (1 / 400 + 1 / 1500 + 1 / wall)
    last = pressed(0.01, rate, side, wall_stiffness=wall, wall_damping=50)
    np.testing.assert_allclose(last[:, FORCE], [side * force, -side * force], rtol=1e-4)
    assert last[ROBOT, POS] == pytest.approx(side * force / wall, rel=1e-4)


def test_the_device_displays_no_more_than_its_limit():
    assert pressed(0.02, force_limit=2)[HUMAN, FORCE] == pytest.approx(-2)


def test_the_wall_pulls_only_when_the_tool_is_fastened():
    assert pressed(-0.01)[ROBOT, FORCE] == pytest.approx(0, abs=1e-9)
    assert pressed(-0.01, wall_pulls=True)[ROBOT, FORCE] == pytest.approx(-0.01 / 0.0035)


def test_the_handle_sticks_under_a_push_weaker_than_its_friction():
    assert pressed(-0.001, device_friction=0.5)[HUMAN, POS] == 0


def test_positions_are_whole_encoder_steps_and_velocities_add_up_to_them():
    plant = task_plant("tapping", 2000, 0, PlantSettings(encoder_step=1e-4, velocity_filter_hz=None))
    plant.advance(2000, plant.signals, 1)
    position, velocity = plant.signals[:, :, POS], plant.signals[:, :, VEL]
    np.testing.assert_allclose(position / 1e-4, np.rint(position / 1e-4), atol=1e-9)
    np.testing.assert_allclose(velocity.cumsum(axis=1) / 1000, position - position[:, :1], atol=1e-9)


def test_single_steps_give_the_same_signals_as_one_block():
    whole, stepped = (task_plant("tapping", 700, 0, PlantSettings()) for _ in range(2))
    whole.advance(700, whole.signals, 3)
    for stop in range(1, 701):
        stepped.advance(stop, stepped.signals, 3)
    np.testing.assert_array_equal(whole.signals, stepped.signals)


def test_a_rendered_sample_acts_from_lag_steps_later():
    plant = Plant(PlantSettings(**CLEAN), np.ones((20, 1)), 1000, Wall(0), np.random.default_rng(0))
    rendered = np.zeros_like(plant.signals)
    rendered[HUMAN, :, POS], rendered[ROBOT, 5, FORCE] = 1, 1
    plant.advance(20, rendered, lag=4)
    assert np.flatnonzero(plant.signals[HUMAN, :, VEL, 0])[0] == 5 + 4 + 1


def test_tremor_has_the_stated_size_and_frequency():
    settings = PlantSettings(reach=0, press_depth=0, tremor=1e-4, tremor_hz=10)
    path = intended_path("tapping", 100_000, 1000, settings, np.random.default_rng(0))
    power = (np.abs(np.fft.rfft(path, axis=0)) ** 2).sum(axis=1)
    assert path.std() == pytest.approx(1e-4, rel=0.05)
    assert power[:-1].reshape(-1, 100).sum(axis=1).argmax() in (9, 10)


def test_random_plants_follow_their_operator_without_oscillating():
    rng = np.random.default_rng(5)
    for seed in range(300):
        plant = task_plant(TASKS[seed % len(TASKS)], 6000, seed, random_plant(rng))
        plant.advance(6000, plant.signals, 1)
        assert travel_ratio(plant.signals[:, :, POS], plant.path, 1000) < 2


def test_a_plant_too_stiff_to_integrate_is_refused():
    with pytest.raises(InputError, match="too stiff"):
        task_plant("tapping", 10, 0, PlantSettings(follower_mass=0.01, wall_damping=1e4))


@pytest.mark.parametrize("values", [{"wall_stiffness": -1}, {"device_mass": 0}, {"drag": True}, {"wall": 1}])
def test_bad_settings_are_refused_by_name(values):
    with pytest.raises(InputError, match=next(iter(values))):
        LoopSettings.parse(values, "loop")
