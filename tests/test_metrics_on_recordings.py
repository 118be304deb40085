"""Scores of real recordings: beside an independent implementation, and under changes that must not count."""

import importlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.statistics import estimate


@pytest.fixture(scope="module")
def clip(shared_data):
    return tisim.load_trace(shared_data / "lever/test/m1_f_rigid.csv")


@pytest.mark.parametrize("folder", ["lever/test", "wam_door", "panda_guided"])
def test_psnr_is_the_outage_yardsticks(shared_data, monkeypatch, folder):
    monkeypatch.syspath_prepend(shared_data.parent)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    yardstick, runs, simulate = importlib.import_module("outage_yardstick"), [], tisim.simulate
    monkeypatch.setattr(tisim, "simulate", lambda *run: runs.append(simulate(*run)) or runs[-1])
    trace, streams = next(yardstick.clips(str(shared_data / folder)))
    expected = pd.DataFrame(yardstick.score(trace, streams, "linear"), streams)
    rows = pd.concat([run.metrics.assign(seed=phase) for phase, run in enumerate(runs)])
    pooled = estimate(rows, ["stream"], "psnr_db").set_index("stream")["mean"]
    totals = rows.groupby("stream")[["perceptible_miss_rate", "deadline_miss_rate"]].sum()
    felt = 100 * totals["perceptible_miss_rate"] / totals["deadline_miss_rate"]
    np.testing.assert_allclose(pooled[streams], expected["psnr"], atol=1e-6)
    np.testing.assert_allclose(felt[streams], expected["felt"], atol=1e-6)


@pytest.mark.parametrize("change", ["glitch", "noise", "blip"])
def test_a_glitch_or_idle_axes_leave_a_recordings_scores(clip, change):
    def changed(signal):
        spans, idle = np.ptp(signal, axis=0), np.zeros((len(signal), 3, 2))
        if change == "noise":
            idle += 1e-6 * spans * np.random.default_rng(0).normal(size=idle.shape)
        if change == "blip":
            idle[3] = spans
        signal = np.concatenate([signal, idle], axis=2)
        if change == "glitch":
            signal[3, :, :1] += 10 * spans
        return signal

    other = replace(clip, signals={s: changed(x) for s, x in clip.signals.items()}, axes=("x", "y", "z"))
    scores = ["psnr_db", "psnr_all_db", "psnr_now_db"]
    before, after = (tisim.simulate(trace, "outage", "hold").metrics[scores] for trace in (clip, other))
    assert (before - after).abs().max(axis=None) < 0.05


def test_many_seeds_give_the_pooled_score_and_not_the_mean_in_decibels(clip):
    scenario = tisim.load_scenario("outage")
    rows = pd.concat([tisim.simulate(clip, scenario, "hold", seed).metrics for seed in range(300)])
    robot = rows.query("stream == 'robot'")
    assert estimate(robot, [], "psnr_db")["mean"][0] == pytest.approx(15.4, abs=1)
    assert robot["psnr_db"].mean() > 19
