"""How far a rendered signal is from the true one: vector errors, in shares of each quantity's range."""

from collections.abc import Sequence
from functools import lru_cache
from math import nan, prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PositiveFloat

from tisim.core.settings import Settings
from tisim.core.trace import FORCE, POS, Stream, Trace
from tisim.core.units import Probability
from tisim.metrics.kernels import score
from tisim.metrics.ranges import extent

PSNR_CAP_DB = 100.0
GLITCH_RANGES = 2
"""A sample that lies this many ranges beyond the rest of its channel is a fault of the recording."""
BLIP_RANGES = 0.1
"""The same on an axis that is otherwise constant."""


class Perception(Settings):
    """A force or velocity error is perceptible when it passes both thresholds."""

    weber: Probability = 0.1
    """An error is perceptible only above this share of the true vector's length."""
    floor: Probability = 0.02
    """An error is perceptible only above this share of the quantity's range."""


class FixedRanges(Settings):
    """Ranges in the trace's own units. One that is not set is measured on each trace."""

    pos: PositiveFloat | None = None
    """The range that position errors are divided by, in the trace's unit."""
    vel: PositiveFloat | None = None
    """The same for velocity."""
    force: PositiveFloat | None = None
    """The same for force."""
    angle: PositiveFloat | None = None
    """The same for the position of rotations or joints that stand beside other axes."""
    angular_vel: PositiveFloat | None = None
    """The same for their velocity."""
    torque: PositiveFloat | None = None
    """The same for their force."""

    def table(self, groups: int) -> np.ndarray:
        """Per quantity and group of axes, (3, groups); NaN where none is set."""
        first, further = [self.pos, self.vel, self.force], [self.angle, self.angular_vel, self.torque]
        return np.array([first] + [further] * (groups - 1), float).T


def accuracy(mean_absolute: np.ndarray) -> np.ndarray:
    return 100 * (1 - mean_absolute)


def psnr_db(mean_square: np.ndarray | float) -> np.ndarray:
    return -10 * np.log10(np.maximum(mean_square, 10 ** (-PSNR_CAP_DB / 10)))


def ratio(total: ArrayLike, count: ArrayLike) -> np.ndarray:
    """`total / count`, and NaN where the count is 0."""
    return np.asarray(total) / np.where(count, count, np.nan)


class Errors(NamedTuple):
    """Each field has a value per sample. Means are over the quantities, and NaN if none has a range."""

    absolute: np.ndarray
    """The mean error; `accuracy` takes its mean."""
    square: np.ndarray
    """The mean squared error; `psnr_db` takes its mean."""
    perceptible: np.ndarray
    """Whether a velocity or a force is perceptibly wrong."""


class WorstCases(NamedTuple):
    """Lengths of vectors in the trace's units, without rotations that stand beside translations.

    They are NaN for a quantity that is absent.
    """

    position_error: float
    force_error: float
    position_step: float
    """The longest change of the rendered vector from one tick to the next."""
    force_step: float


class _Vectors(NamedTuple):
    """Vector `v` is made of `channels[ends[v - 1]:ends[v]]`."""

    channels: np.ndarray
    ends: np.ndarray
    first: np.ndarray
    """A channel of each."""
    felt: np.ndarray
    """Whether it is a velocity or a force."""


@lru_cache
def _vectors(scored: bytes, group_of: tuple[int, ...]) -> _Vectors:
    """From whether each channel is scored, as booleans (3, axes), and the group of each axis."""
    channels = np.flatnonzero(np.frombuffer(scored, bool))
    quantities, axes = np.divmod(channels, len(group_of))
    vectors = quantities * len(group_of) + np.array(group_of)[axes]
    _, first, sizes = np.unique(vectors, return_index=True, return_counts=True)
    ordered = channels[np.argsort(vectors, kind="stable")]
    return _Vectors(
        ordered.astype(np.uint32), sizes.cumsum(dtype=np.uint32), channels[first], quantities[first] != POS
    )


@lru_cache
def _watched(present: bytes, group_of: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """The channels of the position and of the force in the first group of axes."""
    chosen = np.frombuffer(present, bool).reshape(3, -1) & (np.array(group_of) == 0)
    channels = np.arange(chosen.size, dtype=np.uint64).reshape(3, -1)
    return tuple(channels[quantity, chosen[quantity]] for quantity in (POS, FORCE))


class Scorer:
    """Scores estimates of one signal's samples. A quantity that is absent or has no range is left out."""

    def __init__(
        self,
        signal: np.ndarray,
        groups: Sequence[np.ndarray] | None = None,
        present: np.ndarray | None = None,
        perception: Perception | None = None,
        fixed: FixedRanges | None = None,
    ) -> None:
        """`signal` (ticks, 3, axes) sets the ranges. `groups` and `present` are as a `Trace` gives them."""
        axes = signal.shape[2]
        groups = [np.arange(axes)] if groups is None else groups
        present = np.ones((3, axes), bool) if present is None else np.asarray(present, bool)
        self.perception = perception or Perception()
        self._extent = extent(_rows(signal))
        self.channel_ranges = (self._extent.high - self._extent.low).reshape(3, axes) * present
        """(3, axes): maximum minus minimum, after a running median of five samples."""
        self.ranges = np.array([self.channel_ranges[:, group].max(axis=1) for group in groups]).T
        """(3, groups): per quantity, that of its widest axis, unless it was fixed."""
        if fixed:
            given = fixed.table(len(groups))
            self.ranges = np.where(np.isnan(given), self.ranges, given)
        group_of = np.empty(axes, np.int64)
        for number, group in enumerate(groups):
            group_of[group] = number
        spans = self.ranges[:, group_of] * present
        self._scales = np.divide(1, spans, out=np.zeros(spans.shape), where=spans > 0).ravel()
        self._vectors = _vectors((spans > 0).tobytes(), tuple(group_of.tolist()))
        self._spans = spans.ravel()[self._vectors.first]
        self._watched = _watched(present.tobytes(), tuple(group_of.tolist()))

    @classmethod
    def of(
        cls,
        trace: Trace,
        stream: Stream,
        perception: Perception | None = None,
        fixed: FixedRanges | None = None,
    ) -> "Scorer":
        """The scorer of one stream of a trace, whose holes do not count."""
        signal = trace.signals[stream][trace.recorded] if len(trace.holes) else trace.signals[stream]
        return cls(signal, trace.groups, trace.present(stream), perception, fixed)

    @property
    def scores(self) -> bool:
        """Whether any quantity has a range, without which there is no error."""
        return bool(len(self._spans))

    @property
    def perceives(self) -> bool:
        """Whether there is a velocity or a force, without which no error can be called perceptible."""
        return bool(self._vectors.felt.any())

    def errors(self, truth: np.ndarray, rendered: np.ndarray) -> Errors:
        """The errors (...) between two arrays (..., 3, axes)."""
        if truth.shape != rendered.shape:
            truth, rendered = np.broadcast_arrays(truth, rendered)
        shape = truth.shape[:-2]
        ticks, unwatched = np.arange(prod(shape)), tuple(channels[:0] for channels in self._watched)
        watched = unwatched, np.empty(0, bool), np.zeros((2, 2))
        errors, _ = self._score(truth, rendered, ticks, 0, np.empty((0, 2), int), watched)
        return Errors(*(values.reshape(shape) for values in errors))

    def whole_run(
        self,
        truth: np.ndarray,
        rendered: np.ndarray,
        ticks: np.ndarray,
        lag: int,
        runs: np.ndarray,
        recorded: np.ndarray,
    ) -> tuple[Errors, float, WorstCases]:
        """In one pass over two arrays (ticks, 3, axes): the errors of the ascending `ticks`, a sum, and
        the worst of those errors and of the steps between `recorded` ticks.

        The sum is of `square` over the half-open `runs` (runs, 2), with the truth taken `lag` ticks later.
        """
        squares = np.array([[0.0 if len(channels) else nan for channels in self._watched]] * 2)
        errors, total = self._score(truth, rendered, ticks, lag, runs, (self._watched, recorded, squares))
        return errors, total, WorstCases(*np.sqrt(squares).ravel().tolist())

    def _score(
        self,
        truth: np.ndarray,
        rendered: np.ndarray,
        ticks: np.ndarray,
        lag: int,
        runs: np.ndarray,
        watched: tuple,
    ) -> tuple[Errors, float]:
        floors = np.where(self._vectors.felt, self.perception.floor * self._spans, np.inf)
        vectors = self._vectors.channels, self._vectors.ends, 1 / self._spans, floors, self.perception.weber
        errors = np.empty(len(ticks)), np.empty(len(ticks)), np.empty(len(ticks), bool)
        total = score(_rows(truth), _rows(rendered), ticks, vectors, errors, lag, runs, self._scales, watched)
        return Errors(*errors), total / len(self._spans) if self.scores else np.nan

    def glitches(self, signal: np.ndarray) -> np.ndarray:
        """The ticks of `signal` (ticks, 3, axes) that lie far outside the range that all others keep to."""
        low, high, least, most = self._extent
        room = np.where(high > low, GLITCH_RANGES, BLIP_RANGES) / np.maximum(self._scales, 1e-300)
        channels = np.flatnonzero((least < low - room) | (most > high + room))
        if not len(channels):
            return channels
        samples = _rows(signal)[:, channels]
        return np.flatnonzero(
            ((samples < (low - room)[channels]) | (samples > (high + room)[channels])).any(axis=1)
        )


def channel_sums(truth: np.ndarray, rendered: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """Each channel's absolute and squared errors in its own unit, summed over `ticks`: (2, channels)."""
    errors = _rows(rendered).take(ticks, axis=0)
    errors -= _rows(truth).take(ticks, axis=0)
    np.abs(errors, out=errors)
    return np.array([np.einsum("tc->c", errors), np.einsum("tc,tc->c", errors, errors)])


def _rows(samples: np.ndarray) -> np.ndarray:
    """(..., 3, axes) as contiguous (samples, channels)."""
    return np.ascontiguousarray(samples, np.float64).reshape(-1, 3 * samples.shape[-1])
