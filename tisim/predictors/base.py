"""What a receiver asks of a predictor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from tisim.core.arrays import real_array
from tisim.core.blame import Blame
from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.core.trace import Stream
from tisim.plant.settings import PlantSettings

if TYPE_CHECKING:
    from tisim.predictors.neural.card import Card

WINDOW = 1024
HORIZON = 100
LEAST_HORIZON_S = 0.1
RATE_TOLERANCE = 0.005
"""A clock that runs fast by this share still counts as having its nominal rate."""


@dataclass(frozen=True)
class StreamInfo:
    """What a predictor knows about the stream that it conceals."""

    stream: Stream = "human"
    rate: float = 1000.0
    present: np.ndarray | None = None
    """Which channels exist, shape (3, axes); None for all. The others hold zeros."""
    device: str = "auto"


class _HorizonInTime:
    """The default `horizon`: HORIZON samples, or LEAST_HORIZON_S if that is more. A value may replace it."""

    def __get__(self, predictor: "Predictor | None", owner: type) -> int:
        steps = predictor.info.rate * LEAST_HORIZON_S if predictor else 0
        return ceil(steps) if steps > HORIZON * (1 + RATE_TOLERANCE) else HORIZON


class Predictor:
    """Forecasts one stream. A subclass need only implement `forecast`.

    The attributes declare what it reads and does. They are all that a caller goes by, never its class.
    """

    Options: ClassVar[type[Settings] | None] = None
    """Where set, the constructor takes one validated object of this type in place of keywords."""

    name = ""
    window = WINDOW
    """Samples of history that a forecast is given."""
    horizon: int = _HorizonInTime()  # type: ignore[assignment]
    """Samples that a forecast covers. With 0, the receiver holds the newest sample."""
    update_interval: int | None = None
    """Ticks between calls of `fit`; None if there is nothing to fit."""
    compute_time = 0
    """Nanoseconds that a forecast is charged. A class may also give a time as text, or "measured"."""
    stored_compute_time: int | None = None
    """What `compute_time="stored"` charges."""
    batch = 1
    """Windows per call. They are of different times, so with more than one, none may affect another."""
    memory = 0
    """The most samples that one call of `remember` is given; 0 if it is never to be called."""
    near_horizon = 0
    """Steps that `predict_near` covers. A gap no longer than this then costs no full forecast."""
    near_window = 1
    uses_later_samples = False
    """Whether the receiver corrects a forecast by the samples after its gap. The key is `later_samples`."""
    reads_own_side = False
    """Whether it fills gaps by `mediate`, from the receiving side's own samples. That needs closed loop."""
    fastest_rate: float | None = None
    """Where set, a faster stream is averaged down to this rate or less before the predictor sees it."""
    digest: str | None = None
    """SHA-256 of the trained weights, if any."""
    card: "Card | None" = None
    """What `tisim train` recorded of those weights."""
    info = StreamInfo()

    @property
    def blame(self) -> Blame:
        return Blame(f"predictor {self.name}")

    @property
    def unwrapped(self) -> "Predictor":
        """Itself or, if it only adapts another predictor to the stream, that one."""
        return self

    def open(self, info: StreamInfo) -> None:
        """Called before each stream of each run, on an instance that serves nothing else."""

    def device_used(self) -> str:
        """Where its forecasts have run, for the provenance."""
        return "cpu"

    def forecast(self, history: np.ndarray, steps: int) -> np.ndarray:
        """Continue `history` (..., samples, 3, axes) by (..., steps, 3, axes)."""
        raise NotImplementedError(f"{type(self).__name__} must implement forecast(history, steps)")

    def remember(self, samples: np.ndarray, first: int) -> None:
        """Called before a `fit` with what is new since the last call, (samples, 3, axes) from tick `first`.

        They end where that fit's window ends, and have their holes interpolated as a window has.
        """

    def fit(self, window: np.ndarray) -> Any:
        """The costly analysis of one window (samples, 3, axes), reused until the next update."""
        return None

    def predict(self, windows: np.ndarray, fits: Sequence[Any]) -> np.ndarray:
        """Continue `windows` (batch, samples, 3, axes), each with its fit, by (batch, horizon, 3, axes)."""
        return self.forecast(windows, self.horizon)

    def predict_near(self, windows: np.ndarray, fits: Sequence[Any]) -> np.ndarray:
        """As `predict`, from `near_window` samples to `near_horizon` steps, which it serves in its place."""
        raise NotImplementedError(f"{type(self).__name__} must implement predict_near(windows, fits)")

    def connect(self, plant: PlantSettings) -> None:
        """Called before a run if it `reads_own_side`. Reading the wall's settings would be cheating."""

    def mediate(self, arrived: np.ndarray, local: np.ndarray) -> np.ndarray | None:
        """If it `reads_own_side`: the sample (3, axes) to render, or None to hold the newest one.

        `arrived` (samples, 3, axes) is what has come since the last call, and begins with sample 0.
        `local` (3, axes) is the receiving side's own sample.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement mediate(arrived, local)")


def own_side_refusal(predictor: Predictor) -> InputError:
    """For a predictor that `reads_own_side`, anywhere but in closed loop."""
    return InputError(
        f"predictor {predictor.name}: needs mode=closed_loop, because it reads its own side's signals, "
        "and in a recording those give away the other side"
    )


class Traits(Settings):
    """The attributes of a predictor that a receiver relies on."""

    window: int = Field(ge=1, le=1_000_000)
    horizon: int = Field(ge=0, le=1_000_000)
    batch: int = Field(ge=1)
    update_interval: int | None = Field(ge=1)
    compute_time: int = Field(ge=0)


class UpdateOptions(Settings):
    """The option that every predictor with a fit has."""

    update_interval: int = Field(100, ge=1)


def checked_history(history: np.ndarray, steps: int) -> np.ndarray:
    """The arguments of a user's call of `forecast`."""
    history = real_array(history, "history")
    if history.ndim < 3 or history.shape[-2] != 3 or 0 in history.shape[-3:]:
        raise InputError(f"history: the shape must be (..., samples, 3, axes), not {history.shape}")
    if not isinstance(steps, int | np.integer) or steps < 1:
        raise InputError(f"steps: must be a whole number of 1 or more, not {steps!r}")
    return history


def empty_windows(count: int, samples: int, axes: int) -> np.ndarray:
    """An array (count, samples, 3, axes) stored so that `by_channel` copies nothing."""
    return by_sample(np.empty((count, axes, 3, samples)))


def by_channel(windows: np.ndarray) -> np.ndarray:
    """(..., samples, 3, axes) as contiguous (..., axes, 3, samples), which is what kernels read."""
    return np.ascontiguousarray(windows.swapaxes(-1, -3))


def by_sample(channels: np.ndarray) -> np.ndarray:
    """The inverse of `by_channel`, as a view."""
    return channels.swapaxes(-1, -3)


def sharing(fits: Sequence[Any]) -> Iterator[tuple[slice, Any]]:
    """Each run of windows that share one fit, with that fit."""
    start = 0
    for _, run in groupby(fits, key=id):
        stop = start + len(list(run))
        yield slice(start, stop), fits[start]
        start = stop
