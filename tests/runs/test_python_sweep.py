from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.cli.main import execute


class Faded:
    def __init__(self, keep):
        self.keep = keep

    def forecast(self, history, steps):
        if self.keep is None:
            raise RuntimeError("out of order")
        return history[..., -1:, :, :] * self.keep ** np.arange(1, steps + 1)[:, None, None]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_sweep_equals_the_command_and_either_resumes_the_other():
    keys = {"predictor": ["hold", "linear"], "scenario.link.loss": ["1%", "5%"], "seeds": 2, "duration": "1s"}
    results = tisim.sweep(keys)
    line = ["run", "-m", "predictor=hold,linear", "scenario.link.loss=1%,5%"]
    line += ["seeds=2", "duration=1s", "plots=false"]
    assert execute([*line, "out=typed"]) == execute([*line, f"out={results.folder}"]) == 0
    assert results.swept == ["predictor", "scenario.link.loss"] and len(results.metrics) == 16
    pd.testing.assert_frame_equal(results.metrics, tisim.read_results("typed").metrics)


def test_objects_get_labels_of_their_own_and_the_scores_of_simulate():
    trace, scenario = tisim.load_trace("generated/tapping", duration="1s"), tisim.load_scenario("bursty")
    own = [Faded(1.0), Faded(0.5), {"_target_": Faded, "keep": 0.5, "name": "built"}]
    rows = tisim.sweep(trace=trace, scenario=scenario, predictor=["hold", *own]).metrics
    scores = {name: list(group) for name, group in rows.groupby("predictor", sort=False)["psnr_db"]}
    assert list(scores) == ["hold", "Faded", "Faded 2", "built"] and set(rows["scenario"]) == {"bursty"}
    assert scores["Faded 2"] == scores["built"] != scores["Faded"]
    assert scores["built"] == pytest.approx(list(tisim.simulate(trace, scenario, own[1]).metrics["psnr_db"]))


def test_results_of_an_object_are_never_taken_for_those_of_another():
    tisim.sweep(predictor=Faded(1.0), duration="1s", out="out")
    with pytest.raises(tisim.InputError, match="given as an object"):
        tisim.sweep(predictor=Faded(0.5), duration="1s", out="out")


def test_values_may_be_nested_or_come_from_numpy_and_a_list_of_outages_is_one_value():
    link = {"loss": np.linspace(0.1, 0.3, 3), "outages": [{"start": "10ms", "duration": "5ms"}] * 2}
    results = tisim.sweep({"scenario": {"link": link}}, seed=range(2), predictor="hold", duration="100ms")
    assert results.swept == ["scenario.link.loss", "seed"]
    assert list(results.metrics["scenario.link.loss"].unique()) == ["0.1", "0.2", "0.3"]


def test_a_failed_job_is_a_warning():
    with pytest.warns(UserWarning, match="predictor=Faded failed: .*RuntimeError: out of order"):
        results = tisim.sweep(predictor=["hold", Faded(None)], duration="1s")
    assert list(results.jobs["status"]) == ["done", "failed"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"sedes": 2}, "did you mean 'seeds'"),
        ({"scenario.link.los": ["1%"]}, "did you mean 'loss'"),
        ({"predictor": []}, "empty"),
        ({"predictor": [Faded]}, "Faded: missing a required argument"),
        ({"predictor": Faded(1), "predictor.keep": [1, 2]}, "not a key of Faded"),
        ({"seed": range(10**12)}, "limit of 20,000"),
        ({"trace": 3}, "trace: expected"),
        ({"scenario": None}, "scenario: expected"),
        (["predictor=hold"], "takes a mapping"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(keys, cause):
    with pytest.raises(tisim.InputError, match=cause):
        tisim.sweep(keys)
    assert not list(Path().iterdir())
