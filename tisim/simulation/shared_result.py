"""What `simulate` returns for a link that several users share."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.core.trace import Stream
from tisim.metrics.stream import Fields
from tisim.metrics.users import across_users
from tisim.simulation.result import Result, metrics_table
from tisim.simulation.shared import SharedRun


class SharedResult(Result):
    """`metrics` and `samples` have a `user` column, and with several clips `metrics` says which each `plays`.

    Only the scores of each user are kept; `user(number)` works out the rest again.
    """

    def __init__(self, run: SharedRun) -> None:
        self._run, self.rows = run, []
        self._provenances: dict[int, dict[str, Any]] = {}
        clips, most_missed = run.workload.clips, -1.0
        with progress("Users", len(run.plays)) as advance:
            for user, clip in enumerate(run.plays):
                result = run.run_user(user)
                labels: Fields = {"user": user} | ({"plays": clips[clip].name} if len(clips) > 1 else {})
                self.rows += [_labelled(row, labels) for row in result.rows]
                if clip not in self._provenances:
                    self._provenances[clip] = result.provenance
                missed = sum(row["deadline_miss_rate"] for row in result.rows)
                if clip == run.plays[0] and missed > most_missed:
                    self._shown, self._shown_user, most_missed = result, user, missed
                advance(1)
        shown = self._shown
        self.trace, self.scenario, self.predictor = shown.trace, shown.scenario, shown.predictor
        self.predictors = shown.predictors
        self.metrics = metrics_table(self.rows).assign(trace=shown.trace.name)

    @property
    def worst_user(self) -> int:
        """The one with the lowest all-tick PSNR in either direction."""
        return int(self.metrics["user"].iloc[self.metrics["psnr_all_db"].fillna(np.inf).argmin()])

    def user(self, number: int) -> Result:
        """One user's whole result. They are numbered from 0."""
        users = len(self._run.plays)
        if not isinstance(number, int | np.integer) or not 0 <= number < users:
            raise InputError(f"user: must be from 0 to {users - 1}, not {number!r}")
        return self._shown if number == self._shown_user else self._run.run_user(int(number))

    def rendered(self, stream: Stream, user: int = 0) -> np.ndarray:
        return self.user(user).rendered(stream)

    def sample_parts(self) -> Iterator[pd.DataFrame]:
        for number in range(len(self._run.plays)):
            part = self.user(number).samples.copy(deep=False)
            part.insert(0, "user", number)
            yield part

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row per user, stream and tick."""
        return pd.concat(self.sample_parts(), ignore_index=True)

    @cached_property
    def details(self) -> dict[str, pd.DataFrame]:
        """`sharing` has the worst user and fairness. The others are those of the user who missed most
        deadlines, of those who play `trace`, so that predictors are shown on the same gaps.
        """
        tables = {name: table.assign(user=self._shown_user) for name, table in self._shown.details.items()}
        return tables | {"sharing": across_users(self.metrics, ["stream"])}

    @cached_property
    def provenance(self) -> dict[str, Any]:
        notes = [note for own in self._provenances.values() for note in own["notes"]]
        devices = {name for own in self._provenances.values() for name in own["device"].split("+")}
        return self._shown.provenance | {
            "notes": list(dict.fromkeys(notes)),
            "device": "+".join(sorted(devices)),
        }


def _labelled(row: Fields, labels: Fields) -> Fields:
    """With `labels` ahead of the stream."""
    items = list(row.items())
    place = list(row).index("stream")
    return dict([*items[:place], *labels.items(), *items[place:]])
