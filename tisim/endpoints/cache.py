"""Forecasts kept for other receivers of the same stream, such as the users of a shared link.

A forecast depends only on which samples its window and its fit were made from. Users mostly agree in that,
even when their packets are late, so each forecast is made once for all of them.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from tisim.core.jit import exact, inlined
from tisim.endpoints.history import ARRIVAL, TICK, newest_before
from tisim.endpoints.timing import ready
from tisim.predictors.stages import FULL, NEAR

Forecasts = dict[int, np.ndarray]
"""For NEAR and FULL, where any are asked for: the forecasts (requests, axes, 3, steps)."""

MOST_BYTES = 256 * 2**20
_ODD = np.uint64(0x9E3779B97F4A7C15)
"""Multiplying by it mixes the bits of a key, and loses none."""


class ForecastCache:
    """Keeps the forecasts of one predictor. When full it starts again, so that rare ones do not stay."""

    def __init__(self) -> None:
        self._streams: dict[Hashable, dict[int, np.ndarray]] = {}
        self._bytes = 0

    def of(self, stream: Hashable) -> "StreamCache":
        """For the receivers of `stream`, which all have the same samples and timing."""
        return StreamCache(self._streams.setdefault(stream, {}), self._add_bytes)

    def _add_bytes(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MOST_BYTES:
            for kept in self._streams.values():
                kept.clear()
            self._bytes = 0


class StreamCache(NamedTuple):
    kept: dict[int, np.ndarray]
    add_bytes: Callable[[int], None]

    def fetch(
        self, keys: np.ndarray, kinds: np.ndarray, make: Callable[[np.ndarray], Forecasts]
    ) -> Forecasts:
        """The forecasts with these `keys`. `make` is given the places of those that are not kept yet."""
        found: list[Any] = [self.kept.get(key) for key in keys.tolist()]
        missing = np.array([place for place, forecast in enumerate(found) if forecast is None], int)
        made = make(missing) if len(missing) else {}
        for kind, batch in made.items():
            for place, forecast in zip(missing[kinds[missing] == kind].tolist(), batch, strict=True):
                found[place] = self.kept[keys.item(place)] = forecast.copy()
                self.add_bytes(forecast.nbytes)
        places = {kind: np.flatnonzero(kinds == kind).tolist() for kind in (NEAR, FULL)}
        return {kind: np.array([found[place] for place in own]) for kind, own in places.items() if own}


@exact
def forecast_keys(
    timing: tuple,
    log: np.ndarray,
    count: int,
    ticks: np.ndarray,
    kinds: np.ndarray,
    anchors: np.ndarray,
    near_window: int,
    window: int,
    update_interval: int,
) -> np.ndarray:
    """Per request, a 64-bit hash of its kind, and of the ticks that its window and its fit are made from."""
    keys, update, of_fit = np.empty(len(ticks), np.uint64), -1, np.uint64(0)
    for i, tick in enumerate(ticks):
        if update_interval and update != tick - tick % update_interval:
            update = tick - tick % update_interval
            of_fit = _with_window(np.uint64(0), log, count, update, ready(timing, update), window)
        length = near_window if kinds[i] == NEAR else window
        key = _mixed(of_fit, kinds[i])
        keys[i] = _with_window(key, log, count, anchors[i] + 1, ready(timing, tick), length)
    return keys


@inlined
def _with_window(key: np.uint64, log: np.ndarray, count: int, stop: int, time: int, length: int) -> np.uint64:
    """Mix in the ticks before `stop` that had arrived at `time`, back to the one that begins the window."""
    row = newest_before(log, count, stop, time)
    first = log[row, TICK] - length + 1
    while row and (log[row, TICK] > first or log[row, ARRIVAL] > time):
        if log[row, ARRIVAL] <= time:
            key = _mixed(key, log[row, TICK])
        row -= 1
    return _mixed(key, log[row, TICK])


@inlined
def _mixed(key: np.uint64, number: int) -> np.uint64:
    product = (key + np.uint64(number + 1)) * _ODD
    return product ^ (product >> np.uint64(29))
