"""What every shipped predictor promises."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import tisim
from tisim.predictors.config import predictor_names

SHIPPED = [(name, {}) for name in predictor_names() if name != "model_mediated"]
SHIPPED += [
    (name, {"network": network}) for name in ("baseline", "dmd", "dmd_smv") for network in ("resnet", "lstm")
]
SHIPPED += [
    ("dmd_smv", {"extrapolate": False}),
    ("dmd_smv", {"memory": False}),
    ("ar", {"later_samples": True}),
]
ROUGH = ["link.delay=4ms", "link.jitter=4ms", "link.loss=10%", "link.burst=6", "deadline=6ms"]
ROUGH += ["link.outages=[{start: 1200ms, duration: 130ms}]"]


@pytest.fixture(params=SHIPPED, ids=lambda entry: "-".join([entry[0], *map(str, entry[1].values())]))
def predictor(request):
    name, options = request.param
    return tisim.load_predictor(name, **options)


@pytest.fixture(scope="module")
def trace():
    return tisim.load_trace("generated/tapping", duration="1500ms", seed=7)


@pytest.fixture
def run(predictor):
    return partial(tisim.simulate, scenario=tisim.load_scenario("ideal", ROUGH), predictor=predictor, seed=3)


@pytest.mark.parametrize("tick", [40, 1100, 1290])
def test_garbage_in_samples_not_yet_received_changes_nothing(run, trace, tick):
    clean = run(trace)
    rng, signals = np.random.default_rng(0), {}
    for stream, rows in clean.samples.groupby("stream"):
        received = (rows["tick"] + rows["delay_ms"] <= tick + 6).to_numpy() | (rows["tick"] == 0).to_numpy()
        signals[stream] = np.where(
            received[:, None, None], trace.signals[stream], rng.normal(0, 1e3, (1500, 3, 3))
        )
    dirty = run(replace(trace, signals=signals))
    for stream in signals:
        np.testing.assert_array_equal(dirty.rendered(stream)[: tick + 1], clean.rendered(stream)[: tick + 1])


def test_its_own_sides_recording_is_not_used(run, trace):
    other = replace(trace, signals=trace.signals | {"human": trace.signals["human"][::-1]})
    np.testing.assert_array_equal(run(other).rendered("robot"), run(trace).rendered("robot"))


@pytest.mark.parametrize("block", [1, 37])
def test_block_size_changes_no_fate_and_no_value(run, trace, block):
    on_cpu = partial(run, trace, device="cpu")  # a GPU rounds differently in batches of other sizes
    assert on_cpu(block=block).samples.equals(on_cpu().samples)


@pytest.mark.parametrize("outage", ["{start: 0, duration: 200ms}", "{start: 0, duration: 9s}"])
def test_an_outage_from_the_first_packet_renders_sample_0(predictor, trace, outage):
    result = tisim.simulate(trace, tisim.load_scenario("ideal", [f"link.outages=[{outage}]"]), predictor)
    assert (result.rendered("robot")[:200] == trace.signals["robot"][0]).all()
    assert np.isfinite(result.metrics["psnr_db"]).all()


@pytest.mark.parametrize("shape", [(1, 3, 1), (2, 5, 3, 2), (2, 2, 1500, 3, 3)])
def test_a_constant_history_of_any_shape_is_continued_exactly(predictor, shape):
    future = predictor.forecast(np.full(shape, 0.7), 130)
    assert future.shape == (*shape[:-3], 130, *shape[-2:])
    assert (future == 0.7).all()


def test_units_and_direction_do_not_matter(predictor, trace):
    history, units = trace.signals["robot"], np.array([-1000.0, -1000.0, 1 / 9.81])[:, None]
    difference = predictor.forecast(history * units, 100) / units - predictor.forecast(history, 100)
    assert (np.abs(difference) < 1e-2 * np.ptp(history, axis=0)).all()


def test_awkward_histories_give_bounded_forecasts(predictor):
    t = np.arange(1024.0)
    shapes = [
        t,
        t**3,
        t > 500,
        t > 1022,
        (-1) ** t,
        t == 1000,
        np.maximum(t, 900),
        np.sin(t / 40),
        np.exp(-t / 30),
    ]
    history = np.stack(shapes, axis=1).reshape(1024, 3, 3)
    assert (np.abs(predictor.forecast(history, 100) - history[-1]) <= 11 * np.ptp(history, axis=0)).all()


def test_a_jolt_after_a_smooth_stretch_does_not_make_an_old_fit_explode(predictor):
    t = np.arange(1400.0)
    signal = np.tile((np.sin(t / 90) + (t > 1235))[:, None, None], (1, 3, 1))
    scenario = tisim.load_scenario("ideal", ["link.outages=[{start: 1250ms, duration: 100ms}]"])
    result = tisim.simulate(
        tisim.Trace("jolt", 1000, {"human": signal, "robot": signal}), scenario, predictor
    )
    assert np.abs(result.rendered("robot")).max() < 8
