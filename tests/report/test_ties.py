"""A tie is reported with its bound, and never as a win."""

import re

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.metrics.catalog import METRICS
from tisim.report.difference import Difference
from tisim.report.ranking import Ranking
from tisim.report.summary import Summary
from tisim.statistics import compare

PSNR = METRICS["psnr_db"]
RUNS = np.linspace(19, 21, 40)
WOBBLE = np.resize([1, -1], 40)
TRACE = tisim.load_trace("generated/tapping", duration="3s")


@pytest.mark.parametrize(
    ("mean", "margin", "words", "verdict"),
    [
        (3.1, 0.4, "3.10 ± 0.40 dB ahead of hold", "one run only"),
        (0.02, 0.071, "within 0.1 dB of hold", "tie: within 0.1 dB"),
        (-0.5, 0.71, "within 1.3 dB of hold", "tie: within 1.3 dB"),
        (0.0, 0.2, "within 0.2 dB of hold", "tie: within 0.2 dB"),
        (-0.0042, 0.0011, "within 0.006 dB of hold (0.0042 ± 0.0011 dB behind it)", "tie: within 0.006 dB"),
        (0.04, np.nan, "within 0.04 dB of hold", "tie: within 0.04 dB"),
        (0.0, np.nan, "level with hold", "equal"),
    ],
)
def test_the_bound_is_the_far_end_of_the_interval_rounded_up(mean, margin, words, verdict):
    gap = Difference.around(PSNR, mean, margin)
    assert (gap.against("hold"), gap.verdict, gap.is_win) == (words, verdict, mean > 1)


def test_without_an_interval_the_runs_are_counted_and_the_seeds_needed_are_named():
    gap = Difference(PSNR, 2.0, draws=3, agreeing=2, more_runs=12)
    assert gap.against("hold") == "2.00 dB ahead of hold (in 2 of 3 runs; an interval needs 12 more seeds)"
    assert not gap.is_win and not gap.is_tie


def test_the_terminal_gives_each_gain_with_its_interval_and_bounds_the_rest(made_up):
    baseline = RUNS + 8 + 0.5 * WOBBLE
    scores = {"hold": RUNS, "baseline": baseline, "dmd": baseline + 0.1 * WOBBLE, "dmd_smv": baseline - 0.02}
    results = made_up(scores)
    text = repr(results)
    assert "baseline, dmd and dmd_smv tie for the best PSNR" in text and "has the best" not in text
    for name in ("baseline", "dmd", "dmd_smv"):
        assert re.search(rf"\b{name} is 7\.\d\d ± 0\.\d\d dB ahead of hold", text)
        assert re.search(rf"human +{name} .* 7\.\d\d ± 0\.\d\d ", text)
    assert "dmd_smv is within 0.02 dB of baseline (0.020 dB behind it)" in text
    gap = compare(results.metrics, "baseline", "psnr_db").set_index("predictor").loc["dmd"]
    bound = float(re.search(r"dmd is within ([\d.]+) dB of baseline", text)[1])
    assert 0 <= bound - max(-gap["low"], gap["high"]) < 0.01
    assert "dB of dmd" in text


def test_a_tie_below_the_winner_is_bounded_too(made_up):
    scores = {"hold": RUNS, "baseline": RUNS + 5, "dmd": RUNS + 5.03, "mixture": RUNS + 7}
    assert "dmd is within 0.03 dB of baseline" in made_up(scores).summary()


@pytest.mark.parametrize("runs", [RUNS[:1], RUNS])
def test_no_tie_is_bold(made_up, runs):
    tied = {"hold": runs, "baseline": runs + 4.61, "dmd": runs + 4.58, "dmd_smv": runs + 4.63}
    assert "textbf" not in made_up(tied).latex()
    (line,) = [line for line in made_up(tied | {"ar": runs + 6}).latex().splitlines() if "textbf" in line]
    assert line.startswith("ar &")


def test_a_lead_within_noise_is_not_bold(made_up):
    results = made_up({"hold": RUNS, "ar": RUNS + 0.7 + 2 * WOBBLE})
    assert Summary(results).gains["mean"].min() > 0.1
    assert "textbf" not in results.latex() and "hold and ar tie" in results.summary()


def test_scores_that_lie_far_apart_are_not_called_about_the_same():
    means = {"ar": {"psnr_db": 24}, "hold": {"psnr_db": 17}}
    ranking = Ranking(PSNR, means, lambda *_: Difference.around(PSNR, 7, 19))
    assert ranking.verdict("PSNR")[0].startswith("there is no clear winner yet, though ar has the best")
    assert ranking.against("ar", ["hold"]) == "within 26 dB of hold (so far 7.00 dB ahead of it)"


def test_no_unstable_loop_wins(made_up):
    def loop(error, stable):
        return {"position_error_mm": [error], "stable": stable}

    unstable = made_up({"hold": loop(2, False), "ar": loop(3, False)})
    assert unstable.summary().startswith("No run is stable. Unstable loops are not ranked.")
    assert "textbf" not in unstable.latex()
    mixed = made_up({"hold": loop(1, False), "ar": loop(3, True), "kalman": loop(2, True)})
    assert "kalman has the lowest position error, 2 mm: 1 mm below ar." in mixed.summary()


def test_equal_transports_tie_and_the_cheaper_is_named(tmp_path):
    keys = {"scenario.transport.redundancy": [2, 1], "scenario.transport.retransmit": [None, "1.1ms"]}
    link = {"scenario": "bursty", "scenario.deadline": "5ms"}
    results = tisim.sweep(keys | link, predictor="hold", trace=TRACE, seeds=8, out=tmp_path)
    said = results.summary()
    assert "tie for the best all-tick PSNR" in said and "is best at" not in said
    assert re.search(r"The cheap\w+ of them is \(redundancy 1, retransmit", said)
    said = results.summary(compare="scenario.transport.redundancy", reference=2)
    assert "The cheaper of them is redundancy 1, with 1000 packets a second against 2000." in said


@pytest.fixture(scope="module")
def predictive(tmp_path_factory):
    keys = {"predictor": ["hold", "linear"], "scenario.transport.predictive": [False, True]}
    return tisim.sweep(keys, scenario="lossy", trace=TRACE, out=tmp_path_factory.mktemp("sweep") / "out")


def test_nothing_is_averaged_over_the_conditions(predictive):
    means = predictive.metrics.groupby(["scenario.transport.predictive", "predictor"])["psnr_all_db"].mean()
    said = predictive.summary()
    for value in ("false", "true"):
        assert re.search(rf"With predictive sending {value}, [^.]* {means[value].max():.1f} dB", said)
    for average in means.groupby("predictor").mean():
        assert f"{average:.1f} dB" not in said


@pytest.mark.parametrize("columns", ["40", "80"])
def test_a_narrow_table_keeps_the_columns_that_decide(predictive, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", columns)
    text = repr(predictive)
    row = pd.Series(predictive.metrics.iloc[-1])
    last = [line for line in text.partition("Worst")[0].splitlines() if line.startswith("robot")][-1].split()
    assert "Perceptible" in text and "Packets" in text and "Uncovered" not in text
    assert {METRICS[name].number(row[name]) for name in ("perceptible_miss_rate", "packets_per_s")} <= set(
        last
    )


@pytest.mark.parametrize("runs", [2, 3, 4])
def test_a_few_runs_that_agree_without_an_interval_name_no_winner(made_up, runs):
    results = made_up({"hold": 20 + np.arange(runs), "ar": 23 + 2 * np.arange(runs)})
    assert "no clear winner yet" in results.summary() and "textbf" not in results.latex()
