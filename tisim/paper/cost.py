"""What a nine-channel forecast costs, in CPU time on this machine and in counted operations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tisim.clock import MILLISECOND, SECOND
from tisim.paper.candidates import PLAIN, Candidate
from tisim.predictors.load import load_predictor
from tisim.predictors.timing import stage_times
from tisim.simulation.offline import PERIOD

ALLOWANCE = SECOND // 8
"""For timing each candidate."""


def costs(candidates: Sequence[Candidate], device: str) -> pd.DataFrame:
    """Median times, by group and predictor.

    The plain form is left out: it runs through the same code, extrapolators included, and ignores them.
    """
    rows = []
    for candidate in candidates:
        if candidate.run == 0 and candidate.group != PLAIN:
            predictor = load_predictor(candidate.config, "robot", device=device)
            update, forecast, near = (
                np.median(stage_times(predictor, allowance=ALLOWANCE), axis=0) / MILLISECOND
            )
            flops = candidate.card.flops if candidate.card else np.nan
            rows.append((candidate.group, candidate.name, update, forecast, near, flops))
    columns = ["group", "predictor", "update_ms", "forecast_ms", "first_step_ms", "flops"]
    return pd.DataFrame(rows, columns=columns).set_index(["group", "predictor"])


def call_ms(costs: pd.DataFrame, length: int) -> pd.Series:
    """The time of one call for W samples, with its share of the period's update, decomposition included."""
    return costs["first_step_ms" if length == 1 else "forecast_ms"] + costs["update_ms"] * length / PERIOD
