"""What release 0.2.0 (commit 07f0096) stored must open, whole, in every later one. Never remake the archive.

    tisim run -m predictor=hold,linear scenario.link.loss=1%,5% duration=2s seeds=3 plots=false out=sweep
    tisim run mode=closed_loop predictor=linear duration=3s seeds=2 plots=false out=loop
    tisim live scenario=outage predictor=hold duration=2s plots=false out=live
    tisim budget predictor=linear duration=2s seeds=2 budget.search=[outage,loss] plots=false out=budget
    tisim train data=generated.csv init=dmd_smv preset=quick out=tuned

generated.csv was 10 s of `generated/tapping`. forecasts.npz holds the first 1,200 samples of that task's
robot stream, and what `tuned` forecast from them. All signals are generated.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.cli.main import execute
from tisim.runs.budget.store import read_budget
from tisim.runs.sweep import store_merged


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("stored_0.2.0.tar.xz"), tmp_path, filter="data")
    return tmp_path


def files_in(folder):
    return {(path, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def assert_holds(table, files):
    """`table` has every row and column of these CSV files, with the same values."""
    written = pd.concat([pd.read_csv(file) for file in sorted(files)], ignore_index=True)
    assert len(written) > 0
    for column in written.dropna(axis="columns", how="all"):
        if pd.api.types.is_numeric_dtype(written[column]):
            np.testing.assert_allclose(
                table[column].astype(float), written[column].astype(float), err_msg=column
            )
        else:
            assert list(table[column].astype(object).fillna("")) == list(written[column].fillna("")), column


@pytest.mark.parametrize(("name", "jobs", "rows"), [("sweep", 4, 24), ("loop", 1, 4), ("live", 1, 2)])
def test_a_run_opens_whole(stored, name, jobs, rows):
    results = tisim.read_results(stored / name)
    assert list(results.jobs["status"]) == ["done"] * jobs
    assert len(results.metrics) == rows
    assert_holds(results.metrics, [stored / name / "metrics.csv"])
    for table in ("channels", "ages", "bursts", "delays", "waveform"):
        assert_holds(results.detail(table), (stored / name).rglob(f"{table}.csv"))


def test_a_run_is_repeated_with_a_note_that_it_was_drawn_otherwise(stored, tmp_path):
    again = tisim.sweep(experiment=stored / "loop", out=tmp_path / "again")
    assert any("repeats a study in format 2" in note for note in again.notes)


def test_a_copy_of_a_live_run_keeps_its_packets(stored, tmp_path):
    store_merged(tisim.read_results(stored / "live"), tmp_path / "copy")
    assert (tmp_path / "copy/jobs/0/packets.csv").read_bytes() == (stored / "live/packets.csv").read_bytes()


def test_a_budget_opens_whole(stored):
    budget = read_budget(stored / "budget")
    assert_holds(budget.limits, [stored / "budget/budget.csv"])
    assert_holds(budget.probes, [stored / "budget/tables/budget_probes.csv"])
    assert_holds(budget.fixed, [stored / "budget/tables/budget_fixed.csv"])


@pytest.mark.parametrize(
    ("name", "predictor"), [("sweep", "linear"), ("loop", "linear"), ("live", "hold"), ("budget", "linear")]
)
def test_results_are_reported_and_left_as_they_were(stored, name, predictor):
    before = files_in(stored / name)
    assert execute(["report", str(stored / name), "figure.formats=[png]"]) == 0
    assert predictor in (stored / name / "report.html").read_text(encoding="utf-8")
    assert before <= files_in(stored / name)


def test_the_packets_of_a_live_run_replay_its_misses(stored):
    trace = tisim.load_trace("generated/tap_and_hold", duration="2s")
    scenario = tisim.load_scenario("ideal", [f"link.replay={stored / 'live/packets.csv'}", "deadline=1ms"])
    replayed = tisim.simulate(trace, scenario, "hold").metrics
    live = pd.read_csv(stored / "live/metrics.csv")
    assert list(replayed["deadline_miss_rate"]) == pytest.approx(list(live["deadline_miss_rate"]))


def test_a_trained_folder_keeps_its_forecasts_and_its_files(stored):
    before = files_in(stored / "tuned")
    pinned = np.load(stored / "forecasts.npz")
    history = pinned["history"].astype(float)
    forecast = tisim.load_predictor(stored / "tuned", device="cpu").forecast(history, 100)
    error = np.abs(forecast - pinned["tuned"]) / history.std(axis=0)
    assert error.max() < 2e-3
    assert files_in(stored / "tuned") == before


def test_a_trained_folder_beats_hold_in_a_simulation(stored):
    trace = tisim.load_trace("generated/tapping", duration="3s")
    tuned, hold = (tisim.simulate(trace, "outage", name).metrics for name in (stored / "tuned", "hold"))
    assert tuned["psnr_db"].mean() > hold["psnr_db"].mean()
