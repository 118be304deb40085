"""Adding seeds until a precision is reached."""

import json
from pathlib import Path

import numpy as np
import pytest
from small_studies import LOSSY, SMALL, assert_same, two_clips

import tisim
from tisim.cli.main import execute
from tisim.runs import job as jobs


def widest_gain(results):
    return tisim.statistics.compare(results.metrics, "hold", "psnr_db", ["stream"])["margin"].max(
        skipna=False
    )


def test_a_precision_stops_at_the_first_sharp_count_and_is_then_that_many_seeds(ran):
    loose = tisim.sweep(LOSSY, precision="9dB", out="study")
    assert loose.precision.seeds == 16 and loose.precision.widest == pytest.approx(widest_gain(loose))
    goal = f"{0.99 * loose.precision.widest}dB"
    sharp = tisim.sweep(LOSSY, precision=goal, out="study")
    assert sharp.precision.reached and sharp.precision.seeds > 16 and len(ran) == len(set(ran))
    assert sharp.precision.text in sharp.notes and widest_gain(sharp) <= 0.99 * widest_gain(loose)
    assert_same(sharp, tisim.sweep(LOSSY, seeds=sharp.precision.seeds), ["metrics"])
    assert tisim.sweep(experiment="study").precision == sharp.precision


def test_at_the_cap_it_says_how_many_seeds_would_do(capsys):
    arguments = "run predictor=hold scenario=lossy duration=1s precision=0.01dB seeds=6 plots=false out=a"
    assert execute(arguments.split()) == 0
    assert "±0.01 dB was not reached with 6 seeds" in " ".join(capsys.readouterr().out.split())
    assert json.loads(Path("a/run.json").read_text())["precision"]["reached"] is False


def test_a_precision_in_percent_measures_the_miss_rate_of_the_direction_that_misses():
    keys = SMALL | {"predictor": "hold", "scenario": "ideal", "scenario.forward.loss": "1%"}
    results = tisim.sweep(keys, precision="10%")
    rate = results.metrics.query("stream == 'human'")["deadline_miss_rate"].mean()
    assert (
        results.precision.reached and 32 <= results.precision.seeds <= 96 and np.isclose(rate, 0.01, rtol=0.1)
    )


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"scenario": "ideal"}, "nothing missed its deadline"),
        (LOSSY | {"trace": [two_clips()], "precision": "8dB"}, "needs more clips"),
    ],
)
def test_seeds_that_cannot_help_are_not_run(keys, words):
    precision = tisim.sweep(SMALL | {"precision": "0.5dB"} | keys).precision
    assert not precision.reached and precision.seeds <= 96 and words in precision.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run precision=0.5", "precision: 0.5 has no unit"),
        ("run precision=0dB", "precision: it must be above 0"),
        ("run precision=5ms", "precision: unknown unit"),
        ("run precision=1e-300dB", "finer than any number of seeds"),
        ("run -m precision=1dB,2dB", "precision"),
        ("run -m precision=1dB seed=0,100 predictor=hold duration=1s", "seed cannot be swept"),
        ("budget precision=1dB", "unknown key 'precision'"),
        ("run experiment=.", "holds no results"),
    ],
)
def test_bad_keys_are_refused(arguments, cause, capsys):
    assert execute(arguments.split()) == 2
    assert cause in capsys.readouterr().err


def test_stored_seeds_are_no_cap_for_a_new_precision_and_a_cap_is_no_count():
    tisim.sweep(LOSSY, seeds=3, out="a")
    sharp = tisim.sweep(experiment="a", precision="9dB", out="b")
    assert tisim.sweep(experiment="b").precision == sharp.precision and sharp.precision.seeds == 16
    assert tisim.sweep(experiment="a", predictor="hold", precision="9dB").precision.seeds == 16
    assert tisim.sweep(experiment="b", predictor="hold", precision=None).metrics["seed"].max() == 15
    assert tisim.sweep(experiment="a", seeds=None).metrics["seed"].max() == 0


def test_a_repeat_has_all_the_seeds_of_a_study_that_had_more_than_its_precision_needed():
    tisim.sweep(LOSSY, predictor="hold", seeds=17, out="a")
    grown = tisim.sweep(LOSSY, predictor="hold", precision="9dB", seeds=20, out="a")
    assert tisim.sweep(experiment="a").precision == grown.precision and grown.precision.seeds == 20


@pytest.mark.parametrize("more", [[], ["precision=9dB"]])
def test_the_failure_of_the_reference_is_told(more, monkeypatch, capsys):
    monkeypatch.setattr(jobs, "_labels", fail_for_linear(jobs._labels))
    arguments = "run -m predictor=hold,linear reference=linear scenario=lossy duration=1s plots=false"
    assert execute([*arguments.split(), *more]) != 0
    assert "predictor=linear failed: ZeroDivisionError" in capsys.readouterr().err


def fail_for_linear(labels):
    return lambda job, *run: 1 / 0 if job.values["predictor"] == "linear" else labels(job, *run)


@pytest.mark.parametrize(
    ("keys", "reached", "words"),
    [
        ({"scenario": "ideal", "scenario.transport.deadband": "10%"}, False, "nothing missed its deadline"),
        ({"scenario": "outage", "precision": "10%"}, True, "no difference to a deadline-miss rate"),
        ({"trace": [two_clips(), "generated/tapping"], "precision": "90%"}, False, "needs more clips"),
        ({"trace": [two_clips()], "precision": "0.01%"}, False, "own figures need more than the limit"),
    ],
)
def test_a_precision_says_why_it_stopped(keys, reached, words):
    usual = SMALL | {"scenario": "lossy", "predictor": "hold", "precision": "9dB", "seeds": 16}
    precision = tisim.sweep(usual | keys).precision
    assert precision.reached is reached and words in precision.text
