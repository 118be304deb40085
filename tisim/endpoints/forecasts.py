"""Filling gaps with forecasts: which ticks start one, and which step of it each tick renders."""

import numpy as np

from tisim.core.jit import exact, inlined
from tisim.core.record import FORECAST, HELD, PACKET
from tisim.endpoints.cache import Forecasts, StreamCache, forecast_keys
from tisim.endpoints.conditioning import MOST_LATER, Conditioning, Evidence
from tisim.endpoints.fits import OpenFits
from tisim.endpoints.gaps import Holding, Span
from tisim.endpoints.history import TICK, History
from tisim.endpoints.timing import NO_ROW, Timing, ready
from tisim.predictors.base import by_channel, by_sample
from tisim.predictors.stages import FULL, NEAR, Stages

NONE = 2
"""Beside NEAR and FULL: the tick renders no forecast."""
_TICK, _KIND, _ANCHOR, _TIME = range(4)
"""The rows of a batch of requests."""
LEAST_LATER = 4
"""A near forecast serves a tick with later samples only if it covers this many ticks from the first."""


class Forecasting(Holding):
    """A forecast starts from a tick's anchor. It is made at the first tick that needs it, and serves until a
    newer anchor arrives. With `holds_silence`, ticks at which the sender was silent keep their anchor.
    """

    def __init__(
        self,
        history: History,
        timing: Timing,
        stages: Stages,
        holds_silence: bool,
        open_fits: OpenFits,
        cache: StreamCache | None,
    ) -> None:
        super().__init__(history, timing)
        predictor = stages.predictor
        self._stages, self._holds_silence = stages, holds_silence
        self._fits = open_fits(history, timing, stages)
        self._conditioning = None
        if predictor.uses_later_samples and timing.reach:
            self._conditioning = Conditioning(history, timing, predictor.horizon, open_fits)
        channels = history.values.shape[1]
        self._no_evidence = Evidence(
            np.empty(0, int), np.empty((0, MOST_LATER), int), np.empty((0, 0, channels))
        )
        # A predictor that remembers, or takes one window at a time, may depend on more than the cache's key.
        self._cache = None if stages.memory or predictor.batch == 1 else cache
        self._requests = np.empty((4, predictor.batch), np.int64)
        self._anchors = np.full(2, -1)
        """Per kind, the anchor of the forecast in use."""
        self._in_use = [np.empty((1, history.axes, 3, steps)) for steps in stages.horizons]

    def lookback(self, done: int) -> tuple[int, int]:
        lookbacks = [self._fits.lookback(done), (done, self._stages.windows[NEAR])]
        if self._conditioning:
            lookbacks.append(self._conditioning.fits.lookback(done))
        ticks, lengths = zip(*lookbacks, strict=True)
        return min(ticks), max(lengths)

    def fill(self, span: Span) -> None:
        evidence = None
        if self._conditioning or self._holds_silence:
            later, silent = self._look_ahead(span)
        if self._conditioning:
            evidence = self._conditioning.gather(span.start, later)
        kinds = self._kinds(span, evidence or self._no_evidence)
        if self._holds_silence:
            kinds[silent] = NONE
        self._forecast(span, kinds, evidence or self._no_evidence)
        if self._conditioning and evidence:
            self._conditioning.correct(span, evidence)

    def _kinds(self, span: Span, evidence: Evidence) -> np.ndarray:
        later = evidence.places, evidence.rows, self.history.log
        return _choose(span.start, span.source, span.anchor, self._stages.horizons[NEAR], *later)

    def _forecast(self, span: Span, kinds: np.ndarray, evidence: Evidence) -> None:
        """Render from forecasts, which are made a batch at a time."""
        ticks = span.start, kinds, span.anchor, self._anchors
        later = evidence.places, evidence.rows, self.history.log, evidence.expected
        done = 0
        while done < len(kinds):
            count, until = _next_batch(done, self._timing, *ticks, self._requests)
            made = self._fetched(self._requests[:, :count]) if count else {}
            batches = [made.get(kind, in_use) for kind, in_use in enumerate(self._in_use)]
            _play(done, until, *ticks, span.rendered, span.source, *later, *self._in_use, *batches)
            done, self._in_use = until, [batch[-1:] for batch in batches]

    def _fetched(self, requests: np.ndarray) -> Forecasts:
        if self._cache is None:
            return self._predict(requests)
        ticks, kinds, anchors, _ = np.ascontiguousarray(requests)
        lengths = *self._stages.windows, self._fits.interval
        keys = forecast_keys(
            self._timing, self.history.log, self.history.count, ticks, kinds, anchors, *lengths
        )
        return self._cache.fetch(keys, kinds, lambda places: self._predict(requests[:, places].copy()))

    def _predict(self, requests: np.ndarray) -> Forecasts:
        fits = [self._fits.at(tick) for tick in requests[_TICK].tolist()]
        kinds, forecasts = requests[_KIND].tolist(), {}
        for kind in set(kinds):
            own = [fit for fit, each in zip(fits, kinds, strict=True) if each == kind]
            chosen = requests if len(own) == len(fits) else requests[:, requests[_KIND] == kind].copy()
            windows = self.history.windows(chosen[_ANCHOR], chosen[_TIME], self._stages.windows[kind])
            forecasts[kind] = by_channel(self._stages.predict(kind, by_sample(windows), own))
        return forecasts


@exact
def _choose(
    start: int,
    source: np.ndarray,
    anchor: np.ndarray,
    near_horizon: int,
    places: np.ndarray,
    rows: np.ndarray,
    log: np.ndarray,
) -> np.ndarray:
    """Each tick's kind of forecast. The later samples that a near one does not cover are dropped."""
    kinds = np.full(len(source), NONE, np.int8)
    for i in range(len(source)):
        age, place = start + i - anchor[i], places[i] if len(places) else NO_ROW
        if source[i] == PACKET or age <= 0:
            continue
        if place != NO_ROW:
            age = log[rows[place, 0], TICK] + LEAST_LATER - 1 - anchor[i]
        kinds[i] = NEAR if age <= near_horizon else FULL
        if place != NO_ROW and kinds[i] == NEAR:
            for k in range(MOST_LATER):
                if rows[place, k] != NO_ROW and log[rows[place, k], TICK] - anchor[i] > near_horizon:
                    rows[place, k] = NO_ROW
    return kinds


@exact
def _next_batch(
    first: int,
    timing: tuple,
    start: int,
    kinds: np.ndarray,
    anchor: np.ndarray,
    in_use: np.ndarray,
    requests: np.ndarray,
) -> tuple[int, int]:
    """Fill `requests` with the ticks from row `first` on whose anchor is new to their kind of forecast.

    Returns how many there are, and the row up to which their forecasts will serve.
    """
    count, anchors = 0, in_use.copy()
    for i in range(first, len(kinds)):
        kind = kinds[i]
        if kind == NONE or anchor[i] == anchors[kind]:
            continue
        if count == requests.shape[1]:
            return count, i
        requests[_TICK, count], requests[_TIME, count] = start + i, ready(timing, start + i)
        requests[_KIND, count], requests[_ANCHOR, count] = kind, anchor[i]
        anchors[kind] = anchor[i]
        count += 1
    return count, len(kinds)


@exact
def _play(
    first: int,
    stop: int,
    start: int,
    kinds: np.ndarray,
    anchor: np.ndarray,
    in_use: np.ndarray,
    rendered: np.ndarray,
    source: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
    log: np.ndarray,
    expected: np.ndarray,
    old_near: np.ndarray,
    old_full: np.ndarray,
    new_near: np.ndarray,
    new_full: np.ndarray,
) -> None:
    """Render rows `first` to `stop - 1` from the forecasts in use, and then from the new ones in turn."""
    used = np.zeros(2, np.int64)
    for i in range(first, stop):
        kind = kinds[i]
        if kind == NONE:
            continue
        if anchor[i] != in_use[kind]:
            in_use[kind] = anchor[i]
            used[kind] += 1
        old, new = (old_near, new_near) if kind == NEAR else (old_full, new_full)
        forecast, age = new[used[kind] - 1] if used[kind] else old[0], start + i - anchor[i]
        source[i] = FORECAST if age <= forecast.shape[2] else HELD
        _step(forecast, age, rendered[i])
        place = places[i] if len(places) else NO_ROW
        for k in range(0 if place == NO_ROW else MOST_LATER):
            if rows[place, k] != NO_ROW:
                _step(forecast, log[rows[place, k], TICK] - anchor[i], expected[place, k])


@inlined
def _step(forecast: np.ndarray, age: int, sample: np.ndarray) -> None:
    """Read `forecast` (axes, 3, steps) into a flat sample. Past its horizon, it stays at its last value."""
    axes, step = forecast.shape[0], min(age, forecast.shape[2]) - 1
    for axis in range(axes):
        for quantity in range(3):
            sample[quantity * axes + axis] = forecast[axis, quantity, step]
