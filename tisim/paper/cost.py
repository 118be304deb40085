"""What a nine-channel forecast costs, in CPU time on this machine and in counted operations."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from tisim.clock import MILLISECOND, SECOND
from tisim.core.trace import QUANTITIES, STREAMS
from tisim.paper.candidates import PLAIN, RANKED, Candidate
from tisim.predictors.load import load_predictor
from tisim.predictors.timing import stage_times
from tisim.simulation.offline import PERIOD

ALLOWANCE = SECOND // 16
"""For each measurement."""
ALL = "all"
"""In place of a quantity, for a stream that has all three."""


def costs(candidates: Sequence[Candidate], device: str) -> pd.DataFrame:
    """Median times, by `group`, `predictor`, `stream` and `quantity`.

    The paper's networks that use modes are also timed on a stream that has only one quantity. The plain
    form is left out: it runs through the same code, extrapolators included, and ignores them.
    """
    rows = []
    for candidate in candidates:
        if candidate.run or candidate.group == PLAIN:
            continue
        has_modes = candidate.group != RANKED and candidate.name != "baseline"
        for stream, quantity in product(STREAMS, [ALL, *QUANTITIES] if has_modes else [ALL]):
            present = np.array([[quantity in (ALL, each)] * 3 for each in QUANTITIES])
            predictor = load_predictor(candidate.config, stream, device=device, present=present)
            update, forecast, _ = np.median(stage_times(predictor, allowance=ALLOWANCE), axis=0) / MILLISECOND
            flops = candidate.card.flops if candidate.card else np.nan
            rows.append((candidate.group, candidate.name, stream, quantity, update, forecast, flops))
    keys = ["group", "predictor", "stream", "quantity"]
    return pd.DataFrame(rows, columns=[*keys, "update_ms", "forecast_ms", "flops"]).set_index(keys)


def of_whole_streams(costs: pd.DataFrame) -> pd.DataFrame:
    return costs[costs.index.isin([ALL], "quantity")].droplevel("quantity")


def call_ms(costs: pd.DataFrame, length: int = PERIOD) -> pd.Series:
    """The time of one call for W samples, with its share of the period's update, decomposition included.

    The paper's networks always forecast a whole period, so only that share depends on W.
    """
    return costs["forecast_ms"] + costs["update_ms"] * length / PERIOD
