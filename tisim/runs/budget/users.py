"""The search for the most users of a shared link of whom enough meet the target."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from tisim.clock import SECOND
from tisim.core.progress import progress
from tisim.core.trace import STREAMS
from tisim.network.background import PACKET_BYTES
from tisim.network.draw import Draw
from tisim.network.measured.measurement import SLOT_BYTES
from tisim.predictors.load import PredictorSpec
from tisim.runs.budget.intervals import margin_of
from tisim.runs.budget.probe import Probe
from tisim.runs.budget.runner import TERMS, USUAL_PROBES, Runner, SearchResult
from tisim.runs.budget.search import Search, Spread
from tisim.runs.budget.settings import BudgetSettings, Goal
from tisim.runs.budget.space import SearchSpace
from tisim.runs.schedule import Run
from tisim.simulation.queueing import MAX_PACKETS
from tisim.simulation.shared import SharedRun, Workload

BURSTY_LOAD = 0.85
"""The search starts with as many users as fill the link, or this share of it with a predictive sender."""
FIRST_SHARE = 0.05
"""On an overloaded link, the share of a user's ticks that is rendered first."""
OVER_ALL_TICKS = ("perceptible_miss_rate", "deadline_miss_rate", "psnr_all_db", "accuracy_all")
_MERIT = attrgetter("merit")


class UsersSearch(Search):
    """Fewer users are taken to do no worse, so it starts at a guess and moves away in steps that double."""

    def __init__(
        self,
        counts: Sequence[float],
        guess: int,
        runs: Sequence[Run],
        score: Callable[[int, Sequence[Run]], Probe],
    ) -> None:
        """`score` gives the deciding score of a number of users, over some runs."""
        super().__init__(counts)
        self._guess, self._runs, self._score = guess, runs, score

    def measure(self, index: int) -> Probe:
        return self._score(int(self.values[index]), self._runs)

    def bracket(self) -> tuple[int, int]:
        size = len(self.values)
        below, above, index, step = -1, size, self._guess, 1
        while above - below > 1 and (below == -1 or above == size):
            below, above = (below, index) if self.is_above_limit(index) else (index, above)
            index = min(below + step, size - 1) if above == size else max(above - step, 0)
            step *= 2
        return below, above

    def spread(self, passed: int, failed: int, bracket: tuple[int, int]) -> Spread:
        """Of each run's own limit."""
        if len(self._runs) == 1:
            return np.nan, None
        searches = [UsersSearch(self.values.tolist(), passed, [run], self._score) for run in self._runs]
        limits = np.nan_to_num([search.limit().passed for search in searches], nan=self.values[0])
        shifts = pd.Series(np.log(limits) - np.log(self.values[passed])).rename_axis("seed")
        return margin_of(shifts), shifts


class UserScores:
    """Scores the users of each run as they are needed, those who waited longest first."""

    def __init__(self, workload: Workload, space: SearchSpace, goal: Goal, settings: BudgetSettings) -> None:
        self._workload, self._goal, self._settings = workload, goal, settings
        self._link_at = cache(space.at)
        self._scores: dict[tuple[int, Run], list[Probe]] = {}
        self.terms: dict[str, Any] = {}

    def deciding(self, users: int, runs: Sequence[Run]) -> Probe:
        """The worst score, once as many users as may fail are set aside. If it fails it is only a bound,
        since scoring stops there.
        """
        allowed = int((1 - self._settings.users.share) * users * len(runs) + 1e-9)
        scores, failures = [], 0
        for run in sorted(runs, key=lambda run: -self._failures(users, run)):
            for score in self._scored(users, run):
                scores.append(score)
                failures += not score.passes
                if failures > allowed:
                    return sorted(scores, key=_MERIT)[allowed]
        return sorted(scores, key=_MERIT)[allowed]

    def _failures(self, users: int, run: Run) -> int:
        return sum(not score.passes for score in self._scores.get((users, run), ()))

    def _scored(self, users: int, run: Run) -> Iterator[Probe]:
        known = self._scores.setdefault((users, run), [])
        yield from known[:]
        if len(known) == users:
            return
        shared_run = SharedRun(self._workload, self._link_at(users), Draw(**run._asdict()), run.clip)
        for user in _longest_waits_first(shared_run)[len(known) :]:
            known.append(self._sure_failure(shared_run, user) or self._score(shared_run.run_user(user).rows))
            yield known[-1]

    def _sure_failure(self, shared_run: SharedRun, user: int) -> Probe | None:
        """On an overloaded link every tick costs a forecast, and the first few already decide the run."""
        late = [own[user] > shared_run.scenario.slack(stream) for stream, own in shared_run.waits.items()]
        is_overloaded = any(2 * own.sum() > len(own) for own in late)
        if not (is_overloaded and shared_run.workload.is_replay and self._goal.metric in OVER_ALL_TICKS):
            return None
        score = self._score(shared_run.best_case(user, FIRST_SHARE).rows)
        return None if score.passes else score

    def _score(self, rows: list[dict[str, Any]]) -> Probe:
        self.terms = {name: max(rows[0][name], self.terms.get(name, 0)) for name in TERMS}
        wanted = [row for row in rows if self._settings.stream in ("both", row["stream"])]
        return min(map(self._side_score, wanted), key=_MERIT, default=Probe(self._goal))

    def _side_score(self, row: dict[str, Any]) -> Probe:
        metric, stream = self._goal.metric, row["stream"]
        if not pd.isna(row[metric]):
            return Probe(self._goal, float(row[metric]), stream=stream)
        nothing_missed = self._goal.record.over_missed_ticks and not row["deadline_miss_rate"]
        return Probe(self._goal, stream=stream, unmeasured="" if nothing_missed else stream)


def _longest_waits_first(shared_run: SharedRun) -> list[int]:
    squares = [[np.square(own, dtype=float).sum() for own in waits] for waits in shared_run.waits.values()]
    return np.argsort(-np.sum(squares, axis=0), kind="stable").tolist()


def search_users(
    runner: Runner, space: SearchSpace, goal: Goal, all_runs: Sequence[Run], predictor: PredictorSpec
) -> SearchResult:
    """The users play the clips of `all_runs` in turn."""
    clips, traces = sorted({run.clip for run in all_runs}), runner.traces()
    link = space.at(space.values[0])
    workload = Workload([traces[clip] for clip in clips], link, predictor, runner.options)
    runs = [run._replace(clip=clips.index(run.clip)) for run in all_runs]
    if not link.measured_span(traces[0].rate):
        runs = _one_per_seed(runs)
    counts, scores = _possible(space, workload), UserScores(workload, space, goal, runner.settings)

    def score(users: int, some_runs: Sequence[Run]) -> Probe:
        deciding = scores.deciding(users, some_runs)
        advance(len(some_runs) == len(runs))
        return replace(deciding, run_count=len(some_runs))

    load = BURSTY_LOAD if link.transport.predictive else 1.0
    with progress(f"Searching for the {space.limit}", USUAL_PROBES) as advance:
        search = UsersSearch(counts, _place(counts, load * _filling(workload)), runs, score)
        limit = search.limit()
    probes = [
        probe.row(counts[index]) | {"is_bound": not probe.passes}
        for index, probe in sorted(search.probes.items())
    ]
    packets = max(workload.mean_per_second(stream)[0] for stream in STREAMS)
    columns = {"share": runner.settings.users.share, "packets_per_s": packets}
    return SearchResult(limit, probes, columns | scores.terms)


def _one_per_seed(runs: Sequence[Run]) -> list[Run]:
    """Every run has all the clips, so only the first user's changes from seed to seed."""
    by_seed = [list(own) for _, own in groupby(sorted(runs, key=attrgetter("seed")), attrgetter("seed"))]
    return [own[place * len(own) // len(by_seed)] for place, own in enumerate(by_seed)]


def _possible(space: SearchSpace, workload: Workload) -> list[int]:
    """The counts of the search that stay within the limit on packets, whichever clips are played."""
    shared, clips = workload.scenario.shared, range(len(workload.clips))
    assert shared is not None
    sent = [traffic for clip in clips for traffic in workload.traffic(clip).values()]
    span, busiest = max(own.period for own in sent), max(len(own.times) / own.period for own in sent)
    room = MAX_PACKETS - shared.background * span / SECOND / 8 / PACKET_BYTES
    counts = [int(value) for value in space.values]
    return counts[: _place(counts, room / (busiest * span)) + 1]


def _place(counts: Sequence[int], users: float) -> int:
    return max(bisect_right(counts, users) - 1, 0)


def _filling(workload: Workload) -> float:
    """How many users' mean traffic would fill what the background leaves of the link."""
    shared = workload.scenario.shared
    assert shared is not None
    rate = shared.rate or 0.0
    if shared.capacity:
        rate = 8 * SLOT_BYTES * len(shared.capacity.slots) * SECOND / shared.capacity.slots[-1]
    return (rate - shared.background) / 8 / max(workload.mean_per_second(stream)[1] for stream in STREAMS)
