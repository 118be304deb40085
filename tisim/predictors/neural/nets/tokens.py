"""The network of `baseline`, `dmd` and `dmd_smv`: a token per mode slot, then three for the raw signal."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from tisim.predictors.neural.card import Architecture
from tisim.predictors.neural.features import GUESSES
from tisim.predictors.neural.knots import MODE_AGES, SLOTS
from tisim.predictors.neural.memory.recall import RECALLED
from tisim.predictors.neural.nets.backbones import build_backbone
from tisim.predictors.neural.nets.parts import (
    GATE_STEPS,
    SEEN_COUNT,
    SEEN_KNOTS,
    Blend,
    Head,
    Reader,
    Seen,
    Standardise,
    Stem,
    constant,
    regroup,
    summing,
)

PAST = len(MODE_AGES)


class TokenNetwork(nn.Module):
    """Its weights do not depend on `slots`, so slots can be dropped from a trained network."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        assert architecture.network
        self.slots = slots = list(architecture.slots)
        self.extrapolate = extrapolate = architecture.extrapolate
        self.reader = Stem() if architecture.memory else Reader(extrapolate)
        self.blend = Blend(GUESSES * extrapolate + RECALLED * architecture.memory)
        self.backbone, self.width, outputs = build_backbone(architecture.network)
        self.embed = nn.Linear(self.reader.size, 3 * self.width)
        self.head = Head(outputs, self.blend.size)
        if slots:
            self.modes, self.total = _ModeTokens(self.width, outputs, extrapolate, slots), summing(len(slots))

    def forward(self, seen: Seen) -> Tensor:
        """Each channel's change from its newest sample, (rows, 3, steps)."""
        tokens = regroup(self.embed(self.reader(seen)), 1, 3, self.width)
        slots, continued = len(self.slots), None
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
        size = 3 * (PAST + SEEN_COUNT * extrapolate)
        self.standardise, self.project = Standardise(size), nn.Linear(size, width)
        self.identity = nn.Parameter(0.3 * torch.randn(SLOTS, width))
        self.chosen = constant(np.eye(SLOTS)[list(slots)])
        if extrapolate:
            self.head = Head(outputs, 3 * len(GATE_STEPS))

    def embed(self, modes: Tensor) -> Tensor:
        seen = modes[..., :PAST]
        if self.extrapolate:
            seen = torch.cat([seen, modes[..., PAST:][..., SEEN_KNOTS]], -1)
        return self.project(self.standardise(regroup(seen.transpose(1, 2), 2))) + self.chosen @ self.identity
