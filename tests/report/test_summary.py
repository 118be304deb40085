import numpy as np
import pytest

from tisim.report.keys import Key
from tisim.report.summary import Summary


@pytest.fixture
def summary_of(made_up):
    return lambda *scores, **keys: Summary(made_up(*scores, **keys))


@pytest.mark.parametrize(
    ("name", "typed", "label", "ticks"),
    [
        (
            "scenario.link.outage.duration",
            ["1s", "250us", "0", "20ms"],
            "Outage length (ms)",
            "0 0.25 20 1000",
        ),
        ("scenario.backward.loss", ["5%", "0.001", "0"], "Backward loss rate (%)", "0 0.1 5"),
        ("scenario.link.loss", ["0.07", "0.01"], "Loss rate (%)", "1 7"),
        ("scenario.link.rate", ["1Gbit/s", "500kbit/s"], "Rate (Mbit/s)", "0.5 1000"),
        ("loop.wall_stiffness", ["1e3", "300"], "Wall stiffness (N/m)", "300 1000"),
        ("predictor.update_interval", ["100", "40"], "Update interval (ticks)", "40 100"),
        ("predictor.compute_time", ["measured", "1ms"], "Compute time", "measured 1ms"),
        ("scenario", ["5", "1"], "Scenario", "5 1"),
    ],
)
def test_keys_are_sorted_by_value_and_carry_their_unit(name, typed, label, ticks):
    key = Key.of(name, typed)
    assert (key.label, " ".join(key.ticks.values())) == (label, ticks)


@pytest.mark.parametrize(
    ("typed", "positions"),
    [
        (["0", "1", "4"], [0, 0.25, 1]),
        (["1", "10", "1000"], [0, 1 / 3, 1]),
        (["0", "1", "1000"], [0, 0.5, 1]),
    ],
    ids=["linear", "logarithmic", "even"],
)
def test_values_lie_on_the_scale_that_keeps_them_apart(typed, positions):
    assert Key.of("predictor.order", typed).positions == pytest.approx(positions)


@pytest.mark.parametrize(
    ("link", "burst"),
    [
        ({"loss": "0.001%"}, 1),
        ({"loss": "0.001%", "burst": 20}, 20),
        ({"outage": {"duration": "50ms", "every": "1h"}}, 50),
        ({"netem": "loss gemodel 0.001% 1%"}, 100),
    ],
)
def test_the_bound_on_a_zero_rate_allows_for_the_scenarios_bursts(summary_of, link, burst):
    summary = summary_of({"hold": {"deadline_miss_rate": [0.0] * 10}}, link=link)
    assert summary.select("deadline_miss_rate")["high"].tolist() == pytest.approx(
        [1e-5 * burst] * 2, rel=0.01
    )


@pytest.mark.parametrize(("format", "bound"), [(1, 1e-4), (2, 1e-4 / 3)])
def test_clips_tighten_the_bound_only_if_each_had_its_own_draw(summary_of, format, bound):
    summary = summary_of(
        {"hold": {"deadline_miss_rate": 0.0, "trace": ["a", "b", "c"], "seed": 0}}, format=format
    )
    assert summary.select("deadline_miss_rate")["high"].iloc[0] == pytest.approx(bound, rel=0.01)


@pytest.mark.parametrize(
    ("key", "withheld", "lead", "measure"),
    [
        ("predictor.order", 0, "psnr_db", "psnr_db"),
        ("scenario.link.loss", 0, "psnr_all_db", "psnr_db"),
        ("scenario", 0, "psnr_all_db", "psnr_db"),
        ("scenario.deadline", 0, "psnr_now_db", "psnr_db"),
        ("predictor.order", 0.5, "psnr_all_db", "psnr_all_db"),
    ],
)
def test_the_measure_suits_what_is_compared(summary_of, key, withheld, lead, measure):
    scores = {"hold": {"psnr_db": [1], "psnr_all_db": 2, "psnr_now_db": 3, "withheld_rate": withheld}}
    summary = summary_of({"a": scores, "b": scores}, key=key)
    assert (summary.lead, summary.measure) == (lead, measure)


def test_users_on_one_link_are_pooled_and_give_no_interval(summary_of):
    users = {
        "psnr_db": [10, 30],
        "user": [0, 1],
        "trace": "a",
        "seed": 0,
        "psnr_all_db": 40,
        "withheld_rate": 0,
    }
    row = summary_of({"hold": users | {"rare_gaps": False}}).select("psnr_db").iloc[0]
    assert row["mean"] == pytest.approx(-10 * np.log10(0.101 / 2))
    assert np.isnan(row["margin"])


def test_a_zero_rate_of_deadline_misses_is_bounded_by_the_samples_that_were_sent(summary_of):
    summary = summary_of({"hold": {"deadline_miss_rate": [0.0], "withheld_rate": 0.9}})
    assert summary.select("deadline_miss_rate")["high"].iloc[0] == pytest.approx(1e-3, rel=0.01)


def test_perceptible_misses_are_bounded_by_the_gaps_that_occurred(summary_of):
    summary = summary_of({"hold": {"perceptible_miss_rate": [0.0], "burst_mean": 30}})
    assert summary.select("perceptible_miss_rate")["high"].iloc[0] == pytest.approx(3e-3, rel=0.01)


def test_intervals_stay_within_what_is_possible(summary_of):
    summary = summary_of({"hold": {"accuracy": [100] * 39 + [60], "loss_rate": [0] * 39 + [0.4]}})
    assert summary.select("accuracy")["high"].iloc[0] == 100
    assert summary.select("loss_rate")["low"].iloc[0] == 0


def test_a_loop_counts_once_although_both_streams_report_it(summary_of):
    stable = summary_of({"hold": {"stable": [True, False, True, True]}}).select("stable")
    assert stable[["mean", "runs"]].to_numpy().tolist() == [[0.75, 4]]


def test_trace_seeds_are_averaged_over_like_clips(summary_of):
    summary = summary_of({str(seed): {"hold": [10 + 2 * (seed % 2)]} for seed in range(6)}, key="trace_seed")
    assert not summary.keys
    student = 2.570582 * np.std([10, 12] * 3, ddof=1) / np.sqrt(6)
    np.testing.assert_allclose(
        summary.select("psnr_db")[["mean", "margin"]].iloc[0], [11, student], rtol=1e-5
    )
