"""How the users of a shared link fare beside each other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def across_users(rows: pd.DataFrame, run: Sequence[str]) -> pd.DataFrame:
    """Per group of `run`, in order of appearance: its `users`, the worst of them, and `fairness`.

    `worst_user` has the lowest all-tick PSNR; the most perceptible misses may be another's. `fairness` is
    Jain's index of the share of each user's sent samples that came on time: 1 if all have the same, and
    1 / users if one has all.
    """
    on_time = 1 - rows["deadline_miss_rate"]
    known = rows.assign(on_time=on_time, square=on_time**2, psnr=rows["psnr_all_db"].fillna(np.inf))
    groups = known.groupby(list(run), sort=False, dropna=False, observed=True)
    fairness = groups["on_time"].mean() ** 2 / groups["square"].mean()
    columns = {
        "users": groups.size(),
        "worst_user": rows.loc[groups["psnr"].idxmin(), "user"].to_numpy(),
        "worst_psnr_all_db": groups["psnr_all_db"].min(),
        "worst_perceptible_miss_rate": groups["perceptible_miss_rate"].max(),
        "fairness": fairness.fillna(1.0).clip(upper=1.0),
    }
    return pd.DataFrame(columns).reset_index()
