"""The training loop, which can be saved and taken up again after any epoch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.metrics.scores import accuracy
from tisim.predictors.neural.card import Architecture
from tisim.predictors.neural.knots import KNOTS
from tisim.predictors.neural.nets.forecaster import Forecaster
from tisim.predictors.neural.nets.parts import Blend, Standardise
from tisim.training.arithmetic import quick_products, repeatable
from tisim.training.checkpoint import TensorGroups, read_checkpoint, write_checkpoint
from tisim.training.corpus import Corpus
from tisim.training.examples import Examples
from tisim.training.objective import all_errors, all_near_errors, errors, loss, near_errors, score_db
from tisim.training.optimisers import build_optimisers
from tisim.training.selection import select, slot_values
from tisim.training.settings import Recipe

WARM_UP_STEPS = 50
CALIBRATION_ROWS = 10_000
SAVED = ("curve", "shapley_db", "best_loss", "best_epoch")


def fit(
    corpus: Corpus,
    recipe: Recipe,
    architecture: Architecture,
    seed: int = 0,
    device: str = "cpu",
    title: str = "Training",
) -> Forecaster:
    """A network trained from random weights, in memory only."""
    trainer = Trainer(corpus, recipe, seed, device)
    trainer.start(architecture)
    trainer.run(title)
    return trainer.result()


def _batches(rows: int, recipe: Recipe, rng: np.random.Generator) -> Tensor:
    """An epoch's rows, (steps, batch). None comes twice before all have come once."""
    wanted = recipe.steps * recipe.batch
    passes = [rng.permutation(rows) for _ in range(-(-wanted // rows))]
    return torch.from_numpy(np.concatenate(passes)[:wanted].reshape(recipe.steps, recipe.batch))


class Trainer:
    """Each epoch draws its randomness from the seed and its own number, so resuming changes nothing.

    The examples stay on the host, and go to `device` a batch at a time.
    """

    def __init__(self, corpus: Corpus, recipe: Recipe, seed: int, device: str = "cpu") -> None:
        self.corpus, self.recipe, self.seed, self.device = corpus, recipe, seed, device
        self.curve: list[dict[str, float]] = []
        self.shapley_db: Sequence[float] | None = None
        self.best: dict[str, Tensor] = {}
        self.best_loss, self.best_epoch = np.inf, 0

    def start(self, architecture: Architecture, origin: Forecaster | None = None) -> None:
        """Begin with random weights, but for the layers that `origin` has too."""
        torch.manual_seed(self.seed)
        self._adopt(Forecaster(architecture))
        self._calibrate()
        if origin:
            own = self.forecaster.state_dict()
            shared = {k: v for k, v in origin.state_dict().items() if k in own and own[k].shape == v.shape}
            self.forecaster.load_state_dict(shared, strict=False)

    def start_from(self, trained: Forecaster, shapley_db: Sequence[float] | None) -> None:
        """Begin with trained weights, which are kept unless an epoch does better."""
        self._adopt(trained)
        self.shapley_db = shapley_db
        self._validate()

    def run(self, title: str, checkpoint: Path | None = None) -> None:
        with progress(title, self.recipe.epochs) as advance, repeatable(self.device):
            advance(len(self.curve))
            while not self.finished:
                self.run_epoch()
                if checkpoint:
                    self.save(checkpoint)
                advance(1)

    @property
    def finished(self) -> bool:
        stalled = len(self.curve) - max(self.best_epoch, self.recipe.masked_epochs) >= self.recipe.patience
        return stalled or len(self.curve) >= self.recipe.epochs

    def run_epoch(self) -> None:
        recipe, epoch = self.recipe, len(self.curve)
        chooses = self.forecaster.architecture.method == "dmd_smv" and not self.shapley_db
        if chooses and epoch == recipe.masked_epochs:
            self._drop_slots()
        examples = self._examples()
        rng = np.random.default_rng([self.seed, epoch])
        torch.manual_seed(rng.integers(2**62))
        batches = _batches(examples.rows, recipe, rng)
        rate = recipe.learning_rate * recipe.factor ** sum(epoch >= passed for passed in recipe.milestones)
        total = torch.zeros((), device=self.device)
        self.forecaster.train()
        for step, rows in enumerate(batches, epoch * recipe.steps + 1):
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = rate * min(1, step / min(WARM_UP_STEPS, recipe.steps))
            total += self._step(examples.take(rows).to(self.device), masked=epoch < recipe.masked_epochs)
        self.curve.append({"epoch": epoch + 1, "learning_rate": rate, "loss": float(total) / recipe.steps})
        self.curve[-1] |= self._validate()

    def prefer(self, initial: Forecaster) -> None:
        """Make the starting weights the result after all."""
        self.best, self.best_epoch = initial.state_dict(), 0

    def result(self) -> Forecaster:
        """The weights that did best in validation, on the CPU."""
        self.forecaster.load_state_dict(self.best)
        return self.forecaster.cpu().eval()

    def save(self, path: Path) -> None:
        groups: TensorGroups = {"model": self.forecaster.state_dict(), "best": self.best}
        for number, optimiser in enumerate(self.optimisers):
            for index, moments in optimiser.state_dict()["state"].items():
                groups[f"optimiser {number} {index}"] = moments
        state = {name: getattr(self, name) for name in SAVED}
        write_checkpoint(path, groups, state | {"architecture": self.forecaster.architecture.model_dump()})

    def resume(self, path: Path) -> None:
        groups, state = read_checkpoint(path)
        self._adopt(Forecaster(Architecture.model_validate(state.pop("architecture"))))
        self.forecaster.load_state_dict(groups.pop("model"))
        vars(self).update(state, best=groups.pop("best", {}))
        for number, optimiser in enumerate(self.optimisers):
            prefix = f"optimiser {number} "
            moments = {int(k.removeprefix(prefix)): v for k, v in groups.items() if k.startswith(prefix)}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})

    def _examples(self) -> Examples:
        draw = len(self.curve) * min(self.recipe.draws, self.recipe.epochs) // self.recipe.epochs
        return self.corpus.training(self.recipe, self.forecaster.architecture.dmd, draw)

    def _adopt(self, forecaster: Forecaster) -> None:
        self.forecaster = forecaster.to(self.device)
        self.optimisers = build_optimisers(forecaster, self.recipe)
        self.validation = self.corpus.validation(forecaster.architecture.dmd)

    @torch.no_grad()
    def _calibrate(self) -> None:
        """Size the inputs and the correction by the training examples."""
        examples = self._examples()
        sample = examples.take(slice(None, None, max(1, examples.rows // CALIBRATION_ROWS))).to(self.device)
        change = sample.target[..., KNOTS - 1] / (sample.share[..., None] + 1e-9)
        for module in self.forecaster.modules():
            if isinstance(module, Standardise):
                module.calibrating = True
            elif isinstance(module, Blend):
                module.typical.copy_(change.abs().clamp(max=10).mean(0))
        errors(self.forecaster.eval(), sample)
        if self.forecaster.near:
            near_errors(self.forecaster, sample)

    def _step(self, batch: Examples, masked: bool) -> Tensor:
        present = None
        if masked and (slots := len(self.forecaster.architecture.slots)):
            draws = torch.rand(batch.rows, slots + 1).to(self.device)
            present = draws[:, 1:] < draws[:, :1]  # each number of slots is as likely, as in Eq. 33
        with quick_products(self.device):
            outcomes = [errors(self.forecaster, batch, present)]
            if self.forecaster.near:
                outcomes.append(near_errors(self.forecaster, batch))
        value = self._loss(outcomes, batch)
        self.forecaster.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(self.forecaster.parameters(), 1.0, foreach=True)
        with quick_products(self.device):
            for optimiser in self.optimisers:
                optimiser.step()
        return value.detach()

    def _loss(self, outcomes: Sequence[Tensor], examples: Examples) -> Tensor:
        """The mean over the full network's errors and, if there is one, the near network's."""
        return torch.stack([loss(error, examples, self.recipe.felt_weight) for error in outcomes]).mean()

    def _validate(self) -> dict[str, float]:
        error = all_errors(self.forecaster, self.validation)
        near = [all_near_errors(self.forecaster, self.validation)] if self.forecaster.near else []
        value = float(self._loss([error, *near], self.validation))
        if not np.isfinite(value):
            raise InputError(f"training diverged in epoch {len(self.curve)}; lower learning_rate")
        if value < self.best_loss and (len(self.curve) > self.recipe.masked_epochs or not self.curve):
            self.best = {name: tensor.clone() for name, tensor in self.forecaster.state_dict().items()}
            self.best_loss, self.best_epoch = value, len(self.curve)
        first_step = error[..., 0][self.validation.share > 0].abs().mean().numpy()
        return {
            "validation_loss": value,
            "psnr_db": score_db(error, self.validation),
            "accuracy_w1": float(accuracy(first_step)),
        }

    def _drop_slots(self) -> None:
        values = slot_values(self.forecaster, self.validation)
        pruned = Forecaster(select(self.forecaster.architecture, values))
        pruned.load_state_dict(self.forecaster.state_dict())
        moments = [optimiser.state_dict() for optimiser in self.optimisers]
        self.shapley_db = values.tolist()
        self._adopt(pruned)
        for optimiser, state in zip(self.optimisers, moments, strict=True):
            optimiser.load_state_dict(state)
