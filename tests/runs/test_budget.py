import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tisim.core.errors import InputError
from tisim.core.trace import Trace
from tisim.network.outage import Recurring
from tisim.network.scenario.scenario import load_scenario
from tisim.runs.budget.find import build_space, find_budget
from tisim.runs.budget.intervals import limit_interval
from tisim.runs.budget.probe import Probe
from tisim.runs.budget.scan import Scan
from tisim.runs.budget.settings import BudgetSettings, Goal
from tisim.runs.budget.verdicts import BEYOND, FOUND, NONE, UNMEASURED, UNMEASURED_BEYOND
from tisim.simulation.simulate import simulate
from tisim.traces.generate import generate

PSNR = Goal("psnr_db", 25)
ALL_TICKS = Goal("psnr_all_db", 30)
TICKS = 3001
RAMP = Trace(
    "ramp", 1000, dict.fromkeys(("human", "robot"), np.arange(TICKS)[:, None, None] * np.ones((3, 1)))
)
TAPPING = generate("tapping", 3 * 10**9, 0)


def search(curve, goal=PSNR, more_is_worse=True, missed=1.0):
    """`curve` gives the metric at a value from 1 to 500, once or per seed."""

    def measure(value):
        runs = pd.DataFrame({goal.metric: np.atleast_1d(curve(value)), "stream": "human", "clip": 0})
        return runs.assign(seed=runs.index, deadline_miss_rate=missed)

    return Scan(range(1, 501), more_is_worse, goal, 3, measure, lambda value: measure(value)[:1])


def find(settings, predictors=(), overrides=(), scenario="outage", traces=(RAMP,), seeds=3, **options):
    link = load_scenario(scenario, overrides)
    return find_budget(traces, link, predictors, BudgetSettings.parse(settings), seeds=seeds, **options)


@given(st.integers(1, 499))
def test_a_smooth_curve_is_solved_exactly_with_few_probes(limit):
    found = search(lambda value: 25 - 20 * np.log10(value / limit))
    result = found.limit()
    assert (result.verdict, result.passed, result.failed) == (FOUND, limit, limit + 1)
    assert len(found.probes) <= 9


@pytest.mark.parametrize("goal", [Goal("stable", 1), Goal("perceptible_miss_rate", 0)])
def test_a_metric_that_only_jumps_is_bisected(goal):
    assert search(lambda value: (value <= 137) == (goal.sign > 0), goal).limit().passed == 137


def test_values_far_inside_the_target_get_one_seed():
    found = search(lambda value: 25 - 20 * np.log10(value / np.array([190, 200, 210])))
    assert found.limit().passed == 199
    assert min(found.values[list(found.probes)]) > 27


@pytest.mark.parametrize("limit", [0, 2, 50, 499])
def test_a_lucky_first_seed_does_not_move_the_limit(limit):
    found = search(lambda value: [90, 90 if value <= limit else 0]).limit()
    assert np.nan_to_num(found.passed) == limit


def test_the_first_failure_counts_even_if_quality_recovers():
    assert search(lambda value: 20 if 20 < value < 100 else 30).limit().passed == 20


def test_a_metric_that_is_empty_because_nothing_was_missed_passes():
    assert search(lambda value: np.nan, missed=0.0).limit().verdict == BEYOND


def test_a_metric_that_cannot_be_measured_does_not_pass():
    found = search(lambda value: [True, True if value <= 40 else np.nan], Goal("stable", 1)).limit()
    assert (found.verdict, found.passed, found.failed) == (UNMEASURED_BEYOND, 40, 41)


@pytest.mark.parametrize(
    ("least", "verdict", "passed"), [(137, FOUND, 137), (1, BEYOND, 1), (501, NONE, np.nan)]
)
def test_where_more_is_better_the_least_value_that_passes_is_the_limit(least, verdict, passed):
    found = search(lambda value: 25 + 20 * np.log10(value / least), more_is_worse=False).limit()
    assert (found.verdict, found.passed) == (verdict, pytest.approx(passed, nan_ok=True))


@pytest.mark.parametrize("best", [1, 2, 17, 80, 81, 499, 500])
def test_a_peak_is_found_and_a_plateau_gives_its_far_end(best):
    peaked = search(lambda value: 30 - abs(value - best) / 10, more_is_worse=False)
    level = search(lambda value: 30 - max(value - best, 0) / 10, more_is_worse=False)
    assert peaked.peak("psnr_db") == level.peak("psnr_db") == (best, pytest.approx(30))
    assert len(peaked.probes) < 25


@pytest.mark.parametrize(("psnr", "verdict"), [(10, NONE), (25, BEYOND), (np.nan, UNMEASURED)])
def test_a_search_may_end_without_a_limit(psnr, verdict):
    assert search(lambda value: psnr).limit().verdict == verdict


@pytest.mark.parametrize("goal", [PSNR, Goal("perceptible_miss_rate", 0.01)])
def test_each_runs_own_limit_is_recovered_for_the_interval(goal):
    limits = np.array([95, 98, 100, 102, 105])
    curve = (
        (lambda v: 25 - 20 * np.log10(v / limits)) if goal.sign > 0 else (lambda v: 0.01 * (v / limits) ** 3)
    )
    assert search(curve, goal).limit().shifts.tolist() == pytest.approx(np.log(limits / 100), abs=0.006)


def test_an_interval_covers_the_true_limit():
    covered = []
    for offsets in np.random.default_rng(0).normal(0, 1.5, (40, 5)):
        goal = Goal("displayed_stiffness_n_per_m", 25)
        low, high = limit_interval(
            search(lambda v, o=offsets: 25 + o - 20 * np.log10(v / 60), goal).limit(), 1, 500
        )
        covered.append(low <= 60 <= high)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("offsets", [[0, 0.1], [-3, 3], [-20, 0, 20]])
def test_runs_that_are_too_few_or_too_unlike_give_no_interval(offsets):
    found = search(lambda value: 25 + np.array(offsets) - 20 * np.log10(value / 100)).limit()
    assert found.verdict == FOUND and np.isnan(limit_interval(found, 1, 500)).all()


def test_squared_errors_are_pooled_over_seeds():
    rows = pd.DataFrame({"stream": "human", "psnr_all_db": [20.0, 40.0], "clip": 0, "seed": [0, 1]})
    assert Probe.of(rows, ALL_TICKS).mean == pytest.approx(-10 * np.log10((1e-2 + 1e-4) / 2))


def test_the_worse_side_decides():
    rows = pd.DataFrame({"stream": ["human", "robot"], "psnr_db": [30, 20], "clip": 0, "seed": 0})
    rows["deadline_miss_rate"] = 0.1
    assert (Probe.of(rows, PSNR).mean, Probe.of(rows, PSNR).stream) == (20, "robot")


def test_the_longest_delay_on_a_ramp_is_known_and_needs_one_seed():
    """Holding a sample `age` ticks old errs by age / 3000 of the range; the deadline hides one tick."""
    target = -20 * np.log10(10.5 / 3000)
    found = find(
        {"search": "delay", "metric": "psnr_db", "target": target, "delay": {"max": "40ms"}}, ["linear"]
    )
    assert found.limits[["verdict", "limit"]].to_numpy().tolist() == [[FOUND, 11], [BEYOND, 40]]
    assert found.limits["multiple_of_hold"].tolist() == [1, 40 / 11]
    assert set(found.probes["runs"]) == {1} and found.probes["value"].min() == 2


def test_the_longest_outage_on_a_ramp_is_known():
    """The mean error over an outage of n ticks is (n + 1) / 2 ticks' rise."""
    limits = find(
        {"search": "outage", "metric": "accuracy", "target": 100 * (1 - 8.25 / 3000)}, seeds=5
    ).limits
    assert limits[["limit", "low", "high", "fails_at"]].iloc[0].tolist() == pytest.approx([15, 15, 16, 16])


def test_the_interval_of_a_loss_limit_holds_the_true_one():
    row = find({"search": "loss", "metric": "loss_rate", "target": "10%", "stream": "human"}, seeds=5).limits
    assert 0.08 < row["low"][0] < 0.1 < row["high"][0] < 0.125


def test_the_multiple_is_paired_so_that_shared_noise_cancels():
    twin = {"name": "twin", "_target_": "tisim.predictors.classical.simple.Hold"}
    row = find({"search": "outage"}, [twin], traces=[TAPPING], seeds=32).limits.iloc[1]
    assert row["multiple_high"] == pytest.approx(row["fails_at"] / row["limit"]) == 1 / row["multiple_low"]
    assert row["high"] > 1.1 * row["fails_at"]


def test_the_shortest_deadline_is_the_delays_quantile_and_the_best_wastes_no_time():
    """Delay is uniform from 10 to 20 ms, so 15% miss 18.5 ms. Up to 10 ms, waiting loses hold nothing."""
    settings = {"search": "deadline", "metric": "deadline_miss_rate", "target": "15%"}
    row = find(settings, (), ["link.delay=15ms", "link.jitter=5ms"], "ideal").limits.iloc[0]
    assert (row["verdict"], row["limit"], row["fails_at"]) == (FOUND, 19, 18)
    assert row["best"] in (10, 11)
    link = load_scenario("ideal", ["link.delay=15ms", "link.jitter=5ms", "deadline=10ms"])
    assert row["best_psnr_now_db"] == pytest.approx(
        simulate(RAMP, link, "hold").metrics["psnr_now_db"][0], abs=0.1
    )


def test_the_deadline_search_keeps_the_links_outages():
    limits = find({"search": "deadline", "metric": "deadline_miss_rate"}).limits
    assert limits["verdict"].tolist() == [NONE] and limits["best"].notna().all()


@pytest.mark.parametrize("size", [100, 400])
def test_the_lowest_rate_is_the_one_at_which_the_stream_is_sent(size):
    settings = {"search": "rate", "metric": "deadline_miss_rate"}
    row = find(settings, (), [f"link.packet_size={size}", "deadline=5ms"]).limits.iloc[0]
    assert (
        row["unit"] == "Mbit/s" and row["fails_at"] < size * 8 / 1000 <= row["limit"] < 1.1 * row["fails_at"]
    )


@pytest.mark.parametrize("sides", [("human",), ("human", "robot")])
def test_a_position_only_stream_tolerates_no_loss_by_default(sides):
    absent = frozenset(f"{side}_{quantity}_x" for side in sides for quantity in ("vel", "force"))
    signals = {
        side: RAMP.signals[side] * [[1], [side not in sides], [side not in sides]] for side in RAMP.signals
    }
    row = find({"search": "loss"}, traces=[replace(RAMP, signals=signals, absent=absent)]).limits.iloc[0]
    assert row["verdict"] == UNMEASURED and np.isnan(row["limit"])


def test_a_clip_without_contact_is_left_out_and_alone_has_no_limit():
    free, settings = generate("free_motion", 3 * 10**9, 0), {"search": "delay", "resolution": "50%"}
    alone, mixed = (find(settings, traces=clips, mode="closed_loop") for clips in ([free], [free, TAPPING]))
    assert alone.limits["verdict"].tolist() == [UNMEASURED]
    assert 5 < mixed.limits["limit"][0] < 30
    assert "cannot be measured in them: generated/free_motion" in " ".join(mixed.subject.notes)


def test_unset_seeds_cover_a_measured_link(tmp_path):
    """A tenth of the log is slow, and a run meets a tenth of the log."""
    delays = np.where(np.arange(3000) // 300 == 7, 40, 4.5)
    pd.DataFrame({"time_ms": np.arange(3000) * 10, "delay_ms": delays}).to_csv(
        tmp_path / "log.csv", index=False
    )
    settings = {
        "search": "deadline",
        "metric": "deadline_miss_rate",
        "deadline": {"min": "10ms", "max": "10ms"},
    }
    probes = find(settings, (), [f"link.replay={tmp_path / 'log.csv'}"], seeds=None).probes
    assert probes[["runs", "mean"]].to_numpy().tolist() == [[10, pytest.approx(0.1, abs=0.005)]]


def test_searches_survive_the_journey_to_a_worker():
    def far_away(work):
        return [pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(item))())) for item in work]

    settings = {"search": "outage", "resolution": "50%"}
    here, there = find(settings, ["linear"]), find(settings, ["linear"], launcher=far_away)
    pd.testing.assert_frame_equal(here.limits, there.limits)


@pytest.mark.parametrize("seed", [0, 100])
@pytest.mark.parametrize(
    ("name", "key", "values"),
    [
        ("outage", "link.loss", ["0%", "30%", "80%"]),
        ("outage", "link.delay", ["0ms", "2ms", "4ms"]),
        ("outage", "link.outage.every", ["1s", "500ms", "125ms"]),
        ("loss", "link.delay", ["0ms", "2ms", "5ms"]),
        ("delay", "link.loss", ["0%", "30%", "80%"]),
        ("rate", "link.loss", ["0%", "95%"]),
        ("deadline", "link.delay", ["2ms", "9ms", "30ms"]),
    ],
)
def test_a_worse_link_never_tolerates_more(name, key, values, seed):
    base = ["link.outage.duration=1ms"] if "outage" in key else []
    limits = [
        find({"search": name}, (), [*base, f"{key}={value}"], "ideal", [TAPPING], 6, seed=seed).limits[
            "limit"
        ][0]
        for value in values
    ]
    tolerated = np.nan_to_num(np.power(limits, -1.0 if name in ("rate", "deadline") else 1.0))
    assert (tolerated[1:] <= tolerated[:-1]).all() and tolerated[-1] < tolerated[0]


def test_a_search_keeps_the_rest_of_the_link_and_skips_impossible_values():
    scenario = load_scenario(
        "outage", ["link.delay=9ms", "link.jitter=4ms", "backward.loss=1%", "deadline=8ms"]
    )
    space = build_space("delay", scenario, [RAMP], BudgetSettings())
    link = space.at(space.values[0]).backward
    assert (link.delay, link.jitter.spread, link.loss, link.recurring) == (4e6, 4e6, 0.01, None)


def test_the_searched_value_overrides_a_netem_string():
    scenario = load_scenario("ideal", ["forward.netem=delay 30ms", "backward.netem=delay 40ms"])
    link = build_space("delay", scenario, [RAMP], BudgetSettings()).at(5e6)
    assert link.forward.delay == link.backward.delay == 5e6


def test_outages_hit_both_directions_together():
    link = build_space("outage", load_scenario("ideal"), [RAMP], BudgetSettings()).at(5e6)
    assert link.forward.recurring == link.backward.recurring == Recurring(5e6, 1e9, random=False, shared=True)


def test_the_loss_search_keeps_the_burst_length_as_far_as_it_can_go():
    space = build_space("loss", load_scenario("bursty", ["link.burst=3"]), [RAMP], BudgetSettings())
    assert 0.7 < space.values[-1] <= 0.75  # Bursts of 3, with at least one packet between them.


def test_closed_loop_searches_for_stability_by_default():
    trace = generate("tap_and_hold", 3 * 10**9, 0)
    row = find({"search": "delay", "resolution": "50%"}, traces=[trace], mode="closed_loop").limits.iloc[0]
    stable = [
        simulate(trace, load_scenario("ideal", [f"link.delay={ms}ms"]), "hold", mode="closed_loop").metrics
        for ms in (row["limit"], row["fails_at"])
    ]
    assert row["metric"] == "stable" and [bool(run["stable"][0]) for run in stable] == [True, False]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [ALL_TICKS, Goal("perceptible_miss_rate", 0.01), ALL_TICKS]),
        ({"metric": "accuracy", "target": "95%"}, [Goal("accuracy", 95)] * 3),
        (
            {"target": "35dB", "loss": {"target": 0}},
            [Goal("psnr_all_db", 35), Goal("perceptible_miss_rate", 0), Goal("psnr_all_db", 35)],
        ),
        ({"search": "loss", "metric": "psnr_db"}, [PSNR]),
    ],
)
def test_targets_are_read_in_their_metrics_unit(settings, expected):
    assert list(BudgetSettings.parse(settings).goals("replay").values()) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": 30}, "perceptible_miss_rate and psnr_all_db"),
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
