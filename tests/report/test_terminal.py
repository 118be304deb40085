import subprocess
import sys
from types import SimpleNamespace

import pytest

import tisim
from tisim.metrics.catalog import METRICS
from tisim.report.cells import cell, cells
from tisim.report.summary import Summary


@pytest.fixture
def printed(monkeypatch):
    def call(results, width=80):
        monkeypatch.setenv("COLUMNS", str(width))
        return repr(results)

    return call


def rows(text):
    return [line for line in text.splitlines() if line.startswith(("human ", "robot "))]


def test_both_sides_fit_in_80_columns(made_up, printed):
    scores = {
        "psnr_db": [20.0] * 40,
        "perceptible_miss_rate": [0.054, 0.056] * 20,
        "uncovered_rate": 0.0,
        "loss_rate": 0.1,
    }
    lines = rows(printed(made_up({"model_mediated": scores})))
    assert [line.split()[:7] for line in lines] == [
        [side, "model_mediated", "20.0", "99.00", "10", "5.5", "±"] for side in ("human", "robot")
    ]
    assert max(map(len, lines)) <= 80


def test_a_narrow_terminal_drops_further_columns_but_cuts_no_number(made_up, printed):
    lines = rows(printed(made_up({"x" * 60: [23.44]}), width=30))
    assert lines[0].split() == ["human", "x" * 60, "23.4", "99.00", "10"]


def test_a_generated_trace_is_called_generated(made_up, printed):
    results = made_up({"hold": {"psnr_db": [20.0], "generated": True, "trace": "generated/tapping"}})
    assert "generated trace tapping" in printed(results)


def test_a_zero_rate_is_shown_with_its_bound(made_up, printed):
    assert "0 (<0.01)" in rows(printed(made_up({"hold": {"psnr_db": [None], "deadline_miss_rate": 0.0}})))[0]


def test_conditions_come_in_order_of_value(made_up, printed):
    text = printed(made_up({"100ms": {"hold": [1]}, "20ms": {"hold": [2]}}, key="scenario.link.delay"))
    assert text.index("one-way delay 20 ms") < text.index(" 2.0 ") < text.index("one-way delay 100 ms")


def test_unequal_terms_are_stated(made_up, printed):
    plain = {"psnr_db": [20.0], "compute_time_ms": 0.0, "uses_later_samples": False}
    assert "ompute time" not in printed(made_up({"hold": plain, "ar": plain}))
    text = printed(
        made_up({"hold": plain, "ar": plain | {"compute_time_ms": 0.7, "uses_later_samples": True}})
    )
    assert "is 0 ms for hold and 0.7 ms for ar." in text and "were used by ar only." in text


def test_format_1_is_marked(made_up, printed):
    assert "format 1, and scored by its own definition" in printed(made_up({"hold": [20]}, format=1))


def test_names_are_not_markup(made_up, printed):
    text = printed(made_up({"[/bold]:smile:": {"psnr_db": [1.0], "trace": "[red]a\x1b[2Jb"}}))
    assert "[/bold]:smile:" in text and "[red]a [2Jb" in text


def test_one_seed_loads_no_plotting_library_and_no_scipy(made_up):
    folder = made_up({"hold": [20], "ar": [21]}).folder
    code = (
        "import sys;"
        "from tisim.runs.store import read_results;"
        "results = read_results(sys.argv[1]); print(results, results.estimates());"
        "print({'matplotlib', 'seaborn', 'scipy.stats', 'scipy.special'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code, folder], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("set()\n")


def test_a_rate_that_may_be_zero_gets_its_upper_bound(made_up):
    summary = Summary(made_up({"hold": {"psnr_db": [20] * 40, "perceptible_miss_rate": [0] * 39 + [0.04]}}))
    assert cells(summary, ["stream"], ["perceptible_miss_rate"]).iloc[0, 1].startswith("0.1 (<0.")


def test_a_missing_interval_is_explained_with_the_seeds_that_it_needs(made_up, printed):
    results = made_up({"hold": {"psnr_db": [20, 21]}, "ar": {"psnr_db": [22, 25]}})
    needed = results.estimates().query("metric == 'psnr_gain_db'")["more_runs"].max()
    assert f"Their intervals need about {needed} more seeds for the PSNR, the gain" in printed(results)
    assert f"(in both runs; an interval needs {needed} more seeds)" in printed(results)


def test_an_interval_that_would_pass_what_is_possible_is_given_by_its_ends(made_up):
    row = Summary(made_up({"hold": [20]})).select("accuracy").iloc[0]
    row[["mean", "margin", "low", "high"]] = 96.45, 12.32, 84.13, 100
    assert cell(SimpleNamespace(**row), METRICS["accuracy"]) == "96.45 (84.13 to 100.00)"


def test_a_measurement_is_named_in_place_of_the_scenario_that_it_replaces(tmp_path):
    (tmp_path / "uplink.csv").write_text("seq,delay_ms\n0,1\n1,5\n")
    scenario = tisim.load_scenario("outage", [f"link.replay={tmp_path / 'uplink.csv'}"])
    result = tisim.simulate(tisim.load_trace("generated/tapping", duration="100ms"), scenario, "hold")
    assert Summary(result).subject == "generated trace tapping, measured link uplink.csv, 1 seed"
