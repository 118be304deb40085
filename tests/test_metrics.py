from dataclasses import replace

import numpy as np
import pytest

import tisim

OUTAGE = "link.outages=[{start: 100ms, duration: 10ms}]"


def ramp(samples=1001):
    """Position and force rise by a thousandth of their range per tick; velocity is constant."""
    signal = np.arange(samples, dtype=float)[:, None, None] * np.array([1, 0, 5])[:, None]
    return tisim.Trace("ramp", 1000, {"human": signal, "robot": signal})


def run(*overrides, trace=None, predictor="hold", **keys):
    return tisim.simulate(trace or ramp(), tisim.load_scenario("ideal", overrides), predictor, **keys)


def test_scores_of_a_held_ramp():
    result, errors = run(OUTAGE), np.arange(1, 11) / 1000
    row = result.metrics.iloc[0]
    assert row["accuracy"] == pytest.approx(100 * (1 - errors.mean()))
    assert row["psnr_db"] == pytest.approx(-10 * np.log10(np.mean(errors**2)))
    assert row["accuracy_all"] == pytest.approx(100 * (1 - errors.sum() / 1001))
    assert row["psnr_all_db"] == pytest.approx(-10 * np.log10(np.sum(errors**2) / 1001))
    assert row["loss_rate"] == row["deadline_miss_rate"] == row["uncovered_rate"] == 10 / 1001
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
    assert row["uncovered_rate"] == 30 / 1001


def test_an_error_is_perceptible_past_both_thresholds():
    outage = "link.outages=[{start: 101ms, duration: 50ms}]"  # holds 100; the error at tick 100 + k is k
    counts = [
        run(outage, perception=thresholds).metrics["perceptible_miss_rate"][0] * 1001
        for thresholds in ({"floor": 0.0205}, {"floor": 0}, {"weber": "30%"})
    ]
    assert counts == pytest.approx([30, 39, 8])


def test_a_hole_in_the_recording_is_not_scored():
    row = run(OUTAGE, trace=replace(ramp(), holes=np.array([[103, 200]]))).metrics.iloc[0]
    assert row["ticks"] == 1001 - 97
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
