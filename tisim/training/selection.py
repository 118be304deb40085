"""Shapley Mode Value: which mode slots `dmd_smv` keeps."""

import numpy as np

from tisim.predictors.neural import features
from tisim.predictors.neural.card import Architecture
from tisim.predictors.neural.knots import SLOTS
from tisim.predictors.neural.memory import recall
from tisim.predictors.neural.nets.forecaster import Forecaster, count_flops
from tisim.shapley import shapley_values
from tisim.training.examples import Examples
from tisim.training.objective import all_errors, score_db

ROWS = 600
"""Validation windows that each coalition is scored on."""
FLOP_SHARE = 0.5


def forecast_flops(architecture: Architecture) -> int:
    described = features.FLOPS * architecture.extrapolate + recall.FLOPS * architecture.memory
    return count_flops(architecture) + described


def slot_values(forecaster: Forecaster, validation: Examples) -> np.ndarray:
    """Each slot's exact Shapley value in dB, for a network that was trained with slots hidden."""
    examples = validation.take(slice(None, None, -(-validation.rows // ROWS)))
    slots = len(forecaster.architecture.slots)

    def value(present: frozenset[int]) -> float:
        return score_db(
            all_errors(forecaster, examples, [slot in present for slot in range(slots)]), examples
        )

    return shapley_values(value, slots)


def select(full: Architecture, values: np.ndarray) -> Architecture:
    """The top `dmd.keep` slots, or else the most that fit into half of the full FLOPs, and at least one."""
    ranked = np.argsort(-values, kind="stable").tolist()
    choices = [full.model_copy(update={"slots": tuple(sorted(ranked[:k]))}) for k in range(1, SLOTS + 1)]
    if full.dmd.keep:
        return choices[full.dmd.keep - 1]
    budget, chosen = FLOP_SHARE * forecast_flops(full), choices[0]
    for choice in choices[1:]:
        if forecast_flops(choice) > budget:
            break
        chosen = choice
    return chosen
