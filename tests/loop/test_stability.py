import numpy as np
import pytest

from tisim.core.trace import Trace
from tisim.plant.passivity import Arrivals, PassivityControl
from tisim.plant.settings import PlantSettings
from tisim.plant.stability import delay_margin_s
from tisim.simulation.loop_result import injected_energy, travel_ratio
from tisim.traces.generate import task_plant

LINEAR = {
    "wall_pulls": True,
    "force_limit": None,
    "follower_force_limit": None,
} | dict.fromkeys(
    ["device_friction", "follower_friction", "wall_friction", "wall_roughness", "encoder_step"], 0
)


def test_the_delay_margin_of_a_delayed_spring_is_the_textbook_one():
    """m s^2 + b s + k + K exp(-s T) = 0 has a root at s = j w when these two conditions hold."""
    m, b, k, wall, omega = 0.5, 25, 400, 1000, np.linspace(1, 200, 100_000)
    crossover = omega[np.abs(np.hypot(k - m * omega**2, b * omega) - wall).argmin()]
    expected = np.arctan2(b * crossover, m * crossover**2 - k) / crossover
    rigid = {"follower_stiffness": 1e7, "follower_mass": 0.01, "tool_mass": 0, "drag": 0, "wall_damping": 0}
    plant = PlantSettings(**rigid, wall_stiffness=wall, velocity_filter_hz=None, force_filter_hz=None)
    assert delay_margin_s(plant, rate=1e6) == pytest.approx(expected, rel=0.01)


PLANTS = [{"wall_stiffness": 1000}, {}, {"wall_stiffness": 30_000}, {"hand_mass": 1, "hand_damping": 30}]


def delays_around_the_margin_ms(plant):
    """Whole milliseconds each way, within 10% below and above the characteristic equation's boundary."""
    margin_ms = 1e3 * delay_margin_s(PlantSettings(**plant)) / 2
    return np.ceil(0.9 * margin_ms), np.floor(1.1 * margin_ms)


@pytest.mark.parametrize("plant", PLANTS)
def test_the_linear_loop_turns_unstable_where_its_characteristic_equation_says(run, plant):
    verdicts = [
        run(f"link.delay={ms}ms", trace="tap_and_hold_slow", seconds=30, **LINEAR, **plant).metrics["stable"][
            0
        ]
        for ms in delays_around_the_margin_ms(plant)
    ]
    assert verdicts == [True, False]


@pytest.mark.parametrize("plant", [{"wall_stiffness": 700}, *PLANTS])
def test_ringing_decays_below_the_margin_and_grows_above_it(run, plant):
    nudge = np.zeros((5000, 3, 1))
    nudge[100:, 0] = 1e-4
    trace = Trace("nudge", 1000, {"human": nudge, "robot": nudge})
    for ms, grows in zip(delays_around_the_margin_ms(plant), (False, True), strict=True):
        result = run(f"link.delay={ms}ms", trace=trace, force_noise=0, **LINEAR, **plant)
        early, late = np.abs(result.trace.signals["human"][1000:, 1]).reshape(2, -1).max(axis=1)
        assert (late > early) == grows


@pytest.mark.parametrize("predictor", ["hold", "linear"])
def test_a_run_that_blows_up_has_finite_figures(run, predictor):
    metrics = run("link.delay=40ms", predictor, seconds=15, **LINEAR, force_gain=10).metrics
    assert not metrics["stable"].any()
    assert np.isfinite(metrics.select_dtypes("number")).all(axis=None)


@pytest.mark.parametrize("delay_ms", [30, 100, 200])
def test_passivity_control_steadies_an_unstable_loop(run, delay_ms):
    free, guarded = (run(f"link.delay={delay_ms}ms", passivity=on).metrics.iloc[0] for on in (False, True))
    assert (free["stable"], guarded["stable"]) == (False, True)
    assert free["injected_energy_j"] > 0.5 > 0 > guarded["injected_energy_j"]
    assert guarded["displayed_stiffness_n_per_m"] > 100


@pytest.mark.parametrize("predictor", ["linear", "kalman", "model_mediated"])
def test_passivity_control_holds_with_any_predictor_under_loss(run, predictor):
    metrics = run("link.delay=40ms link.loss=20% link.burst=50", predictor, seconds=3, passivity=True).metrics
    assert (metrics["injected_energy_j"] < 0).all()


@pytest.mark.parametrize("task", ["tap_and_hold", "tapping", "dragging"])
def test_the_guarded_link_is_passive_at_every_instant(task):
    arrivals = Arrivals((np.arange(6000, dtype=np.int32),) * 2, np.zeros(6000, np.int8))
    for lag in (1, 2, 5, 10, 20, 50, 100, 150, 200):
        plant = task_plant(task, 6000, lag, PlantSettings(wall_stiffness=20_000))
        control = PassivityControl(plant, 0.02, arrivals)
        control.advance(6000, plant.signals, lag)
        assert injected_energy(plant.signals, control.applied).cumsum().max() < 1e-5


@pytest.mark.parametrize("predictor", ["linear", "dmd_smv"])
def test_passivity_control_keeps_a_jittery_forecast_from_shaking_the_tool(run, predictor):
    assert run("link.delay=100ms", predictor, seconds=4, passivity=True).metrics["stable"].all()


def test_a_coarse_encoder_does_not_leak_energy_past_passivity_control(run):
    metrics = run("link.delay=30ms", seconds=2, passivity=True, encoder_step=5e-4, reach=0.003).metrics
    assert metrics["injected_energy_j"][0] <= 0


def test_passivity_control_leaves_a_good_link_nearly_as_stiff(run):
    free, guarded = (run(passivity=on).metrics["displayed_stiffness_n_per_m"][0] for on in (False, True))
    assert guarded == pytest.approx(free, rel=0.05)


def test_the_travel_ratio_counts_oscillation_but_not_lag():
    time = np.arange(10_000)[:, None] / 1000
    aim, late = (0.02 * np.sin(2 * np.pi * (time - delay)) for delay in (0, 0.3))
    assert travel_ratio(np.stack([aim, late]), aim, 1000) == pytest.approx(1, rel=1e-3)
    assert travel_ratio(np.stack([0.006 * np.sin(20 * np.pi * time), aim]), aim, 1000) == pytest.approx(
        3, rel=1e-2
    )
