"""The 95% interval of a mean: Student's t, for runs that may be evenly spread and skewed."""

from typing import NamedTuple

import numpy as np

from tisim.statistics.groups import counts, maxima, means, sums

CONFIDENCE = 0.95


class Spread(NamedTuple):
    """What one source of randomness, such as the seeds, adds to the error of each group's mean."""

    variance: np.ndarray
    third_moment: np.ndarray
    freedom: np.ndarray
    """The degrees of freedom of `variance`."""
    residuals: np.ndarray
    """Per value, its own part of that error."""


def spread(groups: np.ndarray, values: np.ndarray, phases: np.ndarray) -> Spread:
    """Without phases, this is the usual squared standard error."""
    size = counts(groups, values)
    residuals = (values - means(groups, values)[groups]) / np.sqrt(np.maximum(size * (size - 1), 1))[groups]
    freedom = np.maximum(size - 1.0, 0)
    leans = np.zeros(len(values))
    is_phased = (counts(groups, values + phases) == size) & (size > 2)
    if (own := is_phased[groups] & ~np.isnan(values)).any():
        residuals[own], leans[own] = _against_neighbours(groups[own], values[own], phases[own])
        freedom[is_phased] = size[is_phased] / 2  # Neighbouring residuals share values.
    variance = sums(groups, residuals**2) + sums(groups, leans) ** 2
    return Spread(variance, sums(groups, residuals**3), freedom, residuals)


def _against_neighbours(
    groups: np.ndarray, values: np.ndarray, phases: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per value of an evenly spread sample, its residual and its lean. The phases lie on a circle.

    The residual is taken from the two values beside it, so it shows even a step between two phases, as where
    a gap just meets an impact. The lean is what the mean gains by weighing it more than its arc deserves.
    """
    order = np.lexsort((phases, groups))
    groups, values, phases = groups[order], values[order], phases[order]
    size = np.bincount(groups)[groups]
    first = np.searchsorted(groups, groups)
    rank = np.arange(len(groups)) - first
    before, after = first + (rank - 1) % size, first + (rank + 1) % size
    # Among independent values, this difference has 3/2 of their variance.
    residuals = (values - (values[before] + values[after]) / 2) * np.sqrt(2 / 3) / size
    onward = phases[after] - phases + (rank == size - 1)
    arcs = (onward + onward[before]) / 2
    restored = np.argsort(order)
    return residuals[restored], (values * (1 / size - arcs))[restored]


def half_width(spreads: list[Spread], skewed: bool) -> np.ndarray:
    """Student's, with Satterthwaite's degrees of freedom. NaN for a group in which nothing is repeated.

    A `skewed` mean errs further to one side, by the first term of its Cornish-Fisher expansion. Both ends
    are set that far out, so that a result still reads as a mean and a margin.
    """
    variances = np.stack([each.variance for each in spreads])
    freedoms = np.stack([each.freedom for each in spreads])
    if not freedoms.any():
        return np.full(variances.shape[1], np.nan)
    from scipy.special import ndtri, stdtrit  # a single run does without scipy

    variance, level = variances.sum(axis=0), (1 + CONFIDENCE) / 2
    shares = np.divide(variances, variance, out=np.ones_like(variances), where=variance > 0)
    freedom = 1 / (shares**2 / np.maximum(freedoms, 1)).sum(axis=0)
    width = stdtrit(freedom, level) * np.sqrt(variance)
    if skewed:
        third_moment = np.abs(sum(each.third_moment for each in spreads))
        width += (2 * ndtri(level) ** 2 + 1) / 6 * third_moment / np.where(variance > 0, variance, np.inf)
    return np.where(freedoms.any(axis=0), width, np.nan)


def rare_residual(groups: np.ndarray, residuals: np.ndarray, longest: np.ndarray, power: int) -> np.ndarray:
    """Per group, the residual of a run so bad that only one study in twenty meets it.

    It follows the largest residuals along a power law. That law is no heavier than they show themselves, nor
    than that of the runs' `longest` gaps, if a gap's error grows as its length to this `power`.
    """
    exponent, threshold, above = _tail(groups, np.abs(residuals))
    exponent = np.fmin(exponent, power * _tail(groups, longest + 1)[0])
    return np.nan_to_num(threshold * (above / (1 - CONFIDENCE)) ** exponent)


def _tail(groups: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per group: Hill's estimate of the tail's exponent, the value where the tail starts, and its size."""
    values = np.nan_to_num(values)
    order = np.lexsort((-values, groups))
    groups, values = groups[order], values[order]
    rank = np.arange(len(groups)) - np.searchsorted(groups, groups)
    above = np.maximum(np.sqrt(np.bincount(groups)).astype(int), 2)
    threshold = maxima(groups, np.where((rank == above[groups]) & (values > 0), values, np.nan))
    ratios = np.where(rank < above[groups], values / threshold[groups], np.nan)
    return means(groups, np.log(ratios)), threshold, above
