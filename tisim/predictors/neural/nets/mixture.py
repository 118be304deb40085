"""The networks of `mixture`: they find their own analogues, and blend them with the fitted ones."""

import numpy as np
import torch
from torch import Tensor, nn

from tisim.predictors.base import HORIZON
from tisim.predictors.neural.card import Architecture
from tisim.predictors.neural.features import GUESSES
from tisim.predictors.neural.knots import COARSE, KNOTS, STRIDE, interpolation
from tisim.predictors.neural.nets.parts import (
    GATE_STEPS,
    OUTPUT_GAIN,
    Blend,
    GatedLayer,
    Head,
    Reader,
    Seen,
    Stem,
    constant,
    regroup,
    summing,
)
from tisim.predictors.neural.nets.tokens import TokenNetwork

NEAR_LAGS, FAR_LAGS = range(3), range(4, 40, 6)
LAGS = np.array([*reversed(FAR_LAGS), *reversed(NEAR_LAGS)])
"""Two moments are compared at these coarse steps before them."""
AHEAD = HORIZON // STRIDE + 2
"""Coarse samples in a continuation, counting the moment itself."""
MOMENTS = COARSE - AHEAD + 1
AGE_KNOTS = 4


def _shifted(x: Tensor, count: int, stride: int, length: int) -> Tensor:
    """(..., count, length): copies of `x` (..., samples), each starting `stride` later than the last.

    Repeating `x` and cutting it into slightly longer rows does that in a few cheap operations.
    """
    row = x.shape[-1] + stride
    return regroup(x.tile(count + 1)[..., : count * row], 2, count, row)[..., :length]


class SoftAnalogues(nn.Module):
    """Soft analogues: attention over the window's earlier moments, by a distance that the state chooses.

    Near a wall it can match on position and force, and in free motion on the shape of the stroke.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.terms = heads, 3 * len(LAGS)
        self.query = Head(width, heads * (2 * self.terms + AGE_KNOTS))
        nn.init.normal_(self.query.bias.view(heads, -1)[:, : self.terms], std=0.7)
        self.gain = constant(np.full(width, OUTPUT_GAIN))
        self.summary, self.focus = nn.Linear(heads * 3 * AHEAD, width), nn.Linear(heads, width, bias=False)
        self.seen = constant(np.tile(np.arange(MOMENTS) >= LAGS[:, None], (3, 1)))
        self.ages = constant(interpolation(np.linspace(0, MOMENTS - 1, AGE_KNOTS), np.arange(MOMENTS)))
        self.ones = constant(np.full((MOMENTS, 1), 3.0))
        describe = 2 * np.eye(AHEAD)  # a continuation's offset from the present, then its change
        describe[0], describe[0, 0] = -2, 4
        to_knots = interpolation(np.arange(AHEAD) * STRIDE, KNOTS)
        to_knots[0] -= 1
        self.describe, self.to_knots = constant(describe), constant(to_knots)

    def forward(self, state: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor]:
        """What the analogues add to the state, and their continuations (rows, 3, heads, knots)."""
        window, oldest = coarse[..., :COARSE] - coarse[..., COARSE - 1 : COARSE], FAR_LAGS[-1]
        padded = nn.functional.pad(window, (oldest, 0))
        far = _shifted(padded, len(FAR_LAGS), FAR_LAGS.step, COARSE)
        near = _shifted(padded[..., oldest - NEAR_LAGS[-1] :], len(NEAR_LAGS), 1, COARSE)
        earlier = regroup(torch.cat([far, near], 2), 1, self.terms, COARSE)
        offsets = (earlier[..., :MOMENTS] - earlier[..., -1:]) * self.seen
        query = self.query(nn.functional.layer_norm(state, self.gain.shape, self.gain))
        query, terms = regroup(query, 1, self.heads, 2 * self.terms + AGE_KNOTS), self.terms
        sharpness, bias, age = query[..., :terms], query[..., terms : 2 * terms], query[..., 2 * terms :]
        logits = bias @ offsets + age @ self.ages - sharpness.exp() @ (offsets * offsets)
        attention = logits.softmax(-1)
        following = regroup(_shifted(window, AHEAD, 1, MOMENTS), 1, 3 * AHEAD, MOMENTS)
        found = regroup(attention @ following.mT, 2, 3, AHEAD)
        summary = self.summary(regroup(found @ self.describe, 1))
        focus = self.focus(regroup(attention * attention @ self.ones, 1))
        return summary + focus, (found @ self.to_knots).transpose(1, 2)


class Mixture(nn.Module):
    """The form without memory."""

    def __init__(self, width: int = 128, heads: int = 4, depth: int = 1, dropout: float = 0.1) -> None:
        super().__init__()
        self.reader, self.blend = Reader(extrapolate=True), Blend(GUESSES + heads)
        self.before = nn.Sequential(nn.Linear(self.reader.size, width), GatedLayer(width, dropout))
        self.recall = SoftAnalogues(width, heads)
        self.after = nn.Sequential(
            *(GatedLayer(width, dropout) for _ in range(depth)),
            nn.LayerNorm(width),
            Head(width, 3 * self.blend.size),
        )

    def forward(self, seen: Seen) -> Tensor:
        """As `TokenNetwork`, but it uses no modes."""
        state = self.before(self.reader(seen))
        summary, recalled = self.recall(state, seen.coarse)
        outputs = regroup(self.after(state + summary), 1, 3, self.blend.size)
        return self.blend(outputs, torch.cat([seen.guesses, recalled], 2), seen)


class RememberingMixture(TokenNetwork):
    """The form with memory: the network of `baseline`, so that it can start from one, with soft analogues."""

    def __init__(self, heads: int = 4) -> None:
        super().__init__(Architecture(method="baseline", network="transformer", memory=True))
        self.recall = SoftAnalogues(Stem.size, heads)
        self.recall.summary = Head(heads * 3 * AHEAD, Stem.size)
        nn.init.zeros_(self.recall.focus.weight)
        self.gates, self.total = Head(self.width, heads * len(GATE_STEPS)), summing(heads)
        self.gate_basis = constant(np.kron(np.eye(heads), self.blend.gate_basis.numpy()))

    def forward(self, seen: Seen) -> Tensor:
        state = self.reader(seen)
        summary, recalled = self.recall(state, seen.coarse)
        tokens = self.backbone(regroup(self.embed(state + summary), 1, 3, self.width))
        from_burg = regroup(recalled - seen.guesses[:, :, :1], 2)
        moved = (self.gates(tokens) @ self.gate_basis * from_burg) @ self.total
        return self.blend(self.head(tokens), seen.guesses, seen, moved)
