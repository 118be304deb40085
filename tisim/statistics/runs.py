"""How runs are combined: pooling over seeds, and the interval that suits each kind of column."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from tisim.core.errors import InputError

CONFIDENCE = 0.95
REPLICATES = ("clip", "seed")
"""The columns whose levels are random draws. Where there is no `clip`, the trace stands for it."""

DECIBELS = ("psnr_db", "psnr_all_db", "psnr_now_db")
ERRORS = (*DECIBELS, "accuracy", "accuracy_all")
"""Columns that a few long gaps can set."""
MISS_RATES = ("loss_rate", "late_rate", "deadline_miss_rate", "uncovered_rate", "perceptible_miss_rate")
WORST_USER = ("worst_psnr_all_db", "worst_perceptible_miss_rate", "fairness")
"""Extremes, whose spread over a few runs says too little for an interval."""
OVER_MISSED_TICKS = ("psnr_db", "accuracy", "burst_mean")
"""Columns that are empty, and rightly so, when no tick was missed."""

SKEW_ALLOWANCE = 1.8
"""Over n seeds, a skewed measure's standard error is raised by this over the root of n. Set by simulation."""
MOST_ALLOWANCE = 0.7
"""But by no more decibels or points than this: it is a small error that is apt to be too small."""
LEAST_TICKS, LEAST_TICKS_PERCEPTIBLE = 20_000, 60_000
"""On a link with rare long gaps, a rate over fewer ticks gets no interval. Set by simulation."""
HEAVY_CLIPS, HEAVY_SEEDS, HEAVY_SEEDS_ALONE = 5, 5, 20
"""An error with a heavy tail gets an interval over so many clips and seeds, or over so many seeds alone."""
HEAVY_ALLOWANCE = 40.0
"""Over n seeds alone, its margin grows by this many decibels over n. All four were set by simulation."""


class Runs:
    """The rows of a table, numbered by group, clip and seed."""

    def __init__(
        self, rows: pd.DataFrame, by: Sequence[str], values: Sequence[str], over: Sequence[str] = REPLICATES
    ) -> None:
        by = [by] if isinstance(by, str) else list(by)
        self.rows = with_replicates(rows)
        require_columns(self.rows, [*by, *values, *over])
        self.group = self._number(by)
        self.labels = self.rows[by].iloc[np.unique(self.group, return_index=True)[1]].reset_index(drop=True)
        self.levels = {name: self._number([*by, name]) for name in over}
        self.pool = self._number([*by, "clip", *label_columns(rows)])
        self.run = self._number([*by, "clip", *label_columns(rows), "seed"])

    def _number(self, columns: list[str]) -> np.ndarray:
        """Per row, the rank of its combination of `columns`."""
        ranks = np.zeros(len(self.rows), np.int64)
        for name in dict.fromkeys(columns):
            codes, levels = pd.factorize(self.rows[name], sort=True, use_na_sentinel=False)
            ranks = np.unique(ranks * len(levels) + codes, return_inverse=True)[1]
        return ranks

    def _column(self, name: str, default: float) -> np.ndarray:
        if name not in self.rows:
            return np.full(len(self.rows), default)
        return self.rows[name].to_numpy(float, na_value=np.nan)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Per group, the sum of the rows' `values` that are not empty."""
        return np.bincount(self.group, np.nan_to_num(values.astype(float)), len(self.labels))

    def pooled(self, metric: str, column: str | None = None) -> np.ndarray:
        """See `pooled`. `column` holds the values, if the metric's own does not."""
        values = self._column(column or metric, np.nan)
        if metric not in ERRORS:
            return values
        weights = self._column("ticks", 1.0)
        if metric in OVER_MISSED_TICKS:
            weights = weights * self._column("deadline_miss_rate", 1.0)
        weights = np.where(np.isnan(values), 0.0, weights)
        errors = np.nan_to_num(10 ** (-values / 10) if metric in DECIBELS else values) * weights

        def score(error: np.ndarray, weight: np.ndarray) -> np.ndarray:
            with np.errstate(divide="ignore", invalid="ignore"):
                return -10 * np.log10(error / weight) if metric in DECIBELS else error / weight

        error, weight = _sum_within(self.pool, errors), _sum_within(self.pool, weights)
        others = score(error - _sum_within(self.run, errors), weight - _sum_within(self.run, weights))
        others[np.isnan(values) | ~np.isfinite(others)] = np.nan
        seeds = _sum_within(self.pool, (weights > 0) / np.maximum(_sum_within(self.run, weights > 0), 1))
        shifts = np.nan_to_num((seeds - 1) * (_means(self.pool, others)[self.pool] - others))
        return np.where(np.isnan(values), np.nan, score(error, weight) + shifts)

    def estimate(self, values: np.ndarray, metric: str, differences: bool = False) -> dict[str, np.ndarray]:
        """Each column of `over` adds the squared standard error of its levels' means."""
        runs = self.total(~np.isnan(values)).astype(int)
        mean = _means(self.group, values)
        if metric in ERRORS:
            mean = _means(self._groups_of(self.pool), _means(self.pool, values))
        margin = np.full(len(mean), np.nan)
        if (runs > 1).any() and self.levels and metric not in WORST_USER:
            margin = self._margin(values, mean, runs, metric)
            if metric in ERRORS:
                margin += self._tail_allowance(metric, differences)
        counts = {"runs": runs, "empty": np.bincount(self.group) - runs, "more_runs": 5 * np.isnan(margin)}
        return {"mean": mean, "margin": margin, "low": mean - margin, "high": mean + margin} | counts

    @cached_property
    def draws(self) -> np.ndarray:
        """Per group, its network draws: one for each clip and seed."""
        return self._count(self._draw)

    def agreeing(self, differences: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Per group, the draws whose `differences`, averaged within the draw, have the sign of its mean."""
        groups = self._groups_of(self._draw)
        agrees = _means(self._draw, differences) * means[groups] > 0
        return np.bincount(groups, agrees, len(self.labels)).astype(int)

    @cached_property
    def _draw(self) -> np.ndarray:
        return self._number([*self.labels, *REPLICATES])

    def _count(self, levels: np.ndarray) -> np.ndarray:
        return np.bincount(self._groups_of(levels), minlength=len(self.labels))

    def _tail_allowance(self, metric: str, differences: bool) -> np.ndarray:
        """What to add to an error's margin where its tail is heavy; NaN where nothing would do."""
        heavy = self.total(self._column("heavy_tail", 0.0)) > 0
        if not heavy.any():
            return np.zeros(len(heavy))
        clips, seeds = (self._count(self._number([*self.labels, name])) for name in REPLICATES)
        enough = ~heavy | ((clips >= HEAVY_CLIPS) & (seeds >= HEAVY_SEEDS))
        widened = (seeds >= HEAVY_SEEDS_ALONE) & (not differences)
        return np.select([enough, widened], [0.0, (metric in DECIBELS) * HEAVY_ALLOWANCE / seeds], np.nan)

    def _groups_of(self, levels: np.ndarray) -> np.ndarray:
        groups = np.zeros(levels.max(initial=-1) + 1, np.int64)
        groups[levels] = self.group
        return groups

    def _spread(self, levels: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per group, the squared standard error of the mean of its levels' means, and their number."""
        groups, means = self._groups_of(levels), _means(levels, values)
        counts = np.bincount(groups, ~np.isnan(means))
        squares = _means(groups, (means - _means(groups, means)[groups]) ** 2)
        return np.nan_to_num(squares) / np.maximum(counts - 1, 1), counts

    def _margin(self, values: np.ndarray, mean: np.ndarray, runs: np.ndarray, metric: str) -> np.ndarray:
        parts, counts = np.stack([self._spread(levels, values) for levels in self.levels.values()], axis=1)
        parts[parts < np.square(1e-12 * np.maximum(np.abs(mean), metric in ERRORS))] = 0  # Mere rounding.
        rare = self.total(self._column("rare_gaps", 0.0)) > 0
        if "seed" in self.levels:
            seed = list(self.levels).index("seed")
            skewed = (metric in ERRORS) | (rare & (metric in MISS_RATES))
            error = np.sqrt(parts[seed])
            share = SKEW_ALLOWANCE / np.sqrt(np.maximum(counts[seed], 5))
            parts[seed] = (error + skewed * np.minimum(share * error, MOST_ALLOWANCE)) ** 2
        variance, quantile = parts.sum(axis=0), _t_quantile(parts, counts)
        if metric in MISS_RATES:
            least = LEAST_TICKS_PERCEPTIBLE if metric == "perceptible_miss_rate" else LEAST_TICKS
            too_short = rare & (self.total(self._column("ticks", np.inf)) < least)
            variance[too_short | (variance == 0)] = np.nan
            return self._rate_margin(metric, variance, quantile, runs)
        return np.where(rare & (metric in ERRORS), np.nan, quantile * np.sqrt(variance))

    def _rate_margin(
        self, metric: str, variance: np.ndarray, quantile: np.ndarray, runs: np.ndarray
    ) -> np.ndarray:
        """Allows for one more gap in one run, and for a small count's skew, as Poisson's limit does."""
        gap_shares = self._column("burst_mean", 0.0) / self._column("ticks", np.inf)
        one_gap = np.nan_to_num(_means(self.group, gap_shares)) / np.maximum(runs, 1)
        error = np.sqrt(variance + np.minimum(one_gap**2, 3 * variance))
        rate = _means(self.group, self._column(metric, np.nan))
        return quantile * error + 2 * variance / np.maximum(rate, np.sqrt(variance))


def _t_quantile(parts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Student's, with Satterthwaite's degrees of freedom. Both arrays are (factors, groups)."""
    if not (counts > 1).any():
        return np.full(counts.shape[1], np.nan)
    from scipy.special import stdtrit

    total = parts.sum(axis=0)
    shares = np.divide(parts, total, out=np.ones_like(parts), where=total > 0)
    freedom = 1 / (shares**2 / np.maximum(counts - 1, 1)).sum(axis=0)
    return np.where((counts > 1).any(axis=0), stdtrit(freedom, (1 + CONFIDENCE) / 2), np.nan)


def _means(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Per label, the mean of the `values` that are not empty."""
    counts = np.bincount(labels, ~np.isnan(values))
    return np.bincount(labels, np.where(np.isnan(values), 0, values)) / np.where(counts, counts, np.nan)


def _sum_within(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Per row, the sum over all rows with its label."""
    return np.bincount(labels, values)[labels]


def label_columns(rows: pd.DataFrame) -> list[str]:
    """The text columns that tell one setting from another: the stream, the predictor and swept keys."""
    texts = rows.select_dtypes(exclude=["number", "bool"]).columns
    flags = [name for name in texts if pd.api.types.infer_dtype(rows[name]) in ("boolean", "empty")]
    return [name for name in texts if name not in ("trace", "trace_seed", *REPLICATES, *flags)]


def with_replicates(rows: pd.DataFrame) -> pd.DataFrame:
    """Users who share a link are in one run, whose clip is their `trace`, whatever each of them `plays`."""
    if "clip" not in rows:
        clip = rows["trace"].astype(str) if "trace" in rows else ""
        if "trace_seed" in rows:
            clip = clip + " " + rows["trace_seed"].astype(str)
        rows = rows.assign(clip=clip)
    return rows if "seed" in rows else rows.assign(seed=0)


def require_columns(rows: pd.DataFrame, columns: Sequence[str]) -> None:
    if missing := [name for name in columns if name not in rows]:
        raise InputError(f"there is no column '{missing[0]}'; the columns are {', '.join(map(str, rows))}")
