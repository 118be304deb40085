"""The network of `baseline`, `dmd` and `dmd_smv`: a token per mode slot, then three for the raw signal."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from tisim.predictors.neural.features import GUESSES
from tisim.predictors.neural.knots import MODE_AGES, SLOTS
from tisim.predictors.neural.nets.lstm import Lstm
from tisim.predictors.neural.nets.parts import (
    GATE_STEPS,
    GLANCE,
    GLANCED,
    Blend,
    Reader,
    Seen,
    Standardise,
    constant,
    regroup,
    summing,
    zeroed,
)
from tisim.predictors.neural.nets.resnet import ResNet
from tisim.predictors.neural.nets.transformer import Transformer

BACKBONES = {"transformer": Transformer, "resnet": ResNet, "lstm": Lstm}
PAST = len(MODE_AGES)


class TokenNetwork(nn.Module):
    """Its weights do not depend on `slots`, so slots can be dropped from a trained network."""

    def __init__(self, backbone: str, extrapolate: bool, slots: Sequence[int]) -> None:
        super().__init__()
        self.slots, self.extrapolate = list(slots), extrapolate
        self.reader, self.blend = Reader(extrapolate), Blend(GUESSES if extrapolate else 0)
        self.backbone = BACKBONES[backbone]()
        width, outputs = self.backbone.width, self.backbone.outputs
        self.embed = nn.Linear(self.reader.size, 3 * width)
        self.head = zeroed(outputs, self.blend.size)
        if slots:
            self.modes, self.total = _ModeTokens(width, outputs, extrapolate, slots), summing(len(slots))

    def forward(self, seen: Seen) -> Tensor:
        """Each channel's change from its newest sample, (rows, 3, steps)."""
        tokens, slots, continued = (
            regroup(self.embed(self.reader(seen)), 1, 3, self.backbone.width),
            len(self.slots),
            None,
        )
        if slots:
            tokens = torch.cat([self.modes.embed(seen.modes), tokens], 1)
        tokens = self.backbone(tokens)
        if slots and self.extrapolate:
            gates = regroup(self.modes.head(tokens[:, :slots]), 2, 3, len(GATE_STEPS)) @ self.blend.gate_basis
            continued = regroup(gates.transpose(1, 2) * seen.modes[..., PAST:], 2) @ self.total
        return self.blend(self.head(tokens[:, slots:]), seen.guesses, seen, continued)


class _ModeTokens(nn.Module):
    """With extrapolators, a mode's token also sees the mode's own continuation, and weighs it."""

    def __init__(self, width: int, outputs: int, extrapolate: bool, slots: Sequence[int]) -> None:
        super().__init__()
        self.extrapolate = extrapolate
        size = 3 * (PAST + GLANCED * extrapolate)
        self.standardise, self.project = Standardise(size), nn.Linear(size, width)
        self.identity = nn.Parameter(0.3 * torch.randn(SLOTS, width))
        self.chosen = constant(np.eye(SLOTS)[list(slots)])
        if extrapolate:
            self.head = zeroed(outputs, 3 * len(GATE_STEPS))

    def embed(self, modes: Tensor) -> Tensor:
        seen = modes[..., :PAST]
        if self.extrapolate:
            seen = torch.cat([seen, modes[..., PAST:][..., GLANCE]], -1)
        return self.project(self.standardise(regroup(seen.transpose(1, 2), 2))) + self.chosen @ self.identity
