"""The network that forecasts short gaps."""

import numpy as np
from torch import Tensor, nn

from tisim.predictors.neural.knots import interpolation
from tisim.predictors.neural.near import NEAR_FEATURES, NEAR_GUESSES, NEAR_HORIZON
from tisim.predictors.neural.nets.parts import OUTPUT_GAIN, GatedLayer, Head, Standardise, constant, regroup

ANCHORS = np.array([1, 2, 4, 7, NEAR_HORIZON])
"""Weights and corrections are given at these steps, and interpolated between them."""


class NearNetwork(nn.Module):
    """Weighs three guesses, starting from Burg's alone, and adds a correction."""

    def __init__(self, width: int = 128) -> None:
        super().__init__()
        steps = np.arange(1, NEAR_HORIZON + 1)
        self.standardise = Standardise(3 * NEAR_FEATURES)
        self.layers = nn.Sequential(
            nn.Linear(3 * NEAR_FEATURES, width),
            GatedLayer(width, 0.0),
            nn.LayerNorm(width),
            Head(width, 3 * (NEAR_GUESSES + 1) * len(ANCHORS)),
        )
        basis = OUTPUT_GAIN * interpolation(ANCHORS, steps)
        shifts = np.eye(NEAR_GUESSES + 1, NEAR_GUESSES)
        shifts[1:NEAR_GUESSES, 0] = -1  # weight given to another guess is taken from Burg's
        corrects = np.eye(NEAR_GUESSES + 1)[:, -1:]
        self.weight_basis = constant(np.kron(shifts, basis))
        self.correction_basis = constant(np.kron(corrects, basis * np.sqrt(steps / NEAR_HORIZON)))
        self.burg_alone = constant(np.repeat(np.eye(NEAR_GUESSES)[0], NEAR_HORIZON))
        self.total = constant(np.tile(np.eye(NEAR_HORIZON), (NEAR_GUESSES, 1)))

    def forward(self, features: Tensor, guesses: Tensor) -> Tensor:
        """From `near.NearInputs` to each channel's change (rows, 3, steps), in units of its scale."""
        outputs = regroup(self.layers(self.standardise(regroup(features, 1))), 1, 3, len(self.weight_basis))
        weights = outputs @ self.weight_basis + self.burg_alone
        return (weights * regroup(guesses, 2)) @ self.total + outputs @ self.correction_basis
