"""What the memory tells a network about each axis of a window: forecasts, and how far to trust them."""

import numpy as np

from tisim.core.jit import vectorised
from tisim.predictors.base import HORIZON
from tisim.predictors.neural.knots import KNOTS
from tisim.predictors.neural.memory.drawn import PACING, RECENT, describe_pacing
from tisim.predictors.neural.memory.layout import AHEAD, GRAIN, PAST, SPAN
from tisim.predictors.neural.memory.regression import (
    TARGETS,
    TERMS,
    TO_KNOTS,
    add_forecast,
    novelty,
    read_future,
    read_past,
    trust,
)
from tisim.predictors.neural.memory.search import (
    FAR,
    LAGS,
    MATCHES,
    SEARCHES,
    add_distances,
    best_matches,
    read_present,
    shift,
)
from tisim.predictors.neural.window import inverse, knot_means

MATCHED, CORRECTED, REGRESSED = 0, SEARCHES, 2 * SEARCHES
OFFSET, RECALLED = REGRESSED + 1, REGRESSED + 2
"""The forecasts, in order. For each search, what followed its matches. The same, plus what the regression
expects from their difference to the present. The regression alone. The last search's offset."""
STANDING, PER_SEARCH = 5, 5
MISFIT = STANDING + PACING // 3
SEARCHED = MISFIT + 4
CONTEXT = SEARCHED + PER_SEARCH * SEARCHES
"""Per channel: its standing in the run, the pacing, the regression's misfit, and each search's traits.
What concerns the whole axis is spread over its three channels, in the last place of a group."""
REACH = 200.0
"""In the window's deviations. After a long rest, what memory foresees is far outside the window."""

FLOPS = 3 * (SPAN // GRAIN * (12 * len(LAGS) + 7 * SEARCHES) + 6 * TERMS * TARGETS * (SEARCHES + 1))
"""The main loops for nine channels and a full memory."""


@vectorised
def recall(
    start: int,
    stop: int,
    windows: np.ndarray,
    memory: tuple,
    scales: np.ndarray,
    recalled: np.ndarray,
    context: np.ndarray,
) -> None:
    """Fill the rows of windows `start` to `stop - 1`, which share `memory`, a `Remembered`."""
    origin, samples, moments, doubt, first, last, extent, regression, usual, misfit = memory
    axes, factors, units = windows.shape[1], np.empty(3), np.empty(3, np.float32)
    distance, ranks = np.empty(last - first, np.float32), np.empty(last - first, np.float32)
    places, weights = np.empty(MATCHES, np.int64), np.empty(MATCHES, np.float32)
    present, alike = np.empty((3, PAST), np.float32), np.empty((3, PAST + AHEAD), np.float32)
    terms, difference, targets = np.empty(TERMS), np.empty(TERMS), np.empty(3 * TARGETS)
    scratch, pacing = np.empty(RECENT, np.float32), np.empty(PACING, np.float32)
    noise = np.empty(3)  # the newest sample, less the mean of the present moment
    for row in range(start * axes, stop * axes):
        axis, guesses, traits = row % axes, recalled[row], context[row]
        window = windows[row // axes, axis]
        guesses[:], traits[:] = 0, 0
        read_present(window, origin[axis], present)
        describe_pacing(window, scratch, pacing)
        for q in range(3):
            factors[q] = inverse(scales[row, q])
            units[q] = inverse(max(extent[axis, q, 2], 0.1 * abs(scales[row, q])))
            noise[q] = window[q, -1] - origin[axis, q] - present[q, -1]
            describe_standing(window[q, -1], origin[axis, q], extent[axis, q], scales[row, q], q, traits[q])
            traits[q, STANDING], traits[q, STANDING + 1] = pacing[q], pacing[3 + q]
            early, late, typical = misfit[axis, q, 0], misfit[axis, q, 1], misfit[axis, q, 2]
            traits[q, MISFIT], traits[q, MISFIT + 1] = early, late
            traits[q, MISFIT + 2] = np.log(typical * abs(factors[q]) + 1e-2)
        traits[0, MISFIT + 3] = np.log(last - first + 10.0)
        if first == last:
            continue
        read_past(present, PAST - 1, terms)
        strangeness = novelty(terms, usual[axis])
        share = trust(strangeness, last - first)
        traits[1, MISFIT + 3], traits[2, MISFIT + 3] = np.log(strangeness + 1e-2), share
        targets[:] = 0
        add_forecast(terms, regression[axis], share, targets)
        _at_knots(targets, noise, factors, guesses, REGRESSED)
        for search in range(SEARCHES):
            add_distances(search, moments[axis], first, present, units, distance)
            found = best_matches(distance, doubt[axis, first:], ranks, places, weights)
            matches, own = places[:found], SEARCHED + PER_SEARCH * search
            for q in range(3):
                follow(samples[axis, q], first, distance, matches, weights, scratch[:HORIZON])
                _knots_of(scratch, noise[q], factors[q], guesses[q, MATCHED + search])
                _blend(moments[axis, q], first, matches, weights, alike[q])
                _compare(present[q], alike[q], factors[q], traits[q, own:])
                _disagree(
                    moments[axis, q], first, matches, weights, alike[q], factors[q], traits[q, own + 2 :]
                )
                guesses[q, OFFSET] = traits[q, own]
            traits[0, own + 4] = np.log(min(FAR, distance[matches[0]]) + 1e-4)
            traits[1, own + 4] = weights[0]
            traits[2, own + 4] = np.log(last - first - matches[0] + 10.0)
            read_past(alike, PAST - 1, difference)
            for i in range(TERMS):
                difference[i] = terms[i] - difference[i]
            read_future(alike, PAST - 1, targets)
            add_forecast(difference, regression[axis], share, targets)
            _at_knots(targets, noise, factors, guesses, CORRECTED + search)


@vectorised
def describe_standing(
    newest: float, origin: float, extent: np.ndarray, scale: float, quantity: int, traits: np.ndarray
) -> None:
    """Fill `traits` (STANDING,): where a channel is in the run's range, and how large an error is felt."""
    level = newest - origin
    above, below = max(0.0, extent[1] - level), max(0.0, level - extent[0])
    span = max(above + below, abs(scale))
    if not scale:
        traits[:STANDING] = 0
        return
    if scale < 0:
        above, below = below, above
    from_zero = (newest if scale > 0 else -newest) / span if quantity else 0.0
    traits[0], traits[1] = np.log(abs(scale) / span + 1e-4), np.sqrt(above / span)
    traits[2], traits[3] = np.sqrt(below / span), from_zero / (0.3 + abs(from_zero))
    traits[4] = np.log(abs(scale) / span / max(0.02, 0.1 * abs(from_zero)) + 1e-2)


@vectorised
def room(traits: np.ndarray) -> tuple[float, float]:
    """From a channel's standing: the changes, in its scale, that lead to either end of the run's range."""
    span = np.exp(-np.float64(traits[0]))
    return -span * traits[2] ** 2, span * traits[1] ** 2


@vectorised
def follow(
    samples: np.ndarray,
    first: int,
    distance: np.ndarray,
    matches: np.ndarray,
    weights: np.ndarray,
    future: np.ndarray,
) -> None:
    """Fill `future` (steps,) with the weighted mean of the changes that followed `matches`."""
    future[:] = 0
    for k in range(len(matches)):
        own, level = samples[GRAIN * (first + matches[k]) + shift(distance, matches[k]) :], np.float32(0)
        for i in range(GRAIN):
            level += own[i] / np.float32(GRAIN)
        after, weight = own[GRAIN:], weights[k]
        for i in range(len(future)):
            future[i] += weight * (after[i] - level)


@vectorised
def limited(value: float) -> float:
    return max(-REACH, min(REACH, value))


@vectorised
def _knots_of(future: np.ndarray, noise: float, factor: float, guess: np.ndarray) -> None:
    knot_means(future, np.float32(noise), guess)
    for k in range(len(KNOTS)):
        guess[k] = limited(guess[k] * factor)


@vectorised
def _at_knots(
    targets: np.ndarray, noise: np.ndarray, factors: np.ndarray, guesses: np.ndarray, which: int
) -> None:
    """From the regression's changes since the present moment to changes since the newest sample."""
    for q in range(3):
        guess = guesses[q, which]
        for box in range(TARGETS):
            change = np.float32(limited(targets[q * TARGETS + box] * factors[q]))
            for k in range(len(KNOTS)):
                guess[k] += change * TO_KNOTS[box, k]
        offset = np.float32(limited(noise[q] * factors[q]))
        for k in range(len(KNOTS)):
            guess[k] -= offset


@vectorised
def _blend(
    moments: np.ndarray, first: int, matches: np.ndarray, weights: np.ndarray, alike: np.ndarray
) -> None:
    """Fill `alike` (PAST + AHEAD,) with the weighted mean of the matches' surroundings."""
    alike[:] = 0
    for k in range(len(matches)):
        around, weight = moments[first + matches[k] - PAST + 1 :], weights[k]
        for i in range(PAST + AHEAD):
            alike[i] += weight * around[i]


@vectorised
def _compare(present: np.ndarray, alike: np.ndarray, factor: float, traits: np.ndarray) -> None:
    """The matches' offset from the present, and how it has changed over the last four moments."""
    offset = alike[PAST - 1] - present[PAST - 1]
    traits[0] = limited(offset * factor)
    traits[1] = limited((offset - alike[PAST - 5] + present[PAST - 5]) * factor)


@vectorised
def _disagree(
    moments: np.ndarray,
    first: int,
    matches: np.ndarray,
    weights: np.ndarray,
    alike: np.ndarray,
    factor: float,
    traits: np.ndarray,
) -> None:
    """How far the matches' changes lie from their mean, early and late in a forecast."""
    for place, ahead in enumerate((6, 20)):
        mean, squares = alike[PAST - 1 + ahead] - alike[PAST - 1], 0.0
        for k in range(len(matches)):
            now = first + matches[k]
            squares += weights[k] * ((moments[now + ahead] - moments[now] - mean) * factor) ** 2
        traits[place] = np.log(min(squares, REACH**2) + 1e-4)
