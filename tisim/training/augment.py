"""Variations of a clip that another operator, device or link could have produced."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import lfilter

from tisim.clock import NEVER
from tisim.traces.trace import FORCE, POS, VEL


def _wander(rng: np.random.Generator, times: np.ndarray, spacing: float) -> np.ndarray:
    """A smooth random curve of about unit spread, which turns every `spacing` samples."""
    points = np.arange(-1, times[-1] / spacing + 3) * spacing
    return CubicSpline(points, rng.normal(size=len(points)))(times)


def _low_pass(x: np.ndarray, samples: float) -> np.ndarray:
    keep = np.exp(-1 / samples)
    return x[0] + lfilter([1 - keep], [1, -keep], x - x[0], axis=0)


def _unit(x: np.ndarray) -> np.ndarray:
    spread = x.std(axis=0)
    return (x - x.mean(axis=0)) / np.where(spread, spread, 1)


def retime(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The clip (samples, 3, axes) at another, slowly wandering pace."""
    pace = np.exp(rng.uniform(np.log(0.5), np.log(1.7)))
    ticks = np.arange(max(2, int(len(signal) / pace)))
    speed = pace * np.exp(rng.uniform(0, 0.12) * _wander(rng, ticks, rng.uniform(200, 700)))
    times = np.cumsum(speed) - speed[0]
    inside = times <= len(signal) - 1
    varied = CubicSpline(np.arange(len(signal)), signal)(times[inside])
    varied[:, VEL] *= speed[inside, None]
    return varied


def refit(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The clip with other friction, inertia and stiffness in its force."""
    varied, velocity = signal.copy(), _low_pass(signal[:, VEL], 4.0)
    terms = (
        signal[:, POS],
        velocity,
        np.tanh(5 * _unit(velocity)),
        _low_pass(np.gradient(velocity, axis=0), 6.0),
    )
    for term in terms:
        if rng.random() < 0.5:
            varied[:, FORCE] += rng.normal(0, 0.3) * signal[:, FORCE].std(axis=0) * _unit(term)
    return varied


def resense(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The clip through other sensors: more noise, coarser steps, more filtering or another zero."""
    varied = signal.copy()
    for quantity in (POS, VEL, FORCE):
        x = varied[:, quantity]
        level = x.std(axis=0) * np.exp(rng.uniform(np.log(1e-3), np.log(0.005 if quantity == POS else 0.1)))
        if rng.random() < 0.4:
            x += level * rng.normal(size=x.shape)
        if rng.random() < 0.2 and level.all():
            x[:] = np.round(x / level) * level
        if quantity != POS and rng.random() < 0.4:
            x[:] = _low_pass(x, np.exp(rng.uniform(0, 2.3)))
    varied[:, FORCE] += rng.normal(0, 2) * signal[:, FORCE].std(axis=0)
    return varied


def vary(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random variation of `signal` (samples, 3, axes), at times with channels that a log would lack."""
    for change, chance in ((retime, 0.85), (refit, 0.4), (resense, 0.25)):
        if rng.random() < chance:
            signal = change(signal, rng)
    if rng.random() < 0.06:
        signal = (
            signal * np.array([(1, 1, 0), (0, 0, 1), (1, 0, 1)][rng.choice(3, p=(0.4, 0.4, 0.2))])[:, None]
        )
    return np.ascontiguousarray(signal)


def random_arrivals(samples: int, rng: np.random.Generator) -> np.ndarray:
    """Arrival times (samples,), 0 or NEVER, of a link that is clean, lossy, bursty or cut by outages."""
    arrival = np.zeros(samples, np.int64)
    if rng.random() < 0.3:
        burst, loss = np.exp(rng.uniform(0, np.log(150))), np.exp(rng.uniform(np.log(0.02), np.log(0.3)))
        for start in np.flatnonzero(rng.random(samples) < loss / burst):
            arrival[start : start + rng.geometric(1 / burst)] = NEVER
    arrival[0] = 0
    return arrival
