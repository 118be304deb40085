import numpy as np
import pytest

import tisim
from tisim.report.ablations import ablations
from tisim.report.findings import findings
from tisim.report.summary import Summary

NOISE = np.linspace(19, 21, 40)
POOLED = -10 * np.log10(np.mean(10 ** (-NOISE / 10)))


@pytest.fixture
def said(made_up):
    return lambda *scores, reference=None, **keys: findings(Summary(made_up(*scores, **keys), reference))


def test_the_winner_its_lead_and_its_cost_are_named(said):
    winner = {"psnr_db": NOISE + 3, "perceptible_miss_rate": 0.07, "compute_time_ms": 0.5}
    assert said({"hold": {"psnr_db": NOISE, "compute_time_ms": 0}, "linear": NOISE - 2, "ar": winner})[
        :3
    ] == [
        f"ar has the best PSNR over the missed ticks, {POOLED + 3:.1f} dB on average: 3.00 dB ahead of hold.",
        "linear is 2.00 dB behind hold.",
        "Against hold, ar has more perceptible misses (7% of ticks against 5%) "
        "and is charged more compute time (0.5 ms a forecast).",
    ]


def test_the_users_own_predictor_is_named_wherever_it_comes(said):
    scores = {"hold": NOISE, "ar": NOISE + 3, "mixture": NOISE + 4, "Gru": NOISE + 1}
    sentences = said(scores)
    assert sentences[1] == "Your Gru comes 3rd of 4, 3.00 dB behind mixture and 1.00 dB ahead of hold."
    assert said(scores | {"Gru": NOISE + 5})[0].startswith("Your Gru has the best")


def test_the_reference_can_be_chosen(said):
    scores = {"hold": NOISE, "ar": NOISE + 1, "dmd": NOISE + 3, "mixture": NOISE + 4}
    assert said(scores, reference="ar")[0].endswith("1.00 dB ahead of dmd and 3.00 dB ahead of ar.")
    with pytest.raises(tisim.InputError, match="'kalman' is not one of the predictors hold, ar"):
        said(scores, reference="kalman")


def test_a_limit_at_the_last_value_tried_is_a_bound(said):
    outcomes = {"5ms": (True, True), "20ms": (False, True)}
    scores = {value: {"hold": {"stable": [a]}, "ar": {"stable": [b]}} for value, (a, b) in outcomes.items()}
    assert said(scores, key="scenario.link.delay")[0].endswith("5 ms for hold and 20 ms or more for ar.")


def test_interpolate_is_ranked_like_any_other(said):
    assert said({"hold": NOISE, "ar": NOISE + 1, "interpolate": NOISE + 9})[0].startswith(
        "interpolate has the best"
    )


def test_no_predictor_is_ranked_on_a_clip_that_it_was_trained_on(said):
    clips = {"trace": ["seen", "new"], "seed": 0}
    plain = {"hold": {"psnr_db": [20, 20]} | clips, "ar": {"psnr_db": [23, 23]} | clips}
    partly = said(plain | {"tuned": {"psnr_db": [60, 22], "trained_on": [True, False]} | clips})
    assert partly[0].startswith("ar has the best") and "tuned comes 2nd of 3, 1.00 dB behind ar" in partly[1]
    wholly = said(plain | {"tuned": {"psnr_db": [60, 60], "trained_on": True} | clips})
    assert "ar has the best" in wholly[0] and "tuned is not ranked" in wholly[1]


def test_it_is_said_plainly_when_the_modes_do_not_help(made_up):
    sentences = ablations(Summary(made_up({"baseline": NOISE, "dmd": NOISE - 1, "dmd_smv": NOISE + 0.05})))
    assert sentences[0].startswith("DMD does not help: by PSNR, dmd is 1.00 dB behind baseline from human")
    assert sentences[1].startswith("DMD with SMV does not help: by PSNR, dmd_smv is within 0.05 dB of")
    assert sentences[2].startswith("SMV helps over using every mode")


def test_one_run_only_suggests_that_the_modes_help(made_up):
    assert ablations(Summary(made_up({"baseline": [20], "dmd": [21]})))[0].startswith("DMD seems to help")


def test_a_predictor_gains_nothing_from_failing_in_the_hard_condition(said):
    scores = {"10ms": {"hold": [40], "ar": [39]}, "1s": {"hold": [10]}}
    sentence = said(scores, key="scenario.link.outage.duration")[0]
    assert sentence.startswith("With outage length 10 ms, hold has the best PSNR")
    assert sentence.endswith("40.0 dB on average: 1.00 dB ahead of ar.")


def test_one_open_condition_leaves_the_ties_of_others_standing(said):
    scores = {f"{loss}%": {"hold": [20] * 3, "ar": [20] * 3} for loss in (1, 2, 3)}
    scores["4%"] = {"hold": [20, 25, 20], "ar": [26, 21, 26]}
    sentence = said(scores, key="scenario.link.loss")[0]
    assert "hold and ar tie in 3" in sentence and "open between hold and ar in 1" in sentence


def test_wins_are_counted_over_many_conditions(said):
    leads = {"1%": 4, "2%": 3, "3%": -1, "4%": 0.04}
    scores = {value: {"hold": [20], "ar": [20 + lead]} for value, lead in leads.items()}
    assert said(scores, key="scenario.link.loss")[:2] == [
        "Of 4 ranked conditions, by PSNR over the missed ticks, ar is best in 2; hold is best in 1; "
        "hold and ar tie in 1 (within 0.04 dB).",
        "Against hold, ar wins in 2 (by 3.00 dB to 4.00 dB), ties in 1 (within 0.04 dB) "
        "and loses in 1 (by 1.00 dB).",
    ]


@pytest.mark.parametrize("conditions", [2, 4])
def test_the_papers_methods_are_told_of_wherever_they_come(said, conditions):
    names = ["hold", "linear", "ar", "kalman", "mixture", "baseline", "dmd", "dmd_smv"]
    scores = {name: [20 + gain] for name, gain in zip(names, [0, 9, 8, 7, 6, 5, 4, 3], strict=True)}
    text = " ".join(said({f"{loss + 1}%": scores for loss in range(conditions)}, key="scenario.link.loss"))
    if conditions == 2:
        assert text.count("dmd_smv is 3.00 dB ahead of hold") == text.count("2.00 dB behind baseline") == 2
    else:
        assert "Against hold, dmd_smv wins in 4 (by 3.00 dB)" in text
        assert "Against baseline, dmd_smv loses in 4 (by 2.00 dB)" in text


def test_an_undecided_difference_keeps_its_sign(said):
    scores = {f"{loss}%": {"hold": [20, 21], "ar": [18, 17]} for loss in (1, 2, 3, 4)}
    assert (
        "ar is undecided in 4 (so far a difference of -3.00 dB)" in said(scores, key="scenario.link.loss")[1]
    )


def test_the_seeds_that_are_needed_are_named_once(said):
    assert " ".join(said({"hold": [20, 21], "ar": [22, 25], "dmd": [21, 26]})).count("more seeds") == 1


def test_a_condition_that_cannot_be_ranked_is_named(said):
    scores = {"1%": {"hold": [20], "ar": [23]}, "5%": {"ar": [18]}}
    assert said(scores, key="scenario.link.loss")[1].endswith("on the same runs: loss rate 5%.")


def test_deadlines_are_compared_with_the_price_of_waiting(said):
    scores = {
        "10ms": {"hold": {"psnr_db": [30], "psnr_now_db": 22}},
        "30ms": {"hold": {"psnr_db": [20], "psnr_now_db": 25}},
    }
    assert (
        "30 ms (25.0 dB, with 10% of deadlines missed) and worst" in said(scores, key="scenario.deadline")[0]
    )


def test_a_link_without_misses_gets_a_bound_and_no_winner(said):
    (sentence,) = said({"hold": {"psnr_db": [np.nan] * 10, "deadline_miss_rate": 0.0}})
    assert "nothing to conceal. The miss rate is below 0.001%" in sentence


def test_stability_reaches_only_to_the_first_unstable_value(said):
    outcomes = {"50ms": (True, True), "5ms": (True, False), "20ms": (False, True)}
    scores = {value: {"hold": {"stable": [a]}, "ar": {"stable": [b]}} for value, (a, b) in outcomes.items()}
    assert said(scores, key="scenario.link.delay")[0].endswith("is stable is 5 ms for hold and none for ar.")


def test_runs_that_cannot_tell_are_not_called_stable(said):
    assert said({"hold": {"stable": [None, None]}})[0] == "No run can tell whether the loop is stable."
    assert said({"hold": {"stable": [None, True]}})[0] == "Every run that can tell is stable."


def test_a_predictors_own_key_is_told_of_that_predictor(said):
    scores = {order: {"hold": [20], "ar": [psnr]} for order, psnr in (("2", 15), ("8", 19))}
    assert said(scores, key="predictor.order")[-2].startswith(
        "With ar, the PSNR over the missed ticks is best at order 8"
    )
