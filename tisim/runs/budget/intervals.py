"""The 95% intervals of a limit, and of its multiple of hold's."""

import numpy as np
import pandas as pd

from tisim.runs.budget.search import Limit
from tisim.statistics import estimate

LEAST_RUNS = 3
"""Two runs can agree by chance, and otherwise bound nothing."""
WIDEST_FACTOR = 4.0
"""A margin is carried along a straight line, which says nothing of values further off than this."""
NO_INTERVAL = np.nan, np.nan


def limit_interval(limit: Limit, least: float, most: float) -> tuple[float, float]:
    """From the last pass to the first failure, widened by the runs' spread, within the range searched."""
    if not _has_interval(limit):
        return NO_INTERVAL
    low, high = sorted((limit.passed, limit.failed))
    factor = np.exp(limit.margin)
    return max(low / factor, least), min(high * factor, most)


def multiple_interval(limit: Limit, hold: Limit) -> tuple[float, float]:
    """The same from each run's ratio to hold's, in which the noise that they share cancels."""
    if limit is hold or not (_has_interval(limit) and _has_interval(hold)):
        return NO_INTERVAL
    assert limit.shifts is not None and hold.shifts is not None
    # The metric's own margin allows for its skew, and the ratio gets the same allowance.
    plain = margin_of(limit.shifts)
    allowance = max(1.0, limit.margin / plain) if plain > 0 else 1.0
    margin = allowance * margin_of(limit.shifts - hold.shifts)
    if not margin <= np.log(WIDEST_FACTOR):
        return NO_INTERVAL
    low, high = sorted((limit.passed / hold.failed, limit.failed / hold.passed))
    return low / np.exp(margin), high * np.exp(margin)


def _has_interval(limit: Limit) -> bool:
    enough = limit.shifts is not None and len(limit.shifts) >= LEAST_RUNS
    return enough and limit.margin <= np.log(WIDEST_FACTOR)


def margin_of(shifts: pd.Series) -> float:
    return estimate(shifts.rename("shift").reset_index().assign(all=0), ["all"], "shift")["margin"].iloc[0]
