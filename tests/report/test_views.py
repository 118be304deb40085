"""Results from Python and for a paper: text, HTML and LaTeX."""

import os
import shutil
import subprocess

import pandas as pd
import pytest

import tisim
from tisim.cli.main import execute

SCORES = {"hold": [20, 21, 22], "ar": [23, 23, 26], "Gru": [22, 22, 22]}


@pytest.fixture(scope="module")
def result():
    return tisim.simulate(tisim.load_trace("generated/tapping", duration="2s"), "outage", "linear")


def test_a_result_reads_well_in_a_terminal_and_a_notebook(result, made_up):
    psnr = f"{result.metrics['psnr_db'][0]:.1f}"
    assert all(psnr in form and "generated trace" in form for form in (repr(result), result._repr_html_()))
    assert psnr in result.summary()
    assert "<b>" not in made_up({"<b>x": {"psnr_db": [1], "trace": "<b>y"}})._repr_html_()


def test_the_table_marks_the_best_in_each_condition_but_none_that_was_trained_there(made_up):
    tuned = {"psnr_db": [40], "trained_on": True}
    scores = {f"{n}ms": {"hold": [20], "ar": [18 + n], "tuned": tuned} for n in (1, 2, 3)}
    lines = made_up(scores, key="scenario.link.delay").latex().splitlines()
    assert r"1 & Human to robot & \textbf{20.0} & 19.0 & 40.0$^\dagger$ \\" in lines
    assert r"3 & Human to robot & 20.0 & \textbf{21.0} & 40.0$^\dagger$ \\" in lines


def test_the_command_takes_the_same_keys(made_up, capsys):
    folder = made_up(SCORES).folder
    assert execute(["report", str(folder), "reference=ar", "figure.width=column", "figure.formats=svg"]) == 0
    assert set(pd.read_csv(folder / "tables/differences.csv")["reference"]) == {"ar"}
    assert [path.name for path in folder.glob("figures/*")] == ["predictors.svg"]
    assert 'width="252pt"' in (folder / "figures/predictors.svg").read_text()
    assert execute(["report", str(folder), "referense=ar"]) == 2
    assert "did you mean 'reference'" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_table_compiles(made_up, tmp_path):
    names = {r"a_b%&#$^~\{}": [-3, -4], "[é]*<µ>|": {"psnr_db": [9, 8], "trained_on": True}}
    folder = made_up(
        {"1%": {"hold": [1, 2]} | names, "5%": {"hold": [2, 2]} | names}, key="scenario.link.loss"
    ).folder
    assert execute(["report", str(folder)]) == 0
    tables = "".join(rf"\input{{{path.name}}}\par " for path in folder.glob("tables/*.tex"))
    assert "comparison.tex" in tables
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(source)
    command = [
        "pdflatex",
        "-halt-on-error",
        "-no-shell-escape",
        f"-output-directory={tmp_path}",
        tmp_path / "paper.tex",
    ]
    environment = os.environ | {"TEXMFVAR": str(tmp_path)}  # where it keeps the fonts that it makes
    done = subprocess.run(
        command,
        cwd=folder / "tables",
        env=environment,
        capture_output=True,
        stdin=subprocess.DEVNULL,
        timeout=60,
    )
    assert done.returncode == 0, done.stdout[-800:]
