"""The loss that training lowers, and the scores that are reported."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from tisim.core.trace import VEL
from tisim.metrics.scores import psnr_db
from tisim.predictors.base import HORIZON
from tisim.predictors.neural.features import GUESSES
from tisim.predictors.neural.knots import KNOT_WIDTHS
from tisim.predictors.neural.near import NEAR_HORIZON
from tisim.predictors.neural.nets.forecaster import Forecaster
from tisim.predictors.neural.nets.parts import Seen
from tisim.training.examples import Examples
from tisim.training.receptions import FELT_FLOOR, FELT_SHARE

STEP_WEIGHTS = np.repeat(KNOT_WIDTHS**-0.25, KNOT_WIDTHS)
"""Early steps count for a little more, since most gaps are short."""
KNEE = 1.0
"""The mean squared error, relative to the clip's difficulty, past which a window's loss grows more slowly."""
CHUNK = 1024


def errors(forecaster: Forecaster, examples: Examples, present: Tensor | None = None) -> Tensor:
    """In shares of range, (rows, 3, steps). `present` (rows or 1, slots) hides the slots where it is 0."""
    architecture = forecaster.architecture
    modes = examples.modes[:, :, list(architecture.slots)]
    if present is not None:
        modes = modes * present[:, None, :, None]
    guesses = examples.guesses if architecture.memory else examples.guesses[:, :, :GUESSES]
    seen = Seen(*examples[: len(Seen._fields)])._replace(guesses=guesses, modes=modes)
    return forecaster.network(seen) * examples.share[..., None] - examples.target


def near_errors(forecaster: Forecaster, examples: Examples) -> Tensor:
    """As `errors`, for the near network."""
    assert forecaster.near
    change = forecaster.near(examples.near_features, examples.near_guesses)
    return change * examples.near_share[..., None] - examples.target[..., :NEAR_HORIZON]


def loss(error: Tensor, examples: Examples, felt_weight: float) -> Tensor:
    """Squared errors, and `felt_weight` times the perceptible ones.

    Squared errors are relative to the clip's difficulty, since PSNR is averaged over clips in decibels.
    After a predictive sender's sample, what counts is the time until the first perceptible error.
    """
    steps = error.shape[-1]
    weights = error.new_tensor(STEP_WEIGHTS[:steps] / STEP_WEIGHTS[:steps].sum())
    squares = error.square()
    relative = (squares.mean(1) / examples.difficulty[:, :steps].square()) @ weights
    size = 2 * (KNEE * (relative + KNEE)).sqrt() - 2 * KNEE
    if not felt_weight:
        return size.mean()
    excess = (squares[:, VEL:] / _tolerance(examples, steps).square()).square()
    unnoticed = -excess.log1p().sum(1)  # the logarithm of a soft "neither is perceptibly wrong"
    felt = 1 - unnoticed.exp() @ weights
    so_far = error.new_ones(steps, steps).triu()  # unlike cumsum, a product is deterministic on a GPU
    silence = (0.4 * unnoticed @ so_far).clamp(min=-30).exp().sum(-1)
    packets = np.log(1 + steps) - silence.log1p()
    sparse = examples.sparse
    return ((1 - 0.7 * sparse) * size + felt_weight * (felt + sparse * packets)).mean()


def _tolerance(examples: Examples, steps: int) -> Tensor:
    """The largest error of velocity and force that is not felt, (rows, 2, steps)."""
    truth = examples.level[:, VEL:, None] + examples.target[:, VEL:, :steps]
    return (FELT_SHARE * truth.abs()).clamp(min=FELT_FLOOR)


def all_errors(forecaster: Forecaster, examples: Examples, present: Sequence[bool] | None = None) -> Tensor:
    """`errors` for any number of examples, which stay on the host."""
    device = next(forecaster.parameters()).device
    mask = None if present is None else torch.tensor([present], dtype=torch.float32, device=device)
    return _in_chunks(forecaster, examples, lambda chunk: errors(forecaster, chunk, mask))


def all_near_errors(forecaster: Forecaster, examples: Examples) -> Tensor:
    return _in_chunks(forecaster, examples, lambda chunk: near_errors(forecaster, chunk))


@torch.no_grad()
def _in_chunks(forecaster: Forecaster, examples: Examples, work: Callable[[Examples], Tensor]) -> Tensor:
    device = next(forecaster.eval().parameters()).device
    chunks = (examples.take(slice(start, start + CHUNK)) for start in range(0, examples.rows, CHUNK))
    return torch.cat([work(chunk.to(device)).to(examples.clip.device) for chunk in chunks])


def score_db(error: Tensor, examples: Examples, steps: int = HORIZON) -> float:
    """PSNR of the error vectors over the first `steps` steps, per clip and then averaged."""
    squares = error[..., :steps].square().mean(2).sum(1).cpu().numpy()
    clips = examples.clip.cpu().numpy()
    totals, counts = np.bincount(clips, squares), np.bincount(clips, examples.quantities.cpu().numpy())
    return float(psnr_db(totals[counts > 0] / counts[counts > 0]).mean())
