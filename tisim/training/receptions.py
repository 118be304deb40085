"""Which samples of a clip reach a receiver, over a random link or from a predictive sender."""

import numpy as np

from tisim.core.jit import exact
from tisim.training.augment import between

FELT_SHARE, FELT_FLOOR = 0.1, 0.02
"""An error is perceptible above this share of the true value, and above this share of the range."""


def over_link(samples: int, rng: np.random.Generator) -> np.ndarray:
    """Booleans (samples,), of a link that is clean, lossy, bursty or cut by outages."""
    received, kind = np.ones(samples, bool), rng.random()
    if kind < 0.55:
        burst = between(rng, 1, 30) if kind < 0.2 else between(rng, 20, 150)
        for start in np.flatnonzero(rng.random(samples) < between(rng, 0.02, 0.25) / burst):
            received[start : start + rng.geometric(1 / burst)] = False
    received[0] = True
    return received


def from_sender(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Booleans (samples,): the samples of `signal` that a predictive sender would send.

    Its forecast is a decaying slope, which stands in for the network's. At times it also sends at random,
    as it would for the sake of another axis.
    """
    channels = np.ascontiguousarray(signal[..., 0].T)
    floors = FELT_FLOOR * np.ptp(channels, axis=1, keepdims=True)
    tolerance = between(rng, 0.5, 1.5) * np.maximum(FELT_SHARE * np.abs(channels), floors)
    sent = rng.random(len(signal)) < (between(rng, 0.002, 0.05) if rng.random() < 0.3 else 0)
    _send(channels, tolerance, 1 - between(rng, 0.01, 0.3), int(between(rng, 40, 200)), sent)
    return sent


@exact
def _send(
    channels: np.ndarray, tolerance: np.ndarray, decay: float, heartbeat: int, sent: np.ndarray
) -> None:
    forecast, slope, last = channels[:, 0].copy(), np.zeros(3), 0
    sent[0] = True
    for n in range(1, len(sent)):
        sent[n] |= n - last >= heartbeat
        for q in range(3):
            slope[q] *= decay
            forecast[q] += slope[q]
            sent[n] |= abs(forecast[q] - channels[q, n]) > tolerance[q, n]
        if sent[n]:
            for q in range(3):
                forecast[q] = channels[q, n]
                slope[q] = (channels[q, n] - channels[q, last]) / (n - last + 1)
            last = n
