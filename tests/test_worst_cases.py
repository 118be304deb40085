"""Worst cases, the age of information and survival failures, and how each is pooled."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.metrics.catalog import METRICS
from tisim.report.summary import Summary
from tisim.runs.budget.probe import Probe
from tisim.runs.budget.settings import Goal
from tisim.statistics import compare, estimate

WORST = ["worst_position_error", "worst_force_error", "largest_position_step", "largest_force_step"]


def walk(ticks, axes=1):
    signals = np.random.default_rng(0).normal(size=(2, ticks, 3, axes)).cumsum(axis=1)
    return tisim.Trace("walk", 1000, {"human": signals[0], "robot": signals[1]})


def run(trace, *overrides, predictor="hold", **keys):
    return tisim.simulate(trace, tisim.load_scenario("ideal", overrides), predictor, **keys)


def by_numpy(result, stream, axes=slice(None)):
    rendered, recorded = result.rendered(stream)[:, ::2, axes], result.trace.recorded
    errors = (rendered - result.trace.signals[stream][:, ::2, axes])[recorded]
    steps = np.diff(rendered, axis=0)[recorded[1:] & recorded[:-1]]
    return np.concatenate([np.linalg.norm(each, axis=2).max(axis=0) for each in (errors, steps)])


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("link", [[], ["link.loss=20%", "link.burst=5"], ["transport.deadband=10%"]])
@pytest.mark.parametrize("holes", [[], [[300, 400]]])
def test_worst_cases_are_those_of_what_was_rendered(axes, link, holes):
    trace = replace(walk(1000, axes), holes=np.array(holes, int).reshape(-1, 2))
    result = run(trace, "deadline=3ms", *link, predictor="linear")
    for row in result.rows:
        assert [row[name] for name in WORST] == pytest.approx(by_numpy(result, row["stream"]))


def test_worst_cases_leave_out_rotations_and_are_empty_without_their_quantity():
    trace = replace(walk(500, 4), axes=("x", "y", "z", "rx"))
    trace.signals["human"][:, :, 3] *= 1000
    absent = frozenset(f"robot_force_{axis}" for axis in trace.axes)
    result = run(replace(trace, absent=absent), "link.loss=10%")
    human, robot = result.metrics[WORST].to_numpy()
    assert human == pytest.approx(by_numpy(result, "human", slice(3)))
    assert np.isnan(robot).tolist() == [False, True, False, True]


@pytest.mark.parametrize(("delay", "loss"), [(3, 0.2), (0, 0), (200, 0), (1, 0.5)])
def test_age_of_information_follows_its_formula(delay, loss):
    result = run(walk(50_000), f"link.delay={delay}ms", f"link.loss={loss}")
    expected = delay + (1 + loss) / (2 * (1 - loss))
    assert result.metrics["age_mean_ms"].to_numpy() == pytest.approx(expected, abs=0.04 * loss + 1e-9)


def test_age_ignores_overtaken_packets_and_counts_a_link_that_dies():
    keys = "link.delay=5ms", "link.jitter=2ms", "link.outages=[{start: 400ms, duration: 1s}]"
    result = run(walk(500), *keys)
    delays = result.samples.query("stream == 'human'")["delay_ms"].to_numpy()
    sent = np.arange(500)
    times = np.nanmin(delays) + np.arange(0, 499, 0.01)
    newest = np.where((sent + delays)[None] <= times[:, None], sent, 0).max(axis=1)
    assert np.nanmin(np.diff(sent + delays)) < 0
    assert result.rows[0]["age_mean_ms"] == pytest.approx(np.mean(times - newest), abs=0.02)


@pytest.mark.parametrize(("survival", "ticks"), [(None, 1), ("0ms", 0), ("2ms", 2), ("2.9ms", 2)])
def test_failures_follow_their_formula(survival, ticks):
    result = run(walk(100_000), "link.loss=30%", metrics={"survival": survival})
    expected = 3600 * 1000 * (1 - 0.3) * 0.3 ** (ticks + 1)
    assert result.metrics["failures_per_hour"].mean() == pytest.approx(expected, rel=0.05)
    bursts = result.details["bursts"].query(f"stream == 'human' and length > {ticks}")
    assert result.rows[0]["failures_per_hour"] == pytest.approx(36 * bursts["count"].sum())


@pytest.mark.parametrize("name", [*WORST, "peak_force_n", "penetration_mm", "burst_max"])
def test_a_worst_case_is_pooled_by_its_maximum_and_has_no_interval(name):
    runs = pd.MultiIndex.from_product(
        [["hold", "ar"], range(3), range(4)], names=["predictor", "clip", "seed"]
    )
    rows = runs.to_frame(index=False).assign(stream="human", **{name: [9.0, *[1] * 11, *[2] * 11, 5]})
    table = estimate(rows, ["predictor"], name)
    assert table["mean"].tolist() == [5, 9] and table[["margin", "low", "high"]].isna().all(axis=None)
    assert compare(rows, "hold", name)["mean"].tolist() == [-4]
    assert not Probe.of(rows.query("predictor == 'hold'"), Goal(name, 8)).passes


def test_the_table_has_the_worst_of_all_users():
    keys = "shared.users=3", "shared.rate=100Mbit/s", "link.loss=20%"
    result = run(walk(500), *keys)
    worst = result.metrics.groupby("stream")["worst_force_error"]
    assert (worst.max() > worst.min()).all()
    assert Summary(result).select("worst_force_error")["mean"].tolist() == worst.max().tolist()
    assert METRICS["worst_force_error"].number(worst.max().iloc[0]) in repr(result)
