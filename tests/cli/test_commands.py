import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

from tisim.cli.commands import COMMANDS
from tisim.traces import zenodo

BUDGET = (
    "budget predictor=hold,linear duration=2s seeds=2 budget.search=outage budget.resolution=50% plots=false"
)


def test_help_loads_no_library():
    script = "import sys; from tisim.cli.main import execute; execute(['--help']); print(*sys.modules)"
    words = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert set(COMMANDS) <= words
    assert not words & {"numpy", "pandas", "hydra", "pydantic", "rich", "torch", "seaborn"}


def test_a_plain_run_loads_neither_launchers_nor_torch():
    words = ["run", "predictor=hold", "duration=1s", "scenario.link.loss=1%", "seeds=2", "plots=false"]
    script = f"import sys; from tisim.cli.main import execute; execute({words}); print(*sys.modules)"
    words = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "Metrics:" in words and not words & {"hydra_plugins", "torch", "matplotlib"}


def test_version(tisim):
    assert tisim("--version").out == f"tisim {version('tisim')}\n"


def test_an_unknown_command_is_named(tisim):
    outcome = tisim("sweep seeds=2")
    assert outcome.code == 2 and "'sweep' is not a command" in outcome.err


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("run", ["duration=30s", "The length of a generated trace", "loop.passivity=false", "outage.every"]),
        ("budget", ["budget.outage.target", "duration=10s"]),
        ("report", ["DIR", "figure.width"]),
        ("fetch", ["zenodo/<task>"]),
        ("train", ["data", "out"]),
        ("evaluate", ["out"]),
        ("decompose", ["trace"]),
    ],
)
def test_each_command_lists_its_keys(tisim, command, expected):
    text = tisim(f"{command} --help").out
    assert [part for part in expected if part not in text] == []


def test_report_writes_the_page_of_a_stored_run(tisim, run):
    run()
    assert not Path("out/report.html").exists()
    assert tisim("report out").code == 0 and "PSNR" in Path("out/report.html").read_text()
    assert "holds no results" in tisim("report .").err


def test_budget_takes_a_list_of_predictors_and_keeps_its_folder(tisim):
    assert tisim(f"{BUDGET} out=out").code == 0
    assert list(pd.read_csv("out/budget.csv")["predictor"]) == ["hold", "linear"]
    assert "budget.target was" in tisim(f"{BUDGET} budget.target=30 out=out").err
    assert "budget.csv" in tisim("run predictor=hold out=out").err


@pytest.mark.parametrize(
    "line", ["budget.metrc=x", "budget.metric=psnr budget.target=3", "seed=1,9", "samples=true"]
)
def test_a_refused_budget_leaves_nothing(tisim, line):
    outcome = tisim(f"{BUDGET} {line}")
    assert outcome.code == 2 and line.partition("=")[0].rpartition(".")[2] in outcome.err
    assert not list(Path().iterdir())


def test_fetch_lists_the_tasks_ready_to_paste(tisim, monkeypatch):
    monkeypatch.setattr(zenodo, "fetch", lambda: ["Dry/Tapping", "Dry/Tap and hold"])
    assert tisim("fetch").out.endswith("  trace=zenodo/Dry/Tapping\n  'trace=zenodo/Dry/Tap and hold'\n")


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("train split=0.8,0.1,0.1", "split", (0.8, 0.1, 0.1)),
        ("evaluate networks=lstm", "networks", ("lstm",)),
        ("decompose start=2ms", "start", 2_000_000),
    ],
)
def test_a_command_hands_its_settings_over_and_says_where_it_wrote(tisim, monkeypatch, line, key, value):
    given, command = [], line.split()[0]
    monkeypatch.setattr(COMMANDS[command].function.replace(":", "."), lambda it: given.append(it) or it.out)
    assert f"outputs/{command}-" in tisim(line).out
    assert getattr(given[0], key) == value


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("run deadline=5ms", "'scenario.deadline'?"),
        ("run loss=1%", "'scenario.link.loss' or 'scenario.forward.loss' or 'scenario.backward.loss'?"),
        ("run link.delay=5ms", "'scenario.link'?"),
        ("run scenario.users=10", "'shared.users'?"),
        ("run passivity=true", "'loop.passivity'?"),
        ("run trace=tapping", "generated/tapping?"),
        ("run trace=m1_f_rigid", "lever/test/m1_f_rigid?"),
        ("budget search=deadline", "'budget.search'?"),
        ("train keep=2", "'dmd.keep'?"),
    ],
)
def test_a_name_without_its_prefix_is_shown_in_full(tisim, line, meant):
    outcome = tisim(line)
    assert outcome.code == 2 and outcome.err.endswith(f"did you mean {meant}\n")


def test_the_help_of_train_has_the_standard_presets_values(tisim):
    assert "epochs=20" in tisim("train --help").out


def test_a_budget_names_its_measured_link_as_a_run_does(tisim):
    Path("probes.csv").write_text("seq,delay_ms\n0,3\n1,5\n2,4\n")
    keys = "budget.search=deadline predictor=hold duration=1s plots=false"
    assert "measured link probes.csv" in tisim(f"budget scenario.link.replay=probes.csv {keys}").out
