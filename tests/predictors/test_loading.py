import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import tisim
from tisim import InputError, load_predictor
from tisim.predictors.base import by_channel
from tisim.predictors.config import SHIPPED
from tisim.predictors.neural.card import CARD, WEIGHTS, read_card
from tisim.predictors.neural.features import describe
from tisim.predictors.neural.nets.cuda import TorchRunner

FOLDERS = sorted(card.parent for card in SHIPPED.glob(f"*/{CARD}"))
CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))


class Zero:
    def forecast(self, history, steps):
        return np.zeros((len(history), steps, *history.shape[2:]))


class Broken(tisim.Predictor):
    def forecast(self, history, steps):
        return Zero().forecast(history, steps) + np.nan


@pytest.fixture
def trace():
    return tisim.load_trace("generated/tapping", duration="2s")


def test_any_object_with_forecast_is_a_predictor(trace):
    result = tisim.simulate(trace, "outage", Zero())
    assert (result.samples.query("source == 'forecast' and tick > 0")["pos_x"] == 0).all()
    assert result.metrics["uncovered_rate"].tolist() == [0, 0]
    assert result.metrics["predictor"].tolist() == ["Zero", "Zero"]


def test_a_forecast_that_is_not_finite_names_its_predictor(trace):
    with pytest.raises(InputError, match="Broken: its forecast holds a NaN"):
        tisim.simulate(trace, "outage", Broken())


@pytest.mark.parametrize("hook", ["open", "remember", "fit", "predict", "predict_near"])
def test_an_error_in_any_hook_names_its_predictor(trace, hook):
    class Faulty(tisim.Predictor):
        memory, update_interval, near_horizon, forecast = 10, 100, 2, Zero.forecast

        def predict_near(self, windows, fits):
            return self.forecast(windows, 2)

    setattr(Faulty, hook, lambda *_: 1 / 0)
    with pytest.raises(InputError, match=r"^predictor Faulty: ZeroDivisionError: .*test_loading.py, line"):
        tisim.simulate(trace, "outage", Faulty)


def test_what_a_predictor_declares_decides_how_it_is_run(trace):
    class Mirror(tisim.Predictor):
        reads_own_side = True

        def mediate(self, arrived, local):
            return local

    result = tisim.simulate(trace, "outage", Mirror(), mode="closed_loop")
    filled = result.samples.query("stream == 'robot' and source == 'forecast'")["tick"].to_numpy()
    assert len(filled) >= 199
    np.testing.assert_array_equal(result.rendered("robot")[filled], result.trace.signals["human"][filled])
    with pytest.raises(InputError, match="Mirror: needs mode=closed_loop"):
        tisim.simulate(trace, "outage", Mirror())


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("dmd_svm", {}, "one of ar, baseline"),
        ("ar", {"ordre": 3}, "did you mean 'order'"),
        ("hold", {"order": 3}, "order"),
        ("dmd", {"network": "gru"}, "predictor.network"),
        ("dmd", {"network": "lstm", "extrapolate": False}, "tisim train"),
        ("dmd", {"weights": str(SHIPPED / "mixture")}, "trained with mixture"),
        ("dmd", {"update_interval": 0}, "predictor.update_interval"),
        ("ar", {"compute_time": 3}, "predictor.compute_time"),
        ("ar", {"stream": "operator"}, "human or robot"),
        ({"_target_": "no.Such"}, {}, "cannot import"),
    ],
)
def test_bad_choices_are_refused(name, options, cause):
    with pytest.raises(InputError, match=cause):
        load_predictor(name, **options)


def test_a_measured_compute_time_is_the_same_for_both_streams():
    times = {
        load_predictor("linear", stream, compute_time="measured").compute_time
        for stream in ("human", "robot")
    }
    assert len(times) == 1
    assert times.pop() > 0


def test_damaged_weights_and_later_formats_are_refused(tmp_path):
    folder = shutil.copytree(SHIPPED / "dmd_smv_transformer", tmp_path / "mine")
    assert load_predictor(folder).name == "mine"
    (folder / WEIGHTS).write_bytes(b"half a file")
    with pytest.raises(InputError, match="damaged"):
        load_predictor(folder)
    (folder / CARD).write_text(json.dumps(json.loads((folder / CARD).read_text()) | {"format": 3}))
    with pytest.raises(InputError, match="upgrade"):
        load_predictor(folder)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("copies", [1, 4])
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_compiled_graph_agrees_with_torch(folder, copies, device):
    predictor = load_predictor(folder, device="cpu")
    window = tisim.load_trace("generated/tapping", duration="3s").signals["robot"][None, -1024:]
    inputs, _ = describe(by_channel(window.repeat(copies, 0)), [predictor.fit(window[0])] * copies)
    in_torch = TorchRunner(folder, predictor.card.architecture, device)(inputs)
    np.testing.assert_allclose(predictor.run(inputs), in_torch, atol=1e-4)


@pytest.mark.parametrize("network", ["transformer", "resnet", "lstm"])
def test_the_three_methods_are_trained_alike_and_smv_halves_the_flops(network):
    baseline, dmd, smv = (read_card(SHIPPED / f"{name}_{network}") for name in ("baseline", "dmd", "dmd_smv"))
    for key in ("recipe", "data", "seed"):
        assert baseline.training[key] == dmd.training[key] == smv.training[key]
    assert smv.flops <= dmd.flops / 2
    assert set(smv.architecture.slots) == set(np.argsort(smv.shapley_db)[-len(smv.architecture.slots) :])


def test_the_shipped_weights_are_small():
    assert sum(file.stat().st_size for file in SHIPPED.rglob("*")) < 20e6


class Mean:
    """Careless: it averages over every axis that is not a channel's, and remembers what it saw."""

    def __init__(self):
        self.total = 0

    def forecast(self, history, steps):
        self.total += history.reshape(-1, *history.shape[-2:]).mean(axis=0)
        return Zero().forecast(history, steps) + self.total


def test_a_careless_class_sees_neither_the_future_nor_the_other_stream_nor_an_earlier_run(trace):
    predictor, (human, robot) = Mean(), trace.signals.values()
    changed = replace(
        trace, signals={"human": -human, "robot": np.concatenate([robot[:1000], -robot[1000:]])}
    )
    a, b = (tisim.simulate(each, "lossy", predictor).rendered("robot")[:1000] for each in (trace, changed))
    np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize(("key", "value"), [("window", None), ("horizon", -1), ("compute_time", 0.002)])
def test_a_class_with_an_impossible_attribute_is_refused(key, value):
    with pytest.raises(InputError, match=f"predictor.{key}"):
        load_predictor(type("Odd", (Zero,), {key: value})())


def test_the_three_methods_with_memory_start_from_one_trunk_and_are_finished_alike():
    baseline, dmd, smv = (read_card(SHIPPED / name) for name in ("baseline", "dmd", "dmd_smv"))
    for key in ("fine_tuned_from", "recipe", "data", "seed"):
        assert baseline.training[key] == dmd.training[key] == smv.training[key]
    assert smv.flops < dmd.flops
    assert smv.architecture.slots == (np.argmax(smv.shapley_db),)
