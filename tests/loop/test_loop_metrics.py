import numpy as np
import pandas as pd
import pytest

from tisim.core.errors import InputError
from tisim.core.trace import FORCE, POS, QUANTITIES, Trace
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
def test_the_wall_stands_where_the_recorded_force_sets_in(run, side):
    trace = recording(np.hstack([5 * WAVE, WAVE]), np.hstack([0 * WAVE, side * WAVE > 0.008]))
    result = run(trace=trace)
    assert result.wall == (1, pytest.approx(side * 0.008, rel=0.05), side)
    assert result.provenance["trace_sha256"] == trace.digest
    assert "both sides are simulated" in result.provenance["notes"][-1]


def presses(newtons, rate=1000):
    """Three presses of a second on a rigid wall at 0, which the recorded hand does not enter."""
    phase = -np.cos(np.linspace(0, 6 * np.pi, 6 * rate))[:, None]
    return np.minimum(0.005 * phase, 0), newtons * np.tanh(4 * np.maximum(phase, 0))


@pytest.mark.parametrize(("newtons", "rate"), [(1, 1000), (15, 200), (15, 4000), (120, 1000)])
def test_the_tool_presses_as_hard_as_the_recording_and_so_has_a_delay_limit(run, newtons, rate):
    trace = recording(*presses(newtons, rate), rate=rate)
    near, far = (run(f"link.delay={ms}ms", trace=trace).metrics.iloc[0] for ms in (1, 40))
    assert near["peak_force_n"] == pytest.approx(newtons, rel=0.2)
    assert (near["stable"], far["stable"]) == (True, False)


def test_a_glitch_in_the_recorded_force_sets_no_press(run):
    position, force = presses(5)
    force[1000] = 500
    assert run(trace=recording(position, force, 1000)).metrics["peak_force_n"][0] < 6


def test_a_force_limit_that_was_set_is_kept(run):
    trace = recording(*presses(120), rate=1000)
    assert run(trace=trace, follower_force_limit=40).metrics["peak_force_n"][0] < 60


def test_recorded_free_motion_meets_no_wall_and_has_no_verdict(run):
    metrics = run(trace=recording(WAVE, 0.2 + 10 * WAVE)).metrics
    assert metrics["penetration_mm"][0] == 0 and metrics["stable"].isna().all()


def test_a_one_sided_log_presses_with_the_humans_force(run):
    trace = recording(presses(8)[0], rate=1000, absent=frozenset(f"robot_{q}_x" for q in QUANTITIES))
    trace.signals["human"][:, FORCE] = presses(8)[1]
    assert run(trace=trace).metrics["peak_force_n"].tolist() == pytest.approx([8, 8], rel=0.2)


def test_rotations_and_further_axes_leave_the_loops_figures_alone(run):
    position, force = presses(8)
    axes = (*(str(joint) for joint in range(1, 14)), "rx", "ry", "rz")
    positions, forces = np.zeros((2, len(position), 16))
    positions[:, 11:12], forces[:, 11:12] = position, force
    positions[:, 13:], forces[:, 13:] = np.linspace(0, 20, len(position))[:, None] ** 2 / 20, 3 * force
    quiet = {"force_noise": 0, "wall_roughness": 0}
    wide = run("link.delay=9ms", trace=recording(positions, forces, 1000, axes=axes), wall_axis=12, **quiet)
    plain = run("link.delay=9ms", trace=recording(position, force, 1000), **quiet)
    columns = ["position_error_mm", "force_error_n", "peak_force_n", "travel_ratio", "stable"]
    pd.testing.assert_frame_equal(wide.metrics[columns], plain.metrics[columns])
    assert "rotations" in " ".join(wide.provenance["notes"])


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


def test_real_contact_is_matched_and_is_stable_only_on_a_good_link(run, shared_data):
    for clip in sorted(shared_data.glob("lever/*/*rigid.csv")):
        trace = load_trace(clip)
        row = run(trace=trace).metrics.iloc[0]
        assert row["stable"]
        assert not run("link.delay=80ms", trace=trace).metrics["stable"].any()
        assert 0.5 < row["peak_force_n"] / np.abs(trace.signals["robot"][:, FORCE]).max() < 2
        assert 800 < row["displayed_stiffness_n_per_m"] < 2000
