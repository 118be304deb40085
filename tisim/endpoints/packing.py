"""How samples are put into packets: when a bundle leaves, and how large it is."""

from typing import Any, NamedTuple

import numpy as np

BYTES_PER_CHANNEL = 4
"""What each further sample of a bundle adds for each of its channels."""


class Packing(NamedTuple):
    size: int
    """The bytes of a packet with one sample, headers included."""
    channels: int
    """Those of a sample that the trace has."""
    bundle: int

    def leaving(self, tick: int, is_last: bool = False) -> int:
        """How many samples leave at `tick`, which is the newest of them. The last tick leaves none behind."""
        waiting = tick % self.bundle + 1
        return waiting if waiting == self.bundle or is_last else 0

    def schedule(self, sent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`leaving` for a whole run: from the times of its samples, those of its packets, and their bytes."""
        if self.bundle == 1:
            return sent, np.broadcast_to(self.size, len(sent))
        stops = np.minimum(np.arange(0, len(sent), self.bundle) + self.bundle, len(sent))
        return sent[stops - 1], self.bytes_of(np.diff(stops, prepend=0))

    def bytes_of(self, samples: Any) -> Any:
        """The size of a packet with so many samples, or of an array of packets."""
        return self.size + (samples - 1) * BYTES_PER_CHANNEL * self.channels
