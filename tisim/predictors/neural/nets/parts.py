"""Layers that every forecaster shares."""

from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tisim.predictors.neural.features import FEATURES, GUESSES, RAW
from tisim.predictors.neural.knots import (
    ANALYSIS,
    KNOTS,
    MODE_AGES,
    STEPS,
    coarse_index,
    cosines,
    interpolation,
)
from tisim.predictors.neural.memory.recall import CONTEXT, RECALLED

GATE_STEPS = np.array([1, 4, 14, 40, 100])
CORRECTION_STEPS = np.array([1, 2, 4, 8, 14, 24, 37, 52, 70, 85, 100])
"""Weights and corrections are given at these steps, and interpolated to the knots."""
GATE_SIZES = np.array([0.4, 0.7, 1, 1, 1])
"""Burg is hard to beat over the first steps, so weights move slowly there."""
SEEN_KNOTS = slice(3, None, 4)
"""The knots at which a network sees a continuation."""
SEEN_COUNT = len(KNOTS[SEEN_KNOTS])
OUTPUT_GAIN = 0.3


class Seen(NamedTuple):
    """What a network is given: `features.Inputs`, with modes (rows, 3, slots, points) in place of filters,
    and with the memory's forecasts among the guesses."""

    features: Tensor
    guesses: Tensor
    burg: Tensor
    spread: Tensor
    coarse: Tensor
    modes: Tensor
    context: Tensor


def constant(array: np.ndarray) -> Tensor:
    """A tensor that moves with its module but is not stored with the weights."""
    return nn.Buffer(torch.tensor(array, dtype=torch.float32), persistent=False)


def regroup(x: Tensor, start: int, *shape: int) -> Tensor:
    """`x` with its axes from `start` on merged, or reshaped to `shape`.

    Unlike `flatten`, it leaves no arithmetic on the number of rows in the compiled graph.
    """
    return x.reshape(-1, *x.shape[1:start], *(shape or [prod(x.shape[start:])]))


def summing(count: int) -> Tensor:
    """The matrix that adds up `count` runs of knots."""
    return constant(np.tile(np.eye(len(KNOTS)), (count, 1)))


class Head(nn.Linear):
    """An output layer. It starts silent, so that training starts from the Burg forecast."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)


class ModeFilter(nn.Module):
    """Between updates, each slot is a fixed linear filter of the extended coarse signal."""

    def __init__(self) -> None:
        super().__init__()
        synthesis = cosines(coarse_index(np.r_[-MODE_AGES, KNOTS]))
        synthesis[:, 1:] -= synthesis[:, :1]
        self.analysis, self.synthesis = constant(ANALYSIS.T), constant(synthesis)

    def forward(self, coarse: Tensor, gains: Tensor) -> Tensor:
        """(rows, 3, slots, points): a mode's present value, then its change to each age and knot."""
        return ((coarse @ self.analysis)[:, :, None] * gains) @ self.synthesis


class Standardise(nn.Module):
    """Brings each input to a like size, and tames outliers."""

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.centre, self.factor = nn.Buffer(torch.zeros(shape)), nn.Buffer(torch.ones(shape))
        self.calibrating = False
        """Whether the next batch sets the centre and the factor."""

    def forward(self, x: Tensor) -> Tensor:
        if self.calibrating:
            flat = x.reshape(-1, *self.centre.shape)
            self.calibrating = False
            self.centre.copy_(flat.mean(0))
            self.factor.copy_(1 / (1.5 * (flat - self.centre).abs().mean(0) + 1e-6))
        x = (x - self.centre) * self.factor
        return x / (1 + 0.25 * x.abs())


class GatedLayer(nn.Module):
    """A residual layer with a gated linear unit."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.GLU(),
            nn.Dropout(dropout),
            nn.Linear(width, width),
        )

    def forward(self, state: Tensor) -> Tensor:
        return state + self.layers(state)


class Reader(nn.Module):
    """One vector per axis, from the window's outline and a few knots of each extrapolation."""

    def __init__(self, extrapolate: bool) -> None:
        super().__init__()
        self.extrapolate = extrapolate
        self.size = 3 * (FEATURES + GUESSES * SEEN_COUNT + 3 if extrapolate else RAW)
        self.standardise = Standardise(self.size)

    def forward(self, seen: Seen) -> Tensor:
        if not self.extrapolate:
            return self.standardise(regroup(seen.features[..., :RAW], 1))
        guesses = regroup(seen.guesses[..., SEEN_KNOTS], 2)
        return self.standardise(regroup(torch.cat([seen.features, guesses, _expected_errors(seen)], -1), 1))


class Stem(nn.Module):
    """In place of `Reader`, for a network with memory: it also reads that, and digests the whole."""

    size, depth = 192, 2

    def __init__(self) -> None:
        super().__init__()
        inputs = 3 * (FEATURES + (GUESSES + RECALLED) * SEEN_COUNT + 3 + CONTEXT)
        self.standardise = Standardise(inputs)
        self.pick_knots = constant(np.eye(len(KNOTS))[:, SEEN_KNOTS])
        blocks = (GatedLayer(self.size, 0.1) for _ in range(self.depth))
        self.layers = nn.Sequential(nn.Linear(inputs, self.size), *blocks, nn.LayerNorm(self.size))

    def forward(self, seen: Seen) -> Tensor:
        guesses = regroup(seen.guesses @ self.pick_knots, 2)
        parts = [seen.features, guesses, _expected_errors(seen), seen.context]
        return self.layers(self.standardise(regroup(torch.cat(parts, -1), 1)))


def _expected_errors(seen: Seen) -> Tensor:
    # ONNX Runtime rounds a logarithm differently in a vector's tail. Whole runs of knots leave no tail,
    # so a forecast is the same in any batch.
    return torch.log(seen.spread + 1e-5)[..., :: (len(KNOTS) - 1) // 2]


class Blend(nn.Module):
    """Scales the Burg forecast, moves it towards other continuations, and adds a correction."""

    def __init__(self, continuations: int) -> None:
        super().__init__()
        edges = np.cumsum(
            [0, len(GATE_STEPS), continuations * len(GATE_STEPS), len(CORRECTION_STEPS)]
        ).tolist()
        self.continuations, self.parts, self.total = (
            continuations,
            list(pairwise(edges)),
            summing(continuations),
        )
        self.size = edges[-1] if continuations else len(CORRECTION_STEPS)
        gates = OUTPUT_GAIN * GATE_SIZES[:, None] * interpolation(GATE_STEPS, KNOTS)
        shifts = np.eye(continuations)
        shifts[1:, :1] = -1  # weight given to another continuation is taken from Burg's
        self.gate_basis, self.weight_basis = constant(gates), constant(np.kron(shifts, gates))
        self.burg_basis = constant(OUTPUT_GAIN * interpolation(GATE_STEPS, STEPS))
        self.correction_basis = constant(OUTPUT_GAIN * interpolation(CORRECTION_STEPS, KNOTS))
        self.to_steps = constant(interpolation(KNOTS, STEPS))
        self.typical = nn.Buffer(torch.ones(3, len(KNOTS)))
        """The typical change at each knot, which sizes the correction."""

    def forward(self, outputs: Tensor, guesses: Tensor, seen: Seen, extra: Tensor | None = None) -> Tensor:
        """`outputs` (rows, 3, size) and `guesses` (rows, 3, continuations, knots) give (rows, 3, steps)."""
        if not self.continuations:
            return (outputs @ self.correction_basis * self.typical / OUTPUT_GAIN) @ self.to_steps
        gain, weights, correction = (outputs[..., start:stop] for start, stop in self.parts)
        change = (weights @ self.weight_basis * regroup(guesses, 2)) @ self.total
        change = change + correction @ self.correction_basis * (seen.spread + 0.05 * self.typical)
        smooth = change if extra is None else change + extra
        return seen.burg * (1 + gain @ self.burg_basis) + smooth @ self.to_steps
