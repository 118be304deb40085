"""Pairing and ranking along any swept key, and the tidy table of estimates."""

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.report.keys import comparison
from tisim.report.page import write_report
from tisim.report.settings import ReportSettings
from tisim.report.summary import Summary
from tisim.statistics import estimate

RUNS = np.linspace(19, 21, 40)
COPIES = "scenario.transport.redundancy"


@pytest.fixture
def copies(made_up):
    """A second copy gains 3 dB with hold, and 1 dB with ar."""
    gains = {"1": {"hold": 0, "ar": 5}, "2": {"hold": 3, "ar": 6}}
    return made_up(
        {
            value: {name: {"psnr_db": RUNS, "psnr_all_db": RUNS + gain} for name, gain in own.items()}
            for value, own in gains.items()
        },
        key=COPIES,
    )


def test_the_predictor_is_a_condition_when_another_key_is_compared(copies):
    summary = Summary(copies, 1, COPIES)
    assert (summary.names, summary.reference, summary.psnr) == (["predictor"], "1", "psnr_all_db")
    assert summary.gains["mean"].tolist() == pytest.approx([3, 3, 1, 1])
    said = copies.summary(compare=COPIES)
    assert (
        "With predictor hold, redundancy 2 has the best" in said and "1.00 dB ahead of redundancy 1" in said
    )


def test_the_latex_and_the_page_follow_the_compared_key(copies):
    lines = copies.latex(compare=COPIES).splitlines()
    assert r"Predictor & Direction & redundancy 1 & redundancy 2 \\" in lines
    assert [line.rindex("&") < line.index("textbf") for line in lines if "textbf" in line] == [True] * 4
    page = write_report(copies, reference=2, compare=COPIES, figure={"formats": []})
    assert "3.00 dB ahead of redundancy 1" in page.read_text("utf-8")
    table = pd.read_csv(copies.folder / "tables/differences.csv")
    assert table["mean"].tolist() == pytest.approx([-3, -3, -1, -1])
    assert set(table[COPIES]) == {1} and set(table["verdict"]) == {"worse"}


@pytest.mark.parametrize(
    ("values", "given", "reference"),
    [
        (["2", "1"], 1, "1"),
        (["20ms", "50ms"], "0.05s", "50ms"),
        (["1%", "5%"], 0.05, "5%"),
        (["1.1ms", "null"], None, "null"),
        (["false", "true"], True, "true"),
    ],
)
def test_the_reference_is_any_of_the_keys_values(values, given, reference):
    settings = ReportSettings.parse({"compare": "key", "reference": given})
    assert comparison({"key": values}, settings.compare, settings.reference)[1] == reference
    assert comparison({"key": values}, "key", None)[1] == values[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"compare": "scenario.deadline"},
            f"'scenario.deadline' was not swept; choose from predictor, {COPIES}",
        ),
        ({"compare": "seed"}, "compare: the values of seed are pooled"),
        ({"compare": COPIES, "reference": "hold"}, f"'hold' is not one of the values of {COPIES}: 1, 2"),
    ],
)
def test_a_wrong_key_or_value_is_named(copies, keys, message):
    with pytest.raises(tisim.InputError, match=message):
        copies.summary(**keys)


def test_a_value_whose_jobs_all_failed_is_not_the_default_reference(made_up):
    scores = {value: {"hold": {"psnr_db": RUNS, "psnr_all_db": RUNS + int(value)}} for value in "123"}
    folder = made_up(scores, key=COPIES).folder
    (folder / "0/provenance.json").unlink()
    assert "1.00 dB ahead of redundancy 2" in tisim.read_results(folder).summary(compare=COPIES)


def test_traces_are_paired_by_seed(made_up):
    results = made_up({"a.csv": {"hold": RUNS}, "b.csv": {"hold": RUNS + 2}}, key="trace")
    assert results.summary(compare="trace").startswith("b.csv has the best")
    assert "40 seeds, predictor hold" in results.latex(compare="trace")
    assert "ranges from trace a.csv" in results.summary()


@pytest.mark.parametrize(
    ("key", "typed", "numbers"),
    [
        ("scenario.link.outage.duration", ["2s", "1s"], [1000, 2000]),
        ("scenario.link.delay", ["500us", "20ms"], [0.5, 20]),
        ("scenario.link.loss", ["0.07", "1%"], [1, 7]),
        ("scenario.link.rate", ["500kbit/s", "1Gbit/s"], [0.5, 1000]),
        ("scenario.transport.retransmit", ["null", "1ms"], ["null", "1ms"]),
    ],
)
def test_the_estimates_have_numeric_keys_in_fixed_units(made_up, key, typed, numbers):
    table = made_up({value: {"hold": RUNS} for value in typed}, key=key).estimates()
    assert table[key].unique().tolist() == numbers and set(table["predictor"]) == {"hold"}


def test_the_estimates_are_those_of_the_statistics(copies):
    by = [COPIES, "stream", "predictor"]
    table = copies.estimates().query("metric == 'psnr_all_db'").sort_values(by)
    expected = estimate(copies.metrics, by, "psnr_all_db").sort_values(by)
    np.testing.assert_allclose(table[["mean", "low", "high"]], expected[["mean", "low", "high"]])
    gains = copies.estimates(compare=COPIES).query("metric == 'psnr_gain_db'")
    assert gains.groupby("predictor")["mean"].mean().to_dict() == pytest.approx({"ar": 1, "hold": 3})
