"""Means with 95% intervals over seeds and clips, paired differences, and bounds on rates of zero."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

CONFIDENCE = 0.95
REPLICATES = ("clip", "seed")
"""The columns whose levels are random draws. Every clip meets every seed."""


def estimate(
    rows: pd.DataFrame, by: Sequence[str], value: str = "value", over: Sequence[str] = REPLICATES
) -> pd.DataFrame:
    """Per group of `by`: the `mean` of `value`, its 95% `margin`, and counts of `runs` and of `empty` values.

    Each column of `over` adds the squared standard error of its levels' means, and Student's t takes
    Satterthwaite's degrees of freedom. With one clip, that is the usual t interval over seeds. Runs that
    share a clip or a seed are not independent, so they are never counted as if they were. `margin` is
    NaN where there is nothing to vary.
    """
    groups = rows.groupby(list(by), observed=True)
    table = groups[value].agg(mean="mean", runs="count", empty="size")
    table["empty"] -= table["runs"]
    table["margin"] = np.nan
    varying = [name for name in over if rows[name].nunique() > 1]
    if varying:
        values, group = rows[value].astype(float), groups.ngroup()
        means = [
            values.groupby([group, rows[name]], observed=True).mean().groupby(level=0) for name in varying
        ]
        counts = np.array([level.count() for level in means])
        margin = _margin(np.array([level.var() for level in means]), counts)
        table["margin"] = np.where(margin < 1e-12 * table["mean"].abs(), 0.0, margin)  # Mere rounding.
    return table.reset_index()


def _margin(variances: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Half the interval's width, from the variance and number of level means, both (factors, groups)."""
    from scipy.special import stdtrit

    parts = np.nan_to_num(variances) / np.maximum(counts, 1)
    total = parts.sum(axis=0)
    shares = np.divide(parts, total, out=np.ones_like(parts), where=total > 0)
    freedom = 1 / (shares**2 / np.maximum(counts - 1, 1)).sum(axis=0)
    margin = stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(total)
    return np.where((counts > 1).any(axis=0), margin, np.nan)


def paired(rows: pd.DataFrame, reference: str, value: str, match: Sequence[str]) -> pd.DataFrame:
    """The other predictors' rows, with `difference`: their `value` minus `reference`'s in the same run.

    Runs are the same when they agree on `match`, the clip and the seed, and so met the same packet
    fates. Rows without such a partner, or with an empty value, are left out.
    """
    keys = [*match, *REPLICATES]
    filled = rows.dropna(subset=value)
    chosen = filled["predictor"] == reference
    partners = filled[chosen].groupby(keys, observed=True)[value].mean().rename("_partner").reset_index()
    pairs = filled[~chosen].merge(partners, on=keys)
    return pairs.assign(difference=pairs[value] - pairs["_partner"]).drop(columns="_partner")


def within_noise(mean: float, margin: float) -> bool:
    """Whether a difference's interval includes zero. Without an interval this is unknown, and False."""
    return bool(abs(mean) <= margin)


def zero_rate_bound(ticks: ArrayLike, burst: ArrayLike) -> np.ndarray:
    """The 95% upper bound on a rate, when none of `ticks` ticks was hit and hits come `burst` at a time.

    There were only `ticks / burst` independent chances, so the bound is about `3 burst / ticks`.
    """
    return -np.expm1(np.log(1 - CONFIDENCE) * np.divide(burst, ticks))


def share_interval(share: ArrayLike, runs: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval for the share of `runs` independent runs that had some outcome."""
    share, weight = np.asarray(share, float), 1.959964**2 / np.asarray(runs, float)
    centre = share + weight / 2
    half = np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return np.clip((centre - half) / (1 + weight), 0, share), np.clip(
        (centre + half) / (1 + weight), share, 1
    )
