"""The paper's tables and figures, from scores and times whose answers are known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.paper import cost, figures, tables
from tisim.paper.candidates import METHODS, RANKED, paper_candidates, ranked_candidates
from tisim.paper.claims import claims_table, cost_claims, modes_sentence, quality_claims
from tisim.paper.pairing import Pairing
from tisim.paper.settings import EvaluateSettings
from tisim.paper.sliding import LENGTHS, ClipScorer
from tisim.report.document import Document
from tisim.report.figure_settings import FigureSettings
from tisim.simulation.offline import clips_of

SIDES = {"human": 0, "robot": 1}


@pytest.fixture
def scores():
    """The robot's side is a point under the human's, and a second run 0.2 over the first. Hold is at 99."""
    candidates = [(RANKED, "hold", 0), *product(["lstm"], METHODS, [0, 1])]
    keys = [(*each, side, length) for each, side, length in product(candidates, SIDES, LENGTHS)]
    table = pd.DataFrame(keys, columns=["group", "predictor", "run", "stream", "length"])
    is_hold = table["predictor"] == "hold"
    level = 99.5 - 0.5 * is_hold - table["stream"].map(SIDES) + 0.2 * table["run"]
    return table.assign(accuracy=level, psnr_db=np.where(is_hold, 10, 28), pos_x=level, force_z=level - 10)


@pytest.fixture
def costs():
    """A forecast takes 1 ms with dmd_smv on the human's side, and an update 2 ms."""
    factors = {"baseline": 0.5, "dmd": 4, "dmd_smv": 1, "all": 1, "pos": 1, "vel": 2, "force": 3}
    keys = product(["lstm"], METHODS, SIDES, ["all", "pos", "vel", "force"])
    index = pd.MultiIndex.from_tuples(keys, names=["group", "predictor", "stream", "quantity"])
    times = [factors[name] * factors[quantity] + SIDES[side] for _, name, side, quantity in index]
    return pd.DataFrame({"update_ms": 2.0, "forecast_ms": times, "flops": 1e6}, index)


class Tables(Document):
    def table(self, name, caption, frame, shown=None, best=None):
        setattr(self, name.split()[0].split("_")[0], frame if shown is None else shown)


def test_a_claim_that_hold_reaches_too_is_not_called_reached(scores):
    slides = pd.DataFrame({"stream": list(SIDES), "accuracy": 99.0})
    claims = claims_table(quality_claims(scores, {40: slides, 100: slides}, "lstm"))
    reached = claims.set_index("claim")["reached"]
    assert reached["Accuracy of DMD+SMV at W=1, human"] == "says nothing: hold reaches it too"
    assert reached["Accuracy of DMD+SMV at W=1, robot"] == "yes"
    assert reached["PSNR of DMD+SMV at W=1, human"] == "no"


@pytest.mark.parametrize(
    ("gain", "verdict"),
    [
        ((0.8, 0.3), "The paper's modes help:"),
        ((0.8, 0.9), "leave open"),
        ((0.8, np.nan), "leave open"),
        ((0.3, 0.4), "leave open"),
        ((0.1, 0.3), "no gain worth having"),
    ],
)
def test_whether_the_modes_help_is_decided_by_the_interval(gain, verdict):
    assert verdict in modes_sentence({"mine": gain}, "lstm")


def test_the_gain_of_the_modes_allows_for_the_spread_of_training_runs():
    (clip, *_) = clips_of([tisim.load_trace("generated/tapping", duration="5s")], 12)
    errors = np.ones((len(clip.starts), len(LENGTHS)))
    runs = [([errors / 10 ** (gain / 10)], [errors]) for gain in (1, 2, 3)]
    assert Pairing([clip]).overall(runs[:1]) == pytest.approx((1, 0))
    assert Pairing([clip]).overall(runs) == pytest.approx((2, 4.303 / 3**0.5), abs=1e-3)


def test_fig_3_has_accuracy_and_time_by_w_for_each_side(scores, costs):
    figure = figures.accuracy_and_time(FigureSettings(), "mine", scores, costs).figure
    curves = {
        axes.get_ylabel(): line.get_ydata()
        for axes in figure.axes
        for line in axes.lines
        if line.get_label() == "dmd_smv"
    }
    assert curves == {
        "Human\nAccuracy (%)": pytest.approx([99.6] * 6),
        "Robot\nAccuracy (%)": pytest.approx([98.6] * 6),
        "Human\nCPU time (ms)": pytest.approx([1 + length / 50 for length in LENGTHS]),
        "Robot\nCPU time (ms)": pytest.approx([2 + length / 50 for length in LENGTHS]),
    }


def test_table_1_has_each_axis_and_side_with_the_deviation_over_runs(scores):
    tables.by_channel(page := Tables(""), "mine", scores)
    assert page.table1[["W", "channel"]].to_numpy().tolist() == [
        [length, channel] for length in (1, 5) for channel in ("Position x", "Force z")
    ]
    row = page.table1.iloc[1]
    assert [row["hold, human"], row["dmd, human"], row["dmd, robot"]] == [
        "89.00",
        "89.60 ± 0.14",
        "88.60 ± 0.14",
    ]


def test_each_channel_is_scored_over_its_own_range_and_a_constant_one_not_at_all(tmp_path):
    ticks = np.arange(3001.0)
    signal = np.zeros((len(ticks), 3, 3))
    signal[:, 0, 0], signal[:, 0, 1] = ticks, np.minimum(ticks, 500)
    scorer = ClipScorer(clips_of([tisim.Trace("ramp", 1000, {"human": signal, "robot": signal})], 5), "cpu")
    row = scorer(ranked_candidates(EvaluateSettings(out=tmp_path))[0]).by_length.iloc[0]
    assert [row["pos_x"], row["pos_y"]] == pytest.approx([100 - 100 / 3000, 100], abs=1e-4)
    assert "pos_z" not in row


def test_tables_2_and_3_give_speed_ups_by_side_and_times_by_quantity(costs):
    tables.cost_tables(page := Tables(""), costs)
    assert page.table2.iloc[0, 1:].to_dict() == pytest.approx(
        {
            "over dmd, human": 2,
            "over dmd, robot": 7 / 4,
            "over baseline, human": 5 / 6,
            "over baseline, robot": 7 / 8,
        }
    )
    assert page.table3.iloc[0, 1:].tolist() == pytest.approx(
        [6.5, 10.5, 14.5, 10.5, 3.5, 4.5, 5.5, 4.5, 400 / 7]
    )
    claims = {claim.claim: claim.measured for claim in cost_claims(costs.xs(("lstm", "all"), level=(0, 3)))}
    assert claims["Speed-up of DMD+SMV over dmd, robot"] == "1.75 times"


def test_a_quantity_is_timed_on_a_stream_that_has_no_other(tmp_path, monkeypatch):
    settings = EvaluateSettings(out=tmp_path, networks=["lstm"], runs=1)
    dmd = next(each for each in paper_candidates(settings, None) if each.name == "dmd")
    seen = []

    def stage_times(predictor, allowance):
        monkeypatch.setattr(predictor, "fit", lambda window, fit=predictor.fit: note(window) or fit(window))
        seen.append(None)
        return measure(predictor, allowance=1)

    def note(window):
        seen[-1] = window.any(axis=(0, 2)).tolist()

    measure = cost.stage_times
    monkeypatch.setattr(cost, "stage_times", stage_times)
    cost.costs([dmd], "cpu")
    assert seen == 2 * [[True] * 3, *np.eye(3, dtype=bool).tolist()]
