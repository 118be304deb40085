import shutil
import signal
import sys
from pathlib import Path

import pytest

from tisim.cli.compose import compose_request
from tisim.cli.run import plan_request
from tisim.core.config_folders import option_names
from tisim.core.files import SCRATCH
from tisim.predictors.config import SHIPPED
from tisim.runs.store import read_results

GATED = "-m predictor=hold,mine.Gated,linear out=out"


def statuses(folder="out"):
    return list(read_results(folder).jobs["status"])


def test_a_sweep_has_a_column_per_key_and_the_rows_of_single_runs(run):
    rows = run("scenario.link.loss=0,5% -m predictor=hold,linear,hold seeds=2")
    assert read_results("out").swept == ["scenario.link.loss", "predictor"] and len(rows) == 16
    chosen = rows[(rows["scenario.link.loss"] == "5%") & (rows["predictor"] == "linear")]
    alone = run("scenario.link.loss=5% predictor=linear seeds=2", "alone")
    assert chosen[alone.columns].to_numpy().tolist() == alone.to_numpy().tolist()


def test_an_option_goes_to_the_predictors_that_have_it(run):
    rows = run("-m predictor=hold,ar predictor.order=2,16")
    assert rows.groupby("predictor")["psnr_db"].nunique().to_dict() == {"hold": 2, "ar": 4}


def test_one_key_may_follow_another(run):
    rows = run("-m scenario=ideal scenario.link.delay=2ms,9ms 'scenario.deadline=${scenario.link.delay}'")
    assert set(rows["late_rate"]) == {"0.0"} and set(rows["delay_mean_ms"]) == {"2.0", "9.0"}


def test_files_of_the_same_name_stay_apart(run):
    for folder, delay in (("a", "2ms"), ("b", "3ms")):
        Path(folder).mkdir(), Path(folder, "lab.yaml").write_text(f"link: {{delay: {delay}}}")
    rows = run("-m scenario=a/lab.yaml,b/lab.yaml")
    assert dict(zip(rows["scenario"], rows["delay_mean_ms"], strict=True)) == {
        "a/lab.yaml": "2.0",
        "b/lab.yaml": "3.0",
    }


def test_impossible_combinations_are_recorded_as_invalid(run):
    run("-m predictor=hold,model_mediated scenario.link.jitter=0,5ms")
    assert statuses() == ["done", "invalid", "invalid", "invalid"]
    assert "negative" in read_results("out").jobs["cause"][1]


def test_a_failed_job_stops_no_other_and_is_tried_again(tisim, mine, snapshot):
    line = "run -m predictor=hold,mine.Fragile,linear duration=1s plots=false out=out"
    Path("break").touch()
    outcome, before = tisim(line), snapshot("out/jobs/0")
    assert (
        outcome.code == 1
        and "predictor=Fragile failed: predictor Fragile: RuntimeError: out of order" in outcome.err
    )
    assert statuses() == ["done", "failed", "done"] and "out of order" in Path("out/jobs.csv").read_text()
    Path("break").unlink()
    assert tisim(line).code == 0 and statuses() == ["done"] * 3 and snapshot("out/jobs/0") == before


def test_an_unreadable_trace_fails_only_its_own_jobs(tisim, write_trace):
    line = "run -m trace=a.csv,b.csv predictor=hold plots=false out=out"
    write_trace("a.csv")
    assert tisim(line).code == 1 and statuses() == ["done", "failed"]
    write_trace("b.csv")
    assert tisim(line).code == 0 and statuses() == ["done", "done"]


def test_a_killed_sweep_resumes_and_ends_like_an_unbroken_one(spawn, run, tisim, mine, snapshot):
    process = spawn(GATED, until_gated=True)
    assert "another tisim is working" in tisim(f"run duration=1s {GATED}").err
    process.kill(), process.wait(), Path("closed").unlink()
    before = snapshot("out/jobs/0")
    assert statuses() == ["done", "pending", "pending"]
    assert run(GATED).equals(run(GATED, "unbroken")) and snapshot("out/jobs/0") == before


def test_ctrl_c_keeps_the_finished_jobs_and_says_how_to_go_on(spawn, mine):
    process = spawn(GATED, until_gated=True)
    process.send_signal(signal.SIGINT), Path("closed").unlink()
    assert process.communicate()[1] == "tisim: interrupted. The same command with out=out resumes it.\n"
    assert process.returncode == 130 and Path("out/metrics.csv").read_text().count("hold,0") == 2


def test_runs_started_together_get_a_folder_each(spawn):
    processes = [spawn(f"predictor=hold seed={seed}") for seed in (1, 2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert sorted(read_results(folder).metrics["seed"][0] for folder in Path("outputs").iterdir()) == [1, 2]


def test_the_same_command_in_another_order_redoes_nothing(run, snapshot):
    run("-m seed=0,1 predictor=hold,linear")
    before = snapshot("out/jobs")
    assert len(run("predictor=linear,hold seed=0,1 scenario=outage -m")) == 8
    assert snapshot("out/jobs") == before


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        ("", "seed=1", "seed was 0 and is now 1"),
        ("-m seed=0,1,2", "-m seed=0,1", "seed=2"),
        ("-m seed=0,1", "-m seed=0,1 scenario.link.loss=1%", "loss was unset and is now 1%"),
    ],
)
def test_a_different_command_is_refused(run, tisim, snapshot, first, second, named):
    run(first)
    before = snapshot("out")
    outcome = tisim(f"run predictor=hold duration=1s out=out {second}")
    assert outcome.code == 2 and named in outcome.err and snapshot("out") == before


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("a.csv", "\n0.001,0.0", "\n0.001,0.1", "trace a.csv has changed"),
        ("lab.yaml", "2ms", "3ms", "deadline was 2ms"),
        ("delays.tsv", "1\t5", "1\t6", "delays.tsv has changed"),
    ],
)
def test_a_changed_input_is_refused(run, tisim, write_trace, file, old, new, named):
    write_trace("a.csv")
    Path("delays.tsv").write_text("0.5\t5\n1\t5\n1.5\t5\n2\t1\n")
    Path("lab.yaml").write_text("deadline: 2ms\nlink: {replay: delays.tsv}")
    run("trace=a.csv scenario=lab.yaml")
    Path(file).write_text(Path(file).read_text().replace(old, new))
    assert named in tisim("run predictor=hold duration=1s trace=a.csv scenario=lab.yaml out=out").err


def test_editing_yaml_files_mid_sweep_changes_nothing(run, mine):
    Path("lab.yaml").write_text("link: {delay: 2ms}"), Path("lab.yaml.new").write_text("link: {delay: 9ms}")
    Path("my.yaml").write_text("_target_: mine.Scaled"), Path("my.yaml.new").write_text("broken: [")
    rows = run("-m scenario=lab.yaml predictor=mine.Meddler,my.yaml")
    assert "9ms" in Path("lab.yaml").read_text() and list(rows["delay_mean_ms"]) == ["2.0"] * 4


def test_a_trace_edited_mid_sweep_fails_its_job(tisim, mine, write_trace):
    write_trace("a.csv"), write_trace("b.csv"), write_trace("b.csv.new", phase=1)
    outcome = tisim("run -m trace=a.csv,b.csv predictor=mine.Meddler plots=false out=out")
    assert "trace b.csv has changed" in outcome.err and statuses() == ["done", "failed"]


def test_an_experiment_file_is_a_command_line_that_can_be_overridden(run):
    Path("my.yaml").write_text("seeds: 2\nscenario:\n  link:\n    loss: 1%,2%\n    delay: 1ms,2ms\n")
    rows = run("experiment=my.yaml scenario.link.delay=500us")
    assert list(rows["scenario.link.loss"]) == ["1%"] * 4 + ["2%"] * 4
    assert set(rows["delay_mean_ms"]) == {"0.5"}


@pytest.mark.parametrize("name", option_names("experiment"))
def test_every_preset_plans_a_sweep_of_valid_jobs(name):
    jobs, _, _ = plan_request(compose_request("run", [f"experiment={name}", "duration=1s"]))
    assert len(jobs) >= 20 and not any(job.error for job in jobs)


def test_other_weights_in_the_same_folder_are_refused(run, tisim):
    shutil.copytree(SHIPPED / "baseline_transformer", "trained")
    assert set(run("predictor=trained")["predictor"]) == {"trained"}
    shutil.copytree(SHIPPED / "dmd_transformer", "trained", dirs_exist_ok=True)
    assert "weight file of trained has changed" in tisim("run predictor=trained duration=1s out=out").err


def test_an_edited_class_is_refused(run, tisim, mine):
    run("predictor=mine.Scaled")
    Path("mine.py").write_text(Path("mine.py").read_text().replace("gain=1.0", "gain=0.25"))
    del sys.modules["mine"]
    assert "code of Scaled has changed" in tisim("run predictor=mine.Scaled duration=1s out=out").err


@pytest.mark.parametrize(
    ("keys", "file"),
    [
        ("predictor=mine.Loaded predictor.path=ck.pt", "ck.pt"),
        ("predictor=mine.Loaded predictor.path=saved", "saved/ck.pt"),
        ("predictor=mine.Wrapper predictor.inner={_target_:mine.Loaded,path:ck.pt}", "ck.pt"),
    ],
)
def test_a_file_named_by_an_option_is_an_input(run, tisim, mine, keys, file):
    Path("saved").mkdir(), Path(file).write_text("1")
    run(keys), run(keys)
    Path(file).write_text("2")
    outcome = tisim(f"run duration=1s out=out {keys}")
    assert outcome.code == 2 and f"the file {file.partition('/')[0]} of" in outcome.err


def test_a_file_that_a_predictor_writes_is_no_input(run, mine):
    Path("ck.pt").write_text("1")
    assert len(run("-m seed=0,1 predictor=mine.Loaded predictor.path=ck.pt predictor.log=log.txt")) == 4


def test_resuming_removes_what_a_killed_writer_left(run):
    run("-m seed=0,1 samples=true")
    Path("out/jobs/1/provenance.json").unlink()
    left = [Path(folder, f"{SCRATCH}4242.samples.parquet") for folder in ("out", "out/jobs/1")]
    for path in left:
        path.touch()
    run("-m seed=0,1 samples=true")
    assert not any(path.exists() for path in left)


def test_results_of_format_1_are_not_added_to(run, tisim, snapshot):
    run("-m seed=0,1")
    manifest = Path("out/run.json")
    manifest.write_text(manifest.read_text().replace('"tisim_format": 3', '"tisim_format": 1'))
    before = snapshot("out")
    outcome = tisim("run predictor=hold duration=1s -m seed=0,1 out=out")
    assert outcome.code == 2 and "stored in format 1" in outcome.err
    assert snapshot("out") == before and read_results("out").format == 1


def test_a_job_is_labelled_by_the_method_that_ran(run):
    assert set(run("predictor=dmd_smv predictor.method=baseline")["predictor"]) == {"baseline"}
