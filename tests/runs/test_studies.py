"""Growing, repeating and merging stored studies, and adding seeds until a precision is reached."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.cli.main import execute
from tisim.runs import job as jobs
from tisim.runs import tables
from tisim.runs.sweep import store_merged

SMALL = {
    "trace": "generated/tapping",
    "duration": "1s",
    "scenario": "bursty",
    "predictor": ["hold", "linear"],
}
LOSSY = SMALL | {"scenario": "lossy", "scenario.link.loss": "25%"}
TABLES = ("metrics", "ages", "bursts", "channels", "delays", "waveform")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def ran(monkeypatch):
    """The predictor and seed of each run that is simulated."""
    runs, labels = [], jobs._labels

    def watch(job, result, run):
        runs.append((job.config["predictor"]["name"], run.seed))
        return labels(job, result, run)

    monkeypatch.setattr(jobs, "_labels", watch)
    return runs


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_same(one, other, names=TABLES):
    for name in names:
        pd.testing.assert_frame_equal(one.detail(name), other.detail(name), check_exact=True)


def two_clips():
    return [
        replace(tisim.load_trace("generated/tapping", duration="300ms", seed=n), name=f"={n}") for n in (0, 1)
    ]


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


def test_a_job_without_a_result_can_be_left_out(ran):
    with pytest.warns(UserWarning, match="typo.csv"):
        tisim.sweep(SMALL, trace=["generated/tapping", "typo.csv"], out="study")
    ran.clear()
    results = tisim.sweep(SMALL, trace=["generated/tapping", "generated/tap_and_hold"], out="study")
    assert list(results.jobs["status"]) == ["done"] * 4 and len(ran) == 2
    with pytest.raises(tisim.InputError, match="it sweeps trace, and this command does not"):
        tisim.sweep(SMALL, out="study")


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


def test_a_stored_comparison_holds_for_as_long_as_its_values_do():
    key = "scenario.transport.redundancy"
    tisim.sweep(LOSSY | {key: [1, 2]}, predictor="hold", compare=key, reference=2, plots=False, out="a")
    for values, kept in [
        ([2, 3], {"compare": key, "reference": "2"}),
        ([1, 3], {"compare": key}),
        (3, {"compare": "predictor"}),
    ]:
        assert tisim.sweep({key: values}, experiment="a").manifest["settings"] == kept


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


def test_a_merge_with_a_wrong_key_copies_nothing(capsys):
    results = tisim.sweep(SMALL, out="a")
    for keys in (["out="], ["out=b", "figure.order=ar"]):
        assert execute(["report", "a", *keys]) == 2
    assert [path.name for path in Path().iterdir()] == ["a"]
    with pytest.raises(tisim.InputError, match=r"expected a path, such as results\.folder"):
        tisim.read_results([results, "a"])


def test_a_grown_study_says_where_it_resumes_and_that_its_page_is_old(capsys):
    arguments = ["run", "predictor=hold", "scenario=lossy", "duration=1s", "plots=false", "out=a"]
    assert execute([*arguments, "seeds=16"]) == 0 and "report.html" not in capsys.readouterr().out
    Path("a/report.html").touch()
    assert execute([*arguments, "precision=9dB"]) == 0
    said = capsys.readouterr().out
    assert "1 of 1 done up to 16 seeds" in said and "report.html is from an earlier command" in said
