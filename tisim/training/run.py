"""`tisim train`: from recordings to a trained folder."""

import json
from pathlib import Path
from time import thread_time_ns
from typing import Any

from tisim.core.devices import choose_device
from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.core.progress import progress
from tisim.predictors.load import load_predictor
from tisim.predictors.neural.card import (
    CARD,
    FORMAT,
    GRAPH,
    WEIGHTS,
    Architecture,
    Card,
    read_card,
    run_folder,
    sha256,
    write_card,
)
from tisim.predictors.neural.knots import SLOTS
from tisim.predictors.neural.nets.export import export_graph
from tisim.predictors.neural.nets.forecaster import load_forecaster
from tisim.predictors.neural.predictor import Neural
from tisim.predictors.timing import measure_compute_time
from tisim.training.corpus import Corpus
from tisim.training.objective import all_errors, score_db
from tisim.training.selection import forecast_flops
from tisim.training.settings import TrainSettings
from tisim.training.trainer import Trainer

CHECKPOINT, REQUEST = "checkpoint.safetensors", "unfinished.json"


def train(settings: TrainSettings, corpus: Corpus | None = None) -> Path:
    """Train into `settings.out`, or carry on there after a kill. Trainings can share a `corpus`."""
    device, origin = choose_device(settings.device), _origin(settings)
    architecture = origin.card.architecture if origin else first_architecture(settings)
    recipe, corpus = settings.recipe(architecture.method), corpus or Corpus.load(settings)
    request = {
        "method": architecture.method,
        "network": architecture.network,
        "extrapolate": architecture.extrapolate,
        "fine_tuned_from": origin and origin.digest,
        "recipe": recipe.model_dump(mode="json", exclude={"runs"}),
        "data": corpus.description,
    }
    for run in range(recipe.runs):
        folder, seed = run_folder(settings.out, run), settings.seed + run
        if _claim(folder, request | {"seed": seed}):
            trainer = Trainer(recipe, seed, corpus.training(recipe).to(device), corpus.validation.to(device))
            if (folder / CHECKPOINT).exists():
                trainer.resume(folder / CHECKPOINT)
            elif origin:
                trainer.start_from(load_forecaster(origin.folder, architecture), origin.card.shapley_db)
            else:
                trainer.start(architecture)
            _fit(trainer, folder)
            _publish(trainer, folder, request | {"seed": seed}, corpus, settings.credit)
            del trainer  # before the next one copies the examples to a GPU
    return settings.out


def first_architecture(settings: TrainSettings) -> Architecture:
    """`dmd_smv` starts with every slot."""
    return Architecture(
        method=settings.predictor,
        network=None if settings.predictor == "mixture" else settings.network,
        extrapolate=settings.extrapolate,
        slots=tuple(range(SLOTS)) if settings.predictor.startswith("dmd") else (),
    )


def _origin(settings: TrainSettings) -> Neural | None:
    if settings.init is None:
        return None
    asked = settings.model_dump(include={"predictor", "network", "extrapolate"}, exclude_defaults=True)
    if "predictor" in asked:
        raise InputError("predictor: leave it out with init, which names what to fine-tune")
    origin = load_predictor(settings.init, device="cpu", **asked)
    if not isinstance(origin, Neural):
        raise InputError(f"init: {settings.init} has no weights to fine-tune")
    return origin


def _claim(folder: Path, request: dict[str, Any]) -> bool:
    """Whether there is training left to do in `folder`. One that holds anything else is refused."""
    if (folder / REQUEST).is_file():
        earlier = json.loads((folder / REQUEST).read_bytes())
    elif (folder / CARD).is_file():
        earlier = read_card(folder).training
    elif folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise InputError(f"out: {folder} holds other files; choose a new or empty folder")
    else:
        folder.mkdir(parents=True, exist_ok=True)
        with atomic(folder / REQUEST) as scratch:
            scratch.write_text(json.dumps(request))
        return True
    if changed := [key for key in request if request[key] != earlier.get(key)]:
        raise InputError(f"out: {folder} holds a training with another {changed[0]}; choose a new folder")
    return (folder / REQUEST).is_file()


def _fit(trainer: Trainer, folder: Path) -> None:
    with progress(f"Training {folder.name}", trainer.recipe.epochs) as advance:
        advance(len(trainer.curve))
        while not trainer.finished:
            trainer.run_epoch()
            trainer.save(folder / CHECKPOINT)
            advance(1)


def _publish(
    trainer: Trainer, folder: Path, request: dict[str, Any], corpus: Corpus, credit: str | None
) -> None:
    trainer.result().save(folder)
    forecaster = load_forecaster(folder, trainer.forecaster.architecture)
    export_graph(forecaster, folder)
    scores = {
        f"{name}_psnr_db": round(score_db(all_errors(forecaster, examples), examples), 3)
        for name, examples in (("validation", corpus.validation), ("test", corpus.test))
        if examples
    }
    curve = {key: [float(f"{epoch[key]:.6g}") for epoch in trainer.curve] for key in trainer.curve[0]}
    card = Card(
        format=FORMAT,
        architecture=forecaster.architecture,
        compute_time_ns=0,
        weights_sha256=sha256(folder / WEIGHTS),
        graph_sha256=sha256(folder / GRAPH),
        parameters=sum(parameter.numel() for parameter in forecaster.parameters()),
        flops=forecast_flops(forecaster.architecture),
        shapley_db=trainer.shapley_db,
        training=request | scores | {"credit": credit, "best_epoch": trainer.best_epoch, "curve": curve},
    )
    write_card(folder, card)
    store_compute_time(folder)
    (folder / REQUEST).unlink()
    (folder / CHECKPOINT).unlink()


def store_compute_time(folder: Path) -> None:
    """Put a predictor's CPU time, which other work on the machine does not inflate, into its card."""
    measured = measure_compute_time(load_predictor(folder, device="cpu"), thread_time_ns)
    write_card(folder, read_card(folder).model_copy(update={"compute_time_ns": measured}))
