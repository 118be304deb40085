"""Figures from Python and from the command line: what they show, and that their text fits."""

import os
import subprocess
import sys
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import tisim
from tisim.cli.main import execute
from tisim.report import document
from tisim.report.drawing.lettering import fold, inches, short_names
from tisim.statistics import compare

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
        ({"labels": {"lineer": "A"}}, "figure.labels: .lineer. is not one of the compared values: linear"),
        ({"labels": "A"}, "figure.labels: expected an entry for each"),
        ({"order": ["ar"]}, "figure.order: .ar. is not one of"),
        ({"colors": {"linear": "blu"}}, "figure.colors: .blu. for linear is no colour"),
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


def labels(axes):
    return axes.get_legend_handles_labels()[1]


def colours(axes):
    return [mpl.colors.to_hex(line.get_color()) for line in axes.get_legend_handles_labels()[0]]


@pytest.fixture
def drawn(monkeypatch):
    """The figures that a page is given, in order. They are not rendered."""
    plots = []
    monkeypatch.setattr(document.Document, "add_figure", lambda _, plot: plots.extend(filter(None, [plot])))
    return plots


def near_and_far(seeds=30):
    """Three predictors within 0.1 dB of each other and 8 dB over hold, and one halfway."""
    rng = np.random.default_rng(0)
    shared = rng.normal(20, 0.5, seeds)
    gains = {"hold": 0, "ar": 4, "baseline": 8, "dmd": 8.05, "dmd_smv": 7.96}
    return {name: shared + gain + rng.normal(0, 0.05, seeds) for name, gain in gains.items()}


@pytest.mark.parametrize("width", ["column", "page"])
def test_close_values_get_their_paired_differences_on_a_scale_of_their_own(made_up, width):
    results = made_up(near_and_far())
    figure = results.plot(width=width, stream="robot")
    (axes,) = [axes for axes in figure.axes if "Difference from" in axes.get_xlabel()]
    expected = compare(results.metrics.query("stream == 'robot'"), "baseline", "psnr_db").set_index(
        "predictor"
    )
    assert labels(axes) == ["baseline", "dmd", "dmd_smv"]
    for name, dot, bar in zip(labels(axes)[1:], axes.lines[1:], axes.collections, strict=True):
        shown = [*dot.get_xdata(), *bar.get_segments()[0][:, 0]]
        assert shown == pytest.approx(expected.loc[name, ["mean", "low", "high"]].tolist())
    low, high = axes.get_xlim()
    assert low == pytest.approx(-high) and high < 0.2
    assert_uncrowded(figure)


def test_values_that_lie_apart_get_no_such_panel(made_up):
    results = made_up({name: near_and_far()[name] for name in ("hold", "ar", "dmd")})
    assert not any("Difference" in axes.get_xlabel() for axes in results.plot().axes)
    with pytest.raises(tisim.InputError, match="no values lie close"):
        results.plot(panels="differences")


def test_a_curve_has_the_intervals_of_the_statistics_and_breaks_where_a_value_is_missing(made_up):
    scores = near_and_far()
    hold = {"hold": scores["hold"]}
    results = made_up({"1": scores, "2": hold, "3": scores}, key="predictor.order")
    axes = results.plot(panels="psnr_gain_db", stream="human").axes[0]
    rows = results.metrics[
        (results.metrics["stream"] == "human") & (results.metrics["predictor.order"] == "1")
    ]
    expected = compare(rows, "hold", "psnr_db").set_index("predictor").loc["ar"]
    assert labels(axes) == list(scores)
    np.testing.assert_allclose(axes.lines[1].get_ydata(), [expected["mean"], np.nan, expected["mean"]])
    assert axes.collections[0].get_segments()[0][:, 1] == pytest.approx(expected[["low", "high"]].tolist())


def test_the_series_are_the_values_of_the_compared_key(made_up):
    key = "scenario.transport.redundancy"
    results = made_up({str(n): {"hold": [20 + n, 21 + n], "ar": [25 + n, 26 + n]} for n in (1, 2)}, key=key)
    figure = results.plot(compare=key, panels=["psnr_db", "psnr_gain_db"], stream="human")
    psnr, gain = figure.axes
    assert labels(psnr) == labels(gain) == ["redundancy 1", "redundancy 2"]
    assert [label.get_text() for label in psnr.get_xticklabels()] == ["hold", "ar"]
    assert gain.get_title().split() == ["Gain", "over", "redundancy", "1", "(dB)"]
    assert gain.lines[1].get_ydata() == pytest.approx([1, 1])


def test_labels_order_and_colours_go_by_value(made_up):
    keys = {"labels": {"hold": "$H_0$", "Gru": "GRU"}, "order": ["Gru", "ar"], "colors": {"ar": (1, 0, 0)}}
    psnr, gain = made_up(SCORES).plot(stream="human", **keys).axes
    assert labels(psnr) == [tick.get_text() for tick in psnr.get_yticklabels()] == ["GRU", "ar", "$H_0$"]
    assert colours(psnr)[1:] == ["#ff0000", "#777777"]
    assert gain.get_xlabel() == "Gain over $H_0$ (dB)"


@pytest.mark.parametrize(
    "keys",
    [
        ["figure.labels.0.5ms=A+B", "figure.labels.1ms=C, D (ours)", "figure.colors.0.5ms=#102030"],
        ["figure.labels={0.5ms:A+B,1ms:'C, D (ours)'}", "figure.colors={500us:'#102030'}"],
    ],
)
def test_the_commands_take_them_for_values_with_dots(made_up, drawn, keys):
    key = "scenario.link.delay"
    folder = made_up({"0.5ms": {"hold": [20]}, "1ms": {"hold": [21]}}, key=key).folder
    assert execute(["report", str(folder), *keys, "figure.order=1ms,0.5ms", f"compare={key}"]) == 0
    assert labels(drawn[0].figure.axes[0]) == ["C, D (ours)", "A+B"]
    assert colours(drawn[0].figure.axes[0])[1] == "#102030"


def test_every_figure_of_a_run_follows_the_compared_key(simulated, drawn):
    keys = "scenario.deadline=1.5ms,5ms compare=scenario.deadline 'figure.labels.1.5ms=A, B' figure.order=5ms"
    simulated(f"-m predictor=hold scenario=jittery duration=1s figure.width=column {keys}")
    assert [plot.name for plot in drawn] == [
        "predictors",
        "waveform",
        "error by age",
        "miss_rates",
        "delays",
        "bursts",
    ]
    for plot in drawn:
        if plot.name != "delays":  # The deadline changes no delay.
            assert labels(plot.figure.axes[0]) == ["deadline 5 ms", "A, B"]
        assert_uncrowded(plot.figure)


def test_a_sweep_takes_them_nested_or_dotted_and_does_not_sweep_the_order(tmp_path, drawn):
    key = "scenario.transport.threshold"
    keys = {key: [1, 1.5, 2], "scenario.transport.predictive": True, "compare": key}
    keys |= {"figure": {"labels": {1: "one"}}, "figure.labels.1.5": "more", "figure.order": [2, 1.5]}
    results = tisim.sweep(keys, predictor="hold", scenario="ideal", duration="1s", out=tmp_path)
    assert len(results.jobs) == 3
    assert labels(drawn[0].figure.axes[0]) == ["sender's threshold 2", "more", "one"]


@pytest.mark.parametrize("command", ["run", "budget"])
def test_an_unknown_value_is_refused_before_the_work(command, tmp_path, capsys):
    assert execute([command, "predictor=linear", "figure.labels.lineer=A", f"out={tmp_path / 'out'}"]) == 2
    assert "figure.labels: 'lineer' is not one of" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("key", "width"), [(None, "page"), ("scenario", "column"), ("scenario.link.delay", "column")]
)
def test_twelve_awkward_names_with_one_seed_or_several_fit(made_up, key, width):
    names = ["hold", "_mine", r"$\oops$", "dmd_smv", *(f"{LONG[0]}_{n}" for n in range(8))]
    scores = {name: {"psnr_db": [20 + i**0.5 * 3, 21 + i][: 1 + i % 2]} for i, name in enumerate(names)}
    values = {"scenario": [f"a_long_scenario_{n}" for n in range(7)]}.get(
        key, [f"{n}ms" for n in range(1, 21)]
    )
    figure = made_up(dict.fromkeys(values, scores) if key else scores, key=key).plot(width=width)
    assert_uncrowded(figure)
    assert {"_mine", r"$\oops$"} <= {text.get_text() for text in lettering(figure)}


def test_only_drawing_loads_the_libraries_and_it_leaves_their_state_alone(tmp_path):
    script = f"""
import sys
import tisim
results = tisim.sweep(predictor=["hold", "linear"], duration="1s", out={str(tmp_path)!r})
repr(results), results.summary(), results.latex()
assert not {{"matplotlib", "seaborn"}} & set(sys.modules)
import matplotlib as mpl
before = dict(dict.items(mpl.rcParams))
results.plot(style="ggplot", font_size=12).savefig({str(tmp_path / "figure.pdf")!r})
assert dict(dict.items(mpl.rcParams)) == before and mpl.get_backend(auto_select=False) is None
"""
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=120)


def test_a_unit_is_not_folded_at_its_slash():
    assert fold("Wall stiffness (N/m)", inches("Wall stiffness (N/", 8), 8) == "Wall\nstiffness (N/m)"
