import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import tisim
from tisim.predictors.neural.card import WEIGHTS, read_card, sha256
from tisim.traces.save import save_trace
from tisim.training.corpus import Corpus
from tisim.training.run import CHECKPOINT, first_architecture, train
from tisim.training.settings import TrainSettings
from tisim.training.split import split_traces
from tisim.training.trainer import Trainer

KILLED_AFTER_EPOCH_3 = """
import os, pickle, signal, sys, torch
from tisim.training.run import Trainer, TrainSettings, train
torch.set_num_threads(int(sys.argv[2]))
epoch = Trainer.run_epoch
Trainer.run_epoch = lambda self: os.kill(os.getpid(), signal.SIGTERM) if len(self.curve) == 3 else epoch(self)
train(TrainSettings.model_validate_json(sys.argv[1]), pickle.load(sys.stdin.buffer))
"""


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    save_trace(tisim.load_trace("generated/tapping", duration="8s"), folder / "clip.parquet")
    return TrainSettings(
        out=folder / "model", data=str(folder / "clip.parquet"), preset="quick", device="cpu"
    )


@pytest.fixture(scope="module")
def corpus(settings):
    return Corpus.load(settings)


def trainer_for(settings, corpus, **keys):
    settings = settings.model_copy(update=keys)
    recipe = settings.recipe(settings.predictor)
    trainer = Trainer(recipe, settings.seed, corpus.training(recipe), corpus.validation)
    trainer.start(first_architecture(settings))
    while not trainer.finished:
        trainer.run_epoch()
    return trainer


@pytest.fixture(scope="module")
def trained(settings, corpus):
    return train(settings, corpus)


def test_a_killed_training_ends_where_an_unbroken_one_does(settings, corpus, trained, tmp_path):
    import torch

    broken = settings.model_copy(update={"out": tmp_path / "model"})
    command = [
        sys.executable,
        "-c",
        KILLED_AFTER_EPOCH_3,
        broken.model_dump_json(),
        str(torch.get_num_threads()),
    ]
    assert subprocess.run(command, input=pickle.dumps(corpus)).returncode != 0
    assert (broken.out / CHECKPOINT).exists()
    with pytest.raises(tisim.InputError, match="not finished"):
        tisim.load_predictor(broken.out)
    assert sha256(train(broken, corpus) / WEIGHTS) == sha256(trained / WEIGHTS)


def test_a_trained_folder_runs_and_is_never_overwritten(settings, corpus, trained):
    result = tisim.simulate(tisim.load_trace("generated/dragging", duration="3s"), "outage", trained)
    assert result.provenance["weights_sha256"] == read_card(trained).weights_sha256
    assert train(settings, corpus) == trained
    with pytest.raises(tisim.InputError, match="another seed"):
        train(settings.model_copy(update={"seed": 1}), corpus)
    with pytest.raises(tisim.InputError, match="other files"):
        train(settings.model_copy(update={"out": trained.parent}), corpus)


def test_fine_tuning_keeps_the_architecture_and_never_ends_worse(settings, corpus, tmp_path):
    keys = {"out": tmp_path / "tuned", "init": "dmd_smv", "learning_rate": 0.5}
    tuned, shipped = (
        read_card(train(settings.model_copy(update=keys), corpus)),
        tisim.load_predictor("dmd_smv").card,
    )
    assert tuned.architecture == shipped.architecture
    assert tuned.training["best_epoch"] == 0
    assert tuned.weights_sha256 == shipped.weights_sha256


@pytest.mark.parametrize(
    "keys",
    [
        {"network": "lstm"},
        {"network": "resnet"},
        {"predictor": "dmd", "extrapolate": False},
        {"predictor": "mixture"},
    ],
)
def test_every_network_learns(settings, corpus, keys):
    curve = trainer_for(settings, corpus, **{"predictor": "baseline"} | keys).curve
    assert curve[-1]["validation_loss"] < curve[0]["validation_loss"]
    assert [epoch["learning_rate"] for epoch in curve] == [0.004, 0.004, 0.004, 0.002]


def test_training_stops_early_when_validation_stalls(settings, corpus):
    keys = {"predictor": "baseline", "epochs": 50, "steps": 1, "masked_epochs": 0, "patience": 2}
    assert len(trainer_for(settings, corpus, **keys, learning_rate=1e-30).curve) == 3


def test_the_paper_preset_is_literal(settings):
    recipe = settings.model_copy(update={"preset": "paper"}).recipe("dmd")
    assert (recipe.epochs, recipe.runs, recipe.milestones, recipe.factor) == (200, 10, (80, 120, 170), 0.005)


@pytest.mark.parametrize("clips", [1, 20])
def test_the_split_is_70_10_20_with_no_sample_in_two_parts(clips):
    values = np.arange(clips * 3000.0).reshape(clips, 1000, 3, 1)
    traces = [
        tisim.Trace(str(i), 1000, {"human": signal, "robot": signal}) for i, signal in enumerate(values)
    ]
    split = split_traces([*traces, replace(traces[0], name="a copy")], (0.7, 0.1, 0.2))
    parts = [np.concatenate([trace.signals["human"].ravel() for trace in part]) for part in split]
    assert [len(part) / values.size for part in parts] == [0.7, 0.1, 0.2]
    assert len(np.unique(np.concatenate(parts))) == values.size
