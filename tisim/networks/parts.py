"""Layers that every forecaster shares."""

import numpy as np
import torch
from torch import Tensor, nn

from tisim.predictors.features import FEATURES, GUESSES, RAW
from tisim.predictors.grid import ANALYSIS, KNOTS, MODE_AGES, coarse_index, cosines, interpolation

GATE_STEPS = np.array([1, 4, 14, 40, 100])
CORRECTION_STEPS = np.array([1, 2, 4, 8, 14, 24, 37, 52, 70, 85, 100])
"""Weights and corrections are given at these steps, and interpolated to the knots."""
GLANCE = slice(2, None, 4)
"""The knots at which a network sees a continuation."""
GLANCED = len(KNOTS[GLANCE])
OUTPUT_GAIN = 0.3


def constant(array: np.ndarray) -> Tensor:
    """A tensor that moves with its module but is not stored with the weights."""
    return nn.Buffer(torch.tensor(array, dtype=torch.float32), persistent=False)


def zeroed(inputs: int, outputs: int) -> nn.Linear:
    """An output layer that starts silent, so that training starts from the Burg forecast."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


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

    def forward(self, x: Tensor) -> Tensor:
        if self.calibrating:
            flat = x.reshape(-1, *self.centre.shape)
            self.centre.copy_(flat.mean(0))
            self.factor.copy_(1 / (1.5 * (flat - self.centre).abs().mean(0) + 1e-6))
        x = (x - self.centre) * self.factor
        return x / (1 + 0.25 * x.abs())


class Reader(nn.Module):
    """One vector per axis, from the window's outline and a glance at each extrapolation."""

    def __init__(self, extrapolate: bool) -> None:
        super().__init__()
        self.extrapolate = extrapolate
        self.size = 3 * (FEATURES + GUESSES * GLANCED + 3 if extrapolate else RAW)
        self.standardise = Standardise(self.size)

    def forward(self, features: Tensor, guesses: Tensor, spread: Tensor) -> Tensor:
        if self.extrapolate:
            expected = torch.log(spread[..., :: len(KNOTS) // 2] + 1e-5)
            features = torch.cat([features, guesses[..., GLANCE].flatten(2), expected], -1)
        else:
            features = features[..., :RAW]
        return self.standardise(features.flatten(1))


class Blend(nn.Module):
    """Weighs continuations against the first of them, and adds a correction."""

    def __init__(self, continuations: int) -> None:
        super().__init__()
        self.continuations = continuations
        self.size = continuations * len(GATE_STEPS) + len(CORRECTION_STEPS)
        self.gate_basis = constant(OUTPUT_GAIN * interpolation(GATE_STEPS, KNOTS))
        self.correction_basis = constant(OUTPUT_GAIN * interpolation(CORRECTION_STEPS, KNOTS))
        differences = np.eye(continuations)
        differences[:1, 1:] = -1  # weight given to another continuation is taken from the first
        self.weight_basis = constant(np.kron(differences.T, self.gate_basis.numpy()))
        self.first = constant(np.eye(1, continuations).T)
        self.typical = nn.Buffer(torch.ones(3, len(KNOTS)))
        """The typical change at each knot, which sizes the correction."""

    def forward(self, outputs: Tensor, guesses: Tensor, spread: Tensor) -> Tensor:
        """From `outputs` (rows, 3, size) and `guesses` (rows, 3, continuations, knots) to (rows, 3, knots)."""
        correction = outputs[..., -len(CORRECTION_STEPS) :] @ self.correction_basis
        if not self.continuations:
            return correction * self.typical / OUTPUT_GAIN
        weights = (outputs[..., : -len(CORRECTION_STEPS)] @ self.weight_basis).unflatten(-1, (-1, len(KNOTS)))
        return ((weights + self.first) * guesses).sum(2) + correction * (spread + 0.2 * self.typical)
