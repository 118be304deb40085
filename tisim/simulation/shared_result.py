"""What `simulate` returns for a link that several users share."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.core.trace import Stream
from tisim.simulation.result import Result


class SharedResult(Result):
    """`metrics` and `samples` have a `user` column. `details` and plots are those of the worst user.

    Only the scores of each user are kept; `user(number)` works out the rest again.
    """

    def __init__(self, run_user: Callable[[int], Result], users: int) -> None:
        self._run_user, self._users = run_user, users
        tables, worst, least = [], None, np.inf
        with progress("Users", users) as advance:
            for user in range(users):
                result = run_user(user)
                tables.append(result.metrics)
                quality = np.nan_to_num(result.metrics["psnr_all_db"].to_numpy(), nan=np.inf).min()
                if worst is None or quality < least:
                    worst, least, self.worst_user = result, quality, user
                advance(1)
        assert worst is not None
        self._worst = worst
        self.trace, self.scenario, self.predictor = worst.trace, worst.scenario, worst.predictor
        self.metrics = _with_users(tables)

    def user(self, number: int) -> Result:
        """One user's whole result. They are numbered from 0."""
        if number not in range(self._users):
            raise InputError(f"user: must be from 0 to {self._users - 1}, not {number!r}")
        return self._worst if number == self.worst_user else self._run_user(number)

    def rendered(self, stream: Stream, user: int = 0) -> np.ndarray:
        return self.user(user).rendered(stream)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row per user, stream and tick."""
        return _with_users([self.user(number).samples for number in range(self._users)])

    @cached_property
    def details(self) -> dict[str, pd.DataFrame]:
        return {name: table.assign(user=self.worst_user) for name, table in self._worst.details.items()}

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return self._worst.provenance


def _with_users(tables: list[pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(tables, ignore_index=True)
    users = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    stacked.insert(list(stacked).index("stream"), "user", users)
    return stacked
