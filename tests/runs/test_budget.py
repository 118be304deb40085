import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tisim.core.errors import InputError
from tisim.core.trace import Trace
from tisim.network.outage import Recurring
from tisim.network.scenario.scenario import load_scenario
from tisim.runs.budget import find as budget
from tisim.runs.budget.axes import build_axis
from tisim.runs.budget.search import BEYOND, EMPTY, FOUND, NONE, Probe, Search
from tisim.runs.budget.settings import BudgetSettings, Goal
from tisim.traces.generate import generate

PSNR = Goal("psnr_db", 25)
TICKS = 3001
RAMP = Trace(
    "ramp", 1000, dict.fromkeys(("human", "robot"), np.arange(TICKS)[:, None, None] * np.ones((3, 1)))
)


def search(curve, goal=PSNR, values=range(1, 501)):
    """`curve` gives the metric at a value, once or per seed."""

    def measure(value):
        runs = pd.DataFrame({goal.metric: np.atleast_1d(curve(value)), "stream": "human", "clip": 0})
        return Probe.of(runs.assign(seed=runs.index), goal)

    return Search(values, goal, 3, measure)


def find(settings, predictors=(), overrides=(), scenario="outage", trace=RAMP, seeds=(0, 1), **options):
    link = load_scenario(scenario, overrides)
    return budget.find_budget([trace], link, predictors, seeds, BudgetSettings.parse(settings), **options)


@given(st.integers(1, 499))
def test_a_smooth_curve_is_solved_exactly_with_few_probes(limit):
    found = search(lambda value: 25 - 20 * np.log10(value / limit))
    result = found.run()
    assert (result.verdict, result.passed, result.failed) == (FOUND, limit, limit + 1)
    assert len(found.probes) <= 9


@pytest.mark.parametrize("goal", [Goal("stable", 1), Goal("perceptible_miss_rate", 0)])
def test_a_metric_that_only_jumps_is_bisected(goal):
    assert search(lambda value: (value <= 137) == (goal.sign > 0), goal).run().passed == 137


def test_the_first_failure_counts_even_if_quality_recovers():
    assert search(lambda value: 20 if 20 < value < 100 else 30).run().passed == 20


def test_an_empty_metric_passes_because_nothing_was_missed():
    assert search(lambda value: np.nan if value <= 40 else 10).run().passed == 40


@pytest.mark.parametrize(("psnr", "verdict"), [(10, NONE), (25, BEYOND), (np.nan, EMPTY)])
def test_a_search_may_end_without_a_limit(psnr, verdict):
    assert search(lambda value: psnr).run().verdict == verdict


@pytest.mark.parametrize("goal", [PSNR, Goal("perceptible_miss_rate", 0.01)])
def test_each_runs_own_limit_is_recovered_for_the_interval(goal):
    limits = np.array([95, 100, 105])
    curve = (
        (lambda v: 25 - 20 * np.log10(v / limits)) if goal.sign > 0 else (lambda v: 0.01 * (v / limits) ** 3)
    )
    assert search(curve, goal).run().shifts.tolist() == pytest.approx(np.log(limits / 100), abs=0.004)


def test_the_worse_side_decides():
    rows = pd.DataFrame({"stream": ["human", "robot"], "psnr_db": [30, 20], "clip": 0, "seed": 0})
    assert (Probe.of(rows, PSNR).mean, Probe.of(rows, PSNR).stream) == (20, "robot")


def test_the_longest_delay_on_a_ramp_is_known_and_needs_one_seed():
    """Holding a sample `age` ticks old errs by age / 3000 of the range; the deadline hides one tick."""
    target = -20 * np.log10(10.5 / 3000)
    found = find({"search": "delay", "target": target, "delay": {"max": "40ms"}}, ["linear"])
    assert found.limits[["verdict", "limit"]].to_numpy().tolist() == [[FOUND, 11], [BEYOND, 40]]
    assert found.limits["multiple_of_hold"].tolist() == [1, 40 / 11]
    assert set(found.probes["runs"]) == {1} and found.probes["value"].min() == 2


def test_the_longest_outage_on_a_ramp_is_known():
    """The mean error over an outage of n ticks is (n + 1) / 2 ticks' rise."""
    limits = find({"search": "outage", "metric": "accuracy", "target": 100 * (1 - 8.25 / 3000)}).limits
    assert limits[["limit", "low", "high", "fails_at"]].iloc[0].tolist() == pytest.approx([15, 15, 16, 16])


def test_the_interval_of_a_loss_limit_holds_the_true_one():
    row = find(
        {"search": "loss", "metric": "loss_rate", "target": "10%", "stream": "human"}, seeds=range(5)
    ).limits
    assert 0.08 < row["low"][0] < 0.1 < row["high"][0] < 0.125


def test_the_multiple_is_paired_so_that_shared_noise_cancels():
    twin = {"name": "twin", "_target_": "tisim.predictors.classical.simple.Hold"}
    row = find({"search": "outage"}, [twin], trace=generate("tapping", 3 * 10**9, 0)).limits.iloc[1]
    assert row["multiple_high"] == pytest.approx(row["fails_at"] / row["limit"]) == 1 / row["multiple_low"]
    assert row["high"] > 1.1 * row["fails_at"]


def test_a_search_keeps_the_rest_of_the_link_and_skips_impossible_values():
    scenario = load_scenario(
        "outage", ["link.delay=9ms", "link.jitter=4ms", "backward.loss=1%", "deadline=8ms"]
    )
    axis = build_axis("delay", scenario, [RAMP], BudgetSettings())
    link = axis.at(axis.values[0]).backward
    assert (link.delay, link.jitter.spread, link.loss, link.recurring) == (4e6, 4e6, 0.01, None)


def test_the_searched_value_overrides_a_netem_string():
    scenario = load_scenario("ideal", ["forward.netem=delay 30ms", "backward.netem=delay 40ms"])
    link = build_axis("delay", scenario, [RAMP], BudgetSettings()).at(5e6)
    assert link.forward.delay == link.backward.delay == 5e6


def test_outages_hit_both_directions_together():
    link = build_axis("outage", load_scenario("ideal"), [RAMP], BudgetSettings()).at(5e6)
    assert link.forward.recurring == link.backward.recurring == Recurring(5e6, 1e9, random=False, shared=True)


def test_the_loss_search_keeps_the_burst_length_as_far_as_it_can_go():
    axis = build_axis("loss", load_scenario("bursty", ["link.burst=3"]), [RAMP], BudgetSettings())
    assert 0.7 < axis.values[-1] <= 0.75  # Bursts of 3, with at least one packet between them.


def test_closed_loop_searches_for_stability_by_default():
    trace = generate("tap_and_hold", 3 * 10**9, 0)
    row = find({"search": "delay", "resolution": "50%"}, trace=trace, mode="closed_loop").limits.iloc[0]
    stable = [
        budget.simulate(
            trace, load_scenario("ideal", [f"link.delay={ms}ms"]), "hold", mode="closed_loop"
        ).metrics
        for ms in (row["limit"], row["fails_at"])
    ]
    assert row["metric"] == "stable" and [bool(run["stable"][0]) for run in stable] == [True, False]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [PSNR, Goal("perceptible_miss_rate", 0.01), PSNR]),
        ({"metric": "accuracy", "target": "95%"}, [Goal("accuracy", 95)] * 3),
        (
            {"target": "30dB", "loss": {"target": 0}},
            [Goal("psnr_db", 30), Goal("perceptible_miss_rate", 0), Goal("psnr_db", 30)],
        ),
        ({"search": "loss", "metric": "psnr_db"}, [PSNR]),
    ],
)
def test_targets_are_read_in_their_metrics_unit(settings, expected):
    assert list(BudgetSettings.parse(settings).goals("replay").values()) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": 30}, "perceptible_miss_rate and psnr_db"),
        ({"metric": "accuracy"}, "no default target"),
        ({"metric": "accuracy", "target": 0.95}, "percentage"),
        ({"loss": {"target": 1}}, "budget.loss.target: .* ambiguous"),
        ({"metric": "psnr_db", "target": "high"}, "expected a number"),
        ({"metric": "psnr_bd", "target": 20}, "did you mean 'psnr_db'"),
        ({"metric": "stable"}, "this mode has no metric 'stable'"),
        ({"outage": {"max": "2s"}}, "raise scenario.link.outage.every"),
        ({"delay": {"min": "9ms", "max": "5ms"}}, "budget.delay.max is below"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(settings, message):
    with pytest.raises(InputError, match=message):
        find(settings)


def test_a_trace_that_could_miss_every_outage_is_refused():
    with pytest.raises(InputError, match="outages come every 10s"):
        find({}, overrides=["link.outage.every=10s"])
