"""The network of `mixture`: it finds its own analogues in the window, and blends them with the fitted ones."""

import numpy as np
import torch
from torch import Tensor, nn

from tisim.networks.parts import Blend, Reader, constant, zeroed
from tisim.predictors.base import HORIZON
from tisim.predictors.features import GUESSES
from tisim.predictors.grid import COARSE, KNOTS, STRIDE, interpolation

LAGS = np.array([0, 1, 2, 4, 7, 11, 16, 24, 34])
"""Two moments are compared at these coarse steps before them."""
AHEAD = HORIZON // STRIDE + 2
"""Coarse samples in a continuation, counting the moment itself."""
MOMENTS = COARSE - AHEAD + 1
AGE_KNOTS = 4


class _Block(nn.Module):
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


class Recall(nn.Module):
    """Soft analogues: attention over the window's earlier moments, by a distance that the state chooses.

    Near a wall it can match on position and force, and in free motion on the shape of the stroke.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.terms = heads, 3 * len(LAGS)
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.query = zeroed(width, heads * (2 * self.terms + AGE_KNOTS))
        nn.init.normal_(self.query.bias.view(heads, -1)[:, : self.terms], std=0.7)
        self.summary = nn.Linear(heads * 3 * (AHEAD + 2), width)
        seen = np.tile(np.arange(MOMENTS) >= LAGS[:, None], (3, 1))
        self.seen, self.unseen_cost = constant(seen), constant(0.1 * ~seen)
        self.ages = constant(interpolation(np.linspace(0, MOMENTS - 1, AGE_KNOTS), np.arange(MOMENTS)))
        self.to_knots = constant(interpolation(np.arange(AHEAD) * STRIDE, KNOTS))

    def forward(self, state: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor]:
        """What the analogues add to the state, and their continuations (rows, 3, heads, knots)."""
        rows, oldest = state.shape[0], int(LAGS[-1])
        padded = nn.functional.pad(coarse[..., :COARSE], (oldest, 0))
        earlier = torch.cat([padded[..., oldest - lag : oldest - lag + MOMENTS] for lag in LAGS.tolist()], -1)
        present = coarse[..., (COARSE - 1 - LAGS).tolist()].reshape(rows, -1, 1)
        offsets = (earlier.view(rows, self.terms, MOMENTS) - present) * self.seen
        query = self.query(0.3 * self.norm(state)).view(rows, self.heads, -1)
        sharpness, bias, age = query.split([self.terms, self.terms, AGE_KNOTS], -1)
        logits = bias @ offsets + age @ self.ages - sharpness.exp() @ (offsets * offsets + self.unseen_cost)
        attention = logits.softmax(-1)
        following = torch.cat([coarse[..., step : step + MOMENTS] for step in range(AHEAD)], -1)
        found = (attention @ following.view(rows, -1, MOMENTS).mT).view(rows, self.heads, 3, AHEAD)
        change, offset = found - found[..., :1], found[..., :1] - coarse[:, None, :, COARSE - 1 : COARSE]
        focus = (attention * attention).sum(-1)[..., None, None].expand(-1, -1, 3, 1)
        summary = self.summary(torch.cat([2 * change, 4 * offset, 2 * focus], -1).flatten(1))
        return summary, (change @ self.to_knots).transpose(1, 2)


class Mixture(nn.Module):
    def __init__(self, width: int = 192, heads: int = 4, depth: int = 2, dropout: float = 0.1) -> None:
        super().__init__()
        self.reader, self.blend = Reader(extrapolate=True), Blend(GUESSES + heads)
        self.before = nn.Sequential(nn.Linear(self.reader.size, width), _Block(width, dropout))
        self.recall = Recall(width, heads)
        self.after = nn.Sequential(
            *(_Block(width, dropout) for _ in range(depth)),
            nn.LayerNorm(width),
            zeroed(width, 3 * self.blend.size),
        )

    def forward(
        self, features: Tensor, guesses: Tensor, spread: Tensor, coarse: Tensor, modes: Tensor
    ) -> Tensor:
        """As `TokenNetwork`, but it uses no modes."""
        state = self.before(self.reader(features, guesses, spread))
        summary, recalled = self.recall(state, coarse)
        outputs = self.after(state + summary).unflatten(1, (3, -1))
        return self.blend(outputs, torch.cat([guesses, recalled], 2), spread)
