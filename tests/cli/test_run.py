import json
import shlex
from pathlib import Path

import pandas as pd
import pytest

import tisim as api
from tisim.report.summary import Summary
from tisim.runs.folder import WRITTEN
from tisim.runs.store import read_results


def test_a_run_stores_what_the_python_interface_computes(run):
    run("scenario=ideal scenario.link.delay=5ms scenario.link.loss=10% scenario.deadline=5ms seed=3 seeds=2")
    scenario = api.load_scenario("ideal", ["link.delay=5ms", "link.loss=10%", "deadline=5ms"])
    trace = api.load_trace("generated/tap_and_hold", duration="1s")
    expected = pd.concat([api.simulate(trace, scenario, "hold", seed).metrics for seed in (3, 4)])
    pd.testing.assert_frame_equal(
        read_results("out").metrics, expected.reset_index(drop=True), check_exact=True
    )


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("sede=1", "'sede'; did you mean 'seed"),
        ("+sede=1", "'sede'"),
        ("scenario.link.los=1%", "'los'; did you mean 'loss'"),
        ("+scenario.link.los=1%", "'los'"),
        ("read.rat=1", "'rat'"),
        ("predictor.network=lstm", "predictor.network: not a key of hold"),
        ("-m predictor=hold,ar predictor.ordr=8,16", "did you mean 'order'"),
        ("-m predictor=hold,dmd_svm", "'dmd_svm'"),
        ("-m scenario.link.loss=1%,150%", "150%"),
        ("scenario.link.loss=1%,5%", "add -m"),
        ("scenario.link.delay=5", "no unit"),
        ("scenario.link.jitter=5ms", "negative"),
        ("trace=missing.csv", "missing.csv"),
        ("seeds=0", "seeds"),
        ("-m seed=0,1 seeds=2", "seed 1 twice"),
        ("-m seed=range(200) trace_seed=range(200)", "40,000 jobs"),
        ("-m seed=range(10000000000)", "limit of 20,000"),
        ("loop.passivity=true", "mode=closed_loop"),
        ("predictor=model_mediated", "mode=closed_loop"),
        ("predictor=mine.Misshapen", "shape"),
        ("-m predictor=mine.Misshapen seed=0,1", "shape"),
        ("predictor=mine.Absent", "Absent"),
        ("experiment=outages", "outage_length"),
        ("hydra/launcher=jobilb", "jobilb"),
        ("hydra.run.dir=x", "out=DIR"),
        ("--seed 1", "key=value"),
        ("-m seed=shuffle(range(0,1000000000))", "limit of 20,000"),
        ("-m seed=sort(range(0.0,1e300,1))", "limit of 20,000"),
        ("-m seed=interval(0,1)", "range or a list"),
        (f"scenario.link.outages={'[' * 3000}{']' * 3000}", "nested deeper"),
        (f"read{'.a' * 3000}=1", "limit of 32"),
        ("'scenario=lossy\r'", r"'lossy\r' is neither"),
        ("-m 'scenario=ideal,lossy\r'", r"'lossy\r' is neither"),
        ("'out=deep/out\r'", r"deep/out\r"),
        ("'scenario.deadline=${scenario.link.dely}'", "dely"),
        ("reference=ar", "'ar' is not one of"),
        ("figure.widht=column", "did you mean 'width'"),
        ("trace=[a,b]", "write trace=a,b"),
        ("-m scenario={deadline:1ms},wifi", "expected a name"),
        ("'out=${hydra:runtime.output_dir}'", "runtime.cwd"),
        ("--cfg jb", "'jb'"),
        ("--config-dir absent", "no folder absent"),
        ("--config-name absent", "no config 'absent'"),
        ("-m predictor=dmd,baseline predictor.method=dmd", "takes one predictor"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(tisim, mine, line, named):
    outcome = tisim(f"run predictor=hold duration=1s out=deep/out {line}")
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert named in outcome.err
    assert not Path("deep").exists()


@pytest.mark.parametrize(
    "name", ["my trace (1).csv", "=1+1.csv", "<b>x.csv", "täp,1.csv", "${a}.csv", "'.csv"]
)
def test_any_file_name_needs_only_the_shells_quotes(run, write_trace, name):
    write_trace(name)
    run(shlex.quote(f"trace={name}"))
    assert set(read_results("out").metrics["trace"]) == {name}


def test_no_stored_table_holds_a_formula(run, write_trace):
    write_trace("=1+1.csv")
    run("-m trace==1+1.csv,generated/tapping")
    cells = [pd.read_csv(path, dtype=str)["trace"] for path in Path("out").rglob("*.csv")]
    assert set(pd.concat(cells)) == {"'=1+1.csv", "generated/tapping"}


def test_a_netem_string_needs_only_the_shells_quotes(run):
    rows = run("scenario=ideal 'scenario.link.netem=delay 7ms loss 0%'")
    assert set(rows["delay_mean_ms"]) == {"7.0"}


def test_a_class_in_the_working_directory_is_a_predictor(run, mine):
    rows, held = run("predictor._target_=mine.Scaled predictor.gain=1"), run(out="held")
    assert set(rows["predictor"]) == {"Scaled"}
    assert list(rows["psnr_db"]) == list(held["psnr_db"])
    assert list(run("predictor=mine.Scaled predictor.gain=0", "zero")["psnr_db"]) != list(held["psnr_db"])


def test_a_crash_in_the_users_class_keeps_its_traceback_off_the_screen(tisim, mine):
    Path("break").touch()
    outcome = tisim("run duration=1s predictor=mine.Fragile out=out")
    assert outcome.code == 1 and "out of order" in outcome.err and "Traceback" not in outcome.err
    assert "mine.py" in json.loads(Path("out/failure.json").read_text())["traceback"]


def test_provenance_holds_the_config_the_versions_and_the_hashes(run, write_trace):
    write_trace("a.csv")
    run("trace=a.csv scenario.forward.loss=1%")
    facts = read_results("out").provenance
    assert facts["config"]["scenario"]["forward"]["loss"] == "1%"
    assert facts["trace_sha256"] == api.load_trace("a.csv").digest
    assert (facts["tisim_format"], facts["generated"]) == (3, False)
    assert facts["packages"]["pandas"] == pd.__version__
    assert any("replayed whole" in note for note in facts["notes"])


def test_samples_cover_every_clip_seed_stream_and_tick(run, write_trace):
    Path("clips").mkdir()
    write_trace("clips/a.csv", 300), write_trace("clips/b.csv", 200)
    run("trace=clips seeds=2 samples=true")
    counts = pd.read_parquet("out/samples.parquet").groupby(["trace", "seed", "stream"], observed=True).size()
    assert list(counts) == [300] * 4 + [200] * 4


def test_closed_loop_takes_its_keys_where_they_apply(run):
    rows = run("-m mode=replay,closed_loop scenario=ideal loop.wall_stiffness=500")
    assert list(rows["stable"]) == ["", "", "True", "True"]
    assert "closed loop" not in Summary(read_results("out")).subject


def test_the_users_other_files_are_left_alone(run, tisim):
    Path("notes.txt").write_text("mine")
    run(out=".")
    Path("old").mkdir(), Path("old/metrics.csv").write_text("mine")
    assert "metrics.csv" in tisim("run predictor=hold out=old").err
    assert [path.read_text() for path in (Path("notes.txt"), *Path("old").iterdir())] == ["mine", "mine"]


def test_a_run_reports_and_writes_only_names_that_it_protects(tisim):
    outcome = tisim("run predictor=hold duration=1s samples=true out=out")
    assert "out/report.html" in outcome.out and "Accuracy" in outcome.out
    assert {path.name for path in Path("out").iterdir()} <= WRITTEN
