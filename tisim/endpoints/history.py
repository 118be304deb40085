"""The only code that reads a sender's samples on a receiver's behalf. It checks each one's arrival first."""

import numpy as np

from tisim.core.jit import exact
from tisim.core.record import FORECAST, HELD, PACKET


@exact
def note_arrivals(start: int, stop: int, arrival: np.ndarray, ready: np.ndarray, anchor: np.ndarray) -> None:
    """Enter each of packets `start` to `stop - 1` as the anchor of the first later tick that can use it.

    `ready` (ticks,) is when each tick's forecast must begin, and rises.
    """
    for k in range(start, stop):
        if arrival[k] > ready[-1]:
            continue
        low, reach = k + 1, 1
        while low + reach < len(ready) and ready[low + reach] < arrival[k]:
            low, reach = low + reach, 2 * reach
        while low < len(ready) and ready[low] < arrival[k]:
            reach = max(1, reach // 2)
            low += reach if low + reach < len(ready) and ready[low + reach] < arrival[k] else 1
        if low < len(ready):
            anchor[low] = k


@exact
def render_or_hold(
    start: int,
    stop: int,
    payloads: np.ndarray,
    arrival: np.ndarray,
    due: np.ndarray,
    anchor: np.ndarray,
    rendered: np.ndarray,
    source: np.ndarray,
) -> int:
    """Render each tick's own packet, or else its anchor: the newest earlier sample that has arrived.

    `payloads` and `rendered` are (ticks, channels). Returns the number of ticks without their packet.
    """
    absent = 0
    for n in range(start, stop):
        if n:
            anchor[n] = max(anchor[n], anchor[n - 1])
        on_time = arrival[n] <= due[n]
        k = n if on_time else anchor[n]
        source[n] = PACKET if on_time else HELD
        absent += not on_time
        for c in range(payloads.shape[1]):
            rendered[n, c] = payloads[k, c]
    return absent


@exact
def fill_windows(
    payloads: np.ndarray, arrival: np.ndarray, ends: np.ndarray, times: np.ndarray, windows: np.ndarray
) -> None:
    """Fill `windows` (batch, axes, 3, samples) up to samples `ends`, from what had arrived at `times`.

    Holes are interpolated between samples that had arrived, and sample 0 pads a short history.
    """
    axes, length = windows.shape[1], windows.shape[3]
    left, right, share = np.empty(length, np.int64), np.empty(length, np.int64), np.empty(length)
    holes, step = np.empty(length, np.int64), np.uint64(axes)
    for b in range(len(ends)):
        first = ends[b] - length + 1
        count, later, k = 0, ends[b], ends[b] - 1
        while later > max(first, 0):
            if k == 0 or arrival[k] <= times[b]:
                for hole in range(max(k + 1, first), later):
                    holes[count], left[count], right[count] = hole - first, k, later
                    share[count] = (hole - k) / (later - k)
                    count += 1
                later = k
            k -= 1
        padding = max(0, -first)
        for axis in range(axes):
            pos, vel, force = (
                windows[b, axis, 0, padding:],
                windows[b, axis, 1, padding:],
                windows[b, axis, 2, padding:],
            )
            recent, own = payloads[first + padding :], np.uint64(axis)
            for i in range(length - padding):
                pos[i], vel[i], force[i] = recent[i, own], recent[i, own + step], recent[i, own + step + step]
            for quantity in range(3):
                window, column = windows[b, axis, quantity], payloads[:, quantity * axes + axis]
                for i in range(padding):
                    window[i] = column[0]
                for h in range(count):
                    window[holes[h]] = column[left[h]] + share[h] * (column[right[h]] - column[left[h]])


def arrived(payloads: np.ndarray, arrival: np.ndarray, start: int, stop: int, time: int) -> np.ndarray:
    """A copy of those of samples `start` to `stop - 1` that had arrived at `time`. Sample 0 always has."""
    known = arrival[start:stop] <= time
    if start == 0:
        known[0] = True
    return payloads[start:stop][known]


@exact
def interpolate(
    ticks: np.ndarray,
    reach: int,
    payloads: np.ndarray,
    arrival: np.ndarray,
    ready: np.ndarray,
    anchor: np.ndarray,
    rendered: np.ndarray,
    source: np.ndarray,
) -> None:
    """Put `ticks` on the line from their anchor to the nearest of the next `reach` samples that arrived."""
    for n in ticks:
        for later in range(n + 1, min(n + reach + 1, len(arrival))):
            if arrival[later] <= ready[n]:
                k = anchor[n]
                for c in range(payloads.shape[1]):
                    rendered[n, c] += (n - k) / (later - k) * (payloads[later, c] - payloads[k, c])
                source[n] = FORECAST
                break
