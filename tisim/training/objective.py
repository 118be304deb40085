"""The loss that training lowers, and the score that is reported."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tisim.metrics.scores import psnr_db
from tisim.predictors.neural.knots import KNOT_WIDTHS
from tisim.predictors.neural.nets.forecaster import Forecaster
from tisim.predictors.neural.nets.parts import Seen
from tisim.training.examples import Examples

STEP_WEIGHTS = np.repeat(KNOT_WIDTHS**-0.75, KNOT_WIDTHS) / np.mean(
    np.repeat(KNOT_WIDTHS**-0.75, KNOT_WIDTHS)
)
"""Early steps count for more, since most gaps are short."""
CHUNK = 1024


def errors(forecaster: Forecaster, examples: Examples, present: Tensor | None = None) -> Tensor:
    """In shares of range, (rows, 3, steps). `present` (rows or 1, slots) hides the slots where it is 0."""
    modes = examples.modes[:, :, list(forecaster.architecture.slots)]
    if present is not None:
        modes = modes * present[:, None, :, None]
    change = forecaster.network(Seen(*examples[:5], modes))
    return (change - examples.target) * examples.share[..., None]


def loss(error: Tensor, examples: Examples) -> Tensor:
    """The mean over windows of their RMS error, relative to Burg's on the same clip and step.

    Relative, since PSNR is averaged over clips in decibels; RMS, so that one impact cannot dominate.
    """
    squares = (error / examples.difficulty[:, None]).square() * error.new_tensor(STEP_WEIGHTS)
    return (squares.mean((-1, -2)) + 0.05).sqrt().mean()


@torch.no_grad()
def all_errors(forecaster: Forecaster, examples: Examples, present: Sequence[bool] | None = None) -> Tensor:
    forecaster.eval()
    mask = None if present is None else examples.share.new_tensor([present])
    chunks = (examples.take(slice(start, start + CHUNK)) for start in range(0, examples.rows, CHUNK))
    return torch.cat([errors(forecaster, chunk, mask) for chunk in chunks])


def score_db(error: Tensor, examples: Examples, steps: int = 100) -> float:
    """PSNR over the first `steps` steps, per clip and then averaged."""
    squares = error[..., :steps].square().mean(2).sum(1).cpu().numpy()
    clips, channels = examples.clip.cpu().numpy(), (examples.share > 0).sum(1).cpu().numpy()
    totals, counts = np.bincount(clips, squares), np.bincount(clips, channels)
    return float(psnr_db(totals[counts > 0] / counts[counts > 0]).mean())
