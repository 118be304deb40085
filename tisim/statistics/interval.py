"""The 95% interval of a mean: Student's t, for runs that may be evenly spread and skewed."""

from typing import NamedTuple

import numpy as np

from tisim.statistics.groups import counts, firsts, maxima, means, sums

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
    """The variance of a stratified sample: each value is compared with those at a similar phase.

    Where some strata hold more values than others, the mean leans towards them, and that counts as error too.
    Without phases there is one stratum, and this is the usual squared standard error.
    """
    strata, widths = _strata(groups, np.where(np.isnan(values), np.nan, phases))
    group_of_stratum = firsts(strata, groups)
    parts = np.bincount(group_of_stratum)
    size, stratum_size = counts(groups, values), counts(strata, values)
    stratum_mean = means(strata, values)
    unbiased = np.sqrt(stratum_size / np.maximum(stratum_size - 1, 1))
    residuals = (values - stratum_mean[strata]) * unbiased[strata] / size[groups]
    lean = np.nan_to_num(means(groups, values) - sums(group_of_stratum, widths * stratum_mean))
    within = sums(strata, residuals**2)
    variance = sums(group_of_stratum, within)
    # Welch's count of the degrees of freedom, which are fewer where a few strata hold most of the variance.
    concentration = sums(group_of_stratum, within**2 / (stratum_size + 1))
    welch = variance**2 / np.where(concentration > 0, concentration, np.nan) - 2
    freedom = np.fmin(welch, np.maximum(size - parts, 0)).clip(0)
    return Spread(variance + lean**2, sums(groups, residuals**3), freedom.round(9), residuals)


def _strata(groups: np.ndarray, phases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's stratum, and each stratum's width. A range is halved while each half has two values."""
    strata, widths, places = groups, np.ones(len(groups)), phases
    while True:
        is_upper = places >= 0.5
        splits = ((sums(strata, is_upper) >= 2) & (sums(strata, places < 0.5) >= 2))[strata]
        if not splits.any():
            return strata, firsts(strata, widths)
        places = np.where(splits, 2 * places - is_upper, places)
        widths = np.where(splits, widths / 2, widths)
        strata = np.unique(2 * strata + (splits & is_upper), return_inverse=True)[1]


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
