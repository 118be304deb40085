"""What release 0.1.0 (commit 804dbc8) stored must open, whole, in every later one. Never remake the archive.

    tisim run -m predictor=hold,linear scenario.link.loss=1%,5% duration=2s seeds=2 plots=false out=sweep
    tisim budget predictor=linear duration=2s seeds=2 budget.search=outage plots=false out=budget
    tisim train data=generated.csv init=dmd_smv preset=quick out=tuned

`mixture` is that release's shipped folder, and forecasts.npz holds both folders' forecasts of one history.
All signals are generated.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.cli.main import execute
from tisim.runs.store import read_results


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("stored.tar.xz"), tmp_path, filter="data")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["tuned", "mixture"])
def test_a_trained_folder_keeps_its_forecasts(stored, name):
    pinned = np.load(stored / "forecasts.npz")
    history = pinned["history"].astype(float)
    forecast = tisim.load_predictor(stored / name, device="cpu").forecast(history, 100)
    error = np.abs(forecast - pinned[name]) / history.std(axis=0)
    assert error.max() < 2e-3


def test_a_trained_folder_runs_in_a_simulation(stored):
    trace = tisim.load_trace("generated/tapping", duration="3s")
    tuned, hold = (tisim.simulate(trace, "outage", name).metrics for name in (stored / "tuned", "hold"))
    assert (tuned["psnr_db"] > hold["psnr_db"]).all()


def test_a_sweep_opens_whole(stored):
    results, written = read_results(stored / "sweep"), pd.read_csv(stored / "sweep/metrics.csv")
    assert results.swept == ["predictor", "scenario.link.loss"]
    assert list(results.jobs["status"]) == ["done"] * 4
    pd.testing.assert_frame_equal(
        results.metrics[written.columns], written, check_dtype=False, check_categorical=False
    )
    for table in ("channels", "ages", "bursts", "delays", "waveform"):
        rows = sum(len(pd.read_csv(file)) for file in stored.glob(f"sweep/jobs/*/{table}.csv"))
        assert len(results.detail(table)) == rows > 0


def test_a_sweep_is_reported_and_left_as_it_was(stored):
    before = contents(stored / "sweep")
    assert execute(["report", str(stored / "sweep")]) == 0
    assert "linear" in (stored / "sweep/report.html").read_text()
    assert before.items() <= contents(stored / "sweep").items()


def test_a_budget_is_not_overwritten_by_another(stored):
    before = contents(stored / "budget")
    assert execute(["budget", "predictor=ar", "duration=2s", f"out={stored / 'budget'}"]) == 2
    assert before.items() <= contents(stored / "budget").items()
