"""A whole network, from an architecture or from a trained folder."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from tisim.core.files import atomic
from tisim.predictors.neural.card import WEIGHTS, Architecture
from tisim.predictors.neural.features import input_shapes
from tisim.predictors.neural.nets.mixture import Mixture, RememberingMixture
from tisim.predictors.neural.nets.near import NearNetwork
from tisim.predictors.neural.nets.parts import ModeFilter, Seen
from tisim.predictors.neural.nets.tokens import TokenNetwork


def _network(architecture: Architecture) -> nn.Module:
    if architecture.network:
        return TokenNetwork(architecture)
    return RememberingMixture() if architecture.memory else Mixture()


class Forecaster(nn.Module):
    """Filters the modes and runs the network. Training calls `network` on modes filtered beforehand."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, self.filter = architecture, ModeFilter()
        self.network = _network(architecture)
        self.near = NearNetwork() if architecture.memory else None

    def forward(
        self,
        features: Tensor,
        guesses: Tensor,
        burg: Tensor,
        spread: Tensor,
        coarse: Tensor,
        gains: Tensor,
        recalled: Tensor,
        context: Tensor,
    ) -> Tensor:
        """From `features.Inputs` to each channel's change (rows, 3, steps), in units of its scale."""
        modes = self.filter(coarse, gains) if self.architecture.slots else gains
        if self.architecture.memory:
            guesses = torch.cat([guesses, recalled], 2)
        return self.network(Seen(features, guesses, burg, spread, coarse, modes, context))

    def blank_inputs(self, rows: int) -> tuple[Tensor, ...]:
        shapes = input_shapes(len(self.architecture.slots), self.architecture.memory)
        return tuple(torch.zeros(rows, 3, *shape) for shape in shapes)

    def save(self, folder: Path) -> None:
        """Matrices are stored in half precision, which costs no measurable accuracy."""
        matrices = {name for name, value in self.named_parameters() if value.ndim > 1}
        state = {
            name: value.half() if name in matrices else value for name, value in self.state_dict().items()
        }
        with atomic(folder / WEIGHTS) as scratch:
            scratch.write_bytes(
                save({name: value.cpu().contiguous().clone() for name, value in state.items()})
            )


def load_forecaster(folder: Path, architecture: Architecture) -> Forecaster:
    forecaster = Forecaster(architecture)
    forecaster.load_state_dict(load_file(folder / WEIGHTS))
    return forecaster.eval()


def count_flops(architecture: Architecture) -> int:
    """Two per multiply-add of the products and convolutions in one nine-channel forecast."""
    with (
        torch.random.fork_rng([]),
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
    ):  # its LSTM is not counted
        forecaster = Forecaster(architecture).eval()
        with FlopCounterMode(display=False) as counter:
            forecaster(*forecaster.blank_inputs(3))
    return counter.get_total_flops()
