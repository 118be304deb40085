"""The search for the most users of a shared link of whom enough meet the target."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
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
from tisim.runs.budget.axes import Axis
from tisim.runs.budget.bench import TERMS, USUAL_PROBES, Bench, Outcome
from tisim.runs.budget.intervals import margin_of
from tisim.runs.budget.search import Limit
from tisim.runs.budget.settings import Goal
from tisim.runs.budget.verdicts import BEYOND, FOUND, NONE, UNMEASURED, UNMEASURED_BEYOND
from tisim.runs.schedule import Run
from tisim.simulation.crowd import Crowd, Repertoire
from tisim.simulation.queueing import MAX_PACKETS
from tisim.statistics.runs import OVER_MISSED_TICKS

BURSTY_LOAD = 0.85
"""The search starts with as many users as fill the link, or this share of it with a predictive sender."""
GLANCE = 0.05
"""The share of a swamped user's ticks that is rendered first."""
OVER_ALL_TICKS = ("perceptible_miss_rate", "deadline_miss_rate", "psnr_all_db", "accuracy_all")
UNKNOWN = -np.inf
"""The merit of a user whose metric cannot be measured."""


@dataclass(frozen=True, order=True)
class Score:
    """A user's, on the side that does worse. A higher `merit` is better: it is the metric times its sign."""

    merit: float
    stream: str = field(compare=False)


class Trials:
    """Scores the users of each run as they are needed, those who waited longest first."""

    def __init__(self, repertoire: Repertoire, axis: Axis, goal: Goal, bench: Bench) -> None:
        self._repertoire, self._goal, self._settings = repertoire, goal, bench.settings
        self._link_at = cache(axis.at)
        self._scores: dict[tuple[int, Run], list[Score]] = {}
        self.terms: dict[str, Any] = {}

    def deciding(self, users: int, runs: Sequence[Run]) -> Score:
        """The worst score, once as many users as may fail are set aside. If it fails it is only a bound,
        since scoring stops there.
        """
        allowed = int((1 - self._settings.users.share) * users * len(runs) + 1e-9)
        scores, failures = [], 0
        for run in sorted(runs, key=lambda run: -self._failures(users, run)):
            for score in self._scored(users, run):
                scores.append(score)
                failures += not self.meets(score)
                if failures > allowed:
                    return sorted(scores)[allowed]
        return sorted(scores)[allowed]

    def meets(self, score: Score) -> bool:
        return score.merit >= self._goal.sign * self._goal.target - 1e-12

    def _failures(self, users: int, run: Run) -> int:
        return sum(not self.meets(score) for score in self._scores.get((users, run), ()))

    def _scored(self, users: int, run: Run) -> Iterator[Score]:
        known = self._scores.setdefault((users, run), [])
        yield from known[:]
        if len(known) == users:
            return
        crowd = Crowd(self._repertoire, self._link_at(users), Draw(**run._asdict()), run.clip)
        for user in _longest_waits_first(crowd)[len(known) :]:
            known.append(self._sure_failure(crowd, user) or self._score(crowd.run_user(user).rows))
            yield known[-1]

    def _sure_failure(self, crowd: Crowd, user: int) -> Score | None:
        """On a swamped link every tick costs a forecast, and the first few already spoil the whole run."""
        late = [own[user] > crowd.scenario.slack(stream) for stream, own in crowd.waits.items()]
        is_swamped = any(2 * own.sum() > len(own) for own in late)
        if not (is_swamped and crowd.repertoire.is_replay and self._goal.metric in OVER_ALL_TICKS):
            return None
        score = self._score(crowd.best_case(user, GLANCE).rows)
        return None if self.meets(score) else score

    def _score(self, rows: list[dict[str, Any]]) -> Score:
        self.terms = {name: max(rows[0][name], self.terms.get(name, 0)) for name in TERMS}
        wanted = [row for row in rows if self._settings.stream in ("both", row["stream"])]
        return min((Score(self._merit(row), row["stream"]) for row in wanted), default=Score(np.inf, ""))

    def _merit(self, row: dict[str, Any]) -> float:
        metric = self._goal.metric
        if not pd.isna(row[metric]):
            return self._goal.sign * float(row[metric])
        return np.inf if metric in OVER_MISSED_TICKS and not row["deadline_miss_rate"] else UNKNOWN


def _longest_waits_first(crowd: Crowd) -> list[int]:
    squares = [[np.square(own, dtype=float).sum() for own in waits] for waits in crowd.waits.values()]
    return np.argsort(-np.sum(squares, axis=0), kind="stable").tolist()


def search_users(
    bench: Bench, axis: Axis, goal: Goal, all_runs: Sequence[Run], predictor: PredictorSpec
) -> Outcome:
    """The users play the clips of `all_runs` in turn."""
    clips, traces = sorted({run.clip for run in all_runs}), bench.traces()
    link = axis.at(axis.values[0])
    repertoire = Repertoire([traces[clip] for clip in clips], link, predictor, bench.options)
    runs = [run._replace(clip=clips.index(run.clip)) for run in all_runs]
    if not link.measured_span(traces[0].rate):
        runs = _one_per_seed(runs)
    counts, trials = _possible(axis, repertoire), Trials(repertoire, axis, goal, bench)
    tried: dict[int, Score] = {}

    def passes(index: int) -> bool:
        tried[index] = trials.deciding(counts[index], runs)
        advance(1)
        return trials.meets(tried[index])

    def passes_in(run: Run, index: int) -> bool:
        return trials.meets(trials.deciding(counts[index], [run]))

    with progress(f"Searching for the {axis.kind.limit}", USUAL_PROBES) as advance:
        load = BURSTY_LOAD if link.transport.predictive else 1.0
        last = last_passing(passes, _place(counts, load * _filling(repertoire)), len(counts))
        limit = _limit(counts, last, tried)
        if limit.verdict == FOUND and len(runs) > 1:
            own = [counts[max(last_passing(partial(passes_in, run), last, len(counts)), 0)] for run in runs]
            shifts = pd.Series(np.log(own) - np.log(limit.passed), pd.Index(range(len(runs)), name="seed"))
            limit = Limit(FOUND, limit.passed, limit.failed, limit.stream, margin_of(shifts), shifts)
    probes = [
        {"value": counts[index], "mean": _shown(score, goal), "stream": score.stream, "runs": len(runs)}
        | {"is_bound": not trials.meets(score)}
        for index, score in sorted(tried.items())
    ]
    packets = max(repertoire.mean_per_second(stream)[0] for stream in STREAMS)
    columns = {"share": bench.settings.users.share, "packets_per_s": packets}
    return Outcome(limit, probes, columns | trials.terms)


def last_passing(passes: Callable[[int], bool], guess: int, size: int) -> int:
    """The index below `size` that passes while the next fails, or -1. Steps from `guess` double at first."""
    below, above, step, index = -1, size, 1, guess
    while above - below > 1:
        below, above = (index, above) if passes(index) else (below, index)
        if above == size:
            index = min(below + step, size - 1)
        elif below == -1:
            index = max(above - step, 0)
        else:
            index = (below + above) // 2
        step *= 2
    return below


def _one_per_seed(runs: Sequence[Run]) -> list[Run]:
    """Every run has all the clips, so only the first user's changes from seed to seed."""
    by_seed = [list(own) for _, own in groupby(sorted(runs, key=attrgetter("seed")), attrgetter("seed"))]
    return [own[place * len(own) // len(by_seed)] for place, own in enumerate(by_seed)]


def _possible(axis: Axis, repertoire: Repertoire) -> list[int]:
    """The counts of the axis that stay within the limit on packets, whichever clips are played."""
    shared, clips = repertoire.scenario.shared, range(len(repertoire.clips))
    assert shared is not None
    sent = [traffic for clip in clips for traffic in repertoire.traffic(clip).values()]
    span, busiest = max(own.period for own in sent), max(len(own.times) / own.period for own in sent)
    room = MAX_PACKETS - shared.background * span / SECOND / 8 / PACKET_BYTES
    counts = [int(value) for value in axis.values]
    return counts[: _place(counts, room / (busiest * span)) + 1]


def _place(counts: Sequence[int], users: float) -> int:
    return max(bisect_right(counts, users) - 1, 0)


def _filling(repertoire: Repertoire) -> float:
    """How many users' mean traffic would fill what the background leaves of the link."""
    shared = repertoire.scenario.shared
    assert shared is not None
    rate = shared.rate or 0.0
    if shared.capacity:
        rate = 8 * SLOT_BYTES * len(shared.capacity.slots) * SECOND / shared.capacity.slots[-1]
    return (rate - shared.background) / 8 / max(repertoire.mean_per_second(stream)[1] for stream in STREAMS)


def _limit(counts: Sequence[int], last: int, tried: dict[int, Score]) -> Limit:
    if last + 1 == len(counts):
        return Limit(BEYOND, counts[last])
    failure = tried[last + 1]
    is_known = failure.merit != UNKNOWN
    if last < 0:
        return Limit(NONE if is_known else UNMEASURED, np.nan, counts[0], failure.stream)
    return Limit(FOUND if is_known else UNMEASURED_BEYOND, counts[last], counts[last + 1], failure.stream)


def _shown(score: Score, goal: Goal) -> float:
    return goal.sign * score.merit if np.isfinite(score.merit) else np.nan
