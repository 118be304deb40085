"""Estimates as the text of table cells, for the terminal and the page alike."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from tisim.report.labels import BLANK, METRICS, significant


def cell(row: Any) -> str:
    """One row of `Summary.estimates`, such as "27.3 ± 0.4", or "0 (<0.002)" for a rate with its bound."""
    metric = METRICS[row.metric]
    if row.metric == "stable" and row.runs:
        stable = round(row.mean * row.runs)
        return f"{stable} of {row.runs}" if row.runs > 1 else ("yes" if stable else "no")
    if row.assumed_burst > 0:
        return f"0 (<{significant(row.high * metric.scale, 2)})"
    return metric.spread(row.mean, row.margin)


def cells(estimates: pd.DataFrame, index: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """The columns of `index`, then a column of text for each of `metrics` that was recorded."""
    chosen = estimates[estimates["metric"].isin(metrics)]
    text = chosen.assign(text=list(map(cell, chosen.itertuples())), metric=chosen["metric"].astype(str))
    wide = text.pivot(index=list(index), columns="metric", values="text").sort_index().fillna(BLANK)
    return wide[[name for name in metrics if name in wide]].rename_axis(columns=None).reset_index()
