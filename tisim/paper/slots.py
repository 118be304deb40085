"""What each slot of modes is worth to a trained network's forecasts of one stream."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
from scipy.special import exprel, stdtrit

from tisim.metrics.scores import PSNR_CAP_DB
from tisim.predictors.base import Predictor
from tisim.simulation.offline import Clip, ForecastCall, batches, forecast

ORDERS = 30
"""Runs of forecasts, each of which meets the slots in an order of its own."""


class SlotValues(NamedTuple):
    values: np.ndarray
    """(slots,), in dB. They add up to the gain in PSNR from no slot to all."""
    margins: np.ndarray
    """(slots,): half of each 95% interval, which covers the choice of forecasts and of orders."""


def slot_values(predictor: Predictor, clip: Clip) -> SlotValues:
    """Shapley values by Eq. 34, for a network that was trained with slots hidden.

    The game is the squared error, a sum over forecasts, so that each run of them is one draw of an order.
    """
    neural: Any = predictor.unwrapped
    slots = len(neural.card.architecture.slots)
    present, network = np.zeros(slots, np.float32), neural.run

    def masked(inputs: Any) -> np.ndarray:
        return network(inputs._replace(gains=inputs.gains * present[:, None]))

    def square_sum(batch: ForecastCall) -> float:
        return clip.scorer.errors(clip.truth(batch.anchors), forecast(predictor, clip, batch)).square.sum()

    neural.run = masked
    predictor.batch = ceil(len(clip.anchors) / ORDERS)
    rng, savings, unaided = np.random.default_rng(0), [], 0.0
    for batch in batches(predictor, clip):
        order = rng.permutation(slots)
        present[:] = 0
        errors = [square_sum(batch)]
        for slot in order:
            present[slot] = 1
            errors.append(square_sum(batch))
        savings.append(-np.diff(errors)[order.argsort()])
        unaided += errors[0]
    return _in_decibels(np.array(savings), unaided)


def _in_decibels(savings: np.ndarray, unaided: float) -> SlotValues:
    """`savings` (draws, slots) of squared error, over the logarithmic mean of the error without and with."""
    floor = 10 ** (-PSNR_CAP_DB / 10)
    before, after = max(unaided, floor), max(unaided - savings.sum(), floor)
    logarithmic_mean = after * exprel(np.log(before / after))
    shares, draws = 10 / np.log(10) * savings / logarithmic_mean, len(savings)
    if draws < 2:
        return SlotValues(shares.sum(axis=0), np.full(savings.shape[1], np.nan))
    return SlotValues(
        shares.sum(axis=0), stdtrit(draws - 1, 0.975) * np.sqrt(draws) * shares.std(axis=0, ddof=1)
    )
