"""Adding to a stored study, and what keeps its results apart from others."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from small_studies import SMALL, assert_same, contents, two_clips

import tisim
from tisim.cli.main import execute
from tisim.runs import job as jobs
from tisim.runs import tables


def test_more_seeds_run_only_the_new_ones_and_give_the_bytes_of_a_whole_run(ran, monkeypatch):
    monkeypatch.setattr(tables, "RUNS_AT_ONCE", 3)
    keys = SMALL | {"trace": [two_clips()], "samples": True}
    tisim.sweep(keys, seeds=5, out="whole")
    tisim.sweep(keys, seeds=2, out="grown")
    ran.clear()
    tisim.sweep(keys, seeds=5, out="grown")
    assert {seed for _, seed in ran} == {2, 3, 4}
    for path in Path("whole").rglob("*.csv"):
        assert path.read_bytes() == Path("grown", *path.parts[1:]).read_bytes()
    samples = [pd.read_parquet(f"{name}/jobs/1/samples.parquet") for name in ("whole", "grown")]
    pd.testing.assert_frame_equal(*samples)


def test_a_single_run_grows_into_a_sweep_of_further_keys(ran):
    loss = {"scenario.link.loss": ["10%", "5%"]}
    whole = tisim.sweep(SMALL | loss, seeds=2)
    tisim.sweep(SMALL | {"predictor": "linear"}, seeds=1, out="grown", **{"scenario.link.loss": "5%"})
    tisim.sweep(SMALL, seeds=1, out="grown", **{"scenario.link.loss": "5%"})
    ran.clear()
    grown = tisim.sweep(SMALL | loss, seeds=2, out="grown")
    assert len(ran) == 6 and not Path("grown/provenance.json").exists()
    assert_same(grown, whole)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"seeds": 2}, "seeds was 3 and is now 2"),
        ({"seeds": 2, "precision": "1dB"}, "seeds was 3 and is now 2"),
        ({"seeds": 5, "seed": 1}, "seed was 0 and is now 1"),
        ({"seeds": 3, "predictor": ["hold", "ar"]}, "lacks its job predictor=linear"),
        ({"seeds": 3, "scenario.link.loss": ["1%", "2%"]}, "scenario.link.loss was 5% and is now 1%"),
    ],
)
def test_a_command_that_would_drop_or_change_results_is_refused(keys, cause):
    tisim.sweep(SMALL, seeds=3, out="study")
    before = contents("study")
    with pytest.raises(tisim.InputError, match=cause):
        tisim.sweep(SMALL | keys, out="study")
    assert contents("study") == before


def test_a_kill_between_the_tables_and_the_provenance_counts_no_seed_twice(monkeypatch):
    small, whole = (tisim.sweep(SMALL, seeds=seeds) for seeds in (2, 4))
    tisim.sweep(SMALL, seeds=2, out="killed")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(jobs, "job_provenance", lambda *facts: (_ for _ in ()).throw(KeyboardInterrupt))
        tisim.sweep(SMALL, seeds=4, out="killed")
    killed = tisim.read_results("killed")
    assert_same(killed, small)
    assert killed.jobs["cause"].str.startswith("it has 2 of 4 seeds").all()
    assert_same(tisim.sweep(SMALL, seeds=4, out="killed"), whole)


def test_a_trace_edited_in_place_is_another_trace():
    trace = two_clips()[0]
    first = tisim.sweep(trace=trace, predictor="hold", out="a").provenance["trace_sha256"]
    trace.signals["human"][:] *= 2
    with pytest.raises(tisim.InputError, match="has changed"):
        tisim.sweep(trace=trace, predictor="hold", out="a")
    with pytest.raises(tisim.InputError, match="the trace =0 differs"):
        tisim.read_results(["a", tisim.sweep(trace=trace, predictor="ar", out="b").folder])
    assert tisim.read_results("b").provenance["trace_sha256"] == replace(trace).digest != first


def test_two_traces_of_one_name_are_two_conditions():
    one, other = two_clips()
    results = tisim.sweep(
        trace=[one, replace(one, signals=other.signals)], predictor="hold", scenario="lossy"
    )
    assert (
        list(results.estimates()["trace"].unique())
        == list(results.metrics["trace"].unique())
        == ["=0", "=0 2"]
    )


def test_a_job_without_a_result_can_be_left_out(ran):
    with pytest.warns(UserWarning, match="typo.csv"):
        tisim.sweep(SMALL, trace=["generated/tapping", "typo.csv"], out="study")
    ran.clear()
    results = tisim.sweep(SMALL, trace=["generated/tapping", "generated/tap_and_hold"], out="study")
    assert list(results.jobs["status"]) == ["done"] * 4 and len(ran) == 2
    with pytest.raises(tisim.InputError, match="it sweeps trace, and this command does not"):
        tisim.sweep(SMALL, out="study")


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("run.json", lambda text: text.replace('"values"', '"x"', 1), "jobs.0.values is missing"),
        ("jobs/0/provenance.json", lambda text: "{}", "config is missing"),
        ("jobs/0/provenance.json", lambda text: "[]", "its content is missing"),
        ("jobs/0/metrics.csv", lambda text: text[:-9], "its last row is not whole"),
        (
            "jobs/0/metrics.csv",
            lambda text: "".join(text.splitlines(True)[:-1]),
            "rows of seed 1 are missing",
        ),
        ("jobs/0/metrics.csv", lambda text: text.replace("seed", "x", 1), "it has no column 'seed'"),
    ],
)
def test_a_damaged_file_is_refused_by_name_and_growing_does_not_hide_it(name, damage, cause):
    tisim.sweep(SMALL, seeds=2, out="a")
    path = Path("a", name)
    path.write_text(damage(path.read_text()))
    for use in (lambda: tisim.read_results("a").metrics, lambda: tisim.sweep(SMALL, seeds=3, out="a")):
        with pytest.raises(tisim.InputError, match=f"{name} is damaged: {cause}"):
            use()


def test_a_grown_study_says_where_it_resumes_and_that_its_page_is_old(capsys):
    arguments = ["run", "predictor=hold", "scenario=lossy", "duration=1s", "plots=false", "out=a"]
    assert execute([*arguments, "seeds=16"]) == 0 and "report.html" not in capsys.readouterr().out
    Path("a/report.html").touch()
    assert execute([*arguments, "precision=9dB"]) == 0
    said = capsys.readouterr().out
    assert "1 of 1 done up to 16 seeds" in said and "report.html is from an earlier command" in said
