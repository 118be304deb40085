import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tisim
from benchmarks.coverage import coverage, simulate_pool
from tisim.network.draw import Draw
from tisim.statistics import compare, estimate, paired, pooled, share_interval, within_noise, zero_rate_bound


def runs(values, **columns):
    """Rows from an array of shape (groups, clips, seeds)."""
    values = np.asarray(values, float)
    group, clip, seed = np.indices(values.shape).reshape(3, -1)
    return pd.DataFrame({"group": group, "clip": clip, "seed": seed, "value": values.ravel(), **columns})


@pytest.mark.parametrize("shape", [(1, 1, 5), (1, 5, 1)], ids=["seeds", "clips"])
def test_one_factor_gives_students_interval(shape):
    values = np.array([20.0, 22.5, 19.0, 24.0, 21.0])
    row = estimate(runs(values.reshape(shape)), ["group"]).iloc[0]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (row["mean"] - row["margin"], row["mean"] + row["margin"]) == pytest.approx(tuple(expected))


def test_empty_values_are_left_out_and_counted():
    table = estimate(runs([[[1, np.nan, 3]], [[np.nan, 5, np.nan]], [[np.nan] * 3]]), ["group"])
    assert table["runs"].tolist() == [2, 1, 0] and table["empty"].tolist() == [1, 2, 3]
    np.testing.assert_allclose(table["mean"], [2, 5, np.nan])
    np.testing.assert_allclose(table["margin"], [12.7062, np.nan, np.nan], rtol=1e-5)


def test_one_run_has_no_interval_and_equal_runs_have_one_of_no_width():
    assert np.isnan(estimate(runs([[[4]]]), ["group"])["margin"][0])
    assert estimate(runs([[[4, 4, 4]]]), ["group"])["margin"][0] == 0


def test_more_seeds_do_not_shrink_the_spread_between_clips():
    clips = np.array([1.0, 2.0, 6.0]).reshape(1, 3, 1)
    few, many = (estimate(runs(np.repeat(clips, n, axis=2)), ["group"])["margin"][0] for n in (1, 50))
    assert many == pytest.approx(few)


@pytest.mark.parametrize(("clip_spread", "seed_spread"), [(3, 0), (0, 3), (2, 2), (0, 0)])
def test_intervals_cover_the_true_mean_when_clips_and_seeds_are_crossed(clip_spread, seed_spread):
    normal = np.random.default_rng(0).normal
    values = (
        normal(0, clip_spread, (2000, 6, 1))
        + normal(0, seed_spread, (2000, 1, 5))
        + normal(size=(2000, 6, 5))
    )
    table = estimate(runs(values), ["group"])
    assert (table["mean"].abs() <= table["margin"]).mean() > 0.935


def test_pairing_finds_a_small_steady_lead_under_large_noise():
    hold = np.array([10.0, 30.0, 20.0, 40.0])
    better = hold + np.array([0.5, 0.6, 0.4, 0.5])
    rows = pd.concat([runs([[hold]], predictor="hold"), runs([[better]], predictor="ar").iloc[::-1]])
    row = estimate(paired(rows, "hold", "value", ["group"]), ["predictor"], "difference").iloc[0]
    assert row["mean"] - row["margin"] == pytest.approx(
        stats.ttest_rel(better, hold).confidence_interval().low
    )
    assert not within_noise(row["mean"], row["margin"])


def test_runs_without_a_partner_are_not_compared():
    rows = pd.concat([runs([[[1, np.nan]]], predictor="hold"), runs([[[3, 9, 9]]], predictor="ar")])
    assert paired(rows, "hold", "value", ["group"])["difference"].tolist() == [2]


def test_a_zero_rate_follows_the_rule_of_three_times_the_burst():
    assert zero_rate_bound(300_000, 1) == pytest.approx(1e-5, rel=0.01)
    assert zero_rate_bound(300_000, 100) == pytest.approx(1e-3, rel=0.01)
    assert zero_rate_bound(10, 1000) == pytest.approx(1)


def test_a_bursty_link_at_the_bound_shows_no_loss_in_one_run_of_twenty():
    ticks, burst = 5000, 20
    rate = zero_rate_bound(ticks, burst)
    to_bad = rate / (1 - rate) / burst
    assert (1 - rate) * (1 - to_bad) ** (ticks - 1) == pytest.approx(0.05, abs=0.003)


@pytest.mark.parametrize("stable", [0, 3, 10])
def test_shares_get_wilsons_interval(stable):
    expected = stats.binomtest(stable, 10).proportion_ci(method="wilson")
    assert share_interval(stable / 10, 10) == pytest.approx(tuple(expected), abs=1e-6)


def stored(psnr, predictor="hold", trace="a", **columns):
    """Rows as `read_results` gives them."""
    labels = {"trace": trace, "predictor": predictor, "seed": range(len(psnr)), "stream": "human"}
    return pd.DataFrame(labels | {"psnr_db": psnr, "ticks": 1000, "deadline_miss_rate": 0.1} | columns)


def test_squared_errors_are_pooled_over_the_missed_ticks_of_all_seeds():
    rows = stored([10, 30, np.nan], deadline_miss_rate=[0.1, 0.3, 0])
    expected = -10 * np.log10((100 * 0.1 + 300 * 0.001) / 400)
    assert estimate(rows, ["predictor"], "psnr_db")["mean"][0] == pytest.approx(expected)
    assert pooled(rows, "psnr_db").mean() == pytest.approx(expected)


def test_clips_streams_and_conditions_are_averaged_in_decibels():
    for label in ("trace", "stream", "scenario.link.loss"):
        rows = pd.concat([stored([10, 10], **{label: "a"}), stored([30, np.nan], **{label: "b"})])
        assert estimate(rows, [], "psnr_db")["mean"].tolist() == pytest.approx([20])


def test_a_comparison_is_the_difference_of_the_pooled_scores_in_each_condition():
    parts = [
        stored(np.add(psnr, shift), predictor, **{"scenario.link.loss": loss})
        for loss, shift in (("1%", 0), ("5%", -7))
        for predictor, psnr in (("hold", [10, 30, 20]), ("ar", [15, 29, 22]))
    ]
    rows = pd.concat(parts)
    means = estimate(rows, ["predictor"], "psnr_db").set_index("predictor")["mean"]
    row = compare(rows, "hold", "psnr_db").iloc[0]
    assert row["mean"] == pytest.approx(means["ar"] - means["hold"])
    assert row[["predictor", "runs", "higher", "lower"]].tolist() == ["ar", 6, 4, 2]
    assert paired(rows, "hold", "psnr_db")["difference"].tolist() == [5, -1, 2] * 2


def test_a_wrong_column_or_reference_is_named():
    with pytest.raises(tisim.InputError, match="no column 'psnr'"):
        estimate(stored([1]), ["predictor"], "psnr")
    with pytest.raises(tisim.InputError, match="'ar' is not one of hold"):
        compare(stored([1]), "ar", "psnr_db")


def test_equal_rates_get_no_interval_rather_than_one_of_no_width():
    assert np.isnan(estimate(stored([1, 2, 3]), [], "deadline_miss_rate")["margin"][0])


def gaps(count, length=10, longest=None):
    """The columns of a run with `count` gaps of one length."""
    return {
        "missed": count * length,
        "burst_mean": length,
        "burst_rms": length,
        "burst_max": longest or length,
    }


def test_each_phase_is_compared_with_its_two_neighbours():
    rows = runs([[[0, 0, 3, 0, 0, 0]]], phase=np.array([0, 3, 5, 1, 4, 2]) / 6)
    variance = 2 / 3 * (1.5**2 + 3**2 + 1.5**2) / 6**2
    assert estimate(rows, [])["margin"][0] == pytest.approx(stats.t.ppf(0.975, 3) * variance**0.5)


@pytest.mark.parametrize("seeds", [16, 48])
def test_a_step_between_two_phases_is_never_overlooked(seeds):
    phase = np.array([Draw(seed=64 * trial + n).phase("x") for trial in range(200) for n in range(seeds)])
    table = estimate(runs((phase < 0.3).reshape(200, 1, seeds), phase=phase), ["group"])
    assert ((table["mean"] - 0.3).abs() <= table["margin"]).mean() >= 0.95


def test_values_with_no_run_in_common_have_no_difference():
    rows = pd.concat([stored([10, 20], **gaps(9)), stored([11, 22], "ar", seed=[5, 6], **gaps(9))])
    assert compare(rows, "hold", "psnr_db").empty


@pytest.mark.parametrize("seeds", [16, 27, 50])
def test_evenly_spread_seeds_give_a_far_narrower_interval_that_still_covers(seeds):
    phase = np.array([Draw(seed=64 * trial + n).phase("x") for trial in range(200) for n in range(seeds)])
    rows = runs(np.sin(2 * np.pi * phase).reshape(200, 1, seeds), phase=phase)
    spread, plain = estimate(rows, ["group"]), estimate(rows.drop(columns="phase"), ["group"])
    assert (spread["mean"].abs() <= spread["margin"]).mean() >= 0.9
    assert spread["margin"].median() < 0.5 * plain["margin"].median()


@pytest.mark.parametrize(
    ("seeds", "columns", "more_runs"),
    [
        (2, gaps(100), 3),
        (5, gaps(100), 0),
        (5, gaps(4, length=1000), 15),
        (5, gaps(100, length=1), 25),
        (5, gaps(100, longest=50), 15),
        (20, gaps(1, longest=1000), 236),
        (256, gaps(1, longest=1000), 0),
    ],
)
def test_too_few_runs_or_long_gaps_give_advice_in_place_of_an_interval(seeds, columns, more_runs):
    row = estimate(stored(20 + np.arange(seeds) % 3, **columns), [], "psnr_db").iloc[0]
    assert row["more_runs"] == more_runs and np.isnan(row["margin"]) == (more_runs > 0)


def test_two_clips_give_no_interval_and_others_stay_within_what_is_possible():
    rows = pd.concat(
        stored([9] * 5, trace=name, accuracy=score) for name, score in zip("abc", (99.9, 99, 90), strict=True)
    )
    assert np.isnan(estimate(rows[rows["trace"] != "c"], [], "accuracy")["margin"][0])
    assert estimate(rows, [], "accuracy")["high"][0] == 100


def test_any_key_is_compared_by_each_sides_own_pooled_score():
    one = stored([10, 30, 20], missed=[10, 30, 5], copies="1")
    two = stored([15, np.nan, 22], missed=[1, 0, 4], copies="2")
    means = estimate(pd.concat([one, two]), ["copies"], "psnr_db")["mean"]
    row = compare(pd.concat([one, two]), 1, "psnr_db", key="copies").iloc[0]
    assert (row["copies"], row["mean"]) == ("2", pytest.approx(means[1] - means[0]))


@pytest.mark.parametrize(("scenario", "seeds"), [("outage", 32), ("lossy", 20)])
def test_intervals_cover_the_truth_and_are_not_much_wider_than_it_needs(scenario, seeds):
    trace = tisim.load_trace("generated/dragging", duration="3.3s")
    table = coverage(simulate_pool(trace, scenario, 128, ["hold", "linear"]), seeds, trials=100)
    errors = table.query("metric in ('psnr_db', 'gain')")
    assert errors["shown"].min() > 0.9 and errors["covered"].mean() > 0.92 and errors["width"].median() < 1.5


def test_without_an_interval_the_signs_decide():
    hold = np.array([10.0, 30, 20, 15, 25])
    leads = {"steady": [1, 9, 2, 7, 3], "fickle": [5, -1, 4, 4, 4]}
    rows = [stored(hold + lead, name, **gaps(100)) for name, lead in leads.items()]
    table = compare(pd.concat([stored(hold, **gaps(1)), *rows]), "hold", "psnr_db")
    assert table["margin"].isna().all()
    assert table[["predictor", "agreeing", "clear"]].to_numpy().tolist() == [
        ["fickle", 4, False],
        ["steady", 5, True],
    ]


def test_the_two_streams_of_a_run_are_one_draw_for_the_signs():
    rows = pd.concat([stored([10, 20, 30]), stored([11, 22, 33], "ar")])
    row = compare(pd.concat([rows, rows.assign(stream="robot")]), "hold", "psnr_db").iloc[0]
    assert row[["higher", "draws", "agreeing", "clear"]].tolist() == [6, 3, 3, False]
