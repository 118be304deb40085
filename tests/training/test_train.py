import numpy as np
import pytest
import torch
from torch import nn

import tisim
from tisim.predictors.neural.card import WEIGHTS, ModeSettings, read_card
from tisim.traces.save import save_trace
from tisim.training import run
from tisim.training.corpus import Corpus
from tisim.training.run import CHECKPOINT, first_architecture, train
from tisim.training.settings import TrainSettings
from tisim.training.trainer import Trainer

BRIEF = {"epochs": 2, "steps": 2}


class Scaled(nn.Module):
    """With a width of its own, a scalar, whole numbers, and a layer that it never uses."""

    width = 16

    def __init__(self):
        super().__init__()
        self.gain, self.unused = nn.Parameter(torch.ones(())), nn.Linear(3, 3)
        self.chosen = nn.Buffer(torch.arange(0, 16, 2))

    def forward(self, tokens):
        return self.gain * (tokens + tokens.mean(1, keepdim=True))[..., self.chosen]


class Pooling(nn.Module):
    def forward(self, tokens):
        return tokens.mean(1)


class Branching(nn.Module):
    def forward(self, tokens):
        return tokens if tokens.sum() > 0 else -tokens


class Unpublished(Exception):
    """Carries the trainer out of `train`, which spares a test the seconds of compiling a graph."""


@pytest.fixture(scope="module", autouse=True)
def _small():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tisim.training.selection.ROWS", 4)
        patch.setattr("tisim.predictors.timing.MOMENTS", 2)
        yield


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    save_trace(tisim.load_trace("generated/tapping", duration="8s"), folder / "clip.parquet")
    return TrainSettings(out=folder / "model", data=folder / "clip.parquet", preset="quick", device="cpu")


@pytest.fixture(scope="module")
def corpus(settings):
    return Corpus.load(settings)


def changed(settings, **keys):
    return TrainSettings.parse(settings.model_dump(exclude_unset=True) | keys)


@pytest.fixture
def unpublished(settings, corpus, tmp_path, monkeypatch):
    def publish(trainer, *_):
        raise Unpublished(trainer)

    def trainer_after(**keys):
        with monkeypatch.context() as patch, pytest.raises(Unpublished) as caught:
            patch.setattr(run, "publish", publish)
            train(changed(settings, **{"out": tmp_path / "model"} | keys), corpus)
        return caught.value.args[0]

    return trainer_after


@pytest.fixture(scope="module")
def trained(settings, corpus):
    return train(settings, corpus)


def interrupt_at(epoch, monkeypatch, error):
    run_epoch = Trainer.run_epoch

    def interrupted(trainer):
        if len(trainer.curve) == epoch:
            monkeypatch.setattr(Trainer, "run_epoch", run_epoch)
            raise error
        run_epoch(trainer)

    monkeypatch.setattr(Trainer, "run_epoch", interrupted)


def test_an_interrupted_training_ends_where_an_unbroken_one_does(unpublished, trained, tmp_path, monkeypatch):
    interrupt_at(3, monkeypatch, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        unpublished()
    assert (tmp_path / "model" / CHECKPOINT).exists()
    with pytest.raises(tisim.InputError, match="not finished"):
        tisim.load_predictor(tmp_path / "model")
    torch.manual_seed(123)
    unpublished().result().save(tmp_path)
    assert (tmp_path / WEIGHTS).read_bytes() == (trained / WEIGHTS).read_bytes()


def test_a_trained_folder_runs_and_is_never_overwritten(settings, corpus, trained):
    result = tisim.simulate(tisim.load_trace("generated/dragging", duration="3s"), "outage", trained)
    assert result.provenance["weights_sha256"] == read_card(trained).weights_sha256
    assert train(settings, corpus) == trained
    with pytest.raises(tisim.InputError, match="another seed"):
        train(changed(settings, seed=1), corpus)
    with pytest.raises(tisim.InputError, match="another dmd"):
        train(changed(settings, dmd={"keep": 2}), corpus)
    with pytest.raises(tisim.InputError, match="already holds"):
        train(changed(settings, out=trained.parent), corpus)


@pytest.mark.parametrize("loss_falls", [False, True])
def test_fine_tuning_says_its_scores_never_ends_worse_and_knows_what_it_has_seen(
    settings, corpus, trained, tmp_path, capsys, monkeypatch, loss_falls
):
    def copy_graphs(_, folder):
        for graph in trained.glob("*.onnx"):
            (folder / graph.name).write_bytes(graph.read_bytes())

    monkeypatch.setattr("tisim.training.publish.export_graphs", copy_graphs)
    if loss_falls:  # though the forecasts get worse
        monkeypatch.setattr(Trainer, "_loss", lambda self, errors, _: 0 * errors[0].sum() - len(self.curve))
    second, other = (tisim.load_trace("generated/dragging", duration="6s", seed=seed) for seed in (0, 1))
    keys = {"out": tmp_path / "tuned", "init": str(trained), "learning_rate": 1, "weight_decay": 10} | BRIEF
    capsys.readouterr()
    tuned, first = (
        read_card(train(changed(settings, **keys), Corpus([second], settings.split))),
        read_card(trained),
    )
    assert (tuned.architecture, tuned.weights_sha256) == (first.architecture, first.weights_sha256)
    before, after, _, verdict = capsys.readouterr().out.splitlines()
    assert before.startswith("Validation before: PSNR")
    assert after == before.replace("before", "after")
    assert "initial ones" in verdict
    assert [tuned.trained_on(trace.digest) for trace in (*corpus.traces, second, other)] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "keys",
    [
        {"network": "lstm", "memory": False},
        {"network": "resnet"},
        {"predictor": "dmd", "extrapolate": False},
        {"predictor": "mixture"},
        {"predictor": "mixture", "memory": False, "optimiser": "adam"},
    ],
)
def test_every_network_learns(unpublished, keys):
    curve = unpublished(**{"predictor": "baseline", "steps": 5, "generated_share": 0} | keys).curve
    assert curve[-1]["validation_loss"] < curve[0]["validation_loss"]
    assert [epoch["learning_rate"] for epoch in curve] == [0.004, 0.004, 0.004, 0.002]


def test_a_module_of_one_s_own_trains_with_the_mode_keys(unpublished):
    dmd = {"max_modes": 6, "bandwidth": "3Hz", "keep": 2}
    trainer = unpublished(network=f"{__name__}.Scaled", dmd=dmd, examples=200, **BRIEF)
    architecture = trainer.forecaster.architecture
    assert architecture.dmd == ModeSettings(max_modes=6, bandwidth=3, keep=2)
    assert set(architecture.slots) == set(np.argsort(-np.array(trainer.shapley_db), stable=True)[:2])
    assert trainer.forecaster.network.backbone.gain != 1


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"network": "gru"}, "must be transformer, resnet, lstm or a class"),
        ({"network": "no.Such"}, "cannot import"),
        ({"network": "os.getcwd"}, "not a subclass of torch.nn.Module"),
        ({"network": "torch.nn.Linear"}, "with no arguments"),
        ({"network": f"{__name__}.Pooling"}, r"into \(2, 64\)"),
        ({"network": f"{__name__}.Branching"}, "cannot be compiled to ONNX"),
        ({"dmd": {"keep": 10}}, "dmd.keep"),
        ({"dmd": {"bandwidth": "3ms"}}, "such as 3Hz"),
        ({"set_shares": [1, 2]}, "each of the 1 sets"),
        ({"init": "ar"}, "no weights"),
    ],
)
def test_bad_keys_are_refused_and_leave_no_folder(settings, corpus, tmp_path, keys, cause):
    with pytest.raises(tisim.InputError, match=cause):
        train(changed(settings, out=tmp_path / "model", **keys), corpus)
    assert not (tmp_path / "model").exists()


def test_another_method_starts_from_the_layers_of_init(unpublished):
    shipped = tisim.load_predictor("baseline")
    tuned = unpublished(init="baseline", predictor="baseline", epochs=1, steps=1, learning_rate=1e-30)
    assert first_architecture(TrainSettings(out="", init="baseline"), shipped.card.architecture).slots == ()
    keys = {"init": "baseline", "predictor": "mixture", "epochs": 1, "steps": 1, "learning_rate": 1e-30}
    grown = unpublished(**keys, out=tuned.corpus.traces[0].name + ".mixture")
    assert grown.forecaster.architecture.method == "mixture"
    assert grown.best_loss == pytest.approx(tuned.best_loss, rel=1e-5)


def test_on_a_gpu_training_is_deterministic_and_goes_on_with_the_cpu_when_memory_runs_out(
    unpublished, gpus, monkeypatch
):
    steps, step = [], Trainer._step

    def noted(trainer, batch, masked):
        steps.append((trainer.device, torch.are_deterministic_algorithms_enabled(), batch.rows))
        return step(trainer, batch, masked)

    monkeypatch.setattr(Trainer, "_step", noted)
    monkeypatch.setattr("tisim.training.arithmetic.REPAYING_ROWS", 0)
    interrupt_at(1, monkeypatch, torch.OutOfMemoryError("CUDA out of memory"))
    unpublished(predictor="baseline", device="auto", epochs=2, steps=1)
    assert steps == [("cpu:0", True, 64), ("cpu", False, 64)]


def test_training_stops_early_when_validation_stalls(unpublished):
    keys = {"predictor": "baseline", "epochs": 50, "steps": 1, "masked_epochs": 0, "patience": 2}
    assert len(unpublished(**keys, learning_rate=1e-30).curve) == 3


def test_the_paper_preset_is_literal(settings):
    recipe = changed(settings, preset="paper").recipe("dmd")
    assert (recipe.epochs, recipe.runs, recipe.milestones, recipe.factor) == (200, 10, (80, 120, 170), 0.005)
    assert (recipe.optimiser, recipe.weight_decay) == ("adam", 0)
