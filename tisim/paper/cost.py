"""What a nine-channel forecast costs, in time on this machine and in counted operations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tisim.clock import MILLISECOND
from tisim.paper.entrants import PLAIN, Entrant
from tisim.paper.sliding import PERIOD
from tisim.predictors.timing import call_times, sample_window

ROUNDS, REPEATS = 7, 30


def costs(entrants: Sequence[Entrant]) -> pd.DataFrame:
    """Median times per predictor. They take turns, so that a busy moment slows all alike.

    The plain form is left out: it runs through the same code, extrapolators included, and ignores them.
    """
    timed = [entrant for entrant in entrants if entrant.run == 0 and entrant.group != PLAIN]
    times = np.median([[_times(entrant) for entrant in timed] for _ in range(ROUNDS)], axis=0) / MILLISECOND
    table = pd.DataFrame([entrant.key for entrant in timed]).drop(columns="run")
    table[["update_ms", "forecast_ms"]] = times
    table["flops"] = [entrant.card.flops if entrant.card else np.nan for entrant in timed]
    return table


def call_ms(costs: pd.DataFrame, window: int) -> pd.Series:
    """The time of one call for W samples, with its share of the period's update, decomposition included."""
    return costs["forecast_ms"] + costs["update_ms"] * window / PERIOD


def _times(entrant: Entrant) -> tuple[float, float]:
    predictor = entrant.predictor
    windows = sample_window(predictor.window)
    fits = [predictor.fit(windows[0])]
    update = call_times(lambda: predictor.fit(windows[0]), REPEATS)
    return float(np.median(update)), float(
        np.median(call_times(lambda: predictor.predict(windows, fits), REPEATS))
    )
