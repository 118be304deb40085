"""The ends of the interval for a share of stable runs, and for a rate that may be zero."""

from typing import Any

import numpy as np
import pandas as pd

from tisim.clock import SECOND
from tisim.core.units import parse_duration
from tisim.statistics import MISS_RATES, share_interval, zero_rate_bound

UNKNOWN_BURST = 100
"""The ticks allowed for where a link has memory but states no burst length."""

_WITH_MEMORY = (".netem", ".replay", ".correlation", ".fifo", ".rate", ".deadband", ".random")


def _has_memory(scenario: dict[str, Any]) -> bool:
    """Whether these dotted keys make gaps of a length that they do not state."""
    return any(key.endswith(_WITH_MEMORY) and value not in (False, "0%") for key, value in scenario.items())


def assumed_bursts(links: list[tuple[dict[str, Any], float]]) -> list[float]:
    """Per scenario and rate, the mean length in ticks of the runs of misses that it could give."""
    bursts = {id(link): _burst(*link) for link in {id(link): link for link in links}.values()}
    return [bursts[id(link)] for link in links]


def _burst(scenario: dict[str, Any], rate: float) -> float:
    lengths = [UNKNOWN_BURST if _has_memory(scenario) else 1.0]
    for key, value in scenario.items():
        if key.endswith(".burst"):
            lengths.append(value)
        elif key.endswith(".outage.duration"):
            lengths.append(parse_duration(value) * rate / SECOND)
    return max(lengths)


def with_bounds(table: pd.DataFrame, exposure: pd.DataFrame | None) -> pd.DataFrame:
    """Adds `assumed_burst`. `exposure` has each row's `ticks`, `sent`, `burst` and `burst_mean`."""
    mean, margin, runs = (table[name].to_numpy(float, copy=True) for name in ("mean", "margin", "runs"))
    is_rate = table["metric"].isin(MISS_RATES).to_numpy()
    margin[is_rate & (margin >= np.maximum(mean, 1 - mean))] = np.nan  # From 0 to 100% says nothing.
    low, high = (np.where(np.isnan(margin), np.nan, table[end]) for end in ("low", "high"))
    shares = (table["metric"] == "stable").to_numpy() & (runs > 1)
    if shares.any():
        low[shares], high[shares] = share_interval(mean[shares], runs[shares])
        margin[shares] = np.nan
    burst = np.full(len(table), np.nan)
    if exposure is not None:
        zero = is_rate & (mean == 0)
        in_gaps = table["metric"].isin(["uncovered_rate", "perceptible_miss_rate"]).to_numpy()
        gaps_seen = np.where(in_gaps, np.minimum(exposure["burst_mean"].to_numpy(), UNKNOWN_BURST), np.nan)
        burst[zero] = np.fmax(exposure["burst"].to_numpy(), gaps_seen)[zero]
        chances = np.where(in_gaps, exposure["ticks"], exposure["sent"])
        low[zero], high[zero] = 0.0, zero_rate_bound(chances, burst)[zero]
    return table.assign(margin=margin, low=low, high=high, assumed_burst=burst)
