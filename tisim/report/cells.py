"""Estimates as the text of table cells, for the terminal and the page alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tisim.core.errors import InputError
from tisim.report.labels import BLANK, METRICS, SIDES, TRAINED_MARK, significant
from tisim.report.summary import Summary
from tisim.statistics import MISS_RATES


def cell(row: Any) -> str:
    """One row of `Summary.estimates`, such as "27.3 ± 0.4", or "0.1 (<0.4)" for a rate that may be zero."""
    metric = METRICS[row.metric]
    if row.metric == "stable":
        return _stable_runs(row)
    if row.assumed_burst > 0 or (row.metric in MISS_RATES and row.margin > row.mean):
        return f"{metric.number(row.mean)} (<{significant(row.high * metric.scale, 2)})"
    return metric.spread(row.mean, row.margin)


def _stable_runs(row: Any) -> str:
    if not row.runs:
        return "cannot tell"
    stable = round(row.mean * row.runs)
    if row.runs + row.empty == 1:
        return "yes" if stable else "no"
    return f"{stable} of {row.runs}" + (f" ({row.empty} cannot tell)" if row.empty else "")


def cells(estimates: pd.DataFrame, index: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """The columns of `index`, then a column of text for each of `metrics` that was recorded."""
    chosen = estimates[estimates["metric"].isin(metrics)]
    labels = chosen[list(index)]
    first = ~labels.duplicated().to_numpy()
    texts = {name: np.full(first.sum(), BLANK, object) for name in metrics if name in set(chosen["metric"])}
    for line, row in zip(first.cumsum() - 1, chosen.itertuples(), strict=True):  # The estimates are sorted.
        texts[str(row.metric)][line] = cell(row)
    return labels[first].reset_index(drop=True).assign(**texts)


class Comparison(NamedTuple):
    shown: pd.DataFrame
    best: np.ndarray
    """Booleans of the same shape."""


def comparison(summary: Summary, name: str) -> Comparison:
    """Predictors by condition and direction, laid the way that takes fewer columns, with the best of each."""
    if not summary.has(name):
        known = ", ".join(filter(summary.has, METRICS))
        raise InputError(f"metric: these results have no value of '{name}'; choose from {known}")
    table, by = summary.select(name), [*summary.names, "stream"]
    case = table.groupby(by, observed=True).ngroup().to_numpy()
    place = case, table["predictor"].cat.codes.to_numpy()
    texts = np.full((case.max() + 1, len(summary.predictors)), BLANK, object)
    texts[place] = [cell(row) + TRAINED_MARK * bool(row.trained_on) for row in table.itertuples()]
    merits = np.full(texts.shape, -np.inf)
    merits[place] = np.where(table["trained_on"], -np.inf, table["mean"] * METRICS[name].better)
    best = np.isclose(merits, merits.max(axis=1, keepdims=True), rtol=1e-9, atol=0)
    best &= (np.isfinite(merits) & ~best).any(axis=1, keepdims=True)
    cases = table[by].drop_duplicates()
    if len(cases) >= len(summary.predictors) + len(by):
        labels = summary.headed(cases)
        values = pd.DataFrame(texts, columns=summary.predictors)
    else:
        headers = [", ".join(_case(summary, values)) for values in cases.astype(str).to_numpy()]
        labels = pd.DataFrame({"Predictor": summary.predictors})
        values, best = pd.DataFrame(texts.T, columns=headers), best.T
    return Comparison(pd.concat([labels, values], axis=1), np.pad(best, ((0, 0), (labels.shape[1], 0))))


def _case(summary: Summary, values: np.ndarray) -> list[str]:
    """Such as ["loss rate 1%", "Human to robot"]."""
    keys = [f"{key.words} {key.quantity(value)}" for key, value in zip(summary.keys, values, strict=False)]
    return [*keys, SIDES[values[-1]]]


def comparison_caption(summary: Summary, name: str) -> str:
    intervals = ", ± its 95% interval" if (summary.select(name)["margin"] > 0).any() else ""
    return f"{summary.metric(name).label}{intervals}: {summary.subject}. The best in each case is bold."
