"""Correcting a forecast by the samples after its gap, where a long deadline has let them arrive.

A forecast's errors are taken to be those of an autoregression fitted to the recent signal: with the impulse
response h, the errors at ages i and j have the covariance sum over t of h[i - t] h[j - t]. The correction is
their mean, given the errors at the later samples. Where those are far larger than the model expects, as at
an impact, the result moves towards the straight line across the gap.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tisim.core.jit import exact, inlined, lean, vectorised
from tisim.core.record import FORECAST
from tisim.endpoints.fits import OpenFits
from tisim.endpoints.gaps import Span
from tisim.endpoints.history import ARRIVAL, TICK, History
from tisim.endpoints.timing import NO_ROW, Timing, ready
from tisim.predictors.base import Predictor, by_channel
from tisim.predictors.classical.burg import burg, extend
from tisim.predictors.stages import Stages

ORDER = 32
MOST_LATER, LATER_TICKS = 8, 16
"""The later samples used, and the ticks from the first of them within which they are sought."""
NUGGET = 1e-9
"""Of the first later sample's variance, added to each. A very smooth model is all but singular."""
LINE_SHARE, SURPRISE = 0.6, 20.0
"""The line's greatest share, and the mean squared standardised error at which it gets half of that.
Both were chosen on training clips."""


class ErrorModel(NamedTuple):
    responses: np.ndarray
    """(channels, steps), with the channels in the order of a flat sample."""
    variances: np.ndarray
    """(channels,): of the one-step error."""


class _ErrorFit(Predictor):
    """Only its fit is used, so that it is made at fixed ticks as a predictor's is."""

    def __init__(self, horizon: int) -> None:
        self.update_interval, self._steps = max(horizon, 100), min(2 * horizon, 4000) + LATER_TICKS

    def fit(self, window: np.ndarray) -> ErrorModel:
        channels = by_channel(window)
        responses, variances = np.zeros((window[0].size, ORDER + self._steps)), np.empty(window[0].size)
        _fit(channels, responses, variances)
        return ErrorModel(responses[:, ORDER - 1 :].copy(), variances)


@exact
def _fit(window: np.ndarray, responses: np.ndarray, variances: np.ndarray) -> None:
    axes, weights = len(window), np.empty((len(responses), ORDER))
    for channel in range(len(responses)):
        variances[channel], _ = burg(window[channel % axes, channel // axes], weights[channel])
        responses[channel, ORDER - 1] = 1.0
    extend(responses, weights)


@dataclass(slots=True)
class Evidence:
    """The later samples of a span's ticks. The last two arrays have a row per tick that has any."""

    places: np.ndarray
    """Per tick of the span, its row in them, or NO_ROW."""
    rows: np.ndarray
    """(MOST_LATER,): the samples' rows in the history, padded with NO_ROW."""
    expected: np.ndarray
    """(MOST_LATER, channels): what the tick's forecast says of those samples."""


class Conditioning:
    def __init__(self, history: History, timing: Timing, horizon: int, open_fits: OpenFits) -> None:
        self._history, self._timing = history, tuple(timing)
        self.fits = open_fits(history, timing, Stages(_ErrorFit(horizon)))

    def gather(self, start: int, later: np.ndarray) -> Evidence | None:
        """`later` holds each tick's nearest later sample. The forecasts then fill `expected`."""
        history = self._history
        places, rows = _gather(self._timing, history.log, history.count, start, later)
        if not len(rows):
            return None
        return Evidence(places, rows, np.empty((*rows.shape, history.values.shape[1])))

    def correct(self, span: Span, evidence: Evidence) -> None:
        history, fits = self._history, self.fits
        ticks = span.start + np.flatnonzero(evidence.places != NO_ROW)
        first = 0
        while first < len(ticks):
            tick = ticks.item(first)
            stop = int(ticks.searchsorted(fits.update_of(tick) + fits.interval))
            own = slice(first, stop)
            known = ticks[own], evidence.rows[own], evidence.expected[own], history.log, history.values
            _correct(*fits.at(tick), *known, span.start, span.anchor, span.rendered, span.source)
            first = stop


@exact
def _gather(
    timing: tuple, log: np.ndarray, count: int, start: int, later: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    places, place = np.full(len(later), NO_ROW), 0
    rows = np.full(((later != NO_ROW).sum(), MOST_LATER), NO_ROW)
    for i in range(len(later)):
        if later[i] == NO_ROW:
            continue
        last = min(log[later[i], TICK] + LATER_TICKS - 1, start + i + timing[3])
        row, found = later[i], 0
        while row < count and found < MOST_LATER and log[row, TICK] <= last:
            if log[row, ARRIVAL] <= ready(timing, start + i):
                rows[place, found] = row
                found += 1
            row += 1
        places[i] = place
        place += 1
    return places, rows


@vectorised
def _covariance(response: np.ndarray, younger: int, older: int) -> float:
    """Of the errors at two ages, in units of the one-step variance."""
    total, shifted = 0.0, response[older - younger :]
    for t in range(younger):
        total += response[t] * shifted[t]
    return total


@lean
def _conditional_mean(
    response: np.ndarray, age: int, ages: np.ndarray, errors: np.ndarray, factor: np.ndarray
) -> tuple[float, float]:
    """The expected error at `age` given `errors` at the later `ages`, and their mean square once whitened.

    `factor` is room for the covariance's Cholesky factor, with two more rows: the errors and the tick's own
    covariances, which solving along with it whitens.
    """
    count = len(ages)
    nugget = NUGGET * _covariance(response, ages[0], ages[0])
    for j in range(count):
        for i in range(j, count):
            factor[i, j] = _covariance(response, ages[j], ages[i])
        factor[count, j], factor[count + 1, j] = errors[j], _covariance(response, age, ages[j])
    mean = square = 0.0
    for j in range(count):
        for i in range(j, count + 2):
            total = factor[i, j]
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            factor[i, j] = np.sqrt(max(total, 0.0) + nugget) if i == j else total / factor[j, j]
        mean += factor[count, j] * factor[count + 1, j]
        square += factor[count, j] ** 2
    return mean, square / count


@inlined
def _within_reach(value: float, one: float, other: float, third: float) -> float:
    """`value`, kept no further outside the three others than they are apart."""
    low, high = min(one, other, third), max(one, other, third)
    return min(max(value, low - (high - low)), high + (high - low))


@exact
def _correct(
    responses: np.ndarray,
    variances: np.ndarray,
    ticks: np.ndarray,
    rows: np.ndarray,
    expected: np.ndarray,
    log: np.ndarray,
    values: np.ndarray,
    start: int,
    anchor: np.ndarray,
    rendered: np.ndarray,
    source: np.ndarray,
) -> None:
    ages, errors = np.empty(MOST_LATER, np.int64), np.empty(MOST_LATER)
    factor = np.empty((MOST_LATER + 2, MOST_LATER))
    for place in range(len(ticks)):
        i, count, nearest = ticks[place] - start, 0, rows[place, 0]
        while count < MOST_LATER and rows[place, count] != NO_ROW:
            ages[count] = log[rows[place, count], TICK] - anchor[i]
            count += 1
        age, before = ticks[place] - anchor[i], nearest
        while log[before, TICK] > anchor[i]:
            before -= 1
        source[i] = FORECAST
        for channel in range(rendered.shape[1]):
            left, right, forecast = values[before, channel], values[nearest, channel], rendered[i, channel]
            line = left + age / ages[0] * (right - left)
            if variances[channel] == 0 or ages[count - 1] > responses.shape[1]:
                rendered[i, channel] = line
                continue
            for k in range(count):
                errors[k] = values[rows[place, k], channel] - expected[place, k, channel]
            error, square = _conditional_mean(responses[channel], age, ages[:count], errors, factor)
            corrected = _within_reach(forecast + error, left, right, forecast)
            share = LINE_SHARE * square / (square + SURPRISE * variances[channel])
            rendered[i, channel] = corrected + share * (line - corrected)
