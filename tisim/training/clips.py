"""From recordings and generated runs to the varied one-axis clips that training draws its examples from."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tisim.core.trace import STREAMS, Stream, Trace
from tisim.predictors.base import HORIZON
from tisim.predictors.rates import reduced, reduction
from tisim.predictors.stages import StagedPredictor
from tisim.training.augment import GENERATED, LONGEST, RECORDED, TRANSPLANTED, vary
from tisim.training.generated import generated_runs
from tisim.training.settings import Recipe


def stretches(traces: Iterable[Trace], streams: Iterable[Stream] = STREAMS) -> list[np.ndarray]:
    """Arrays (samples, 3, axes) long enough to forecast: each stream and group of axes, cut at the holes.

    A fast recording is averaged down, as it is for a predictor.
    """
    parts = []
    for trace in traces:
        factor = reduction(trace.rate, StagedPredictor.fastest_rate or trace.rate)
        for start, stop in np.r_[0, trace.holes.ravel(), len(trace)].reshape(-1, 2):
            for stream in streams:
                signal = reduced(trace.signals[stream][start : stop - (stop - start) % factor], factor)
                parts += [signal[..., group] for group in trace.groups]
    return [part for part in parts if len(part) > 2 * HORIZON and np.ptp(part, axis=0).any()]


def varied_clips(
    sets: Sequence[Sequence[np.ndarray]], recipe: Recipe, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Endless clips (samples, 3, 1), from each set's stretches and from generated runs."""
    generated = generated_runs(rng)
    sizes = [np.array([stretch.size for stretch in stretches]) for stretches in sets]
    shares = np.array(recipe.set_shares or [np.sqrt(size.sum()) for size in sizes], float)
    shares *= [len(stretches) > 0 for stretches in sets]
    while True:
        if not shares.any() or rng.random() < recipe.generated_share:
            yield vary(one_axis(next(generated), rng), rng, GENERATED)
            continue
        chosen = _draw(shares, rng)
        stretch = sets[chosen][_draw(sizes[chosen], rng)]
        start = rng.integers(max(0, len(stretch) - LONGEST) + 1)
        variety = TRANSPLANTED if rng.random() < recipe.transplanted_share else RECORDED
        yield vary(one_axis(stretch[start : start + LONGEST], rng), rng, variety)


def one_axis(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An axis of `signal` (samples, 3, axes), more often one that moves much, or at times a mix of axes."""
    ranges = np.ptp(signal[::10], axis=0)
    activity = (ranges / (ranges.max(axis=1, keepdims=True) + 1e-300)).sum(axis=0)
    direction = np.eye(signal.shape[2])[_draw(activity + 1e-9, rng)]
    if rng.random() < 0.3:
        direction += 0.6 * rng.normal(size=len(direction))
    return (signal @ direction)[..., None]


def _draw(weights: np.ndarray, rng: np.random.Generator) -> int:
    return int(rng.choice(len(weights), p=weights / weights.sum()))
