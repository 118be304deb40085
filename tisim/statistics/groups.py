"""Sums and means within groups. `labels` numbers each value's group from 0, and NaN stands for no value."""

import numpy as np


def sums(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(labels, np.where(np.isnan(values), 0, values)).astype(float, copy=False)


def counts(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(labels, ~np.isnan(values)).astype(int)


def means(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    filled = counts(labels, values)
    return sums(labels, values) / np.where(filled, filled, np.nan)


def maxima(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    largest = np.full(labels.max(initial=-1) + 1, np.nan)
    np.fmax.at(largest, labels, values)
    return largest


def firsts(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    places = np.full(labels.max(initial=-1) + 1, len(labels))
    np.minimum.at(places, labels, np.arange(len(labels)))
    return values[places]
