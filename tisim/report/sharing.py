"""Users who share a link, as one row per run: they meet the same queue, so they are not separate draws."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tisim.metrics.users import across_users
from tisim.statistics import estimates
from tisim.statistics.runs import ERRORS

_RUN = ("trace", "scenario", "predictor", "seed", "stream")
_FLAGS = ("generated", "trained_on")
"""A run has these if any of its users has."""


def per_run(rows: pd.DataFrame, swept: Sequence[str]) -> pd.DataFrame:
    """The users' pooled scores, with the columns of `across_users`. Each keeps its first user's index.

    `ticks` and `phase` stay those of one user, and a loop is stable only if every user's is.
    """
    if "user" not in rows:
        return rows
    run = list(dict.fromkeys([*_RUN, *swept, *(["clip"] if "clip" in rows else [])]))
    rows = rows.assign(user=rows["user"].fillna(0).astype(int), run=rows.groupby(run, sort=False).ngroup())
    groups = rows.groupby("run")
    averaged = [name for name in rows if name == "missed" or (rows[name].dtype == float and name != "phase")]
    columns = dict(groups[averaged].mean().items()) | {"burst_max": groups["burst_max"].max()}
    columns |= {name: groups[name].any() for name in _FLAGS if name in rows}
    if "stable" in rows:
        least = groups["stable"].min()
        columns["stable"] = least.where((least == 0) | (groups["stable"].count() == groups.size()))
    errors = [name for name in ERRORS if name in rows]
    pooled = estimates(rows, ["run"], errors, over=())
    columns |= {name: pooled.loc[pooled["metric"] == name, "mean"] for name in errors}
    columns |= dict(across_users(rows, ["run"]).items())
    first = rows.drop_duplicates("run").assign(
        **{str(name): np.asarray(each) for name, each in columns.items()}
    )
    return first.drop(columns=["run", "user", "plays"], errors="ignore")
