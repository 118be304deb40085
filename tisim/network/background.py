"""Other traffic on a shared link: a video stream, whose frames leave as bursts of full packets."""

import numpy as np

from tisim.clock import SECOND

FRAMES_PER_S = 30
PACKET_BYTES = 1500
GROUP, KEY_FRAME_WEIGHT = 30, 5.0
"""Every GROUP-th frame is this many times as large as the others."""
SPREAD = 0.3
"""The standard deviation of the logarithm of a frame's size."""


class Video:
    """Has the mean bit rate `rate`. Its frames' phase and the place of its key frames are random."""

    def __init__(self, rate: float, rng: np.random.Generator) -> None:
        self._rng, self._frame = rng, 0
        self._mean_bytes = rate / 8 / FRAMES_PER_S
        self._phase, self._key_frame = rng.random(), rng.integers(GROUP)

    def until(self, time: int) -> tuple[np.ndarray, np.ndarray]:
        """The send times and sizes of the further packets up to and at `time`."""
        frames = np.arange(self._frame, int(time * FRAMES_PER_S / SECOND) + 2)
        times = ((frames + self._phase) * SECOND / FRAMES_PER_S).astype(np.int64)
        frames, times = frames[times <= time], times[times <= time]
        self._frame += len(frames)
        weights = np.where(frames % GROUP == self._key_frame, KEY_FRAME_WEIGHT, 1.0)
        weights *= GROUP / (GROUP - 1 + KEY_FRAME_WEIGHT)
        noise = self._rng.lognormal(-(SPREAD**2) / 2, SPREAD, len(frames))
        frame_bytes = np.ceil(self._mean_bytes * weights * noise).astype(np.int64)
        packets = -(-frame_bytes // PACKET_BYTES)
        sizes = np.full(packets.sum(), PACKET_BYTES)
        sizes[packets.cumsum() - 1] = frame_bytes - (packets - 1) * PACKET_BYTES
        return times.repeat(packets), sizes
