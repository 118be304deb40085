"""Estimates as the text of table cells, for the terminal and the page alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tisim.core.wording import BLANK, significant, with_unit
from tisim.metrics.metric import Metric
from tisim.report.summary import Summary
from tisim.statistics import MISS_RATES


def cell(row: Any, metric: Metric, shows_unit: bool = False) -> str:
    """One row of `Summary.estimates`, such as "27.3 ± 0.4", or "0.1 (<0.4)" for a rate that may be zero.

    Where ± would reach beyond what is possible, the interval is given by its ends.
    """
    if row.metric == "stable":
        return _stable_runs(row)
    unit, (least, most) = metric.unit * shows_unit, metric.possible
    number = with_unit(metric.number(row.mean), unit)
    if row.assumed_burst > 0 or (row.metric in MISS_RATES and row.margin > row.mean):
        return f"{number} (<{with_unit(significant(row.high * metric.scale, 2), unit)})"
    if row.mean - row.margin < least or row.mean + row.margin > most:
        return f"{number} ({metric.number(row.low)} to {metric.number(row.high)})"
    return with_unit(metric.spread(row.mean, row.margin), unit)


def _stable_runs(row: Any) -> str:
    if not row.runs:
        return "cannot tell"
    stable = round(row.mean * row.runs)
    if row.runs + row.empty == 1:
        return "yes" if stable else "no"
    return f"{stable} of {row.runs}" + (f" ({row.empty} cannot tell)" if row.empty else "")


def cells(summary: Summary, index: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """The columns of `index`, then a column of text for each of `metrics` that was recorded."""
    chosen = summary.estimates[summary.estimates["metric"].isin(metrics)]
    names = chosen[list(index)]
    first = ~names.duplicated().to_numpy()
    texts = {name: np.full(first.sum(), BLANK, object) for name in metrics if name in set(chosen["metric"])}
    for line, row in zip(first.cumsum() - 1, chosen.itertuples(), strict=True):  # The estimates are sorted.
        texts[str(row.metric)][line] = cell(row, summary.metrics[str(row.metric)])
    return names[first].reset_index(drop=True).assign(**texts)
