"""The points in time at which the networks read the past and write the future."""

from itertools import pairwise

import numpy as np

from tisim.predictors.base import HORIZON, WINDOW

KNOT_WIDTHS = np.repeat([1, 3, 5, 7], [6, 4, 8, 6])
KNOT_EDGES = np.r_[0, np.cumsum(KNOT_WIDTHS)]
KNOTS = KNOT_EDGES[1:] - KNOT_WIDTHS // 2
"""The future is read as means around these steps, since single samples would alias a vibration."""

BOX_EDGES = np.r_[
    1:6,
    6:12:2,
    12:24:4,
    24:64:8,
    64:128:16,
    128:200:24,
    200:296:32,
    304:384:40,
    392:488:48,
    496:608:56,
    616:744:64,
    752,
    832,
    920,
    WINDOW,
]
"""The past is read as means between these ages, in samples."""

STRIDE = 8
COARSE = WINDOW // STRIDE
"""The coarse signal is the window's means over STRIDE samples."""
EXTENSION = 32
"""Coarse steps of linear prediction added before a decomposition, so that its edge is not at the present."""

BINS = 64
"""The DCT bins of the extended coarse signal that modes are sought in: up to 25 Hz at 1 kHz."""
SLOT_EDGES_HZ = np.array([1.0, 2.0, 3.0, 4.5, 6.5, 9.0, 13.0, 18.0])
"""A mode goes into a slot by its frequency, stated at 1 kHz, so a slot means the same in any window."""
SLOTS = len(SLOT_EDGES_HZ) + 1
SLOT_NAMES = [f"{low:g}-{high:g} Hz" for low, high in pairwise([0, *SLOT_EDGES_HZ, 25])]
MODE_AGES = np.array([0, 8, 16, 32, 48, 72, 104, 144, 200, 280])
"""A mode is read at these ages and at the knots."""


def coarse_index(steps_ahead: np.ndarray) -> np.ndarray:
    """Where samples lie on the coarse signal, whose values stand at the middle of their strides."""
    return COARSE - 1 + (steps_ahead + (STRIDE - 1) / 2) / STRIDE


def cosines(points: np.ndarray) -> np.ndarray:
    """The DCT's basis (BINS, len(points)) at any points of the extended coarse signal, without the mean."""
    length = COARSE + EXTENSION
    basis = np.sqrt(2 / length) * np.cos(np.pi * np.arange(BINS)[:, None] * (points + 0.5) / length)
    basis[0] = 0
    return basis


def interpolation(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The matrix (len(known), len(wanted)) of linear interpolation, which goes on straight past the end."""
    matrix = np.stack([np.interp(wanted, known, row) for row in np.eye(len(known))])
    matrix[-2:] += np.outer([-1, 1], np.maximum(wanted - known[-1], 0) / (known[-1] - known[-2]))
    return matrix


ANALYSIS = cosines(np.arange(COARSE + EXTENSION))
STEPS = np.arange(1, HORIZON + 1)
