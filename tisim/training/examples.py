"""Training examples: windows as a receiver would hold them, described, with what came next."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import torch

from tisim.clock import SECOND
from tisim.core.trace import STREAMS, Stream, Trace
from tisim.endpoints.history import fill_windows
from tisim.predictors.base import HORIZON, WINDOW
from tisim.predictors.neural.features import describe
from tisim.predictors.neural.fitting import fit_window
from tisim.predictors.neural.knots import SLOTS, STEPS
from tisim.predictors.neural.nets.parts import ModeFilter
from tisim.traces.generate import generate, random_plant
from tisim.training.augment import GENERATED, RECORDED, TRANSPLANTED, random_arrivals, vary
from tisim.training.settings import Recipe

GENERATED_TASKS = ("tapping", "dragging", "free_motion")
"""Tap-and-hold is kept for testing."""
FITS_PER_CLIP, WINDOWS_PER_FIT = 24, 4
ALL_SLOTS = np.arange(SLOTS)

ModeSource = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Other modes, for an experiment: from a signal and ends to `Examples.modes`, in the signal's units."""


class Examples(NamedTuple):
    """A row per window and axis. The first six fields are those of `Seen`, with every slot's modes."""

    features: torch.Tensor
    guesses: torch.Tensor
    burg: torch.Tensor
    spread: torch.Tensor
    coarse: torch.Tensor
    modes: torch.Tensor
    target: torch.Tensor
    """(rows, 3, steps): the true change from the newest sample."""
    share: torch.Tensor
    """(rows, 3): each channel's scale as a share of its range."""
    difficulty: torch.Tensor
    """(rows, steps): the RMS error of the Burg extrapolator on the row's clip, in shares of range."""
    clip: torch.Tensor
    """(rows,)"""

    def take(self, rows: torch.Tensor | slice) -> "Examples":
        return Examples(*(part[rows] for part in self))

    def to(self, device: str) -> "Examples":
        return Examples(*(part.to(device) for part in self))

    @property
    def rows(self) -> int:
        return len(self.clip)


def stretches(traces: Iterable[Trace], streams: Iterable[Stream] = STREAMS) -> list[np.ndarray]:
    """Each stream of each trace, cut at its holes: arrays (samples, 3, axes) long enough to forecast."""
    parts = []
    for trace in traces:
        for start, stop in np.r_[0, trace.holes.ravel(), len(trace)].reshape(-1, 2):
            parts += [trace.signals[stream][start:stop] for stream in streams]
    return [part for part in parts if len(part) > 2 * HORIZON and np.ptp(part, axis=0).any()]


def generated_stretches(rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Single axes of generated traces, from ever new plants."""
    while True:
        trace = generate(
            str(rng.choice(GENERATED_TASKS)), 9 * SECOND, int(rng.integers(2**31)), random_plant(rng)
        )
        for stream in STREAMS:
            yield trace.signals[stream][500:, :, rng.integers(3), None]


def excerpt(recordings: Sequence[np.ndarray], rng: np.random.Generator, longest: int = 10_000) -> np.ndarray:
    """One axis of a stretch of a recording, with every second of the recordings about as likely."""
    sizes = np.array([recording.size for recording in recordings])
    recording = recordings[rng.choice(len(sizes), p=sizes / sizes.sum())]
    start = rng.integers(max(0, len(recording) - longest) + 1)
    return recording[start : start + longest, :, rng.integers(recording.shape[2]), None]


def training_examples(
    recordings: Sequence[np.ndarray],
    recipe: Recipe,
    rng: np.random.Generator,
    modes: ModeSource | None,
) -> Iterator[Examples]:
    """Endless examples from varied clips, with gaps, short histories and fits of any age."""
    generated = generated_stretches(rng)
    for clip in count():
        if not recordings or rng.random() < recipe.generated_share:
            signal = vary(next(generated), rng, GENERATED)
        else:
            transplanted = recipe.transplanted_share and rng.random() < recipe.transplanted_share
            signal = vary(excerpt(recordings, rng), rng, TRANSPLANTED if transplanted else RECORDED)
        arrival = random_arrivals(len(signal), rng)
        last = max(1, len(signal) - HORIZON)
        first = np.where(rng.random(FITS_PER_CLIP) < 0.8, min(WINDOW - HORIZON, last // 2), 0)
        ages = rng.integers(HORIZON, size=(FITS_PER_CLIP, WINDOWS_PER_FIT)) * (np.arange(WINDOWS_PER_FIT) > 0)
        ticks = np.minimum(rng.integers(first, last)[:, None] + ages, last - 1)
        newest = np.maximum.accumulate(np.where(arrival == 0, np.arange(len(signal)), 0))
        yield examples_at(signal, newest[ticks], arrival, clip, modes)


def scoring_examples(recordings: Sequence[np.ndarray], rows: int, modes: ModeSource | None) -> Examples:
    """At most about `rows` evenly spaced examples from unchanged clips, each with a fresh fit."""
    stride, parts = max(25, sum(recording.size // 3 for recording in recordings) // rows), []
    for clip, signal in enumerate(recordings):
        ends = np.arange(min(WINDOW, len(signal) // 2) - 1, len(signal) - HORIZON, stride)[:, None]
        parts.append(
            examples_at(np.ascontiguousarray(signal), ends, np.zeros(len(signal), np.int64), clip, modes)
        )
    return Examples(*map(torch.cat, zip(*parts, strict=True)))


def examples_at(
    signal: np.ndarray, ends: np.ndarray, arrival: np.ndarray, clip: int, modes: ModeSource | None
) -> Examples:
    """Examples that end at `ends` (fits, windows per fit). Each row of `ends` is fitted at its first."""
    flat, axes = ends.ravel(), signal.shape[2]
    windows = np.empty((len(flat), axes, 3, WINDOW))
    fill_windows(
        signal.reshape(len(signal), -1), arrival, flat.astype(np.int32), np.zeros_like(flat), windows
    )
    fits = [fit_window(window, ALL_SLOTS) for window in windows[:: ends.shape[1]]]
    inputs, scale = describe(windows, [fit for fit in fits for _ in range(ends.shape[1])])
    change = signal[np.minimum(flat[:, None] + STEPS, len(signal) - 1)] - signal[flat, None]
    ranges = np.tile(np.ptp(signal, axis=0).T, (len(flat), 1))
    share = np.abs(scale) / np.where(ranges, ranges, np.inf)
    usable = share > 1e-6
    target = (
        change.transpose(0, 3, 2, 1).reshape(-1, 3, len(STEPS)) / np.where(usable, scale, np.inf)[..., None]
    )
    share *= usable
    error = (inputs.burg - target) * share[..., None]
    difficulty = np.broadcast_to(np.sqrt(np.square(error).mean(axis=(0, 1))) + 1e-4, (len(share), len(STEPS)))
    *described, coarse, gains = map(torch.from_numpy, inputs)
    filtered = _FILTER(coarse, gains)
    if modes:
        filtered = torch.tensor(
            modes(signal, flat) / np.where(usable, scale, np.inf)[..., None, None]
        ).float()
    rest = (torch.tensor(array, dtype=torch.float32) for array in (target, share, difficulty))
    return Examples._make([*described, coarse, filtered, *rest, torch.full((len(share),), clip)])


def gather(parts: Iterator[Examples], rows: int, advance: Callable[[float], None]) -> Examples:
    """The first `rows` examples of `parts`, without holding them twice."""
    part, filled = next(parts), 0
    examples = Examples(*(array.new_empty(rows, *array.shape[1:]) for array in part))
    while taken := min(part.rows, rows - filled):
        for target, array in zip(examples, part, strict=True):
            target[filled : filled + taken] = array[:taken]
        advance(taken)
        part, filled = next(parts), filled + taken
    return examples


_FILTER = ModeFilter()
