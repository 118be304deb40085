"""NOT CAUSAL: what a network gains from modes of the whole recording, which have seen its future.

The networks trained here live in memory only, so no run can load them.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tisim.core.trace import Trace
from tisim.modes.dmd import decompose
from tisim.paper.candidates import train_settings
from tisim.paper.settings import EvaluateSettings
from tisim.predictors.neural.card import DEFAULT_MODES
from tisim.predictors.neural.fitting import RESIDUAL_SHARE
from tisim.predictors.neural.knots import KNOTS, MODE_AGES, SLOT_EDGES_HZ, SLOTS
from tisim.training.arithmetic import training_device
from tisim.training.clips import stretches
from tisim.training.corpus import SCORING_ROWS, Corpus
from tisim.training.examples import Describer, ModeSource
from tisim.training.objective import all_errors, score_db
from tisim.training.run import first_architecture
from tisim.training.trainer import fit

SHORTER = {"epochs": 6, "examples": 120_000}
"""All three arms get this share of the standard training."""
STEPS = (1, 10, 100)


def whole_recording_modes(signal: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The past of each mode at `ends`, laid out as `Examples.modes`. Its future is left at zero."""
    slots = np.zeros((signal.shape[2], 3, SLOTS, len(signal)))
    for axis, quantity in np.ndindex(slots.shape[:2]):
        parts = decompose(
            signal[:, quantity, axis],
            bandwidth=DEFAULT_MODES.bandwidth,
            max_modes=DEFAULT_MODES.max_modes,
            residual_share=RESIDUAL_SHARE,
            noise=0,
        )
        for slot, mode in zip(
            SLOT_EDGES_HZ.searchsorted(parts.frequencies, "right"), parts.modes, strict=True
        ):
            slots[axis, quantity, slot] += mode
    past = np.moveaxis(slots[..., np.maximum(ends[:, None] - MODE_AGES, 0)], -2, 0).reshape(
        -1, 3, SLOTS, len(MODE_AGES)
    )
    past[..., 1:] -= past[..., :1]
    return np.concatenate([past, np.zeros((*past.shape[:-1], len(KNOTS)))], axis=-1)


ARMS: dict[str, tuple[str, ModeSource | None]] = {
    "no modes": ("baseline", None),
    "causal modes": ("dmd", None),
    "whole-recording modes (not causal)": ("dmd", whole_recording_modes),
}


def lookahead(
    settings: EvaluateSettings, training: Sequence[Trace], tests: Mapping[str, list[Trace]]
) -> pd.DataFrame:
    """PSNR of the plain Transformer per arm, data set and W, from one run each."""
    rows = []
    corpora = {modes: Corpus(training, settings.split, modes) for _, modes in ARMS.values()}
    for arm, (method, modes) in ARMS.items():
        budget = {} if settings.preset == "quick" else SHORTER | {"preset": "standard"}
        keys = train_settings(
            settings, settings.out, predictor=method, extrapolate=False, masked_epochs=0, **budget
        )
        recipe = keys.recipe(keys.predictor)
        device = training_device(settings.device, recipe)
        forecaster = fit(corpora[modes], recipe, first_architecture(keys), 0, device, f"Training with {arm}")
        for name, traces in tests.items():
            examples = Describer(modes=modes).scoring(stretches(traces), SCORING_ROWS)
            error = all_errors(forecaster, examples)
            rows.append(
                {"data": name, "input": arm} | {f"W={w} (dB)": score_db(error, examples, w) for w in STEPS}
            )
    return pd.DataFrame(rows).sort_values("data", kind="stable")
