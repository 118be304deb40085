"""A report on a stored study follows the keys that it was run with, and a merge compares like with like."""

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.cli.main import execute
from tisim.report.figure_settings import FigureSettings
from tisim.report.page import write_report
from tisim.report.summary import Summary

COPIES = "scenario.transport.redundancy"
QUICK = {"scenario": "lossy", "duration": "1s", "predictor": "hold", "plots": False}


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    figure = {"labels": {1: "Once"}, "width": "8.5cm", "formats": []}
    out = tmp_path_factory.mktemp("copies") / "out"
    return tisim.sweep(QUICK | {COPIES: [1, 2]}, compare=COPIES, reference=2, figure=figure, out=out)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(
        "tisim.report.page.sections", lambda *_: {"Inside the gaps": {"error_by_age": lambda: None}}
    )


def test_the_keys_of_the_run_hold_unless_others_are_given(copies, no_figures, capsys):
    assert execute(["report", str(copies.folder)]) == 0
    assert "Results by redundancy" in capsys.readouterr().out
    assert set(pd.read_csv(copies.folder / "tables/differences.csv")["reference"]) == {2}
    assert (Summary(copies).reference, Summary(copies, 1).reference) == ("2", "1")
    figure = Summary(copies).figure(FigureSettings.parse({"labels": {2: "Twice"}}))
    assert (figure.labels, figure.width) == ({"1": "Once", "2": "Twice"}, pytest.approx(8.5 / 2.54, 1e-3))
    other = Summary(copies, compare="predictor")
    assert (other.reference, other.figure(FigureSettings()).labels) == ("hold", {})


def test_merged_results_are_written_only_into_a_folder_of_their_own(copies, no_figures, tmp_path):
    merged = tisim.read_results([copies.folder, copies.folder])
    with pytest.raises(tisim.InputError, match="out: merged results have no folder"):
        write_report(merged)
    assert write_report(merged, out=tmp_path / "both") == tmp_path / "both/report.html"
    assert Summary(tisim.read_results(tmp_path / "both")).compare == COPIES


def test_a_wrong_trace_is_refused_before_the_work(tmp_path):
    traces = ["generated/tapping", "generated/dragging"]
    with pytest.raises(tisim.InputError, match="'zz' is not one of the values of trace: generated/tapping"):
        tisim.sweep(QUICK, trace=traces, compare="trace", reference="zz", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_means_and_gains_stand_on_the_same_seeds(made_up):
    scores = {"1%": {"hold": [20] * 3, "ar": [23] * 3 + [5] * 3}, "5%": {"hold": [9] * 6, "ar": [10] * 6}}
    results = made_up(scores, key="scenario.link.loss")
    means = results.estimates().query("metric == 'psnr_db' and stream == 'human'")["mean"]
    np.testing.assert_allclose(means, [20, 23, 9, 10])
    assert "3 to 6 seeds" in results.latex() and "Of ar, 3 seeds had to be left out" in repr(results)


def test_values_without_a_seed_in_common_keep_their_own(tmp_path):
    for seed, name in enumerate(["hold", "linear"]):
        tisim.sweep(QUICK | {"predictor": name}, seed=seed, seeds=1, out=tmp_path / name)
    text = repr(tisim.read_results([tmp_path / "hold", tmp_path / "linear"]))
    assert "Nothing is ranked" in text and "different seeds" in text and "left out" not in text


def test_only_the_signs_that_are_shown_are_explained(made_up):
    hidden = {"psnr_db": [20] * 9, "delay_mean_ms": np.arange(9.0) + 20}
    assert "±" not in repr(made_up({"hold": hidden}))
    assert "± is a 95% interval over 40 seeds." in repr(made_up({"hold": np.linspace(19, 21, 40)}))
