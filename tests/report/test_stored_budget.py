import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tisim.cli.main import execute
from tisim.core.errors import InputError
from tisim.report.budget_words import findings, notes
from tisim.runs.budget import runner
from tisim.runs.budget.store import read_budget

LINE = "predictor=linear duration=2s seeds=3 budget.search=outage,delay budget.resolution=30% plots=false"


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "released/stored.tar.xz", tmp_path, filter="data")
    return tmp_path / "budget"


@pytest.fixture(scope="module")
def original(simulated):
    return simulated(LINE, "budget")


@pytest.fixture
def stored(original, tmp_path):
    return shutil.copytree(original, tmp_path / "budget")


def test_format_1_opens_whole(released):
    budget = read_budget(released)
    pd.testing.assert_frame_equal(budget.limits, pd.read_csv(released / "budget.csv"), check_dtype=False)
    assert (budget.format, budget.subject.generated) == (1, ["generated/tap_and_hold"])


def test_format_1_is_reported_with_a_mark_and_left_as_it_was(released, capsys):
    before = {path: path.read_bytes() for path in released.iterdir()}
    assert execute(["report", str(released)]) == 0
    for text in (capsys.readouterr().out, (released / "report.html").read_text("utf-8")):
        assert "scored by its own definition" in text
        assert (
            "With PSNR at least 25 dB, the longest outage is 41 ms, for hold; linear reaches 24 ms (a tie"
            in text
        )
    assert before == {path: path.read_bytes() for path in before}


def test_a_budget_is_presented_again_without_a_run(stored, capsys, monkeypatch):
    monkeypatch.delattr(runner, "simulate")
    capsys.readouterr()
    assert execute(["budget", *LINE.split(), f"out={stored}"]) == 0
    again = capsys.readouterr().out
    assert execute(["report", str(stored)]) == 0
    assert capsys.readouterr().out.startswith(again) and "own definition" not in again
    assert json.loads((stored / "budget.json").read_text())["tisim_format"] == 3
    assert (stored / "figures/budget_curves.png").exists()


def test_a_budget_takes_the_keys_of_a_figure(stored, capsys):
    assert execute(["report", str(stored), "reference=linear"]) == 2
    assert "compared with hold's" in capsys.readouterr().err
    assert execute(["report", str(stored), "figure.width=column", "figure.formats=svg"]) == 0
    assert 'width="252pt"' in (stored / "figures/budget.svg").read_text()


def test_a_rival_within_the_best_limits_interval_is_named(stored):
    budget = read_budget(stored)
    budget.limits.loc[[0, 1], ["limit", "low", "high"]] = [[100, 90, 115], [105, 95, 120]]
    budget.limits.loc[2] = budget.limits.loc[1]
    budget.limits.loc[2, ["predictor", "limit"]] = ["ar", 103]
    assert findings(budget)[0].endswith("; its interval also holds the limit of ar.")


def test_a_predictor_that_trained_on_the_trace_is_not_ranked(stored):
    budget = read_budget(stored)
    budget.limits["trained_on"] = budget.limits["predictor"] == "linear"
    budget.limits.loc[budget.limits["trained_on"], "limit"] = 400
    assert "linear" not in " ".join(findings(budget))
    assert "linear had been trained on" in " ".join(notes(budget))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("budget.csv", None, "did not finish"),
        ("budget.csv", "", "budget.csv is damaged"),
        ("budget.csv", "search,predictor\noutage,hold\n", "no column metric"),
        ("budget.json", '{"tisim_format": 9}', "format 9"),
        ("budget.json", "[]", "not written by tisim"),
        ("budget.json", "{", "damaged"),
        ("tables/budget_probes.csv", "search,predictor,value,mean,runs\nloss,hold,x,1,1\n", "damaged"),
    ],
)
def test_a_damaged_budget_is_refused_with_the_cause(stored, name, content, cause):
    (stored / name).unlink()
    if content is not None:
        (stored / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        read_budget(stored)
