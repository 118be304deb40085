"""One stream's past, in bounded space."""

from typing import Self

import numpy as np

from tisim.core.jit import vectorised
from tisim.predictors.base import by_channel
from tisim.predictors.neural.memory.drawn import mark_drawn
from tisim.predictors.neural.memory.layout import AHEAD, GRAIN, PAST, SPAN, Remembered
from tisim.predictors.neural.memory.regression import COLUMNS, TARGETS, TERMS, accumulate, solve

PADDING = PAST * GRAIN
"""Copies of the first sample stand before it, as they do in a short window."""
LEAD_IN = 8
"""The first moments, whose past is nearly all padding, are of no use."""
DOUBT = 8.0
"""How much less alike a moment counts if all that followed it was drawn in."""


class Memory:
    """The last SPAN samples, and a regression over the whole run.

    Samples are only ever appended, and a full buffer is replaced by a new one. So what `recall` has
    given out stays as it was, without being copied, and another thread may go on reading it.
    """

    def __init__(self, first_sample: np.ndarray) -> None:
        """`first_sample` is (3, axes)."""
        self._origin = np.ascontiguousarray(first_sample.T, np.float64)
        self._sums = np.zeros((len(self._origin), TERMS + 1, COLUMNS))
        self._next_tick: int | None = None
        self._filled = self._start = 0
        self._buffers = self._allocate(0)

    @classmethod
    def of(cls, history: np.ndarray) -> Self:
        """A memory of just this history (samples, 3, axes)."""
        memory = cls(history[0])
        memory.add(history, 0)
        return memory

    def add(self, samples: np.ndarray, first: int) -> None:
        """Append `samples` (samples, 3, axes), which begin at tick `first`. After a jump, only they stay."""
        follows = first == self._next_tick and len(samples) <= SPAN
        self._next_tick = first + len(samples)
        samples = samples[-SPAN:]
        if not follows:
            self._begin(samples)
        elif self._filled + len(samples) > self._buffers[0].shape[-1]:
            self._move(len(samples))
        channels = by_channel(samples.astype(np.float64, copy=False))
        _append(channels, self._origin, self._filled, self._start, self._buffers, self._sums)
        self._filled += len(samples)

    def recall(self) -> Remembered:
        axes, known = len(self._origin), self._filled // GRAIN
        start = max(self._start, known - SPAN // GRAIN)
        samples, moments, _, doubt = self._buffers
        extent, misfit = np.empty((axes, 3, 3)), np.empty((axes, 3, 3))
        weights, usual = np.empty((axes, TERMS, 3 * TARGETS)), np.empty((axes, 2, TERMS))
        _summarise(moments, start - LEAD_IN - 1, known, self._sums, extent, weights, usual, misfit)
        stop = max(start, known - AHEAD)
        return Remembered(self._origin, samples, moments, doubt, start, stop, extent, weights, usual, misfit)

    def _allocate(self, samples: int) -> tuple[np.ndarray, ...]:
        """The samples, the moments, which samples were drawn in, and each moment's doubt."""
        axes, moments = len(self._origin), samples // GRAIN + 1
        shapes = (axes, 3, GRAIN * moments), (axes, 3, moments), (axes, GRAIN * moments), (axes, moments)
        return tuple(np.empty(shape, np.float32) for shape in shapes)

    def _begin(self, samples: np.ndarray) -> None:
        self._buffers = kept, moments, drawn, _ = self._allocate(PADDING + len(samples))
        level = (samples[0].T - self._origin)[..., None]
        kept[..., :PADDING], moments[..., :PAST], drawn[:, :PADDING] = level, level, 0
        self._filled, self._start = PADDING, PAST + LEAD_IN

    def _move(self, more: int) -> None:
        """Take what is still needed to a new buffer, with room for as much again and `more` samples."""
        dropped = max(0, self._filled - SPAN - PADDING) // (2 * GRAIN) * 2  # moments, in whole rows
        self._filled -= GRAIN * dropped
        self._start = max(self._start - dropped, PAST)
        old, self._buffers = self._buffers, self._allocate(2 * self._filled + more)
        for source, target, size in zip(old, self._buffers, (GRAIN, 1, GRAIN, 1), strict=True):
            count = self._filled * size // GRAIN
            target[..., :count] = source[..., size * dropped :][..., :count]


@vectorised
def _append(
    new: np.ndarray, origin: np.ndarray, filled: int, start: int, buffers: tuple, sums: np.ndarray
) -> None:
    """Write `new` (axes, 3, samples) after the first `filled` samples, and all that follows from it."""
    samples, moments, drawn, doubt = buffers
    count = new.shape[2]
    before, known = filled // GRAIN, (filled + count) // GRAIN
    for axis in range(len(new)):
        mark_drawn(new[axis], drawn[axis, filled : filled + count])
        for q in range(3):
            target, source = samples[axis, q, filled:], new[axis, q]
            for i in range(count):
                target[i] = source[i] - origin[axis, q]
            average(samples[axis, q, GRAIN * before :], moments[axis, q, before:known])
        first = max(start, before - AHEAD)
        for moment in range(first, known - AHEAD):
            around, total = drawn[axis, GRAIN * (moment - 1) :], np.float32(0)
            for i in range(GRAIN * (AHEAD + 2)):
                total += around[i]
            doubt[axis, moment] = 1 + DOUBT * total / (GRAIN * (AHEAD + 2))
        accumulate(moments[axis], doubt[axis], first, known - AHEAD, sums[axis])


@vectorised
def average(samples: np.ndarray, moments: np.ndarray) -> None:
    """Fill `moments` from the start of `samples`."""
    for m in range(len(moments)):
        total = 0.0  # exact for float32 of like size, so the order of the sum is of no account
        for i in range(GRAIN):
            total += samples[GRAIN * m + i]
        moments[m] = total / GRAIN


@vectorised
def _summarise(
    moments: np.ndarray,
    start: int,
    stop: int,
    sums: np.ndarray,
    extent: np.ndarray,
    weights: np.ndarray,
    usual: np.ndarray,
    misfit: np.ndarray,
) -> None:
    for axis in range(len(moments)):
        solve(sums[axis], weights[axis], usual[axis], misfit[axis])
        for q in range(3):
            _measure(moments[axis, q, start:stop], extent[axis, q])


@vectorised
def _measure(x: np.ndarray, extent: np.ndarray) -> None:
    first, total, squares = np.float64(x[0]), 0.0, 0.0
    for i in range(len(x)):
        total += x[i] - first
        squares += (x[i] - first) ** 2
    low = high = x[-1]
    for i in range(0, len(x), 2):
        low, high = min(low, x[i]), max(high, x[i])
    extent[0], extent[1] = low, high
    extent[2] = np.sqrt(max(0.0, squares / len(x) - (total / len(x)) ** 2))
