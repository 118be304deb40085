"""Whether the runs met enough gaps for an interval.

This looks only at the lengths of the gaps. Judging by the errors would pass just those studies that had
missed the worst gaps, and their intervals are the ones that fail.
"""

from typing import NamedTuple

import numpy as np

from tisim.metrics.metric import Metric
from tisim.statistics.groups import maxima, sums

LEAST_RUNS = 5
LEAST_GAPS = 25
"""For a rate. Gaps of unequal length count as fewer, by Kish's effective sample size."""
LEAST_LONG_GAPS = 80
"""For an error, and for a rate that depends on errors.

A gap counts by the square of its length over the longest one's.
"""
LEAST_MISSED_TICKS = 3000
"""For an error. Nineteen studies in twenty then meet an event, such as an impact, on one tick in 1,000."""
AMPLE_RUNS = 256
"""So many runs show the tail of the gaps' lengths, however few of the gaps are long."""


class Gaps(NamedTuple):
    """Per row of a table of metrics, its columns `missed`, `burst_mean`, `burst_rms` and `burst_max`."""

    missed: np.ndarray
    mean: np.ndarray
    rms: np.ndarray
    longest: np.ndarray


def shortfall(labels: np.ndarray, gaps: Gaps, runs: np.ndarray, metric: Metric) -> np.ndarray:
    """Per label, how many times its `runs` are needed; NaN where they met no gap."""
    missed, mean, rms, longest = gaps
    squares = sums(labels, missed / mean * rms**2)
    squares[squares == 0] = np.nan
    if metric.group != "quality" and not metric.is_error:
        return LEAST_GAPS / (sums(labels, missed) ** 2 / squares)
    for_long_gaps = LEAST_LONG_GAPS / (squares / maxima(labels, longest) ** 2)
    for_impacts = LEAST_MISSED_TICKS / sums(labels, missed).clip(1) if metric.is_error else 0
    for_any_gaps = LEAST_GAPS / sums(labels, missed / mean).clip(1)
    return np.minimum(np.maximum(for_long_gaps, for_impacts), np.maximum(AMPLE_RUNS / runs, for_any_gaps))
