"""How runs are combined: pooling over seeds, and the interval that suits each kind of column."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from tisim.core.errors import InputError
from tisim.metrics.catalog import METRICS
from tisim.metrics.metric import Metric
from tisim.statistics.gaps import LEAST_RUNS, Gaps, shortfall
from tisim.statistics.groups import counts, firsts, maxima, means, sums
from tisim.statistics.interval import Spread, half_width, rare_residual, spread

REPLICATES = ("clip", "seed")
"""The columns whose levels are random draws. Where there is no `clip`, the trace stands for it."""

DECIBELS = tuple(name for name, metric in METRICS.items() if metric.pooling == "decibels")
MISS_RATES = tuple(name for name, metric in METRICS.items() if metric.pooling == "miss_rate")

GAP_COLUMNS = ("missed", "burst_mean", "burst_rms", "burst_max")
ERROR_POWER = 4
"""A gap's squared error grows as its length cubed when holding, and to the fifth when extrapolating."""
DB_PER_UNIT = 10 / np.log(10)


class Runs:
    """The rows of a table, numbered by group, clip and seed."""

    def __init__(
        self, rows: pd.DataFrame, by: Sequence[str], values: Sequence[str], over: Sequence[str] = REPLICATES
    ) -> None:
        by = [by] if isinstance(by, str) else list(by)
        self.rows = with_replicates(rows)
        require_columns(self.rows, [*by, *values, *over])
        self.group = self._within(np.zeros(len(rows), np.int64), *by)
        first_rows = firsts(self.group, np.arange(len(rows)))
        self.labels = self.rows[by].iloc[first_rows].reset_index(drop=True)
        self.over = over
        self.levels = {name: self._within(self.group, name) for name in {*over, *REPLICATES}}
        self.setting = self._within(self.group, *(name for name in label_columns(rows) if name not in by))
        self.pool = self._within(self.setting, "clip")
        self.run = self._within(self.pool, "seed")

    def _within(self, ranks: np.ndarray, *columns: str) -> np.ndarray:
        """Per row, the rank of its combination of `ranks` and `columns`."""
        for name in columns:
            codes, levels = pd.factorize(self.rows[name], sort=True, use_na_sentinel=False)
            ranks = pd.factorize(ranks * len(levels) + codes, sort=True)[0]
        return ranks

    def column(self, name: str, default: float | np.ndarray = np.nan) -> np.ndarray:
        if name not in self.rows:
            return np.full(len(self.rows), default)
        return self.rows[name].to_numpy(float, na_value=np.nan)

    def pooled(self, metric: Metric) -> np.ndarray:
        """See `tisim.statistics.pooled`."""
        values = self.column(metric.name)
        if metric.is_worst_case:
            return np.where(np.isnan(values), np.nan, self._worst(self.setting, metric)[self.setting])
        if not metric.is_error:
            return values
        weights = self.column("ticks", 1.0)
        if metric.over_missed_ticks:
            weights = self.column("missed", weights * self.column("deadline_miss_rate", 1.0))
        weights = np.where(np.isnan(values), 0.0, weights)
        errors = np.nan_to_num(10 ** (-values / 10) if metric.pooling == "decibels" else values) * weights

        def score(error: np.ndarray, weight: np.ndarray) -> np.ndarray:
            with np.errstate(divide="ignore", invalid="ignore"):
                return -10 * np.log10(error / weight) if metric.pooling == "decibels" else error / weight

        error, weight = _sum_within(self.pool, errors), _sum_within(self.pool, weights)
        others = score(error - _sum_within(self.run, errors), weight - _sum_within(self.run, weights))
        others[np.isnan(values) | ~np.isfinite(others)] = np.nan
        seeds = _sum_within(self.pool, (weights > 0) / np.maximum(_sum_within(self.run, weights > 0), 1))
        shifts = np.nan_to_num((seeds - 1) * (means(self.pool, others)[self.pool] - others))
        return np.where(np.isnan(values), np.nan, score(error, weight) + shifts)

    def _worst(self, labels: np.ndarray, metric: Metric) -> np.ndarray:
        sign = 1 if metric.pooling == "max" else -1
        return sign * maxima(labels, sign * self.column(metric.name))

    def pooled_and_filled(self, metric: Metric) -> np.ndarray:
        """As `pooled`, but a run without a missed tick stands at its clip's pooled score."""
        values = self.pooled(metric)
        if not metric.over_missed_ticks:
            return values
        return np.where(np.isnan(values), means(self.pool, values)[self.pool], values)

    def estimate(
        self, values: np.ndarray, metric: Metric, partner: "Runs | None" = None
    ) -> dict[str, np.ndarray]:
        """The columns of `tisim.statistics.estimate`. With a `partner`, `values` are differences from it."""
        runs = counts(self.group, values)
        mean = means(self.group, values)
        if metric.is_error:
            mean = means(self._groups_of(self.pool), means(self.pool, values))
        if metric.is_worst_case:
            mean = self._worst(self.group, metric) - (partner._worst(partner.group, metric) if partner else 0)
        sides = [self, partner] if partner else [self]
        margin, more_runs = np.full(len(mean), np.nan), np.zeros(len(mean), int)
        is_extreme = metric.is_worst_case or metric.group == "users"  # A few runs say too little of those.
        if (runs > 1).any() and self.over and not is_extreme:
            margin = self._margin(values, mean, metric, sides)
        if self.over and metric.is_set_by_gaps:
            margin, more_runs = self._where_trusted(margin, metric, sides)
        least, most = (-np.inf, np.inf) if partner else metric.possible
        ends = {"low": np.clip(mean - margin, least, most), "high": np.clip(mean + margin, least, most)}
        sizes = {"runs": runs, "empty": np.bincount(self.group) - runs, "more_runs": more_runs}
        return {"mean": mean, "margin": margin} | ends | sizes

    def _margin(
        self, values: np.ndarray, mean: np.ndarray, metric: Metric, sides: list["Runs"]
    ) -> np.ndarray:
        """Each column of `over` adds the spread of its levels' means."""
        spreads = {name: self._spread(name, values) for name in self.over}
        margin = half_width(list(spreads.values()), skewed=metric.is_set_by_gaps)
        if metric.is_error and "seed" in spreads and "burst_max" in self.rows:
            seeds = self.levels["seed"]
            longest = np.fmax.reduce([maxima(seeds, side.gaps.longest) for side in sides])
            rare = rare_residual(self._groups_of(seeds), spreads["seed"].residuals, longest, ERROR_POWER)
            margin = np.maximum(
                margin, DB_PER_UNIT * np.log1p(rare / DB_PER_UNIT) if metric.pooling == "decibels" else rare
            )
        rounding = 1e-10 * np.maximum(np.abs(mean), metric.is_error)
        return np.where(margin < rounding, 0.0, margin)

    def _spread(self, name: str, values: np.ndarray) -> Spread:
        levels = self.levels[name]
        phases = self.column("phase") if name == "seed" else np.full(len(levels), np.nan)
        return spread(self._groups_of(levels), means(levels, values), firsts(levels, phases))

    def _where_trusted(
        self, margin: np.ndarray, metric: Metric, sides: list["Runs"]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The margins that enough runs and gaps stand behind, and for the others the seeds still needed.

        More seeds do nothing for runs that are all alike, or for two clips, whose spread says too little.
        """
        needed = np.fmax.reduce([side.shortfall(metric) for side in sides])
        is_steady = margin == 0
        factor = np.fmax(LEAST_RUNS / self.draws, np.where(is_steady, 0, needed))
        seeds, clips = (self._count(self.levels[name]) for name in ("seed", "clip"))
        more_runs = np.maximum(np.ceil(seeds * factor - 1e-9) - seeds, 0).astype(int)
        met_no_gap = np.isnan(needed) & ("missed" in self.rows)
        says_nothing = is_steady & (met_no_gap | (not metric.is_error))
        is_hidden = (more_runs > 0) | says_nothing | ((clips == 2) & ("clip" in self.over))
        return np.where(is_hidden, np.nan, margin), more_runs

    @cached_property
    def gaps(self) -> Gaps:
        return Gaps(*(self.column(name) for name in GAP_COLUMNS))

    def shortfall(self, metric: Metric) -> np.ndarray:
        """Per group, how many times its runs are needed, in the stream or condition that has fewest gaps."""
        runs = np.bincount(firsts(self.run, self.setting))
        needed = shortfall(self.setting, self.gaps, runs, metric)
        return maxima(self._groups_of(self.setting), needed)

    @cached_property
    def draws(self) -> np.ndarray:
        """Per group, its network draws: one for each clip and seed."""
        return self._count(self._draw)

    def agreeing(self, differences: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Per group, the draws whose `differences`, averaged within the draw, have the sign of its mean."""
        groups = self._groups_of(self._draw)
        agrees = means(self._draw, differences) * mean[groups] > 0
        return np.bincount(groups, agrees, len(self.labels)).astype(int)

    @cached_property
    def _draw(self) -> np.ndarray:
        return self._within(self.levels["clip"], "seed")

    def _count(self, levels: np.ndarray) -> np.ndarray:
        return np.bincount(self._groups_of(levels), minlength=len(self.labels))

    def _groups_of(self, levels: np.ndarray) -> np.ndarray:
        return firsts(levels, self.group)


def _sum_within(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Per row, the sum over all rows with its label."""
    return sums(labels, values)[labels]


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
