import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.paper.lookahead import whole_recording_modes
from tisim.paper.modes import plot_modes
from tisim.paper.run import evaluate
from tisim.paper.settings import DecomposeSettings, EvaluateSettings
from tisim.paper.sliding import clips_of, score
from tisim.traces.save import save_trace


def test_sliding_scores_of_a_held_ramp():
    signal = np.repeat(np.arange(3001.0)[:, None, None], 3, axis=1)
    clips = clips_of([tisim.Trace("ramp", 1000, {"human": signal, "robot": signal})], 5)
    rows = score(tisim.load_predictor("hold"), clips).query("stream == 'human'").set_index("view")
    ticks_off = (100 - rows["accuracy"]) / 100 * 3000
    assert ticks_off["window"].tolist() == pytest.approx([1, 3, 5.5, 13, 25.5, 50.5])
    assert ticks_off["returning"].tolist() == pytest.approx([3] * 20)
    assert ticks_off["outage"].tolist() == pytest.approx(3 + 5 * np.arange(20))


def test_whole_recording_modes_do_see_the_future():
    signal = tisim.load_trace("generated/tapping", duration="3s").signals["robot"]
    changed = np.concatenate([signal[:2001], signal[:999]])
    a, b = (whole_recording_modes(x, np.array([2000])) for x in (signal, changed))
    assert not np.allclose(a, b)


def test_evaluate_writes_every_figure_and_table(tmp_path):
    keys = {
        "networks": ["transformer"],
        "duration": "4s",
        "periods": 4,
        "preset": "quick",
        "retrain": False,
        "runs": 2,
    }
    page = evaluate(EvaluateSettings(out=tmp_path, **keys)).read_text()
    for label in (
        "Fig. 2",
        "Fig. 3",
        "Fig. 4",
        "Fig. 5",
        "Fig. 6",
        "Table I:",
        "Table II:",
        "Table III",
        "Table IV",
    ):
        assert label in page
    for words in ("not causal", "quoted from the paper", "generated/tap_and_hold", "transformer 2"):
        assert words in page
    psnr = pd.read_csv(next(tmp_path.glob("tables/psnr_*.csv")))
    assert set(psnr["group"]) == {"reference", "transformer", "plain transformer"}
    assert set(psnr["window"]) == {1, 5, 10, 25, 50, 100}


def test_training_clips_are_not_scored(tmp_path):
    save_trace(tisim.load_trace("generated/tapping", duration="4s"), clip := tmp_path / "clip.csv")
    with pytest.raises(tisim.InputError, match="also among the training data"):
        evaluate(EvaluateSettings(out=tmp_path / "out", data=str(clip), trace=[str(clip)]))


def test_decompose_lists_the_modes_of_a_trace(tmp_path):
    t = np.arange(1000) / 1000
    signal = np.repeat((np.cos(2 * np.pi * 3 * t) + np.cos(2 * np.pi * 40 * t) / 3)[:, None, None], 3, axis=1)
    save_trace(tisim.Trace("tones", 1000, {"human": signal, "robot": signal}), tmp_path / "tones.csv")
    plot_modes(DecomposeSettings(out=tmp_path / "out", trace=str(tmp_path / "tones.csv"), channel="force_x"))
    modes = pd.read_csv(tmp_path / "out/tables/modes_robot_force_x.csv")
    assert modes["frequency (Hz)"].tolist() == pytest.approx([3, 40], abs=0.5)
    assert len(pd.read_csv(tmp_path / "out/tables/shapley.csv")) == 9
