"""Networks that meet the same packets fit the same windows, so a sweep makes each of those fits once."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from tisim.predictors.neural.card import ModeSettings
from tisim.predictors.neural.fitting import Fit, fit_window
from tisim.predictors.neural.knots import SLOTS
from tisim.predictors.neural.memory.layout import Remembered

MOST_AXES = 18_000
"""Over all the fits that are kept, at about 10 kB each."""

_ALL_SLOTS = np.arange(SLOTS, dtype=np.int64)
_kept: ContextVar[dict[tuple, Fit] | None] = ContextVar("kept", default=None)


@contextmanager
def sharing_fits() -> Iterator[None]:
    """Forecasts are the same inside, but their time says nothing of one predictor's own cost."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)


def shared_fit(window: np.ndarray, slots: np.ndarray, dmd: ModeSettings, memory: Remembered | None) -> Fit:
    """What `fit_window` gives."""
    kept = _kept.get()
    if kept is None:
        return fit_window(window, slots, dmd, memory)
    key = hashlib.sha256(window.data).digest(), dmd.max_modes, dmd.bandwidth
    if key not in kept:
        if len(kept) * len(window) >= MOST_AXES:
            return fit_window(window, slots, dmd, memory)
        kept[key] = fit_window(window, _ALL_SLOTS, dmd)
    return kept[key]._replace(gains=kept[key].gains.take(slots, axis=2), memory=memory)
