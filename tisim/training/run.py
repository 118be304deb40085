"""`tisim train`: from recordings to a trained folder."""

import json
from pathlib import Path
from typing import Any, cast

from tisim.core.devices import is_out_of_memory
from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.core.folder import claimed
from tisim.predictors.load import load_predictor
from tisim.predictors.neural.card import CARD, Architecture, read_card, run_folder
from tisim.predictors.neural.knots import SLOTS
from tisim.predictors.neural.nets.export import check_exportable
from tisim.predictors.neural.nets.forecaster import load_forecaster
from tisim.predictors.neural.predictor import Neural
from tisim.training.arithmetic import training_device
from tisim.training.corpus import Corpus
from tisim.training.publish import ended_worse, publish, score_lines, store_compute_time
from tisim.training.settings import Recipe, TrainSettings
from tisim.training.trainer import Trainer

__all__ = ["first_architecture", "store_compute_time", "train"]

CHECKPOINT, REQUEST = "checkpoint.safetensors", "unfinished.json"


def train(settings: TrainSettings, corpus: Corpus | None = None) -> Path:
    """Train into `settings.out`, or carry on there after a kill. Trainings can share a `corpus`."""
    origin = _origin(settings)
    architecture = first_architecture(settings, origin.card.architecture if origin else None)
    recipe = settings.recipe(architecture.method, _tunes(origin, architecture))
    device = training_device(settings.device, recipe)
    with claimed(settings.out, [REQUEST, CARD]):
        corpus = corpus or Corpus.load(settings)
        check_exportable(architecture)
        for run in range(recipe.runs):
            folder, seed = run_folder(settings.out, run), settings.seed + run
            request = _request(architecture, origin, recipe, corpus) | {"seed": seed}
            if _unfinished(folder, request):
                trainer = Trainer(corpus, recipe, seed, device)
                trainer = _fit_on_any_device(trainer, folder, architecture, origin, settings.device == "auto")
                _finish(trainer, folder, request | {"credit": settings.credit}, origin)
    return settings.out


def first_architecture(settings: TrainSettings, initial: Architecture | None = None) -> Architecture:
    """That of `init`, but for the keys that were given. `dmd_smv` starts with every slot."""
    given = settings.model_fields_set
    method, network, dmd = settings.predictor, settings.network, settings.dmd
    extrapolate, memory = settings.extrapolate, settings.extrapolate and settings.memory
    if initial:
        method = method if "predictor" in given else initial.method
        dmd = initial.dmd.model_copy(update={key: getattr(dmd, key) for key in dmd.model_fields_set})
        if (method, dmd) == (initial.method, initial.dmd):
            return initial
        network, extrapolate, memory = initial.network or network, initial.extrapolate, initial.memory
    return Architecture(
        method=method,
        network=None if method == "mixture" else network,
        extrapolate=extrapolate or method == "mixture",
        memory=memory,
        dmd=dmd,
        slots=tuple(range(SLOTS)) if method.startswith("dmd") else (),
    )


def _origin(settings: TrainSettings) -> Neural | None:
    if settings.init is None:
        return None
    asked = settings.model_dump(include={"network", "extrapolate", "memory"}, exclude_defaults=True)
    origin = load_predictor(settings.init, device="cpu", **asked)
    if origin.card is None:
        raise InputError(f"init: {settings.init} has no weights to fine-tune")
    return cast(Neural, origin)


def _tunes(origin: Neural | None, architecture: Architecture) -> bool:
    """Whether the network is that of `origin` itself, and not another that starts from its layers."""
    return origin is not None and origin.card.architecture == architecture


def _credit_of(origin: Neural | None) -> str | None:
    credits = [origin.card.training.get(key) for key in ("credit", "initial_credit")] if origin else []
    return "; ".join(dict.fromkeys(filter(None, credits))) or None


def _request(
    architecture: Architecture, origin: Neural | None, recipe: Recipe, corpus: Corpus
) -> dict[str, Any]:
    return architecture.model_dump(mode="json", exclude={"slots"}) | {
        "fine_tuned_from": origin and origin.digest,
        "recipe": recipe.model_dump(mode="json", exclude={"runs"}),
        "data": corpus.description,
    }


def _unfinished(folder: Path, request: dict[str, Any]) -> bool:
    """Whether there is training left to do in `folder`. One that holds another training is refused."""
    if (folder / REQUEST).is_file():
        earlier = json.loads((folder / REQUEST).read_bytes())
    elif (folder / CARD).is_file():
        earlier = read_card(folder).training
    else:
        folder.mkdir(exist_ok=True)
        with atomic(folder / REQUEST) as scratch:
            scratch.write_text(json.dumps(request))
        return True
    if changed := [key for key in request if request[key] != earlier.get(key)]:
        raise InputError(f"out: {folder} holds a training with another {changed[0]}; choose a new folder")
    return (folder / REQUEST).is_file()


def _fit(trainer: Trainer, folder: Path, architecture: Architecture, origin: Neural | None) -> None:
    if (folder / CHECKPOINT).exists():
        trainer.resume(folder / CHECKPOINT)
    elif origin is None:
        trainer.start(architecture)
    elif _tunes(origin, architecture):
        trainer.start_from(load_forecaster(origin.folder, architecture), origin.card.shapley_db)
    else:
        trainer.start(architecture, load_forecaster(origin.folder, origin.card.architecture))
    trainer.run(f"Training {folder.name}", folder / CHECKPOINT)


def _fit_on_any_device(
    trainer: Trainer, folder: Path, architecture: Architecture, origin: Neural | None, may_move: bool
) -> Trainer:
    """The trainer that finished. If a GPU's memory runs out, one on the CPU goes on from the last epoch."""
    try:
        _fit(trainer, folder, architecture, origin)
    except RuntimeError as error:
        if trainer.device == "cpu" or not is_out_of_memory(error):
            raise
        if not may_move:
            raise InputError(
                f"device={trainer.device}: out of memory; lower batch, or use device=cpu"
            ) from None
        trainer = Trainer(trainer.corpus, trainer.recipe, trainer.seed, "cpu")
        _fit(trainer, folder, architecture, origin)
    return trainer


def _finish(trainer: Trainer, folder: Path, training: dict[str, Any], origin: Neural | None) -> None:
    architecture = trainer.forecaster.architecture
    training = training | {"initial_credit": _credit_of(origin), "device": trainer.device}
    card = publish(trainer, folder, training, origin)
    if origin and _tunes(origin, architecture) and ended_worse(card):
        trainer.prefer(load_forecaster(origin.folder, architecture))
        card = publish(trainer, folder, training, origin)
    (folder / REQUEST).unlink()
    (folder / CHECKPOINT).unlink()
    for line in score_lines(card):
        print(line)
