"""The network of `baseline`, `dmd` and `dmd_smv`: a token per mode slot, then three for the raw signal."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tisim.networks.lstm import Lstm
from tisim.networks.parts import GATE_STEPS, GLANCE, GLANCED, Blend, Reader, Standardise, zeroed
from tisim.networks.resnet import ResNet
from tisim.networks.transformer import Transformer
from tisim.predictors.features import GUESSES
from tisim.predictors.grid import MODE_AGES, SLOTS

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
            self.modes = _ModeTokens(width, outputs, extrapolate)

    def forward(
        self, features: Tensor, guesses: Tensor, spread: Tensor, coarse: Tensor, modes: Tensor
    ) -> Tensor:
        """`modes` is (rows, 3, len(slots), points); see `features.Inputs` for the rest. Gives (rows, 3, knots)."""
        tokens = self.embed(self.reader(features, guesses, spread)).unflatten(1, (3, -1))
        if self.slots:
            tokens = torch.cat([self.modes.embed(modes, self.slots), tokens], 1)
        tokens = self.backbone(tokens)
        change = self.blend(self.head(tokens[:, len(self.slots) :]), guesses, spread)
        if self.slots and self.extrapolate:
            gates = (
                self.modes.head(tokens[:, : len(self.slots)]).unflatten(-1, (3, -1)) @ self.blend.gate_basis
            )
            change = change + (gates.transpose(1, 2) * modes[..., PAST:]).sum(2)
        return change


class _ModeTokens(nn.Module):
    """With extrapolators, a mode's token also sees the mode's own continuation, and weighs it."""

    def __init__(self, width: int, outputs: int, extrapolate: bool) -> None:
        super().__init__()
        self.extrapolate = extrapolate
        size = 3 * (PAST + GLANCED * extrapolate)
        self.standardise, self.project = Standardise(size), nn.Linear(size, width)
        self.identity = nn.Parameter(0.3 * torch.randn(SLOTS, width))
        if extrapolate:
            self.head = zeroed(outputs, 3 * len(GATE_STEPS))

    def embed(self, modes: Tensor, slots: list[int]) -> Tensor:
        seen = modes[..., :PAST]
        if self.extrapolate:
            seen = torch.cat([seen, modes[..., PAST:][..., GLANCE]], -1)
        return self.project(self.standardise(seen.transpose(1, 2).flatten(2))) + self.identity[slots]
