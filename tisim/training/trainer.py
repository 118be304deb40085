"""The training loop, which can be saved and taken up again after any epoch."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.metrics.scores import accuracy
from tisim.predictors.neural.card import Architecture
from tisim.predictors.neural.knots import KNOTS
from tisim.predictors.neural.nets.forecaster import Forecaster
from tisim.predictors.neural.nets.parts import Blend, Standardise
from tisim.training.examples import Examples
from tisim.training.objective import all_errors, errors, loss, score_db
from tisim.training.selection import select, slot_values
from tisim.training.settings import Recipe

WARM_UP_STEPS = 50
CALIBRATION_ROWS = 10_000


class Trainer:
    """Each epoch draws its randomness from the seed and its own number, so resuming changes nothing."""

    def __init__(self, recipe: Recipe, seed: int, training: Examples, validation: Examples) -> None:
        self.recipe, self.seed, self.training, self.validation = recipe, seed, training, validation
        self.curve: list[dict[str, float]] = []
        self.shapley_db: Sequence[float] | None = None
        self.best: dict[str, torch.Tensor] = {}
        self.best_loss, self.best_epoch = np.inf, 0

    def start(self, architecture: Architecture) -> None:
        """Begin with random weights."""
        torch.manual_seed(self.seed)
        self._adopt(Forecaster(architecture))
        self._calibrate()

    def start_from(self, trained: Forecaster, shapley_db: Sequence[float] | None) -> None:
        """Begin with trained weights, which stand unless an epoch does better."""
        self._adopt(trained)
        self.shapley_db = shapley_db
        self._validate()

    @property
    def finished(self) -> bool:
        stalled = len(self.curve) - max(self.best_epoch, self.recipe.masked_epochs) >= self.recipe.patience
        return stalled or len(self.curve) >= self.recipe.epochs

    def run_epoch(self) -> None:
        recipe, epoch, total = self.recipe, len(self.curve), 0.0
        if (
            epoch == recipe.masked_epochs
            and self.forecaster.architecture.method == "dmd_smv"
            and not self.shapley_db
        ):
            self._drop_slots()
        rng = np.random.default_rng([self.seed, epoch])
        torch.manual_seed(rng.integers(2**62))
        batches = torch.from_numpy(rng.integers(self.training.rows, size=(recipe.steps, recipe.batch)))
        rate = recipe.learning_rate * recipe.factor ** sum(
            epoch >= milestone for milestone in recipe.milestones
        )
        self.forecaster.train()
        for step, rows in enumerate(batches.to(self.training.clip.device), epoch * recipe.steps + 1):
            self.optimiser.param_groups[0]["lr"] = rate * min(1, step / min(WARM_UP_STEPS, recipe.steps))
            total += self._step(self.training.take(rows), masked=epoch < recipe.masked_epochs)
        self.curve.append({"epoch": epoch + 1, "learning_rate": rate, "loss": float(total) / recipe.steps})
        self.curve[-1] |= self._validate()

    def result(self) -> Forecaster:
        """The weights that did best in validation."""
        self.forecaster.load_state_dict(self.best)
        return self.forecaster.eval()

    def save(self, path: Path) -> None:
        tensors = {f"model/{name}": value for name, value in self.forecaster.state_dict().items()}
        tensors |= {f"best/{name}": value for name, value in self.best.items()}
        for index, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"adam {index}/{name}": value for name, value in moments.items()}
        state = {name: getattr(self, name) for name in ("curve", "shapley_db", "best_loss", "best_epoch")}
        metadata = {
            "state": json.dumps(state),
            "architecture": self.forecaster.architecture.model_dump_json(),
        }
        with atomic(path) as scratch:
            save_file({name: value.cpu().contiguous() for name, value in tensors.items()}, scratch, metadata)

    def resume(self, path: Path) -> None:
        groups: dict[str, dict[str, torch.Tensor]] = {"best": {}}
        for key, value in load_file(path).items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = value.clone()
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        vars(self).update(json.loads(metadata["state"]), best=groups.pop("best"))
        self._adopt(Forecaster(Architecture.model_validate_json(metadata["architecture"])))
        self.forecaster.load_state_dict(groups.pop("model"))
        moments = {int(group.split()[1]): values for group, values in groups.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})

    def _adopt(self, forecaster: Forecaster) -> None:
        self.forecaster = forecaster.to(self.training.clip.device)
        self.optimiser = torch.optim.AdamW(
            forecaster.parameters(), weight_decay=self.recipe.weight_decay, fused=True
        )

    def _calibrate(self) -> None:
        """Size the inputs and the correction by the training examples."""
        sample = self.training.take(slice(None, None, max(1, self.training.rows // CALIBRATION_ROWS)))
        for module in self.forecaster.modules():
            if isinstance(module, Standardise):
                module.calibrating = True
            elif isinstance(module, Blend):
                module.typical.copy_(sample.target[..., KNOTS - 1].abs().clamp(max=10).mean(0))
        with torch.no_grad():
            errors(self.forecaster.eval(), sample)

    def _step(self, batch: Examples, masked: bool) -> Any:
        present = None
        if masked and (slots := len(self.forecaster.architecture.slots)):
            draws = torch.rand(batch.rows, slots + 1, device=batch.clip.device)
            present = draws[:, 1:] < draws[:, :1]  # each number of slots is as likely, as in Eq. 33
        value = loss(errors(self.forecaster, batch, present), batch)
        self.optimiser.zero_grad()
        value.backward()
        torch.nn.utils.clip_grad_norm_(self.forecaster.parameters(), 1.0, foreach=True)
        self.optimiser.step()
        return value.detach()

    def _validate(self) -> dict[str, float]:
        error = all_errors(self.forecaster, self.validation)
        value = float(loss(error, self.validation))
        if not np.isfinite(value):
            raise InputError(f"training diverged in epoch {len(self.curve)}; lower learning_rate")
        if value < self.best_loss and (len(self.curve) > self.recipe.masked_epochs or not self.curve):
            self.best = {name: tensor.clone() for name, tensor in self.forecaster.state_dict().items()}
            self.best_loss, self.best_epoch = value, len(self.curve)
        first_step = error[..., 0][self.validation.share > 0].abs().mean().cpu().numpy()
        return {
            "validation_loss": value,
            "psnr_db": score_db(error, self.validation),
            "accuracy_w1": float(accuracy(first_step)),
        }

    def _drop_slots(self) -> None:
        values = slot_values(self.forecaster, self.validation)
        pruned = Forecaster(select(self.forecaster.architecture, values))
        pruned.load_state_dict(self.forecaster.state_dict())
        moments, self.shapley_db = self.optimiser.state_dict(), values.tolist()
        self._adopt(pruned)
        self.optimiser.load_state_dict(moments)
