import shutil
from pathlib import Path
from typing import Any

import pytest
import yaml

from tisim.cli import ablation
from tisim.cli.settings import parse_settings
from tisim.core.settings import Settings
from tisim.predictors.config import SHIPPED
from tisim.runs.store import read_results

FILES = {
    "scenario/lab.yaml": "defaults: [lossy, _self_]\nlink: {delay: 2ms}",
    "scenario/lab_far.yaml": "defaults: [lab]\nlink: {delay: 9ms}",
    "predictor/short.yaml": "defaults: [ar]\norder: 4",
    "experiment/base.yaml": "# @package _global_\nseeds: 3\nscenario: {deadline: 4ms}",
    "experiment/study.yaml": "defaults: [base, override /scenario: lab, override /predictor: hold]\nseed: 7",
    "experiment/typo.yaml": "defaults: [override /scenario: lob]",
    "perception/keen.yaml": "weber: 5%",
    "hydra/launcher/pair.yaml": "defaults: [joblib]\nn_jobs: 2",
    "mine.yaml": "defaults: [scenario: wifi, predictor: short, _self_]\nscenario: {link: {loss: 3%}}",
    "bomb.yaml": "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(10)),
    "experiment/on_bomb.yaml": "defaults: [/bomb]",
}


@pytest.fixture
def printed(tisim):
    """The documents that a command line prints, with the user's config folder at hand."""
    for name, text in FILES.items():
        Path("my conf", name).parent.mkdir(parents=True, exist_ok=True)
        Path("my conf", name).write_text(text)

    def call(line):
        outcome = tisim(f"{line} --config-dir 'my conf'")
        assert outcome.code == 0, outcome.err
        assert not Path("outputs").exists()
        return list(yaml.safe_load_all(outcome.out))

    return call


def test_cfg_job_writes_the_groups_out_and_needs_no_trace(printed):
    (job,) = printed("run --cfg job scenario=lossy scenario.link.delay=2ms predictor=ar trace=absent.csv")
    assert job["scenario"] == {"name": "lossy", "deadline": "1ms", "link": {"delay": "2ms", "loss": "5%"}}
    assert (job["predictor"]["order"], job["duration"]) == (128, "30s")


def test_the_printed_config_runs_again_as_an_experiment(tisim):
    text = tisim("run --cfg job scenario=5g_midband predictor=baseline predictor.network=lstm seeds=2").out
    Path("again.yaml").write_text(text)
    assert yaml.safe_load(tisim("run --cfg job experiment=again.yaml").out) == yaml.safe_load(text)


def test_a_config_folder_adds_options_to_the_groups(printed):
    jobs = printed("run -m -c job 'scenario=glob(lab*)' predictor=short")
    assert [(job["scenario"]["name"], job["scenario"]["link"]) for job in jobs] == [
        ("lab", {"delay": "2ms", "loss": "5%"}),
        ("lab_far", {"delay": "9ms", "loss": "5%"}),
    ]
    assert (jobs[0]["predictor"]["name"], jobs[0]["predictor"]["order"]) == ("short", 4)


def test_an_experiment_overrides_groups_and_builds_on_another(printed):
    (job,) = printed("run --cfg job +experiment=study")
    assert (job["scenario"]["name"], job["scenario"]["deadline"]) == ("lab", "4ms")
    assert (job["predictor"]["name"], job["seed"], job["seeds"]) == ("hold", 7, 3)


def test_an_experiment_also_chooses_the_predictors_of_a_budget(printed):
    assert printed("budget --cfg job -p predictor.name") == ["hold", "baseline", "dmd", "dmd_smv"]
    assert printed("budget --cfg job -p predictor.name experiment=study") == ["hold"]


def test_a_primary_config_and_further_groups_of_the_users(printed):
    (job,) = printed("run --cfg job --config-name mine +perception=keen")
    assert (job["scenario"]["name"], job["scenario"]["link"]["loss"]) == ("wifi", "3%")
    assert (job["predictor"]["order"], job["perception"]["weber"]) == (4, "5%")


def test_cfg_hydra_shows_a_launcher_of_the_users(printed):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    (launcher,) = printed("run --cfg hydra -p hydra.launcher hydra/launcher=pair")
    assert launcher["n_jobs"] == 2 and launcher["_target_"].endswith("JoblibLauncher")


def test_the_search_path_serves_as_a_config_folder(printed, tisim):
    outcome = tisim("""run --cfg job -p scenario.name scenario=lab "hydra.searchpath=['file://my conf']" """)
    assert yaml.safe_load(outcome.out) == "lab"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("experiment=typo", "'lob' is not one of"),
        ("experiment=on_bomb", "aliases"),
        ("'experiment=my conf/bomb.yaml'", "aliases"),
        ("-cn bomb", "aliases"),
        ("--cfg job -p scenario.lnk", "scenario.lnk"),
    ],
)
def test_a_bad_config_is_refused(printed, tisim, line, cause):
    outcome = tisim(f"run -cd 'my conf' {line}")
    assert outcome.code == 2 and cause in outcome.err


def test_a_reference_reaches_the_keys_of_a_groups_file(printed):
    keys = "'scenario.deadline=${scenario.link.delay}' 'out=${scenario}-${predictor.order}'"
    (job,) = printed(f"run --cfg job scenario=lossy predictor=short {keys}")
    assert (job["scenario"]["deadline"], job["out"]) == ("500us", "lossy-4")


def test_hydras_resolver_and_a_typed_mapping(printed):
    (job,) = printed("-c job run scenario={link:{loss:1%}} 'out=${hydra:runtime.choices.predictor}'")
    assert (job["scenario"]["link"]["loss"], job["out"]) == ("1%", "dmd_smv")


def test_a_printed_scenario_is_a_scenario_file_also_under_its_groups_name(printed):
    (scenario,) = printed("run --cfg job -p scenario scenario=lab")
    for content in (scenario, {"scenario": scenario}):
        Path("saved.yaml").write_text(yaml.safe_dump(content))
        assert printed("run --cfg job -p scenario scenario=saved.yaml") == [scenario]


def test_a_nested_target_is_built_and_swept(run, mine):
    Path("my.yaml").write_text("_target_: mine.Wrapper\ninner: {_target_: mine.Scaled, gain: 0.5}")
    rows = run("-m predictor=my.yaml predictor.inner.gain=0,1")
    assert list(rows["psnr_db"][2:]) == list(run(out="held")["psnr_db"]) != list(rows["psnr_db"][:2])


def test_what_tc_prints_is_one_value(printed):
    text = (
        "qdisc netem 8001: root refcnt 2 limit 1000 delay 7ms\n Sent 0 bytes 0 pkt (dropped 0, overlimits 0)"
    )
    (scenario,) = printed(f"run --cfg job -p scenario 'scenario.link.netem={text}'")
    assert scenario["link"]["netem"] == text


class Grouped(Settings):
    scenario: Any = "outage"
    predictor: Any = "ar"


def test_any_command_can_take_the_groups():
    words = ["scenario.link.delay=3ms", "predictor.order=4"]
    settings = parse_settings(Grouped, "try", words, ("scenario", "predictor"))
    assert (settings.scenario.name, settings.scenario.forward.delay) == ("outage", 3_000_000)
    assert (settings.predictor["name"], settings.predictor["order"]) == ("ar", 4)


def test_train_lists_its_combinations_and_keeps_lists_whole(printed, tisim):
    jobs = printed("train -m --cfg job network=lstm,resnet seed=1,2 split=0.8,0.1,0.1 'credit=Doe, J.'")
    assert [(job["network"], job["seed"]) for job in jobs] == [
        (network, seed) for network in ("lstm", "resnet") for seed in (1, 2)
    ]
    assert (jobs[0]["split"], jobs[0]["credit"]) == ([0.8, 0.1, 0.1], "Doe, J.")
    assert "add -m" in tisim("train seed=1,2").err


def copy_shipped(settings):
    return shutil.copytree(SHIPPED / f"{settings.predictor}_lstm", settings.out, dirs_exist_ok=True)


def test_an_ablation_is_compared_on_the_held_out_part_in_one_report(tisim, monkeypatch, write_trace):
    write_trace("a.csv", 6000)
    monkeypatch.setattr(ablation, "train", copy_shipped)
    monkeypatch.setattr("tisim.report.page.write_summary", lambda results, *_: results.folder / "page")
    for _ in range(2):
        outcome = tisim("train -m predictor=baseline,dmd data=a.csv out=out")
        assert outcome.code == 0, outcome.err
    rows = read_results("out/comparison").metrics
    assert list(rows["predictor"].unique()) == ["hold", "predictor=baseline", "predictor=dmd"]
    assert set(rows["trace"]) == {"a.csv[4800:6000]"} and outcome.out.count("Report:") == 1
    assert "comparison_2" in tisim("train -m predictor=baseline,dmd,dmd_smv data=a.csv out=out").out
