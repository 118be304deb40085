"""Figures from Python and from the command line: what they show, and that their text fits."""

from itertools import combinations

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import tisim
from tisim.report.drawing.lettering import short_names

LONG = [
    f"experiments/{year}/a_rather_long_name_for_a_fine_tuned_transformer/checkpoints/best"
    for year in (2025, 2026)
]
SCORES = {"hold": [20, 21, 22], "ar": [23, 23, 26], "Gru": [22, 22, 22]}


@pytest.fixture(scope="module")
def result():
    return tisim.simulate(tisim.load_trace("generated/tapping", duration="2s"), "outage", "linear")


def lettering(figure):
    """The texts that are drawn, with their boxes."""
    drawn, draw = {}, Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            drawn[text] = text.get_window_extent(renderer).padded(-1)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", note)
        figure.canvas.draw()
    return drawn


def assert_uncrowded(figure):
    boxes = lettering(figure)
    inside = figure.bbox.contains
    assert [text for text, box in boxes.items() if not (inside(*box.min) and inside(*box.max))] == []
    upright = [text for text in boxes if text.get_rotation() % 90 == 0]
    assert [(a, b) for a, b in combinations(upright, 2) if boxes[a].overlaps(boxes[b])] == []
    panels = [axes.bbox.size / figure.dpi for axes in figure.axes if axes.get_label() != "<colorbar>"]
    assert np.min(panels) > 0.55


def test_a_result_plots_its_worst_gap_and_any_other_figure(result):
    figure = result.plot()
    assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    assert [text.get_text() for text in figure.legends[0].texts] == ["true signal", "linear"]
    assert result.plot("error_by_age").axes[0].lines[0].get_xdata().tolist() == list(range(1, 101))
    assert len(result.plot(stream="robot").axes) == 3


def test_with_nothing_to_draw_the_figure_says_why():
    result = tisim.simulate(tisim.load_trace("generated/tapping", duration="1s"), "ideal", "hold")
    figure = result.plot(width="column")
    assert "nothing to conceal" in " ".join(figure.texts[0].get_text().split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "wave"}, "choose from waveform"),
        ({"name": "delays"}, "would show nothing"),
        ({"width": "wide"}, "figure.width: expected column, page"),
        ({"width": 3}, "has no unit"),
        ({"widht": "column"}, "did you mean 'width'"),
        ({"font": "No Such Font"}, "figure.font"),
        ({"style": "no such style"}, "figure.style"),
        ({"panels": ["psnr"]}, "figure.panels: 'psnr' is not one of"),
        ({"panels": "stable"}, "no value of 'stable'"),
    ],
)
def test_a_wrong_option_is_named(result, options, message):
    with pytest.raises(tisim.InputError, match=message):
        result.plot(**options)


def test_width_font_panels_and_reference_are_as_asked(made_up):
    panels = ["psnr_gain_db", "psnr_db"]
    figure = made_up(SCORES).plot(
        reference="ar", width="column", font="STIXGeneral", font_size=9, panels=panels
    )
    assert figure.get_figwidth() == 3.5
    assert [axes.get_xlabel() for axes in figure.axes[::2]] == ["Gain over ar (dB)", "PSNR (dB)"]
    assert {text.get_fontname() for text in lettering(figure)} == {"STIXGeneral"}
    assert figure.axes[0].xaxis.label.get_fontsize() == 9
    assert made_up(SCORES).plot(width="8.5cm").get_figwidth() == pytest.approx(8.5 / 2.54, rel=1e-4)


def test_the_users_style_is_honoured_even_after_it_has_ended(made_up, tmp_path):
    style = {"font.family": "serif", "font.serif": "STIXGeneral", "axes.facecolor": "ivory", "font.size": 11}
    with mpl.rc_context(style | {"axes.prop_cycle": mpl.cycler(color=["red", "blue"])}):
        figure = made_up(SCORES).plot()
    axes = figure.axes[-1]
    assert (axes.get_facecolor(), axes.xaxis.label.get_fontsize()) == (mpl.colors.to_rgba("ivory"), 11)
    assert axes.lines[0].get_color() == "red"
    figure.savefig(tmp_path / "figure.pdf")
    pdf = (tmp_path / "figure.pdf").read_bytes()
    assert b"STIXGeneral" in pdf and b"DejaVu" not in pdf and b"Type3" not in pdf


@pytest.mark.parametrize("width", ["column", "page"])
@pytest.mark.parametrize("key", [None, "trace"])
def test_long_labels_neither_crowd_nor_clip(made_up, key, width):
    scores = {name: [20 + i, 21 + i, 20 + i] for i, name in enumerate([*LONG, "hold", "dmd_smv"])}
    results = made_up(dict.fromkeys([*LONG, "a.csv"], scores) if key else scores, key=key)
    assert_uncrowded(results.plot(width=width, reference=LONG[0], panels=["psnr_db", "psnr_gain_db"]))


def test_the_waveform_fits_a_column(result):
    assert_uncrowded(result.plot(width="column"))


@pytest.mark.parametrize("width", [12, 30])
def test_shortened_names_stay_apart(width):
    names = short_names([*LONG, *(name + "_2" for name in LONG), "hold"], width)
    assert len(set(names)) == 5 and max(map(len, names)) <= width
