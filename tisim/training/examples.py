"""Training examples: the features of a window as a receiver would hold it, and the samples that follow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from tisim.predictors.base import HORIZON, WINDOW, by_channel, by_sample
from tisim.predictors.neural.card import DEFAULT_MODES, ModeSettings
from tisim.predictors.neural.features import describe
from tisim.predictors.neural.fitting import fit_window
from tisim.predictors.neural.knots import SLOTS, STEPS
from tisim.predictors.neural.memory.layout import Remembered
from tisim.predictors.neural.memory.store import Memory
from tisim.predictors.neural.near import NEAR_WINDOW, describe_near
from tisim.predictors.neural.nets.parts import ModeFilter
from tisim.training.receptions import from_sender, over_link

FITS_PER_CLIP, WINDOWS_PER_FIT = 40, 4
REMEMBERING_SENDERS = 0.15
"""The share of sparse clips with a long memory. The ends of a predictive link know only their window."""
ALL_SLOTS = np.arange(SLOTS)
LARGEST = 1000.0
"""No stored value is further from zero, so that half precision holds it."""

ModeSource = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Other modes, for an experiment: from a signal and ends to `Examples.modes`, in the signal's units."""


class Examples(NamedTuple):
    """A row per window and axis. The first seven fields are those of `Seen`, with every slot's modes."""

    features: torch.Tensor
    guesses: torch.Tensor
    burg: torch.Tensor
    spread: torch.Tensor
    coarse: torch.Tensor
    modes: torch.Tensor
    context: torch.Tensor
    near_features: torch.Tensor
    near_guesses: torch.Tensor
    target: torch.Tensor
    """(rows, 3, steps): the true change from the newest sample, in shares of range."""
    level: torch.Tensor
    """(rows, 3): the newest sample, likewise."""
    share: torch.Tensor
    """(rows, 3): each channel's scale as a share of its range."""
    near_share: torch.Tensor
    """(rows, 3): the same for the near network's scale. It is negative where the two differ in sign."""
    difficulty: torch.Tensor
    """(rows, steps): the RMS error of the better of Burg and hold on the row's clip, in shares of range."""
    sparse: torch.Tensor
    """(rows,): 1 where a predictive sender chose the samples."""
    quantities: torch.Tensor
    """(rows,): the quantities that change in the row's clip, divided among its axes."""
    clip: torch.Tensor
    """(rows,)"""

    def take(self, rows: torch.Tensor | slice) -> "Examples":
        if isinstance(rows, slice):
            return Examples(*(part[rows] for part in self))
        return Examples(*(part.index_select(0, rows) for part in self))

    def to(self, device: str | torch.device) -> "Examples":
        """On `device`, in single precision."""
        return Examples._make([*(part.to(device).float() for part in self[:-1]), self.clip.to(device)])

    @property
    def rows(self) -> int:
        return len(self.clip)


class Describer(NamedTuple):
    """Makes examples, whose modes are sought as `dmd` says or are taken from `modes`."""

    dmd: ModeSettings = DEFAULT_MODES
    modes: ModeSource | None = None

    def training(
        self, clips: Iterable[np.ndarray], sparse_share: float, rng: np.random.Generator
    ) -> Iterator[Examples]:
        """Each clip's examples, with gaps or a sparse history, short histories, and fits of any age."""
        for clip, signal in enumerate(clips):
            sparse = rng.random() < sparse_share
            received = from_sender(signal, rng) if sparse else over_link(len(signal), rng)
            usable = np.flatnonzero(received[: max(1, len(signal) - HORIZON)])
            firsts = np.sort(rng.choice(usable, FITS_PER_CLIP))
            ages = np.sort(rng.integers(HORIZON, size=(FITS_PER_CLIP, WINDOWS_PER_FIT)))
            ends = usable[usable.searchsorted(firsts[:, None] + ages, "right") - 1]
            remembers = not sparse or rng.random() < REMEMBERING_SENDERS
            examples = self.at(signal, received, firsts, ends, clip, remembers)
            examples.sparse.fill_(sparse)
            yield examples

    def scoring(self, recordings: Sequence[np.ndarray], rows: int) -> Examples:
        """At most about `rows` evenly spaced examples from unchanged clips, each with a fresh fit."""
        stride, parts = max(25, sum(recording.size // 3 for recording in recordings) // rows), []
        for clip, signal in enumerate(recordings):
            ends = np.arange(min(WINDOW, len(signal) // 2) - 1, len(signal) - HORIZON, stride)
            parts.append(self.at(signal, np.ones(len(signal), bool), ends, ends[:, None], clip))
        return Examples(*map(torch.cat, zip(*parts, strict=True)))

    def at(
        self,
        signal: np.ndarray,
        received: np.ndarray,
        firsts: np.ndarray,
        ends: np.ndarray,
        clip: int,
        remembers: bool = True,
    ) -> Examples:
        """Examples that end at `ends` (fits, windows per fit), with fits that end at `firsts` (fits,)."""
        history, flat = _drawn_in(signal, received), ends.ravel()
        padded = np.pad(by_channel(history), ((0, 0), (0, 0), (WINDOW - 1, 0)), "edge")
        every_window = np.moveaxis(sliding_window_view(padded, WINDOW, axis=2), 2, 0)
        fitted = np.ascontiguousarray(every_window[firsts])
        memories = (
            _memories(history, firsts) if remembers else (Memory.of(w).recall() for w in by_sample(fitted))
        )
        updates = [
            fit_window(w, ALL_SLOTS, self.dmd, memory) for w, memory in zip(fitted, memories, strict=True)
        ]
        fits = [fit for fit in updates for _ in range(ends.shape[1])]
        windows = np.ascontiguousarray(every_window[flat])
        inputs, scale = describe(windows, fits)
        near, near_scale = describe_near(np.ascontiguousarray(windows[..., -NEAR_WINDOW:]), fits)

        ranges = np.ptp(padded, axis=2).max(axis=0)
        to_share = np.where(scale < 0, -1.0, 1.0) / np.where(ranges, ranges, np.inf)
        newest = _by_row(signal[flat, None])
        future = _by_row(signal[np.minimum(flat[:, None] + STEPS, len(signal) - 1)])
        target, share = (future - newest) * to_share[..., None], scale * to_share
        squares = [
            np.square(error).mean(axis=(0, 1)) for error in (inputs.burg * share[..., None] - target, target)
        ]
        if self.modes:
            modes = self.modes(signal, flat) / np.where(scale, scale, np.inf)[..., None, None]
        else:
            modes = _FILTER(torch.from_numpy(inputs.coarse), torch.from_numpy(inputs.gains)).numpy()
        rows = len(scale)
        arrays = {
            "features": inputs.features,
            "guesses": np.concatenate([inputs.guesses, inputs.recalled], axis=2),
            "burg": inputs.burg,
            "spread": inputs.spread,
            "coarse": inputs.coarse,
            "modes": modes,
            "context": inputs.context,
            "near_features": near.features,
            "near_guesses": near.guesses,
            "target": target,
            "level": newest[..., 0] * to_share,
            "share": share,
            "near_share": near_scale * to_share,
            "difficulty": np.tile(np.sqrt(np.minimum(*squares)) + 1e-4, (rows, 1)),
            "sparse": np.zeros(rows),
            "quantities": np.full(rows, np.count_nonzero(ranges) / signal.shape[2]),
        }
        tensors = {
            name: torch.from_numpy(array).float().clamp(-LARGEST, LARGEST) for name, array in arrays.items()
        }
        return Examples(**tensors, clip=torch.full((rows,), clip))


def _memories(history: np.ndarray, ends: np.ndarray) -> Iterator[Remembered]:
    """What is remembered of `history` at each of `ends`, which rise."""
    memory, known = Memory(history[0]), 0
    for end in ends.tolist():
        if end >= known:
            memory.add(history[known : end + 1], known)
            known = end + 1
        yield memory.recall()


def _drawn_in(signal: np.ndarray, received: np.ndarray) -> np.ndarray:
    """`signal` (samples, 3, axes) with straight lines across the samples that were not received."""
    if received.all():
        return signal
    ticks, columns = np.arange(len(signal)), signal[received].reshape(received.sum(), -1).T
    lines = [np.interp(ticks, ticks[received], column) for column in columns]
    return np.stack(lines, axis=1).reshape(signal.shape)


def _by_row(samples: np.ndarray) -> np.ndarray:
    """(windows, steps, 3, axes) as (windows * axes, 3, steps)."""
    return by_channel(samples).reshape(-1, 3, samples.shape[1])


def gather(parts: Iterator[Examples], rows: int, advance: Callable[[float], None]) -> Examples:
    """The first `rows` examples of `parts`, in half precision and without holding them twice."""
    part, filled = next(parts), 0
    kinds = [torch.half if array.ndim > 2 else array.dtype for array in part]
    examples = Examples(
        *(torch.empty(rows, *a.shape[1:], dtype=kind) for a, kind in zip(part, kinds, strict=True))
    )
    while taken := min(part.rows, rows - filled):
        for target, array in zip(examples, part, strict=True):
            target[filled : filled + taken] = array[:taken]
        advance(taken)
        part, filled = next(parts), filled + taken
    return examples


_FILTER = ModeFilter()
