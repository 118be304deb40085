"""Running a stored study again."""

from pathlib import Path

import pytest
from small_studies import LOSSY, SMALL, assert_same, contents, two_clips

import tisim
from tisim.cli.main import execute


def test_a_study_is_repeated_from_its_folder_even_when_its_yaml_is_gone():
    Path("radio.yaml").write_text("deadline: 3ms\nlink: {delay: 2ms, jitter: 1ms, loss: 3%}\n")
    first = tisim.sweep(
        SMALL | {"scenario": "radio.yaml", "scenario.link.jitter": ["1ms", "9ms"]}, seeds=2, out="a"
    )
    Path("radio.yaml").unlink()
    before = contents("a")
    assert execute(["run", "experiment=a", "out=b", "plots=false"]) == 0
    again = tisim.read_results("b")
    assert_same(again, first)
    assert list(again.jobs["status"]) == ["done", "invalid"] * 2 and contents("a") == before
    assert tisim.sweep(experiment="b", seeds=3, out="b").metrics["seed"].max() == 2


def test_a_key_that_is_given_replaces_the_stored_commands():
    tisim.sweep(SMALL, seeds=2, out="a")
    assert execute(["run", "experiment=a", "predictor=hold,linear,ar", "out=a", "plots=false"]) == 0
    assert_same(tisim.read_results("a"), tisim.sweep(SMALL, predictor=["hold", "linear", "ar"], seeds=2))


def test_a_study_whose_inputs_changed_or_were_objects_is_not_repeated():
    one, other = two_clips()
    tisim.save_trace(one, "my.csv")
    tisim.sweep(trace="my.csv", predictor="hold", out="file")
    tisim.sweep(trace=one, predictor="hold", out="object")
    tisim.save_trace(other, "my.csv")
    with pytest.raises(tisim.InputError, match=r"the trace my\.csv has changed"):
        tisim.sweep(experiment="file")
    with pytest.raises(tisim.InputError, match="trace of object was a Python object"):
        tisim.sweep(experiment="object")


def test_a_stored_comparison_holds_for_as_long_as_its_values_do():
    key = "scenario.transport.redundancy"
    tisim.sweep(LOSSY | {key: [1, 2]}, predictor="hold", compare=key, reference=2, plots=False, out="a")
    for values, kept in [
        ([2, 3], {"compare": key, "reference": "2"}),
        ([1, 3], {"compare": key}),
        (3, {"compare": "predictor"}),
    ]:
        assert tisim.sweep({key: values}, experiment="a").manifest["settings"] == kept
