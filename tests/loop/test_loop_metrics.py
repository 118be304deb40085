import numpy as np
import pytest

from tisim.core.errors import InputError
from tisim.core.trace import FORCE, POS, Trace
from tisim.traces.load import load_trace


def recording(position, force=0.0, rate=500, **fields):
    """A trace from the human's positions (samples, axes) and the robot's forces."""
    human, robot = np.zeros((2, len(position), 3, position.shape[1]))
    human[:, POS], robot[:, FORCE] = position, force
    return Trace("recording", rate, {"human": human, "robot": robot}, **fields)


WAVE = 0.01 * np.cos(np.linspace(0, 4 * np.pi, 2001))[:, None]


def test_a_slow_press_gives_the_figures_of_springs_in_series(run):
    frictionless = {"device_friction": 0, "follower_friction": 0, "force_noise": 0}
    ramp = recording(np.minimum(np.linspace(0, 0.06, 10_000), 0.05)[:, None])
    row = run(trace=ramp, wall_position=0.04, **frictionless).metrics.iloc[1]
    force = 0.01 / (1 / 400 + 1 / 1500 + 1 / 3000)
    assert row["peak_force_n"] == pytest.approx(force, rel=0.02)
    assert row["penetration_mm"] == pytest.approx(force / 3, rel=0.02)
    assert row["displayed_stiffness_n_per_m"] == pytest.approx(1000, rel=0.02)


def test_in_free_motion_the_tool_lags_by_its_speed_times_the_delay(run):
    ramp = recording(np.linspace(0, 0.5, 10_000)[:, None], rate=1000)
    metrics = run("link.delay=41ms", trace=ramp, wall_position=-1).metrics
    assert metrics["position_error_mm"][0] == pytest.approx(0.05 * 40, abs=0.05)
    assert metrics["displayed_stiffness_n_per_m"].isna().all()


def test_a_delayed_spring_injects_its_stiffness_times_the_delay_times_the_squared_speed(run):
    smooth = {"device_friction": 0, "follower_friction": 0, "wall_damping": 0, "drag": 0, "encoder_step": 0}
    near, far = (
        run(f"link.delay={ms}ms", trace=recording(WAVE, rate=1000), wall_pulls=True, **smooth)
        for ms in (1, 6)
    )
    squared_speed = np.square(far.trace.signals["human"][:, 1]).sum() / 1000
    extra = far.metrics["injected_energy_j"][0] - near.metrics["injected_energy_j"][0]
    assert extra == pytest.approx(1000 * 0.010 * squared_speed, rel=0.1)


@pytest.mark.parametrize("side", [-1, 1])
def test_the_wall_stands_a_fifth_into_the_travel_where_the_recording_pushed(run, side):
    trace = recording(np.hstack([5 * WAVE, WAVE]), np.hstack([0 * WAVE, side * WAVE > 0.008]))
    result = run(trace=trace)
    assert result.wall == (1, pytest.approx(side * 0.006), side)
    assert result.provenance["trace_sha256"] == trace.digest
    assert "both sides are simulated" in result.provenance["notes"][-1]


def test_a_recording_that_starts_inside_the_wall_is_eased_in(run):
    metrics = run(trace=recording(-WAVE), wall_stiffness=1e6, wall_damping=100).metrics
    assert metrics["penetration_mm"][0] < 0.05
    assert metrics["stable"].all()


def test_a_hole_in_a_recording_is_bridged_and_not_scored(run):
    position = WAVE.copy()
    position[200:300] = position[199]
    result = run(trace=recording(position, holes=np.array([[200, 300]])))
    assert result.metrics["ticks"].tolist() == [1901, 1901]
    assert np.abs(result.trace.signals["human"][:, 1]).max() < 0.05


@pytest.mark.parametrize(
    ("trace", "loop", "cause"),
    [
        (recording(1000 * WAVE), {}, "metres"),
        (recording(0 * WAVE, absent=frozenset({"human_pos_x"})), {}, "needs the human's positions"),
        (recording(WAVE), {"wall_axis": "z"}, "loop.wall_axis"),
        (recording(WAVE), {"tempo": 2}, "loop.tempo"),
    ],
)
def test_a_recording_that_cannot_drive_the_loop_is_refused(run, trace, loop, cause):
    with pytest.raises(InputError, match=cause):
        run(trace=trace, **loop)


def test_real_recordings_are_stable_on_the_ideal_link(run, shared_data):
    for clip in sorted((shared_data / "lever/train").glob("*rigid.csv")):
        row = run(trace=load_trace(clip)).metrics.iloc[0]
        assert row["stable"]
        assert 800 < row["displayed_stiffness_n_per_m"] < 2000
