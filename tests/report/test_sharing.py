"""Shared links and senders that save packets, from a sweep to its tables and figures."""

import pickle
import re

import pandas as pd
import pytest

import tisim
from tisim.report.summary import Summary

TRACE = tisim.load_trace("generated/tapping", duration="1s")
SHARED = {"scenario": "ideal", "scenario.shared.rate": "2Mbit/s", "scenario.shared.queue": 4}


def test_the_users_of_a_run_count_as_one_run(tmp_path):
    keys = {"scenario.shared.users": [2, 5], "predictor": ["hold", "linear"], "seeds": 3, "samples": True}
    results = tisim.sweep(SHARED | keys, trace=TRACE, out=tmp_path)
    summary = Summary(results)
    assert set(summary.select("psnr_all_db")["runs"]) == {3}
    assert set(summary.differences("psnr_all_db", by=[*summary.names, "stream"])["runs"]) == {3}
    lost = summary.select("loss_rate").groupby("scenario.shared.users", observed=True)["mean"].mean()
    assert lost.tolist() == pytest.approx([0, 0.5], abs=0.01)
    users = results.metrics.groupby(["scenario.shared.users", "stream", "predictor", "seed"])
    worst = users["psnr_all_db"].min().groupby(level=[0, 1, 2]).mean()
    assert summary.select("worst_psnr_all_db")["mean"].tolist() == pytest.approx(worst.tolist())
    assert len(results.detail("sharing")) == 2 * 2 * 3 * 2
    assert len(pd.read_parquet(tmp_path / "jobs/3/samples.parquet")) == 5 * 2 * 3 * len(TRACE)
    assert "Fairness" in {axes.get_title() for axes in results.plot("worst_user").axes}


def test_a_shared_result_shows_itself_and_can_be_pickled():
    scenario = tisim.load_scenario("ideal", ["shared.rate=2Mbit/s", "shared.queue=4", "shared.users=5"])
    result = pickle.loads(pickle.dumps(tisim.simulate(TRACE, scenario, "hold")))
    assert "5 users" in repr(result) and "Fairness" in repr(result)
    assert f"user {result.worst_user} does worst" in result.summary()
    assert result.plot("users").axes


def test_a_sweep_of_the_threshold_leads_with_quality_against_packets(tmp_path):
    keys = {"scenario.transport.predictive": True, "scenario.transport.threshold": [1, 2]}
    results = tisim.sweep(keys, scenario="ideal", predictor="hold", trace=TRACE, out=tmp_path)
    human = results.metrics.query("stream == 'human'")[["packets_per_s", "psnr_all_db"]]
    assert results.plot().axes[0].lines[0].get_xydata() == pytest.approx(human.to_numpy())


def test_a_predictor_that_saves_packets_is_not_called_worse_for_its_psnr_alone(tmp_path):
    keys = {"scenario.transport.predictive": True, "predictor": ["hold", "linear", "ar", "dmd_smv"]}
    results = tisim.sweep(keys, scenario="ideal", duration="5s", out=tmp_path)
    means = results.metrics.groupby("predictor")[["packets_per_s", "psnr_all_db"]].mean()
    assert (means.loc["linear"] < means.loc["hold"]).all()
    assert re.search(r"linear [^;]*sends fewer packets", results.summary())
