import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tisim
from benchmarks.coverage import coverage, simulate_pool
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


@pytest.mark.parametrize(
    ("scenario", "psnr_from"), [("outage", 5), ("bursty", 20), ("wifi", np.inf), ("leo_satellite", np.inf)]
)
def test_intervals_cover_the_truth_or_are_not_shown(scenario, psnr_from):
    pool = simulate_pool([tisim.load_trace("generated/tapping", duration="4.7s")], scenario, 200)
    for seeds in (5, 20):
        table = coverage(pool, seeds, trials=400)
        assert table["covered"].min() >= 0.9
        assert table.query("metric == 'psnr_db'")["shown"].tolist() == [seeds >= psnr_from] * 2
        assert table.query("metric == 'deadline_miss_rate'")["shown"].min() > 0.3


@pytest.mark.parametrize("scenario", ["outage", "lossy"])
def test_so_do_those_of_a_predictor_that_runs_away_and_of_its_difference(scenario):
    trace = tisim.load_trace("generated/tap_and_hold", duration="4.7s")
    pool = simulate_pool([trace], scenario, 150, ["hold", "linear"])
    for seeds in (5, 20):
        table = coverage(pool, seeds, trials=200).query("metric in ('psnr_db', 'difference')")
        assert table["covered"].min() >= 0.9
        assert table.query("metric == 'difference'")["shown"].tolist() == [scenario == "lossy"] * 2


def test_a_heavy_tail_of_the_reference_takes_the_interval_and_the_signs_decide():
    hold = np.array([10.0, 30, 20, 15, 25])
    leads = {"steady": [1, 9, 2, 7, 3], "fickle": [5, -1, 4, 4, 4]}
    rows = [stored(hold + lead, name, heavy_tail=False) for name, lead in leads.items()]
    table = compare(pd.concat([stored(hold, heavy_tail=True), *rows]), "hold", "psnr_db")
    assert table["margin"].isna().all()
    assert table[["predictor", "agreeing", "clear"]].to_numpy().tolist() == [
        ["fickle", 4, False],
        ["steady", 5, True],
    ]


def test_the_two_streams_of_a_run_are_one_draw_for_the_signs():
    rows = pd.concat([stored([10, 20, 30], rare_gaps=True), stored([11, 22, 33], "ar", rare_gaps=True)])
    row = compare(pd.concat([rows, rows.assign(stream="robot")]), "hold", "psnr_db").iloc[0]
    assert row[["higher", "draws", "agreeing", "clear"]].tolist() == [6, 3, 3, False]
