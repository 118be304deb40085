"""The loops behind `Scorer`. Samples are rows of channels, and `ends` cuts `channels` into vectors."""

import numpy as np

from tisim.core.jit import inlined, lean, vectorised

STRETCH = 128
"""Ticks that are read for both sums at once, while they are in the processor's cache."""


@vectorised
def score(
    truth: np.ndarray,
    rendered: np.ndarray,
    ticks: np.ndarray,
    vectors: tuple,
    errors: tuple,
    lag: int,
    runs: np.ndarray,
    channel_scales: np.ndarray,
    watched: tuple,
) -> float:
    """Fill `errors` for the ascending `ticks`. Returns the sum of squares over `runs` against `lag` later.

    `watched` is as for `_worst_cases`.
    """
    width = truth.shape[1]
    true, shown, last = truth.reshape(-1), rendered.reshape(-1), len(truth) - 1
    scales = np.empty((STRETCH if len(runs) else 0, width))
    scales[:] = channel_scales
    total, row, reached = 0.0, 0, 0
    for first, stop in runs:
        for start in range(first, stop, STRETCH):
            end = min(start + STRETCH, stop)
            later = true[(start + lag) * width : (end + lag) * width]
            total += _square_sum(later, shown[start * width :], scales.reshape(-1))
            for tick in range(
                start + len(later) // width, end
            ):  # The sender has stopped, at its last sample.
                total += _square_sum(truth[last], rendered[tick], channel_scales)
            next_row = _errors(truth, rendered, ticks, row, end, vectors, errors)
            _worst_cases(true, shown, width, ticks, row, next_row, reached, end, watched)
            row, reached = next_row, end
    _errors(truth, rendered, ticks, row, len(truth), vectors, errors)
    _worst_cases(true, shown, width, ticks, row, len(ticks), reached, len(truth), watched)
    return total


@lean
def _worst_cases(
    true: np.ndarray,
    shown: np.ndarray,
    width: int,
    ticks: np.ndarray,
    row: int,
    next_row: int,
    start: int,
    stop: int,
    watched: tuple,
) -> None:
    """Raise `squares`: the errors of `ticks[row:next_row]`, and the steps into the ticks `start` to `stop`.

    The signals are flat, with `width` channels a tick. `squares` is (2, vectors), for errors and steps.
    Only a step between two `recorded` ticks counts.
    """
    vectors, recorded, squares = watched
    for vector, channels in enumerate(vectors):
        if not len(channels):
            continue
        error, step = squares[0, vector], squares[1, vector]
        for place in range(row, next_row):
            at = np.uint64(ticks[place] * width)
            error = max(error, _square_distance(shown, at, true, at, channels))
        for tick in range(max(start, 1), stop):
            at, before = np.uint64(tick * width), np.uint64((tick - 1) * width)
            square = _square_distance(shown, at, shown, before, channels)
            if square > step and recorded[tick] and recorded[tick - 1]:
                step = square
        squares[0, vector], squares[1, vector] = error, step


@inlined
def _square_distance(a: np.ndarray, at_a: int, b: np.ndarray, at_b: int, channels: np.ndarray) -> float:
    if len(channels) == 3:  # The usual case, which is twice as fast without a loop.
        x, y, z = channels[0], channels[1], channels[2]
        dx, dy, dz = a[at_a + x] - b[at_b + x], a[at_a + y] - b[at_b + y], a[at_a + z] - b[at_b + z]
        return dx * dx + dy * dy + dz * dz
    total = 0.0
    for channel in channels:
        total += (a[at_a + channel] - b[at_b + channel]) ** 2
    return total


@vectorised
def _square_sum(truth: np.ndarray, rendered: np.ndarray, scales: np.ndarray) -> float:
    total = 0.0
    for i in range(len(truth)):
        total += ((rendered[i] - truth[i]) * scales[i]) ** 2
    return total


@lean
def _errors(
    truth: np.ndarray,
    rendered: np.ndarray,
    ticks: np.ndarray,
    row: int,
    stop: int,
    vectors: tuple,
    errors: tuple,
) -> int:
    """From `row` of `ticks`, up to the tick `stop`. Returns the next row."""
    channels, ends, scales, floors, weber = vectors
    absolute, square, perceptible = errors
    share_of_one = 1.0 / np.float64(len(scales))
    while row < len(ticks) and ticks[row] < stop:
        true, shown = truth[ticks[row]], rendered[ticks[row]]
        total, total_square, felt, start = 0.0, 0.0, False, np.uint32(0)
        for vector, end in enumerate(ends):
            distance_square = length_square = 0.0
            for member in range(start, end):
                channel = channels[member]
                distance_square += (shown[channel] - true[channel]) ** 2
                length_square += true[channel] ** 2
            distance, start = np.sqrt(distance_square), end
            total += distance * scales[vector]
            total_square += (distance * scales[vector]) ** 2
            felt |= (distance > floors[vector]) & (distance_square > weber * weber * length_square)
        absolute[row], square[row], perceptible[row] = total * share_of_one, total_square * share_of_one, felt
        row += 1
    return row
