import subprocess
import sys

import pytest

from tisim.report.terminal import print_summary


@pytest.fixture
def printed(capsys, monkeypatch):
    def call(summary, width=80):
        monkeypatch.setenv("COLUMNS", str(width))
        print_summary(summary.results)
        return capsys.readouterr().out

    return call


def rows(text):
    return [line for line in text.splitlines() if line.startswith(("human ", "robot "))]


def test_both_sides_fit_in_80_columns(made_up, printed):
    scores = {"psnr_db": [20.0, 22.0], "accuracy": [90.0, 91.0], "uncovered_rate": 0.0, "loss_rate": 0.1}
    lines = rows(printed(made_up({"model_mediated": scores})))
    assert [line.split()[:9] for line in lines] == [
        [side, "model_mediated", "90.50", "±", "6.35", "21.0", "±", "12.7", "10"]
        for side in ("human", "robot")
    ]
    assert max(map(len, lines)) <= 80


def test_a_narrow_terminal_drops_further_columns_but_cuts_no_number(made_up, printed):
    lines = rows(printed(made_up({"x" * 60: [23.44]}), width=30))
    assert lines[0].split() == ["human", "x" * 60, "99.00", "23.4", "10"]


def test_a_generated_trace_is_called_generated(made_up, printed):
    summary = made_up({"hold": {"psnr_db": [20.0], "generated": True, "trace": "generated/tapping"}})
    assert "generated trace tapping" in printed(summary)


def test_a_zero_rate_is_shown_with_its_bound(made_up, printed):
    assert "0 (<0.01)" in rows(printed(made_up({"hold": {"psnr_db": [None], "deadline_miss_rate": 0.0}})))[0]


def test_conditions_come_in_order_of_value(made_up, printed):
    text = printed(made_up({"100ms": {"hold": [1]}, "20ms": {"hold": [2]}}, key="scenario.link.delay"))
    assert text.index("one-way delay 20 ms") < text.index(" 2.0 ") < text.index("one-way delay 100 ms")


def test_names_are_not_markup(made_up, printed):
    text = printed(made_up({"[/bold]:smile:": {"psnr_db": [1.0], "trace": "[red]a\x1b[2Jb"}}))
    assert "[/bold]:smile:" in text and "[red]a [2Jb" in text


def test_one_seed_loads_no_plotting_library_and_no_scipy(made_up):
    folder = made_up({"hold": [20], "ar": [21]}).results.folder
    code = (
        "import sys; from tisim.report.terminal import print_summary;"
        "from tisim.runs.store import read_results;"
        "print_summary(read_results(sys.argv[1]));"
        "print({'matplotlib', 'seaborn', 'scipy.stats', 'scipy.special'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code, folder], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("set()\n")
