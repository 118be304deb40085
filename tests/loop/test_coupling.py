import numpy as np
import pytest

from tisim.clock import MILLISECOND, SECOND, lag_steps
from tisim.core.errors import InputError
from tisim.core.trace import STREAMS
from tisim.endpoints.gaps import Span
from tisim.endpoints.history import ARRIVAL
from tisim.endpoints.receiver import Receiver
from tisim.plant.settings import PlantSettings
from tisim.plant.stepper import Plant
from tisim.simulation.simulate import simulate
from tisim.traces.generate import TASKS, generate, random_plant, task_plant

ROUGH = "link.delay=3ms link.jitter=2ms link.loss=10% link.burst=8"
LINKS = [ROUGH, f"{ROUGH} deadline=5ms", f"{ROUGH} deadline=4ms transport.deadband=10%", "link.loss=2%"]


def signals(result):
    return np.stack([result.trace.signals[stream] for stream in STREAMS])


def rendered(result):
    return np.stack([result.rendered(stream) for stream in STREAMS])


@pytest.mark.parametrize("task", TASKS)
def test_the_ideal_link_reproduces_the_generator(run, task):
    trace = generate(task, 2 * SECOND, 4)
    result = run(trace=trace)
    assert result.trace.digest == trace.digest
    assert (result.metrics[["position_error_mm", "force_error_n"]] == 0).all(axis=None)
    assert (
        result.metrics["stable"].isna().all()
        if task == "free_motion"
        else result.metrics["stable"].sum() == 2
    )


def test_a_trace_keeps_the_plant_that_generated_it(run):
    trace = generate("tapping", SECOND, 1, random_plant(np.random.default_rng(1)))
    assert run(trace=trace, block=1).trace.digest == trace.digest


@pytest.mark.parametrize("predictor", ["hold", "linear", "interpolate"])
@pytest.mark.parametrize("link", LINKS)
def test_the_plant_obeys_the_receivers_and_they_render_as_in_replay(run, link, predictor):
    result = run(link, predictor, seconds=0.6)
    plant = task_plant("tap_and_hold", 600, 0, PlantSettings())
    plant.advance(600, rendered(result), lag_steps(result.scenario.deadline, 1000))
    np.testing.assert_array_equal(plant.signals, signals(result))
    np.testing.assert_array_equal(
        rendered(simulate(result.trace, result.scenario, predictor)), rendered(result)
    )


@pytest.mark.parametrize("predictor", ["hold", "linear", "model_mediated"])
@pytest.mark.parametrize("link", LINKS)
def test_the_block_size_changes_nothing(run, link, predictor):
    single, whole = (run(link, predictor, seconds=0.6, block=block, passivity=True) for block in (1, None))
    np.testing.assert_array_equal(signals(single), signals(whole))
    np.testing.assert_array_equal(rendered(single), rendered(whole))


@pytest.mark.parametrize("predictor", ["hold", "linear", "ar", "interpolate", "model_mediated", "dmd_smv"])
def test_garbage_in_samples_that_have_not_arrived_changes_nothing(run, monkeypatch, predictor):
    def rendered_amid(garbage):
        def render(receiver, span):
            history = receiver.history
            for i, tick in enumerate(range(span.start, span.start + len(span.source))):
                due = tick * MILLISECOND + receiver.timing.deadline
                hidden = 1 + np.flatnonzero(history.log[1 : history.count, ARRIVAL] > due)
                truth, history.values[hidden] = history.values[hidden], garbage
                one = slice(i, i + 1)
                honest(receiver, Span(tick, span.rendered[one], span.source[one], span.anchor[one]))
                history.values[hidden] = truth

        monkeypatch.setattr(Receiver, "render", render)
        return rendered(run(f"{ROUGH} deadline=3ms", predictor, seconds=0.5, passivity=True))

    honest = Receiver.render
    np.testing.assert_array_equal(rendered_amid(1e9), rendered_amid(-7))


@pytest.mark.parametrize("predictor", ["linear", "model_mediated"])
@pytest.mark.parametrize("passivity", [False, True])
def test_the_follower_learns_of_a_change_of_mind_only_after_the_delay(run, monkeypatch, predictor, passivity):
    def swerving(plant, settings, path, *rest):
        path[500:] += 0.005
        construct(plant, settings, path, *rest)

    construct = Plant.__init__
    steady = signals(run("link.delay=20ms", predictor, seconds=0.6, passivity=passivity))
    monkeypatch.setattr(Plant, "__init__", swerving)
    swerved = signals(run("link.delay=20ms", predictor, seconds=0.6, passivity=passivity))
    hand, tool = (steady != swerved).any(axis=(2, 3)).argmax(axis=1)
    assert hand == 500
    assert 520 < tool <= 523


@pytest.mark.parametrize("passivity", [False, True])
def test_two_samples_and_a_dead_link_both_run(run, passivity):
    assert run("deadline=50ms", seconds=0.002, passivity=passivity).metrics["ticks"].tolist() == [2, 2]
    dead = run("link.loss=100%", "model_mediated", seconds=1, passivity=passivity).metrics
    assert dead["penetration_mm"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mode": "loop"}, "'replay' or 'closed_loop'"),
        ({"loop": {"passivity": True}}, "loop.passivity: .*mode=closed_loop"),
        ({"mode": "closed_loop", "loop": {"wall_stifness": 1}}, "did you mean 'wall_stiffness'"),
        ({"mode": "closed_loop", "loop": {"wall_position": 0.1}}, "loop.wall_position"),
    ],
)
def test_settings_that_would_do_nothing_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        simulate(generate("tapping", SECOND, 0), "ideal", "hold", **options)
