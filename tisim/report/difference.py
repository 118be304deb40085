"""One paired difference: whether it is a win, a tie or still open, and how to say so."""

import math
from dataclasses import dataclass, replace
from typing import Any

from tisim.core.wording import with_unit
from tisim.metrics.metric import Metric
from tisim.report.labels import counted

NEGLIGIBLE_DB = 0.1
"""About 1% of RMS error. A smaller difference is a tie, however steady it is."""
NEAR_DB = 1.0
"""Scores that differ by more are not called about the same, however wide their interval."""


@dataclass(frozen=True)
class Difference:
    """One score minus another, on the same runs. The fields are columns of `statistics.compare`."""

    metric: Metric
    mean: float
    margin: float = math.nan
    low: float = math.nan
    high: float = math.nan
    clear: bool = False
    draws: int = 1
    agreeing: int = 1
    more_runs: int = 0

    @classmethod
    def of(cls, metric: Metric, row: Any) -> "Difference":
        columns = row.mean, row.margin, row.low, row.high, row.clear, row.draws, row.agreeing, row.more_runs
        return cls(metric, *columns)

    @classmethod
    def around(cls, metric: Metric, mean: float, margin: float) -> "Difference":
        """From a symmetric interval. With a margin of NaN, it counts as one run."""
        return cls(metric, mean, margin, mean - margin, mean + margin)

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.margin)

    @property
    def excludes_zero(self) -> bool:
        return self.has_interval and (self.low > 0 or self.high < 0)

    @property
    def bound(self) -> float:
        """The far end of the interval, or without one the difference itself."""
        return max(abs(self.low), abs(self.high)) if self.has_interval else abs(self.mean)

    @property
    def is_level(self) -> bool:
        return self.bound < 1e-9

    @property
    def is_settled(self) -> bool:
        """Whether one side wins: by the interval, by a sign test, or in the only run."""
        if self.is_level or (self.metric.unit == "dB" and abs(self.mean) < NEGLIGIBLE_DB):
            return False
        return self.clear or self.excludes_zero or (not self.has_interval and self.draws == 1)

    @property
    def is_tie(self) -> bool:
        """Whether neither side wins, and the difference has a bound. If it has none, it is still open."""
        return not self.is_settled and (self.is_level or self.has_interval or self.draws == 1)

    @property
    def is_win(self) -> bool:
        return self.is_settled and self.mean * self.metric.better > 0

    @property
    def shown_as(self) -> Metric:
        """With enough decimals for two digits of a small difference, up to five, unless it may be zero."""
        shown = self.metric.difference
        if shown.decimals is None or abs(self.mean) < 1e-9 or (self.has_interval and not self.excludes_zero):
            return shown
        needed = 1 - math.floor(math.log10(abs(self.mean) * shown.scale))
        return replace(shown, decimals=max(shown.decimals, min(needed, 5)))

    def against(self, rival: str) -> str:
        """Such as "3.10 ± 0.40 dB ahead of hold" or "within 0.1 dB of baseline"."""
        if self.is_level:
            return f"level with {rival}"
        size = self.shown_as.quantity(abs(self.mean), self.margin if self.excludes_zero else math.nan)
        higher, lower = ("ahead of", "behind") if self.metric.better > 0 else ("above", "below")
        side = higher if self.mean > 0 else lower
        if self.is_tie and self.metric.unit == "dB" and abs(self.mean) > NEAR_DB:
            return f"{self.within} of {rival} (so far {size} {side} it)"
        if self.is_tie:
            return f"{self.within} of {rival}" + (f" ({size} {side} it)" if self.excludes_zero else "")
        return f"{size} {side} {rival}" + (f" ({self._count})" if self._count else "")

    @property
    def verdict(self) -> str:
        """A few words for a table's cell."""
        if self.is_tie:
            return "equal" if self.is_level else f"tie: {self.within}"
        if self.draws == 1:
            return "one run only"
        word = "better" if self.mean * self.metric.better > 0 else "worse"
        return f"{'' if self.is_settled else 'unclear: '}{word} {self._count}".strip()

    @property
    def within(self) -> str:
        """Such as "within 0.1 dB"."""
        shown = self.metric.difference
        return f"within {with_unit(_rounded_up(self.bound * shown.scale), shown.unit)}"

    @property
    def _count(self) -> str:
        """Such as "in 4 of 5 runs", where no interval gives the sign."""
        if self.draws == 1 or self.excludes_zero:
            return ""
        runs = f"in {self.agreeing} of {self.draws} runs"
        if self.agreeing == self.draws:
            runs = "in both runs" if self.draws == 2 else f"in all {self.draws} runs"
        return f"{runs}; an interval needs {counted(self.more_runs, 'more seed')}" if self.more_runs else runs


def _rounded_up(value: float) -> str:
    """To one significant digit below 1, and to two from there."""
    decimals = int(value >= 1) - math.floor(math.log10(value))
    return f"{math.ceil(round(value * 10**decimals, 9)) / 10**decimals:g}"
