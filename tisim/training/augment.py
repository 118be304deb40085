"""Variations of a clip that another operator or device could have produced."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import lfilter

from tisim.core.trace import FORCE, POS, VEL

LONGEST = 24_000
"""Samples of a varied clip: a little more than a predictor remembers."""


class Variety(NamedTuple):
    paces: tuple[float, float]
    other_sensors: float
    """The chance of `resense`."""


RECORDED, GENERATED, TRANSPLANTED = (
    Variety((0.5, 1.7), 0.2),
    Variety((0.5, 2.5), 0.75),
    Variety((0.2, 1.0), 0.75),
)
"""Recordings teach what people do, generated clips how devices differ, and transplanted recordings both."""


def _wander(rng: np.random.Generator, times: np.ndarray, spacing: float) -> np.ndarray:
    """A smooth random curve of about unit spread, which turns every `spacing` samples."""
    points = np.arange(-1, times[-1] / spacing + 3) * spacing
    return CubicSpline(points, rng.normal(size=len(points)))(times)


def between(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _low_pass(x: np.ndarray, samples: float) -> np.ndarray:
    keep = np.exp(-1 / samples)
    return x[0] + lfilter([1 - keep], [1, -keep], x - x[0], axis=0)


def _unit(x: np.ndarray) -> np.ndarray:
    spread = x.std(axis=0)
    return (x - x.mean(axis=0)) / np.where(spread, spread, 1)


def retime(signal: np.ndarray, rng: np.random.Generator, paces: tuple[float, float]) -> np.ndarray:
    """The clip (samples, 3, axes) at another, slowly wandering pace."""
    pace = between(rng, *paces)
    ticks = np.arange(np.clip(int(len(signal) / pace), 2, LONGEST))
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


def _ringing(rng: np.random.Generator, position: np.ndarray) -> np.ndarray:
    """A resonance, from broad to a steady hum, or a drive's ripple, whose pitch follows the speed."""
    pitch = between(rng, 0.06, np.pi)
    if rng.random() < 0.25:
        turns = _unit(position)
        return np.sin(0.4 * pitch * turns / (np.diff(turns, axis=0).std(axis=0) + 1e-9))
    radius = 1 - between(rng, 3e-4, 0.3)
    return lfilter([1], [1, -2 * radius * np.cos(pitch), radius**2], rng.normal(size=position.shape), axis=0)


def _disturbance(rng: np.random.Generator, signal: np.ndarray) -> np.ndarray:
    """Noise of unit spread, (samples, axes): white or with vibrations, and steady or coming and going."""
    total = rng.normal(size=signal[:, POS].shape) * between(rng, 0.02, 1)
    for _ in range(rng.choice(4, p=(0.25, 0.35, 0.25, 0.15))):
        total += _unit(_ringing(rng, signal[:, POS])) * rng.uniform(0.2, 1)
    if rng.random() < 0.4:
        swell = _wander(rng, np.arange(len(signal)), between(rng, 60, 1000))
        total *= np.exp(rng.uniform(0.2, 1) * swell)[:, None]
    if rng.random() < 0.25:
        total *= np.abs(_unit(signal[:, VEL])) + between(rng, 0.05, 1)
    return _unit(total)


def resense(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The clip through other sensors: more noise or vibration, coarser steps, filters, another zero."""
    varied, shared = signal.copy(), _disturbance(rng, signal)
    for quantity in (POS, VEL, FORCE):
        x = varied[:, quantity]
        level = x.std(axis=0) * (between(rng, 3e-4, 0.01) if quantity == POS else between(rng, 0.01, 1))
        if rng.random() < 0.6:
            x += level * (rng.choice((-1, 1)) * shared if rng.random() < 0.4 else _disturbance(rng, signal))
        if rng.random() < 0.2 and level.all():
            x[:] = np.round(4 * x / level) * level / 4
        while quantity != POS and rng.random() < 0.35:
            x[:] = _low_pass(x, between(rng, 0.7, 8))
    varied[:, FORCE] += rng.normal(0, 2) * signal[:, FORCE].std(axis=0)
    return varied


def relog(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The clip as another program would log it: uneven stamps, differenced position, a slow sensor."""
    varied, ticks = signal.copy(), np.arange(len(signal))
    if rng.random() < 0.4:
        times = ticks + between(rng, 0.03, 0.6) * rng.normal(size=len(ticks))
        varied = CubicSpline(ticks, signal)(times.clip(0, len(ticks) - 1))
    if rng.random() < 0.4:
        varied[1:, VEL] = np.diff(varied[:, POS], axis=0)
        varied[0, VEL] = varied[1, VEL]
        varied[:, VEL] = _low_pass(varied[:, VEL], between(rng, 0.2, 20))
    if rng.random() < 0.3:
        period, quantities = between(rng, 1.05, 10), [FORCE] if rng.random() < 0.6 else [POS, VEL, FORCE]
        varied[:, quantities] = varied[(ticks // period * period).astype(int)][:, quantities]
    return varied


def vary(signal: np.ndarray, rng: np.random.Generator, variety: Variety) -> np.ndarray:
    """A random variation of `signal` (samples, 3, axes), at times with channels that a log would lack."""
    if rng.random() < 0.85:
        signal = retime(signal, rng, variety.paces)
    if rng.random() < 0.4:
        signal = refit(signal, rng)
    if rng.random() < variety.other_sensors:
        signal = resense(signal, rng)
    if rng.random() < 0.4 * variety.other_sensors:
        signal = relog(signal, rng)
    if rng.random() < 0.06:
        signal = (
            signal * np.array([(1, 1, 0), (0, 0, 1), (1, 0, 1)][rng.choice(3, p=(0.4, 0.4, 0.2))])[:, None]
        )
    return np.ascontiguousarray(signal)
