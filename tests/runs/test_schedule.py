from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tisim
from tisim.clock import SECOND
from tisim.runs.schedule import list_runs

MEASURED = {"scenario": "ideal", "scenario.deadline": "10ms", "predictor": "hold"}


def clips(*lengths):
    signals = [np.sin(np.arange(ticks * 3).reshape(ticks, 3, 1) / 90) for ticks in lengths]
    return [tisim.Trace(f"clip {n}", 1000.0, {"human": x, "robot": -x}) for n, x in enumerate(signals)]


@pytest.fixture
def log(tmp_path, monkeypatch):
    """Twelve seconds of probes, of which the last three are late."""
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text("delay_ms\n" + "1\n" * 900 + "50\n" * 300)
    return MEASURED | {"scenario.link.replay": "log.csv", "scenario.link.replay_interval": "10ms"}


@given(st.lists(st.integers(100, 3000), min_size=1, max_size=4), st.floats(0.05, 100))
def test_the_runs_meet_every_part_of_a_measurement_about_equally(lengths, seconds):
    runs = list_runs(clips(*lengths), 0, None, round(seconds * SECOND))
    places = (np.arange(2000) + 0.31) / 2000
    visits = sum(np.ceil(lengths[run.clip] / 1000 / seconds - (places - run.start) % 1) for run in runs)
    assert visits.min() >= 1
    if len(lengths) == 1:
        assert visits.mean() <= 1.101 * visits.min()


def test_with_seeds_unset_the_clips_give_the_whole_files_miss_rate(log):
    results = tisim.sweep(log, trace=[clips(1000, 2000)])
    rows = results.metrics
    assert np.average(rows["deadline_miss_rate"], weights=rows["ticks"]) == pytest.approx(0.25, abs=0.005)
    assert sorted(set(rows["seed"])) == [0, 1, 2, 3]
    assert "8 runs met 100% of the 12 s measured in log.csv." in results.notes


def test_with_seeds_set_the_results_say_how_little_was_met(log):
    results = tisim.sweep(log, trace=clips(3000), seeds=1)
    assert results.provenance["measurement_met"] == 0.25 and len(results.metrics) == 2
    assert any("met 25% of" in note and "With seeds unset" in note for note in results.notes)


def test_each_clip_has_a_draw_of_its_own_which_predictors_share(log):
    rows = tisim.sweep(
        trace=[clips(2000, 2000, 2000)], scenario="lossy", predictor=["hold", "linear"]
    ).metrics
    losses = rows.pivot(index=["trace", "stream"], columns="predictor", values="loss_rate")
    assert losses["hold"].equals(losses["linear"]) and losses["hold"].nunique() > 2


def test_the_device_that_was_used_is_stored_and_a_mixed_sweep_says_so(log):
    results = tisim.sweep(trace=clips(200), predictor=["hold", "linear"], device="auto")
    assert results.provenance["device"] == "cpu" and not any("ran on" in note for note in results.notes)
    stored = results.folder / "jobs/1/provenance.json"
    stored.write_text(stored.read_text().replace('"device": "cpu"', '"device": "cuda:0"'))
    assert any("ran on cpu and cuda:0" in note for note in tisim.read_results(results.folder).notes)


def test_short_clips_inherit_the_backlog_that_a_capacity_trace_builds_up(log):
    slots = [*range(1, 1000), *range(4000, 12_001, 4)]  # three silent seconds, then little to spare
    Path("lte.down").write_text("".join(f"{slot}\n" for slot in slots))
    keys = MEASURED | {"scenario.link.replay": "lte.down", "scenario.link.packet_size": 200}
    whole, parts = (tisim.sweep(keys, trace=clips(ticks)).metrics for ticks in (12_000, 1000))
    assert whole["deadline_miss_rate"].mean() > 0.5
    assert parts["deadline_miss_rate"].mean() == pytest.approx(whole["deadline_miss_rate"].mean(), abs=0.002)


@pytest.mark.parametrize(
    ("file", "deadline"), [("mahimahi/ATT-LTE-driving-2016.up", "100ms"), ("edaf/uplink.csv", "30ms")]
)
def test_a_real_clip_gives_a_real_files_miss_rate(log, shared_data, file, deadline):
    scenario = tisim.load_scenario(
        "outage", {"link.replay": shared_data / "network" / file, "deadline": deadline}
    )
    (whole,) = clips(scenario.measured_span(1000) // 10**6)
    expected = tisim.simulate(whole, scenario, "hold").metrics["deadline_miss_rate"].mean()
    results = tisim.sweep(
        trace=shared_data / "lever/test/m1_f_rigid.csv", scenario=scenario, predictor="hold"
    )
    assert results.metrics["deadline_miss_rate"].mean() == pytest.approx(expected, rel=0.03)
