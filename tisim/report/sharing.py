"""Users who share a link, as one row per run: they meet the same queue, so they are not separate draws."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tisim.metrics.metric import Metric
from tisim.metrics.users import across_users
from tisim.statistics import estimates

_RUN = ("trace", "scenario", "predictor", "seed", "stream")
_FLAGS = ("generated", "trained_on")
"""A run has these if any of its users has."""


def per_run(rows: pd.DataFrame, swept: Sequence[str], metrics: Sequence[Metric]) -> pd.DataFrame:
    """The users' pooled `metrics`, with the columns of `across_users`. Each keeps its first user's index.

    `ticks` and `phase` stay those of one user, and a loop is stable only if every user's is.
    """
    if "user" not in rows:
        return rows
    run = list(dict.fromkeys([*_RUN, *swept, *(["clip"] if "clip" in rows else [])]))
    rows = rows.assign(user=rows["user"].fillna(0).astype(int), run=rows.groupby(run, sort=False).ngroup())
    groups = rows.groupby("run")
    averaged = [name for name in rows if name == "missed" or (rows[name].dtype == float and name != "phase")]
    columns = dict(groups[averaged].mean().items())
    columns |= {name: groups[name].any() for name in _FLAGS if name in rows}
    if "stable" in rows:
        least = groups["stable"].min()
        columns["stable"] = least.where((least == 0) | (groups["stable"].count() == groups.size()))
    not_averaged = [metric for metric in metrics if metric.is_error or metric.is_worst_case]
    pooled = estimates(rows, ["run"], not_averaged, over=())
    columns |= {name: part["mean"] for name, part in pooled.groupby("metric")}
    columns |= dict(across_users(rows, ["run"]).items())
    first = rows.drop_duplicates("run").assign(
        **{str(name): np.asarray(each) for name, each in columns.items()}
    )
    return first.drop(columns=["run", "user", "plays"], errors="ignore")
