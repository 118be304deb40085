import csv

import matplotlib as mpl
import pandas as pd
import pytest
from PIL import Image

from tisim.core.wording import significant
from tisim.metrics.catalog import METRICS
from tisim.report.document import Document
from tisim.report.drawing.theme import series_styles
from tisim.report.figure_settings import FigureSettings
from tisim.report.keys import Key
from tisim.report.labels import shorten
from tisim.report.latex import latex_text
from tisim.report.table import TextTable

BUILT_IN = "hold linear ar kalman interpolate baseline dmd dmd_smv mixture model_mediated".split()  # noqa: SIM905
NAMES = ["<b>x", "=1+1", r"$\oops_%&#$", "_mine"]


def write_sample(folder):
    document = Document("<b>x", ["<i>won</i>"])
    with document.figure("../../<b>x", "<b>caption") as axes:
        axes[0, 0].set(title=NAMES[2], yscale="log", ylim=(0.01, 100))
    document.table("names", "Names.", pd.DataFrame({"trace": NAMES, "loss_rate": [0.1, -0.25, 1e-5, None]}))
    document.write(folder)
    return axes[0, 0]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("document")
    return folder, write_sample(folder)


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def test_files_have_safe_names_and_the_same_bytes_every_time(sample, tmp_path):
    write_sample(tmp_path)
    expected = {"report.html", "figures/b_x.png", "figures/b_x.pdf", "tables/names.csv", "tables/names.tex"}
    assert set(files(tmp_path)) == expected
    assert files(tmp_path) == files(sample[0])


def test_names_stay_text_in_the_page(sample):
    page = (sample[0] / "report.html").read_text("utf-8")
    assert "<b>" not in page and "<i>" not in page
    assert "<td>&lt;b&gt;x</td>" in page


def test_names_stay_text_in_the_csv_and_numbers_stay_numbers(sample):
    rows = list(csv.reader((sample[0] / "tables/names.csv").read_text().splitlines()))
    assert rows[:3] == [["trace", "loss_rate"], ["<b>x", "0.1"], ["'=1+1", "-0.25"]]


def test_names_stay_text_in_the_latex_and_rates_are_percentages(sample):
    lines = (sample[0] / "tables/names.tex").read_text().splitlines()
    assert r"trace & Lost (\%) \\" in lines
    assert r"\textless{}b\textgreater{}x & 10 \\" in lines
    assert r"\$\textbackslash{}oops\_\%\&\#\$ & 0.001 \\" in lines


def test_figures_show_names_and_logarithmic_ticks_as_plain_text(sample):
    axes = sample[1]
    assert axes.get_title() == NAMES[2] and not axes.title.get_parse_math()
    assert {"0.01", "1", "100"} <= {label.get_text() for label in axes.get_yticklabels()}


def test_the_background_is_white_and_the_theme_does_not_leak(sample):
    assert Image.open(sample[0] / "figures/b_x.png").convert("RGB").getpixel((0, 0)) == (255, 255, 255)
    assert mpl.rcParams["text.parse_math"]


def test_names_that_differ_only_in_unsafe_characters_get_their_own_files(tmp_path):
    document = Document("Clash")
    for name in ("a/b", "A:B"):
        document.table(name, "", pd.DataFrame({"name": [name]}))
    document.write(tmp_path)
    assert (tmp_path / "tables/a_b.csv").read_text() == "name\na/b\n"
    assert (tmp_path / "tables/a_b_2.csv").read_text() == "name\nA:B\n"


def test_each_predictor_keeps_its_own_colour_whatever_else_is_shown():
    def predictor_styles(names):
        return series_styles(Key.of("predictor", names), FigureSettings())

    styles = predictor_styles([*BUILT_IN, *NAMES])
    assert len({style["color"] for style in styles.values()}) == len(styles)
    assert all(predictor_styles([name])[name] == styles[name] for name in BUILT_IN)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.0, "0"), (999.7, "1000"), (123456.7, "123457"), (0.0012345, "0.00123"), (2e9, "2e+09")],
)
def test_numbers_keep_three_significant_digits(value, text):
    assert significant(value) == text


def test_quantities_carry_their_units():
    assert METRICS["loss_rate"].quantity(0.015) == "1.5%"
    assert METRICS["psnr_db"].quantity(-0.01) == "0.0 dB"


def test_a_long_phrase_keeps_its_start_and_a_path_its_end():
    assert shorten("DMD with Shapley mode values (ours)", 18) == "DMD with Sha…ours)"
    assert shorten("runs/my best/model_17", 10) == "…/model_17"


def test_only_a_wide_latex_table_has_its_headers_folded():
    header = "outage length 10 ms, Human to robot"
    assert "parbox" not in latex_text(TextTable([header], [["1.0"]]))
    assert rf"\parbox[b]{{5em}}{{\raggedleft {header}}}" in latex_text(TextTable([header] * 4, [["1.0"] * 4]))
