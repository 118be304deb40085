import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import stats

import tisim
from benchmarks import accuracy
from tisim.cli.main import execute
from tisim.paper.candidates import ranked_candidates
from tisim.paper.lookahead import whole_recording_modes
from tisim.paper.pairing import Pairing
from tisim.paper.run import evaluate
from tisim.paper.settings import EvaluateSettings
from tisim.paper.sliding import ClipScorer
from tisim.report.drawing.export import DPI
from tisim.simulation.offline import clips_of

MINE = """
class Line:
    def forecast(self, history, steps):
        slope = history[:, -1:] - history[:, -2:-1]
        return history[:, -1:] + slope * np.arange(1, steps + 1)[:, None, None]
"""


def ramp(samples=3001):
    signal = np.repeat(np.arange(float(samples))[:, None, None], 3, axis=1)
    return tisim.Trace("ramp", 1000, {"human": signal, "robot": signal})


def test_the_papers_views_of_a_held_ramp(tmp_path):
    scorer = ClipScorer(clips_of([ramp()], 5), "cpu")
    hold = ranked_candidates(EvaluateSettings(out=tmp_path))[0]
    scores = scorer(hold)
    rows = scores.by_length.query("stream == 'human'")

    def ticks_off(accuracies):
        return (100 - np.array(accuracies)) / 100 * scorer.clips[0].scorer.ranges[0, 0]

    assert ticks_off(rows["accuracy"]) == pytest.approx([1, 3, 5.5, 13, 25.5, 50.5])
    assert ticks_off(rows["force_x"].dropna()) == pytest.approx([1, 3])
    assert ticks_off(scorer.returning(hold, 100)["accuracy"]) == pytest.approx([3] * 40)
    assert ticks_off(scores.through_outage.query("stream == 'robot'")["accuracy"]) == pytest.approx(
        3 + 5 * np.arange(20)
    )


def test_over_enough_recordings_the_interval_is_students_on_their_differences():
    clips = clips_of([ramp() for _ in range(6)])
    gains = np.random.default_rng(0).normal(2, 1, (6, 2))
    theirs = [np.full((len(clip.starts), 1), 0.01) for clip in clips]
    ours = [squares / 10 ** (gain / 10) for squares, gain in zip(theirs, gains.ravel(), strict=True)]
    difference, margin = Pairing(clips).difference(ours, theirs)
    expected = stats.ttest_1samp(gains.mean(axis=1), 0).confidence_interval()
    assert [*(difference - margin), *(difference + margin)] == pytest.approx(list(expected))


@pytest.mark.parametrize(("samples", "units"), [(3000, 1), (5000, 3), (60_000, 3)])
def test_one_recording_is_cut_into_stretches_if_it_is_long_enough(samples, units):
    clips = clips_of([ramp(samples)])
    squares = [np.linspace(0.01, 0.02, len(clip.starts))[:, None] for clip in clips]
    pairing = Pairing(clips)
    _, margin = pairing.difference(squares, [own**2 for own in squares])
    assert (pairing.units, bool(margin[0] > 0)) == (units, units > 1)


def test_whole_recording_modes_do_see_the_future():
    signal = tisim.load_trace("generated/tapping", duration="3s").signals["robot"]
    changed = np.concatenate([signal[:2001], signal[:999]])
    a, b = (whole_recording_modes(x, np.array([2000])) for x in (signal, changed))
    assert not np.allclose(a, b)


def test_a_users_class_is_ranked_against_mixture_on_a_one_sided_log_of_seven_joints(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_lines.py").write_text("import numpy as np\n" + MINE)
    signal, axes = ramp(5000).signals["robot"] * np.arange(1, 8), tuple("1234567")
    absent = frozenset(f"human_{name}_{axis}" for name in ("pos", "vel", "force") for axis in axes)
    arm = tisim.Trace("arm", 1000, {"human": 0 * signal, "robot": signal}, axes=axes, absent=absent)
    monkeypatch.setattr("tisim.paper.run.load_traces", lambda *_, **__: [arm])
    keys = ["predictor=my_lines.Line,linear", "trace=arm.csv", "periods=10", "out=out"]
    assert execute(["evaluate", *keys, "figure.width=column", "figure.panels=psnr_gain_db"]) == 0
    assert imread("out/figures/ranking_arm_csv.png").shape[1] == 3.5 * DPI
    table = pd.read_csv("out/tables/ranking_arm_csv.csv").query("length == 100").set_index("predictor")
    assert list(table.index) == ["hold", "ar", "mixture", "Line", "linear"]
    assert table.at["Line", "psnr_db"] == 100
    assert table.at["Line", "difference_db"] == pytest.approx(100 - table.at["mixture", "psnr_db"])
    assert table["margin_db"].notna().all()
    assert set(pd.read_csv("out/scores.csv")["stream"]) == {"robot"}
    said = capsys.readouterr().out
    assert "Line and linear tie for the best PSNR" in said
    assert "ahead of mixture" in said
    assert "Fig. 3" not in (tmp_path / "out/report.html").read_text()


def test_evaluate_writes_every_figure_and_table_of_the_paper(tmp_path):
    keys = {"networks": ["transformer"], "duration": "4s", "periods": 4, "preset": "quick", "runs": 2}
    page = evaluate(EvaluateSettings(out=tmp_path, retrain=False, **keys)).read_text()
    for label in [
        *(f"Fig. {number}" for number in range(2, 7)),
        "Table I:",
        "Table II:",
        "Table III",
        "Table IV",
    ]:
        assert label in page
    for words in (
        "not causal",
        "quoted from the paper",
        "generated/tap_and_hold",
        "transformer 2",
        "mixture",
    ):
        assert words in page
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert set(scores["group"]) == {"ranked", "transformer", "plain transformer"}
    assert set(scores["length"]) == {1, 5, 10, 25, 50, 100}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"predictor": ["mixtur"]}, "mixture"),
        ({"predictor": ["model_mediated"]}, "closed_loop"),
        ({"reference": "kalman"}, "not one of hold, ar"),
        ({"figure": {"font": "No Such Font"}}, "figure.font"),
        ({"duration": "300ms"}, "too short"),
    ],
)
def test_what_cannot_be_scored_is_refused_and_leaves_nothing(tmp_path, keys, cause):
    with pytest.raises(tisim.InputError, match=cause):
        evaluate(EvaluateSettings(out=tmp_path / "out", **keys))
    assert not list(tmp_path.iterdir())


def test_training_clips_are_not_scored(tmp_path):
    tisim.save_trace(tisim.load_trace("generated/tapping", duration="4s"), clip := tmp_path / "clip.csv")
    with pytest.raises(tisim.InputError, match="also among the training data"):
        evaluate(EvaluateSettings(out=tmp_path / "out", data=str(clip), trace=[str(clip)]))


def test_a_predictor_is_marked_and_not_ranked_on_what_it_learned_from(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        "tisim.paper.candidates.Candidate.trained_on", lambda candidate, _: candidate.name == "mixture"
    )
    keys = {"predictor": ["linear"], "trace": ["generated/tapping"], "duration": "3s"}
    page = evaluate(EvaluateSettings(out=tmp_path, **keys)).read_text()
    said = capsys.readouterr().out
    assert "ar has the best" in said
    assert "mixture learned from" in said
    assert "mixture (trained on it)" in page


def test_the_accuracy_benchmark_skips_its_peer_by_name(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "chronos", None)
    tisim.save_trace(ramp(), tmp_path / "clip.csv")
    accuracy.main([str(tmp_path / "clip.csv"), "linear", "chronos-2"])
    said = capsys.readouterr().out
    assert "linear  100.0  100.0  100.0" in said
    assert "Skipped chronos-2" in said
