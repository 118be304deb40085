"""Means with 95% intervals over seeds and clips, paired differences, and bounds on rates of zero.

`rows` is a table such as `read_results(folder).metrics`. A metric's record says how its runs are
combined. A `value` is the name of a column, or a `tisim.Metric`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tisim.core.errors import InputError
from tisim.metrics.catalog import as_metric
from tisim.metrics.metric import Metric
from tisim.statistics.groups import sums
from tisim.statistics.interval import CONFIDENCE
from tisim.statistics.runs import (
    DECIBELS,
    GAP_COLUMNS,
    MISS_RATES,
    REPLICATES,
    Runs,
    label_columns,
    require_columns,
    with_replicates,
)

__all__ = [
    "CONFIDENCE",
    "DECIBELS",
    "MISS_RATES",
    "REPLICATES",
    "compare",
    "estimate",
    "estimates",
    "paired",
    "pooled",
    "share_interval",
    "within_noise",
    "zero_rate_bound",
]


def estimate(
    rows: pd.DataFrame, by: Sequence[str], value: Metric | str = "value", over: Sequence[str] = REPLICATES
) -> pd.DataFrame:
    """Per group of `by`: the `mean` of `value`, its 95% `margin`, and the interval's ends `low` and `high`.

    A PSNR is pooled over seeds, and then averaged over clips. `runs` and `empty` count the values. Where too
    few runs or gaps stand behind an interval it is NaN, and `more_runs` is the further seeds that it needs.
    """
    metric = as_metric(value)
    runs = Runs(rows, by, [metric.name], over)
    return runs.labels.assign(**runs.estimate(runs.pooled(metric), metric))


def estimates(
    rows: pd.DataFrame, by: Sequence[str], values: Sequence[Metric | str], over: Sequence[str] = REPLICATES
) -> pd.DataFrame:
    """`estimate` for several columns at once, which `metric` names."""
    metrics = list(map(as_metric, values))
    names = [metric.name for metric in metrics]
    runs = Runs(rows, by, names, over)
    parts = [runs.estimate(runs.pooled(metric), metric) for metric in metrics]
    labels = runs.labels.take(np.tile(np.arange(len(runs.labels)), len(values))).reset_index(drop=True)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return labels.assign(metric=np.repeat(names, len(runs.labels)), **columns)


def pooled(rows: pd.DataFrame, value: Metric | str, by: Sequence[str] = ()) -> pd.Series:
    """`value`, changed so that its plain mean over a clip's seeds is the pooled one.

    These are the jackknife's pseudo-values, so their spread gives the pooled value's standard error, and
    they can be subtracted and averaged. Rows are pooled where they agree on `by` and on every text column.
    """
    metric = as_metric(value)
    return pd.Series(Runs(rows, by, [metric.name]).pooled(metric), rows.index, name=metric.name)


def paired(
    rows: pd.DataFrame, reference: Any, value: Metric | str, match: Sequence[str] = (), key: str = "predictor"
) -> pd.DataFrame:
    """The rows of `key`'s other values, with `difference`: `value` minus `reference`'s in the same run.

    Runs are the same when they agree on `match`, the clip and the seed, and so met the same packet
    fates. Rows without such a partner, or with an empty value, are left out.
    """
    value = as_metric(value).name
    require_columns(rows, [value])
    own, partners = _pairs(rows.dropna(subset=value), reference, value, match, key)
    values, reference_values = (side[value].astype(float) for side in (own, partners))
    return own.assign(reference_value=reference_values, difference=values - reference_values)


def _pairs(
    rows: pd.DataFrame, reference: Any, value: str, match: Sequence[str], key: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that have a partner in `reference`, and the same rows with that partner's figures."""
    require_columns(rows, [*match, key, value])
    if "clip" not in rows:
        match = [*match, *(name for name in label_columns(rows) if not f"{name}.".startswith(f"{key}."))]
    rows = with_replicates(rows)
    run = list(dict.fromkeys([*match, *REPLICATES, *(["user"] if "user" in rows else [])]))
    figures = [name for name in rows if name in (value, "ticks", "deadline_miss_rate", *GAP_COLUMNS)]
    is_reference = rows[key].astype(str) == str(reference)
    references = rows[is_reference].groupby(run, observed=True, dropna=False)[figures].mean().reset_index()
    own = rows[~is_reference].merge(references[run], on=run)
    return own, own.drop(columns=figures).merge(references, on=run, how="left")


def compare(
    rows: pd.DataFrame,
    reference: Any,
    value: Metric | str,
    by: Sequence[str] = (),
    match: Sequence[str] = (),
    key: str = "predictor",
) -> pd.DataFrame:
    """Per group of `by` and other value of `key`: its `value` minus that of `reference` on the same runs.

    The columns are those of `estimate`; the numbers of runs in which it was `higher` and `lower`; those of
    network `draws`, and of draws `agreeing` with the mean in sign; and whether the difference is `clear`.
    """
    metric = as_metric(value)
    value = metric.name
    require_columns(rows, [key])
    compared = list(rows[key].astype(str).unique())
    if str(reference) not in compared:
        raise InputError(f"reference: '{reference}' is not one of {', '.join(compared)}")
    by, match = ([name for name in names if name != key] for names in (by, match))
    if not metric.over_missed_ticks:  # Those are empty in a run without a miss, which still counts.
        require_columns(rows, [value])
        rows = rows.dropna(subset=value)
    own, partners = _pairs(rows, reference, value, [*by, *match], key)
    has_value = own[value].notna() | partners[value].notna()
    runs, partner = (Runs(side[has_value], [*by, key], [value]) for side in (own, partners))
    table = runs.estimate(runs.pooled_and_filled(metric) - partner.pooled_and_filled(metric), metric, partner)
    difference = runs.column(value) - partner.column(value)
    table["higher"] = sums(runs.group, difference > 0).astype(int)
    table["lower"] = sums(runs.group, difference < 0).astype(int)
    table["draws"], table["agreeing"] = runs.draws, runs.agreeing(difference, table["mean"])
    return runs.labels.assign(**table, clear=_is_clear(table))


def _is_clear(table: dict[str, np.ndarray]) -> np.ndarray:
    """By the interval or by a one-sided sign test, which overrules an interval only if all draws agree."""
    draws, agreeing, margin = table["draws"], table["agreeing"], table["margin"]
    by_interval = np.abs(table["mean"]) > margin
    if not (draws > 1).any():
        return by_interval
    from scipy.special import bdtrc

    by_signs = bdtrc(agreeing - 1, draws, 0.5) < 1 - CONFIDENCE
    return by_interval | (by_signs & (np.isnan(margin) | (agreeing == draws)))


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
    from scipy.stats import binomtest

    def wilson(share: float, runs: int) -> tuple[float, float]:
        return tuple(binomtest(round(share * runs), int(runs)).proportion_ci(CONFIDENCE, "wilson"))

    return np.vectorize(wilson, otypes=[float, float])(share, runs)
