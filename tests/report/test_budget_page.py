import numpy as np
import pandas as pd
import pytest


def test_the_command_writes_the_limits_and_a_page(simulated, capsys):
    limits = "budget.loss.max=2% budget.delay.target=99"
    folder = simulated(f"predictor=linear duration=3s seeds=2 {limits}", command="budget")
    table, printed = pd.read_csv(folder / "budget.csv"), capsys.readouterr().out
    assert table["predictor"].tolist() == ["hold", "linear"] * 3
    assert table["verdict"][::2].tolist() == ["found", "beyond the range searched", "none tolerated"]
    page = (folder / "report.html").read_text("utf-8")
    for text in (page, printed):
        assert f"{table['limit'][1]:g} ms" in text and "generated trace" in text
        assert "No one-way delay in the range searched gives all-tick PSNR at least 99 dB." in text
        assert "the highest loss is 2% or more for every predictor" in text
    assert {path.name for path in folder.glob("figures/*.pdf")} == {"budget.pdf", "budget_curves.pdf"}


def test_the_playout_buffer_for_a_link_is_one_command(simulated, capsys):
    folder = simulated("predictor=hold scenario=jittery duration=2s budget.search=deadline", command="budget")
    row, printed = pd.read_csv(folder / "budget.csv").iloc[0], capsys.readouterr().out
    assert f"is {row['best']:g} ms ({row['best_psnr_now_db']:.1f} dB) with hold" in printed
    assert f"the shortest deadline is {row['limit']:g} ms" in printed
    assert (folder / "figures/budget_deadline.png").exists()


def test_a_launcher_gives_the_same_limits(simulated):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    line = "predictor=linear duration=1s seeds=2 budget.search=outage budget.resolution=50% plots=false"
    here, there = (
        simulated(f"{line} {key}", "budget") for key in ("", "hydra/launcher=joblib hydra.launcher.n_jobs=1")
    )
    assert (here / "budget.csv").read_text() == (there / "budget.csv").read_text()


def test_a_constant_trace_has_no_limit(simulated, tmp_path):
    columns = dict.fromkeys(["human_pos_x", "human_vel_x", "robot_force_x"], 0)
    pd.DataFrame({"time_ms": np.arange(1000)} | columns).to_csv(tmp_path / "flat.csv", index=False)
    folder = simulated(f"trace={tmp_path}/flat.csv predictor=hold budget.search=delay", command="budget")
    assert "unknown, since psnr_all_db cannot be measured" in (folder / "report.html").read_text("utf-8")


def test_a_rate_too_small_for_the_run_is_pointed_out(simulated, capsys):
    simulated(
        "predictor=hold duration=1s seeds=2 plots=false budget.search=loss budget.target=1e-5", "budget"
    )
    assert (
        "2,000 ticks are too few to confirm perceptible_miss_rate at most 0.001%" in capsys.readouterr().out
    )
