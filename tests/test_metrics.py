from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import median_filter

import tisim
from tisim.metrics.scores import FixedRanges, Scorer

OUTAGE = "link.outages=[{start: 100ms, duration: 10ms}]"


def ramp(samples=1003):
    """Position and force rise by a thousandth of their range per tick; velocity is constant.

    The running median takes a step off each end of a ramp.
    """
    signal = np.arange(samples, dtype=float)[:, None, None] * np.array([1, 0, 5])[:, None]
    return tisim.Trace("ramp", 1000, {"human": signal, "robot": signal})


def run(*overrides, trace=None, predictor="hold", **keys):
    return tisim.simulate(trace or ramp(), tisim.load_scenario("ideal", overrides), predictor, **keys)


def test_scores_of_a_held_ramp():
    result, errors = run(OUTAGE), np.arange(1, 11) / 1000
    row = result.metrics.iloc[0]
    assert row["accuracy"] == pytest.approx(100 * (1 - errors.mean()))
    assert row["psnr_db"] == pytest.approx(-10 * np.log10(np.mean(errors**2)))
    assert row["accuracy_all"] == pytest.approx(100 * (1 - errors.sum() / 1003))
    assert row["psnr_all_db"] == pytest.approx(-10 * np.log10(np.sum(errors**2) / 1003))
    assert row["loss_rate"] == row["deadline_miss_rate"] == row["uncovered_rate"] == 10 / 1003
    assert result.provenance["constant_channels"] == ["human_vel_x", "robot_vel_x"]


def test_details_of_a_held_ramp():
    details = {name: table.query("stream == 'robot'") for name, table in run(OUTAGE).details.items()}
    assert details["ages"]["mae"].tolist() == pytest.approx(np.arange(1, 11) / 1000)
    assert details["bursts"][["length", "count"]].to_numpy().tolist() == [[10, 1]]
    assert details["channels"]["constant"].tolist() == [False, True, False]
    assert details["waveform"].query("missed and channel == 'pos_x'")["rendered"].tolist() == [99] * 10


def test_an_exact_forecast_is_capped_at_100_db():
    assert run(OUTAGE, predictor="linear").metrics["psnr_db"].tolist() == [100, 100]


def test_with_no_miss_the_gap_scores_are_empty():
    row = run("link.delay=1ms").metrics.iloc[0]
    assert np.isnan([row["accuracy"], row["psnr_db"]]).all()
    assert (row["deadline_miss_rate"], row["accuracy_all"], row["psnr_all_db"]) == (0, 100, 100)


def test_sixty_seconds_are_60000_ticks_and_a_delay_equal_to_the_deadline_misses_none():
    trace = tisim.load_trace("generated/tapping", duration="60s")
    row = run("link.delay=5ms", "deadline=5ms", trace=trace).metrics.iloc[0]
    assert (row["ticks"], row["deadline_miss_rate"], row["delay_mean_ms"], row["delay_p99_ms"]) == (
        60_000,
        0,
        5,
        5,
    )


def test_a_long_delay_is_late_and_not_lost():
    row = run("link.delay=2s").metrics.iloc[0]
    assert (row["loss_rate"], row["late_rate"]) == (0, 1)


def test_ticks_past_the_horizon_are_uncovered():
    row = run("link.outages=[{start: 100ms, duration: 130ms}]", predictor="linear").metrics.iloc[0]
    assert row["uncovered_rate"] == 30 / 1003


def test_an_error_is_perceptible_past_both_thresholds():
    outage = "link.outages=[{start: 101ms, duration: 50ms}]"  # holds 100; the error at tick 100 + k is k
    counts = [
        run(outage, perception=thresholds).metrics["perceptible_miss_rate"][0] * 1003
        for thresholds in ({"floor": 0.0205}, {"floor": 0}, {"weber": "30%"})
    ]
    assert counts == pytest.approx([30, 39, 8])


def test_a_hole_in_the_recording_is_not_scored():
    row = run(OUTAGE, trace=replace(ramp(), holes=np.array([[103, 200]]))).metrics.iloc[0]
    assert row["ticks"] == 1003 - 97
    assert row["accuracy"] == pytest.approx(100 * (1 - 2 / 1000))


def test_a_withheld_sample_is_no_miss():
    result = run("transport.deadband=10%")
    row = result.metrics.iloc[0]
    assert row["deadline_miss_rate"] == row["uncovered_rate"] == 0
    assert row["withheld_rate"] > 0.9
    assert row["accuracy_all"] < 100
    assert set(result.samples["status"]) == {"on_time", "withheld"}


def test_two_samples_can_be_replayed():
    assert run("link.delay=5ms", trace=ramp(2), predictor="dmd_smv").samples["pos_x"].tolist() == [0] * 4


def test_the_seed_alone_fixes_the_packets_fates():
    a, b, c = (
        run("link.loss=5%", predictor=p, seed=s).samples["status"]
        for p, s in (("hold", 1), ("ar", 1), ("hold", 2))
    )
    assert a.equals(b)
    assert not a.equals(c)


def test_an_error_in_a_constant_channel_is_not_perceptible():
    class Restless:
        def forecast(self, history, steps):
            return history[:, -1:].repeat(steps, axis=1) + 1e-9

    assert run(OUTAGE, predictor=Restless()).metrics["perceptible_miss_rate"].tolist() == [0, 0]


@pytest.mark.parametrize("keys", [{"trace": "a.csv"}, {"seed": 1.5}, {"block": 0}, {"mode": "loop"}])
def test_a_wrong_argument_is_named(keys):
    with pytest.raises(tisim.InputError, match=next(iter(keys))):
        run(**keys)


def both(signal, **keys):
    return tisim.Trace("made", 1000, {"human": signal, "robot": signal}, **keys)


def wander(seed, ticks=3000, axes=1):
    return np.random.default_rng(seed).normal(size=(ticks, 3, axes)).cumsum(axis=0)


SCORES = ["psnr_db", "psnr_all_db", "psnr_now_db"]
LOSSY = "link.loss=10%", "link.burst=5"


@given(st.integers(0, 99), st.integers(1, 200), st.integers(1, 16))
def test_the_range_is_that_of_a_running_median(seed, ticks, axes):
    signal = np.random.default_rng(seed).normal(size=(ticks, 3, axes))
    expected = np.ptp(median_filter(signal, (5, 1, 1), mode="mirror"), axis=0).max(axis=1)
    assert Scorer(signal).ranges[:, 0].tolist() == expected.tolist()


def test_scores_equal_the_definition_written_out():
    signal = wander(0, axes=7)
    trace = both(signal, axes=tuple("1234567"))
    result = run(*LOSSY, "deadline=20ms", trace=trace, predictor="linear")
    spans = np.ptp(median_filter(signal, (5, 1, 1), mode="mirror"), axis=0).max(axis=1)
    size = np.linalg.norm(result.rendered("human") - signal, axis=2)
    missed = (result.samples.query("stream == 'human'")["status"] != "on_time").to_numpy()
    felt = (size > 0.1 * np.linalg.norm(signal, axis=2)) & (size > 0.02 * spans)
    latest = signal[np.minimum(np.arange(3000) + 20, 2999)]
    now = np.linalg.norm(result.rendered("human") - latest, axis=2)
    row = result.metrics.iloc[0]
    assert row["accuracy"] == pytest.approx(100 * (1 - (size / spans)[missed].mean()))
    assert row["psnr_db"] == pytest.approx(-10 * np.log10(((size / spans)[missed] ** 2).mean()))
    assert row["psnr_now_db"] == pytest.approx(-10 * np.log10(((now / spans) ** 2).mean()))
    assert row["perceptible_miss_rate"] == felt[:, 1:].any(axis=1).mean() > 0


def test_waiting_has_a_price():
    scores = [run(f"deadline={ms}").metrics["psnr_now_db"][0] for ms in ("500us", "1ms", "10ms", "1h")]
    assert scores == pytest.approx([100, 60, 40, 4.75], abs=0.05)


@given(st.integers(0, 99), st.integers(0, 2999), st.sampled_from([-10, 10, 1e6]))
def test_a_glitch_row_barely_moves_the_scores(seed, row, size):
    signal = np.sin(np.arange(3000)[:, None, None] / np.array([50, 70, 30])[:, None])
    glitched = signal.copy()
    glitched[row] += 2 * size
    clean, dirty = (run(*LOSSY, trace=both(each), seed=seed) for each in (signal, glitched))
    assert (clean.metrics[SCORES] - dirty.metrics[SCORES]).abs().max(axis=None) < 0.2
    assert f"the first is tick {row}" in dirty.provenance["notes"][0]


@settings(max_examples=16)
@given(st.integers(0, 99), st.sampled_from(["noise", "blip", "unit", "offset"]))
def test_idle_axes_and_other_units_leave_the_scores_alone(seed, change):
    signal, idle = wander(seed), np.zeros((3000, 3, 2))
    if change == "noise":
        idle = 1e-6 * np.random.default_rng(seed).normal(size=idle.shape)
    if change == "blip":
        idle[seed] = 1e-3
    changed = np.concatenate([signal, idle], axis=2)
    if change == "unit":
        changed *= np.array([1e3, 1e-4, 9.81])[:, None]
    if change == "offset":
        changed += 500
    before, after = (run(*LOSSY, trace=both(each)).metrics[SCORES] for each in (signal, changed))
    assert (before - after).abs().max(axis=None) < 0.001


def test_rotations_are_scored_apart_whatever_their_unit():
    radians = wander(1, axes=4)
    degrees = radians * [1, 1, 57.3, 57.3]
    a, b = (run(*LOSSY, trace=both(each, axes=("x", "y", "rx", "rz"))).metrics for each in (radians, degrees))
    np.testing.assert_allclose(a[[*SCORES, "perceptible_miss_rate"]], b[[*SCORES, "perceptible_miss_rate"]])


def test_without_velocity_or_force_perceptible_misses_are_empty():
    signal = wander(2) * np.array([1, 0, 0])[:, None]
    trace = tisim.Trace(
        "positions",
        1000,
        {"human": signal, "robot": wander(3)},
        absent=frozenset({"human_vel_x", "human_force_x"}),
    )
    metrics = run("link.loss=90%", trace=trace).metrics
    assert metrics["perceptible_miss_rate"].isna().tolist() == [True, False]
    assert metrics["psnr_db"].notna().all()


def test_a_fixed_range_replaces_the_measured_one():
    signal = ramp().signals["human"]
    scorer = Scorer(signal, fixed=FixedRanges(pos=10, vel=2))
    assert scorer.ranges[:, 0].tolist() == [10, 2, 5000]
    assert scorer.errors(signal[0], signal[1]).absolute == pytest.approx((0.1 + 0 + 0.001) / 3)


def test_a_constant_trace_has_no_scores():
    metrics = run(OUTAGE, trace=both(np.ones((500, 3, 1)))).metrics
    assert metrics[[*SCORES, "accuracy", "perceptible_miss_rate"]].isna().all(axis=None)


@given(st.integers(0, 99))
def test_the_p99_delay_is_numpys(seed):
    result = run("link.delay=5ms", "link.jitter=2ms", seed=seed, trace=ramp(2 + 7 * seed))
    assert result.metrics["delay_p99_ms"][0] == pytest.approx(
        result.samples.query("stream == 'human'")["delay_ms"].quantile(0.99)
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_worse_link_never_improves_the_lead_measure(seed):
    trace = both(wander(seed, ticks=20_000))
    for key, values in {
        "link.loss": ["1%", "5%", "30%"],
        "link.delay": ["1ms", "3ms", "20ms"],
        "link.outage.duration": ["5ms", "30ms", "200ms"],
    }.items():
        fixed = ["link.outage.every=500ms"] if "outage" in key else []
        scores = [run(*fixed, f"{key}={v}", trace=trace, seed=seed).metrics["psnr_all_db"][0] for v in values]
        assert scores == sorted(scores, reverse=True)


def test_simulate_takes_fixed_ranges():
    measured, fixed = (
        run(OUTAGE, metrics=keys).metrics for keys in (None, {"range": {"pos": 100, "force": 500}})
    )
    assert (measured["psnr_db"] - fixed["psnr_db"]).tolist() == pytest.approx([20, 20])
    with pytest.raises(tisim.InputError, match=r"metrics\.range\.pos"):
        run(metrics={"range": {"pos": 0}})


def test_a_one_sided_trace_has_one_row_and_every_table():
    signal = wander(4)
    absent = frozenset(f"human_{quantity}_x" for quantity in ("pos", "vel", "force"))
    result = run(
        *LOSSY, trace=tisim.Trace("one", 1000, {"human": 0 * signal, "robot": signal}, absent=absent)
    )
    for table in (result.metrics, result.samples, *result.details.values()):
        assert set(table["stream"]) == {"robot"}


def test_a_row_says_whether_the_predictor_was_trained_on_the_clip():
    seen = ramp()

    class Tuned(tisim.Predictor):
        horizon = 0
        card = SimpleNamespace(trained_on=seen.digest.__eq__)

    flags = [
        run(OUTAGE, trace=trace, predictor=Tuned()).metrics["trained_on"][0] for trace in (seen, ramp(900))
    ]
    assert flags == [True, False]


def test_a_deadline_of_one_tick_lets_no_later_sample_in():
    trace = tisim.load_trace("generated/tapping", duration="100ms")
    for deadline, used in (("1ms", False), ("2ms", True)):
        scenario = tisim.load_scenario("lossy", [f"deadline={deadline}"])
        assert tisim.simulate(trace, scenario, "interpolate").metrics["uses_later_samples"].all() == used
