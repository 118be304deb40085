import numpy as np
import pytest

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.trace import FORCE, POS, STREAMS, VEL
from tisim.plant.settings import PlantSettings
from tisim.traces.generate import TASKS, generate


def contact(task, seconds=20, **settings):
    trace = generate(task, seconds * SECOND, 0, PlantSettings(**settings))
    return trace.signals["robot"][:, POS, 2] < 0


@pytest.mark.parametrize("task", TASKS)
def test_every_task_moves_all_nine_channels_of_both_sides(task):
    trace = generate(task, 5 * SECOND, 0)
    assert (trace.name, trace.generated, trace.rate, len(trace)) == (f"generated/{task}", True, 1000, 5000)
    for stream in STREAMS:
        assert (np.ptp(trace.signals[stream], axis=0) > [[1e-3], [1e-3], [0.05]]).all()


def test_the_seed_fixes_the_trace():
    first, again, other = (generate("tapping", SECOND, seed).digest for seed in (1, 1, 2))
    assert first == again != other


def test_a_longer_trace_starts_with_the_shorter_one():
    short, long = (generate("tap_and_hold", seconds * SECOND, 3) for seconds in (4, 70))
    for stream in STREAMS:
        np.testing.assert_array_equal(short.signals[stream], long.signals[stream][:4000])


@pytest.mark.parametrize(
    ("task", "tempo", "period_s"),
    [
        ("tap_and_hold", 1, 2.2),
        ("tap_and_hold_fast", 1, 1.05),
        ("tap_and_hold_slow", 1, 4.4),
        ("tapping", 2, 0.3),
    ],
)
def test_a_regular_operator_touches_the_wall_once_a_period(task, tempo, period_s):
    touching = contact(task, irregularity=0, tempo=tempo, press_depth=0.02)
    touches = np.flatnonzero(touching[1:] & ~touching[:-1])
    np.testing.assert_allclose(np.diff(touches[1:]), 1000 * period_s, rtol=0.02)


def test_dragging_stays_on_the_wall_and_free_motion_off_it():
    assert contact("dragging")[1500:].all()
    assert not contact("free_motion").any()


def test_friction_opposes_dragging_with_the_stated_coefficient():
    robot = generate("dragging", 10 * SECOND, 0, PlantSettings(drag=0, tool_mass=0)).signals["robot"][2000:]
    sliding = robot[np.abs(robot[:, VEL, 0]) > 0.02]
    coefficient = -np.sign(sliding[:, VEL, 0]) * sliding[:, FORCE, 0] / sliding[:, FORCE, 2]
    assert np.median(coefficient) == pytest.approx(0.25, rel=0.02)


def test_the_spectrum_of_tapping_lies_among_those_of_a_real_rig(shared_data):
    def share_above_10_hz(signals):
        power = np.abs(np.fft.rfft((signals - signals.mean(axis=0)) * np.hanning(4000)[:, None], axis=0)) ** 2
        return power[40:].sum(axis=0) / power.sum(axis=0)

    clips = [np.loadtxt(f, delimiter=",", skiprows=1) for f in (shared_data / "lever/train").glob("m2*.csv")]
    real = np.array([share_above_10_hz(clip[:4000, 1:]) for clip in clips if len(clip) >= 4000])
    ours = share_above_10_hz(
        np.hstack([s[:, :, 2] for s in generate("tapping", 4 * SECOND, 0).signals.values()])
    )
    assert ((real.min(axis=0) < ours) & (ours < real.max(axis=0))).all()


@pytest.mark.parametrize(
    ("task", "duration", "seed", "cause"),
    [
        ("taping", SECOND, 0, "the tasks are tap_and_hold"),
        ("tapping", 1_000_000, 0, "duration"),
        ("tapping", 10**6 * SECOND, 0, "duration"),
        ("tapping", SECOND, -1, "seed"),
    ],
)
def test_bad_requests_are_refused(task, duration, seed, cause):
    with pytest.raises(InputError, match=cause):
        generate(task, duration, seed)
