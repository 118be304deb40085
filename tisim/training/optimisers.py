"""Adam, and Muon (Jordan et al., 2024) for the matrices of hidden layers."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from tisim.predictors.neural.nets.parts import Head
from tisim.training.settings import Recipe

SMALLEST_SIDE = 16
QUINTIC = 3.4445, -4.7750, 2.0315
"""Five Newton-Schulz steps with these coefficients bring every singular value near 1."""
MOMENTUM, ADAM_RMS = 0.95, 0.2


def build_optimisers(module: nn.Module, recipe: Recipe) -> list[torch.optim.Optimizer]:
    heads = {id(part.weight) for part in module.modules() if isinstance(part, Head)}
    hidden: list[Tensor] = []
    others: list[Tensor] = []
    for parameter in module.parameters():
        matrix = parameter.ndim == 2 and min(parameter.shape) >= SMALLEST_SIDE and id(parameter) not in heads
        (hidden if matrix and recipe.optimiser == "muon" else others).append(parameter)
    adam = torch.optim.AdamW(others, weight_decay=recipe.weight_decay, fused=True)
    return [adam, Muon(hidden, recipe.weight_decay)] if hidden else [adam]


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised and sized like Adam's steps.

    torch's own always computes in bfloat16, which a CPU without it takes seconds a step over. This one
    computes in the precision of the enclosing `torch.autocast`.
    """

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            direction = orthogonalised(matrix.grad.lerp(momentum, MOMENTUM))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.add_(direction, alpha=-group["lr"] * ADAM_RMS * max(matrix.shape) ** 0.5)


def orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T.contiguous()).T
    linear, cubic, quintic = QUINTIC
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
