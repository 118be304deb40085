import numpy as np
import pandas as pd


def test_the_command_writes_the_limits_and_a_page(simulated, capsys):
    limits = "budget.loss.max=2% budget.delay.target=99"
    folder = simulated(f"predictor=linear duration=3s seeds=2 {limits}", command="budget")
    table, printed = pd.read_csv(folder / "budget.csv"), capsys.readouterr().out
    assert table["predictor"].tolist() == ["hold", "linear"] * 3
    assert table["verdict"][::2].tolist() == ["found", "beyond the range searched", "none tolerated"]
    page = (folder / "report.html").read_text("utf-8")
    for text in (page, printed):
        assert f"{table['limit'][1]:g} ms" in text and "generated trace" in text
        assert "none tolerated" in text and "beyond the range searched (2%)" in text
    assert {path.name for path in folder.glob("figures/*.pdf")} == {"budget.pdf", "budget_curves.pdf"}


def test_a_constant_trace_has_no_limit(simulated, tmp_path):
    columns = dict.fromkeys(["human_pos_x", "human_vel_x", "robot_force_x"], 0)
    pd.DataFrame({"time_ms": np.arange(1000)} | columns).to_csv(tmp_path / "flat.csv", index=False)
    folder = simulated(f"trace={tmp_path}/flat.csv predictor=hold budget.search=delay", command="budget")
    assert "metric always empty, for every predictor" in (folder / "report.html").read_text("utf-8")


def test_a_rate_too_small_for_the_run_is_pointed_out(simulated, capsys):
    simulated(
        "predictor=hold duration=1s seeds=2 plots=false budget.search=loss budget.target=1e-5", "budget"
    )
    assert "2,000 ticks are too few to confirm perceptible misses at most 0.001%" in capsys.readouterr().out
