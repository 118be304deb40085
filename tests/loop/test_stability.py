import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tisim.core.trace import Trace
from tisim.metrics.loop import injected_energy, travel_ratio
from tisim.metrics.ringing import Press, ringing_pole
from tisim.plant.passivity import Arrivals, PassivityControl
from tisim.plant.settings import PlantSettings
from tisim.plant.stability import delay_margin_s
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


PLANTS = [{"wall_stiffness": wall} for wall in (700, 1000, 3000, 10_000, 30_000)]
PLANTS.append({"hand_mass": 1, "hand_damping": 30})


def delays_around_the_margin_ms(plant):
    """Whole milliseconds each way, within 10% below and above the characteristic equation's boundary."""
    margin_ms = 1e3 * delay_margin_s(PlantSettings(**plant)) / 2
    return np.ceil(0.9 * margin_ms), np.floor(1.1 * margin_ms)


def verdict(result):
    stable = result.metrics["stable"][0]
    return None if pd.isna(stable) else bool(stable)


@pytest.mark.parametrize("seconds", [10, 30])
@pytest.mark.parametrize("plant", PLANTS)
def test_the_linear_loop_turns_unstable_where_its_characteristic_equation_says(run, plant, seconds):
    below, above = delays_around_the_margin_ms(plant)
    delays = (below // 2, below, above, 2 * above, 4 * above)
    verdicts = [verdict(run(f"link.delay={ms}ms", seconds=seconds, **LINEAR, **plant)) for ms in delays]
    assert verdicts == [True, True, False, False, False]


def test_ringing_that_decays_on_a_soft_wall_is_stable_however_far_it_travels(run):
    row = run("link.delay=54ms", seconds=10, wall_stiffness=700).metrics.iloc[0]
    assert row["travel_ratio"] > 1.5 and row["ringing_growth_per_s"] < -0.5 and row["stable"]


@pytest.mark.parametrize("delay_ms", [20, 30, 50, 100, 200])
def test_a_tool_that_keeps_bouncing_is_unstable_though_the_bounces_do_not_grow(run, delay_ms):
    assert verdict(run(f"link.delay={delay_ms}ms", seconds=10)) is False


@pytest.mark.parametrize(
    ("link", "options"),
    [
        ("link.loss=100%", {}),
        ("backward.loss=100%", {"wall_stiffness": 700}),
        ("forward.loss=100%", {"wall_pulls": True}),
        ("link.delay=5ms", {"trace": "free_motion"}),
        ("link.delay=5ms", {"wall_stiffness": 0}),
        ("link.delay=3s", {}),
    ],
)
def test_a_loop_that_never_closes_through_the_wall_has_no_verdict(run, link, options):
    assert verdict(run(link, **options)) is None


@pytest.mark.parametrize("growth", [-2.0, -0.3, 0.4])
def test_the_growth_of_a_driven_oscillator_is_recovered(growth):
    pole, aim = growth + 40j, np.random.default_rng(0).normal(size=300).cumsum().repeat(20)
    handle = lfilter([1], np.poly(np.exp(np.array([pole, pole.conjugate()]) / 1000)).real, aim)
    always = np.ones(len(aim), bool)
    press = Press(handle, aim, always, ~always, True, 2 * always, 1000.0)
    assert ringing_pole(press, 2) == pytest.approx(pole, abs=0.01)


@pytest.mark.parametrize("plant", PLANTS)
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
    figures = metrics.select_dtypes("number").drop(columns="phase")  # which a link without outages lacks
    assert np.isfinite(figures).all(axis=None)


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
