"""The most users that a shared link carries."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tisim
from tisim.cli.budget import budget as command
from tisim.runs.budget.find import find_budget
from tisim.runs.budget.probe import Probe
from tisim.runs.budget.settings import BudgetSettings, Goal
from tisim.runs.budget.store import read_budget
from tisim.runs.budget.users import UsersSearch
from tisim.runs.budget.verdicts import BEYOND, NONE

TRACE = tisim.load_trace("generated/tapping", duration="1s")
LINK = ["deadline=5ms", "shared.rate=2Mbit/s"]


def limits(users, keys=(), traces=(TRACE,), seeds=1, **options):
    settings = BudgetSettings.parse({"search": "users", "users": users})
    scenario = tisim.load_scenario("ideal", [*LINK, *keys])
    return find_budget(traces, scenario, [], settings, seeds=seeds, **options).limits.set_index("sending")


@given(st.integers(-1, 99), st.integers(0, 99))
def test_the_last_pass_is_found_from_any_guess_and_quickly_from_a_near_one(last, guess):
    tried = []

    def score(users, runs):
        tried.append(users)
        return Probe(Goal("loss_rate", last), users)

    limit = UsersSearch(range(100), guess, [None], score).limit()
    assert np.nan_to_num(limit.passed, nan=-1) == last
    assert len(tried) == len(set(tried)) <= 2 * np.log2(abs(last - guess) + 1) + 3


def test_steady_senders_fill_the_link_as_arithmetic_says():
    found = limits({"sending": ["plain", "bundle", "bundle:2"]}, ["shared.rate=5Mbit/s", "deadline=4ms"])
    bits = {"plain": 800_000, "bundle:4": 250 * 8 * (100 + 3 * 36), "bundle:2": 500 * 8 * (100 + 36)}
    assert found["limit"].to_dict() == {way: 5e6 // each for way, each in bits.items()}
    assert found["multiple_of_plain"].tolist() == (found["limit"] / 6).tolist()


@pytest.mark.parametrize("share", [0.95, 0.5])
def test_a_run_at_the_limit_meets_the_target_and_the_next_does_not(share):
    keys = ["transport.predictive=true", "shared.rate=5Mbit/s", "shared.scheduler=deadline"]
    (row,) = limits({"share": share}, keys, seeds=2).itertuples()

    def satisfied(users):
        scenario = tisim.load_scenario("ideal", [*LINK, *keys, f"shared.users={users:.0f}"])
        runs = [tisim.simulate(TRACE, scenario, "hold", seed).metrics for seed in range(2)]
        return np.mean([run.groupby("user")["perceptible_miss_rate"].max() <= 0.01 for run in runs])

    assert satisfied(row.limit) >= share > satisfied(row.fails_at)
    assert row.multiple_of_plain == row.limit / row.plain_limit


def test_the_ends_of_the_range_have_their_verdicts():
    assert limits({"sending": "plain", "max": 2})["verdict"].item() == BEYOND
    assert limits({"sending": "plain"}, ["shared.rate=500kbit/s"])["verdict"].item() == NONE


def test_the_users_of_a_folder_play_all_its_clips():
    sides = [tisim.Trace(stream, 1000, {stream: TRACE.signals[stream]}) for stream in TRACE.streams]
    assert limits({"sending": "plain"}, traces=sides)["limit"].item() == 4


@pytest.mark.parametrize(
    ("sending", "options", "cause"),
    [
        ("best", {}, "'best' is not one of plain"),
        ("bundle:x", {}, "bundle:x: .*integer"),
        ("predictive", {"mode": "closed_loop"}, "in closed loop"),
    ],
)
def test_an_impossible_way_of_sending_is_refused(sending, options, cause):
    with pytest.raises(tisim.InputError, match=cause):
        limits({"sending": sending}, **options)


def test_the_command_chooses_a_deadline_with_room_for_a_queue_unless_one_is_given(tmp_path, capsys):
    keys = (
        "budget.search=users scenario.shared.rate=2Mbit/s trace=generated/tapping duration=1s predictor=hold"
    )
    command([*keys.split(), f"out={tmp_path / 'a'}"])
    assert read_budget(tmp_path / "a").limits["sending"].tolist() == [
        "plain",
        "bundle:4",
        "deadband:10%",
        "predictive",
    ]
    assert "for hold with bundles of 4, against 2 for hold with plain" in capsys.readouterr().out
    assert "deadline of 5ms" in (tmp_path / "a" / "report.html").read_text()
    more = ["scenario.deadline=2ms", "budget.users.sending=plain,bundle:2", "plots=false"]
    command([*keys.split(), *more, f"out={tmp_path / 'b'}"])
    assert "deadline of 2ms" in capsys.readouterr().out
