import numpy as np

from tisim.report.findings import findings

NOISE = np.array([10.0, 30.0, 20.0])
WOBBLE = np.array([-0.1, 0.0, 0.1])


def test_the_winner_and_its_paired_lead_are_named(made_up):
    sentences = findings(made_up({"hold": NOISE, "linear": NOISE - 2, "ar": NOISE + 3 + WOBBLE}))
    expected = "ar has the best PSNR, 23.0 dB. It leads hold by 3.00 ± 0.25 dB. linear does worse than hold."
    assert sentences == [f"Human to robot, {expected}", f"Robot to human, {expected}"]


def test_a_lead_within_noise_is_no_win(made_up):
    sentence = findings(made_up({"hold": NOISE, "ar": NOISE + 0.1 + WOBBLE}))[0]
    assert "no predictor is clearly best" in sentence and "0.10 ± 0.25 dB (within noise)" in sentence


def test_interpolate_is_never_the_winner(made_up):
    sentences = findings(made_up({"hold": NOISE, "ar": NOISE + 1, "interpolate": NOISE + 9}))
    assert "ar has the best" in sentences[0] and "interpolate" not in " ".join(sentences)


def test_it_is_said_plainly_when_the_modes_do_not_help(made_up):
    sentences = findings(made_up({"baseline": NOISE, "dmd": NOISE - 1, "dmd_smv": NOISE + 0.05}))
    assert sentences[2].startswith("DMD does not help: the PSNR of dmd minus that of baseline is -1.00 dB")
    assert sentences[3].startswith("DMD with SMV does not help")
    assert sentences[4].startswith("SMV helps over using every mode")


def test_one_run_only_suggests_that_the_modes_help(made_up):
    assert findings(made_up({"baseline": [20], "dmd": [21]}))[2].startswith("DMD seems to help")


def test_a_predictor_gains_nothing_from_failing_in_the_hard_condition(made_up):
    scores = {"10ms": {"hold": NOISE + 20, "ar": NOISE + 19}, "1s": {"hold": NOISE}}
    sentence = findings(made_up(scores, key="scenario.link.outage.duration"))[0]
    assert "hold has the best PSNR, 40.0 dB. It leads ar by 1.00 dB." in sentence


def test_wins_are_counted_over_conditions(made_up):
    scores = {
        value: {"hold": NOISE, "ar": NOISE + lead} for value, lead in [("1%", 4), ("2%", 3), ("3%", -1)]
    }
    sentence = findings(made_up(scores, key="scenario.link.loss"))[0]
    assert (
        "22.0 dB on average over 3 conditions. It leads hold by 2.00 dB. It is best in 2 of the 3."
        in sentence
    )


def test_a_link_without_misses_gets_a_bound_and_no_winner(made_up):
    (sentence,) = findings(made_up({"hold": {"psnr_db": [np.nan] * 10, "deadline_miss_rate": 0.0}}))
    assert "nothing to conceal. The miss rate is below 0.001%" in sentence


def test_stability_reaches_only_to_the_first_unstable_value(made_up):
    outcomes = {"50ms": (True, True), "5ms": (True, False), "20ms": (False, True)}
    scores = {value: {"hold": {"stable": [a]}, "ar": {"stable": [b]}} for value, (a, b) in outcomes.items()}
    sentence = findings(made_up(scores, key="scenario.link.delay"))[0]
    assert sentence.startswith("Stable runs: hold in 2 of 3 and ar in 2 of 3.")
    assert sentence.endswith("every run is stable: 5 ms for hold and none for ar.")
