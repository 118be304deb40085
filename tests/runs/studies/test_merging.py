"""Several stored studies as one."""

from pathlib import Path

import pandas as pd
import pytest
from small_studies import LOSSY, SMALL, assert_same, contents

import tisim
from tisim.cli.main import execute
from tisim.runs.sweep import store_merged


def test_merged_studies_equal_the_whole_and_count_a_shared_run_once():
    whole = tisim.sweep(SMALL, seeds=4)
    tisim.sweep(SMALL, predictor="hold", seeds=3, out="a")
    tisim.sweep(SMALL, seed=2, seeds=2, out="b")
    tisim.sweep(SMALL, predictor="linear", seeds=2, out="c")
    before = [contents(name) for name in "abc"]
    assert execute(["report", "a", "b", "c", "out=all", "figure.formats=svg"]) == 0
    assert [contents(name) for name in "abc"] == before and Path("all/report.html").exists()
    for merged in (tisim.read_results(["a", "b", "c"]), tisim.read_results("all")):
        rows = merged.metrics.sort_values(["predictor", "seed"], ignore_index=True)
        pd.testing.assert_frame_equal(rows, whole.metrics, check_exact=True)


def test_a_key_that_only_one_study_sweeps_is_a_condition_of_both():
    tisim.sweep(SMALL, out="a", **{"scenario.link.loss": ["1%", "2%"]})
    tisim.sweep(SMALL, out="b")
    merged = tisim.read_results(["a", "b"])
    assert list(merged.metrics["scenario.link.loss"].unique()) == ["1%", "2%", "5%"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"duration": "2s"}, "duration is 1s in a and 2s in b"),
        ({"scenario": "lossy"}, "scenario.name is bursty in a and lossy in b"),
        ({"scenario.link.jitter": "100us"}, "scenario.link.jitter is unset in a and 100us in b"),
        ({"perception.weber": "5%", "predictor": "ar"}, "perception.weber is 10% in a and 5% in b"),
        (
            {"scenario.link.jitter": ["0ms", "100us"]},
            "a cannot be merged with a sweep of scenario.link.jitter",
        ),
    ],
)
def test_unlike_results_are_refused_by_name(keys, cause, capsys):
    tisim.sweep(SMALL, out="a")
    tisim.sweep(SMALL | keys, out="b")
    assert execute(["report", "a", "b", "out=both"]) == 2
    assert cause in capsys.readouterr().err and not Path("both").exists()


def test_a_merge_labels_each_job_with_its_own_value_of_a_key_that_it_did_not_sweep():
    tisim.sweep(LOSSY, predictor="hold", scenario=["lossy", "wifi"], out="a")
    tisim.sweep(LOSSY, predictor="hold", out="b", **{"scenario.link.delay": ["2ms", "4ms"]})
    rows = tisim.read_results(["a", "b"]).metrics.query("scenario == 'wifi'")
    assert set(rows["scenario.link.delay"]) == {"3ms"}


def test_a_value_written_in_two_ways_is_one_condition_of_a_merge():
    whole = tisim.sweep(LOSSY | {"scenario.link.loss": ["1%", "5%"]}, seeds=2)
    tisim.sweep(LOSSY | {"scenario.link.loss": ["1%", "5%"]}, out="a")
    tisim.sweep(LOSSY | {"scenario.link.loss": [0.01, 0.05]}, seeds=2, out="b")
    pd.testing.assert_frame_equal(tisim.read_results(["a", "b"]).estimates(), whole.estimates())


def test_a_merge_of_other_seeds_is_repeated_but_not_given_new_ones():
    tisim.sweep(SMALL, out="a")
    tisim.sweep(SMALL, seed=1, out="b")
    both = store_merged(tisim.read_results(["a", "b"]), Path("both"))
    assert_same(tisim.sweep(experiment="both"), both)
    for keys in ({"seeds": 4}, {"precision": "1dB"}):
        with pytest.raises(tisim.InputError, match="begin at different seeds"):
            tisim.sweep(experiment="both", **keys)
    with pytest.raises(tisim.InputError, match="holds its job predictor=hold twice"):
        tisim.sweep(SMALL, seeds=4, out="both")


def test_a_merge_with_a_wrong_key_copies_nothing(capsys):
    results = tisim.sweep(SMALL, out="a")
    for keys in (["out="], ["out=b", "figure.order=ar"]):
        assert execute(["report", "a", *keys]) == 2
    assert [path.name for path in Path().iterdir()] == ["a"]
    with pytest.raises(tisim.InputError, match=r"expected a path, such as results\.folder"):
        tisim.read_results([results, "a"])
