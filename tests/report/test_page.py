import html
import json
import os
import re
import shutil
import subprocess
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.report import document
from tisim.report.caveats import caveats
from tisim.report.summary import Summary
from tisim.runs.store import read_results
from tisim.statistics import estimate
from tisim.traces.save import save_trace

NAMES = ["<b>x.csv", "=1+1 $_$.csv"]
INSPECT = """<script>onload = () => document.title = JSON.stringify({
    requests: performance.getEntriesByType("resource").map(entry => entry.name),
    widths: [...document.images].map(image => image.naturalWidth),
    bold: document.querySelectorAll("b").length})</script>"""


def figures(folder):
    names = {path.stem for path in folder.glob("figures/*.png")}
    assert names == {path.stem for path in folder.glob("figures/*.pdf")}
    return names


@pytest.fixture(scope="module")
def awkward(simulated, tmp_path_factory):
    """A sweep over two traces with awkward names, and with absent and constant channels."""
    t = np.arange(1500) / 1000
    trace = pd.DataFrame({"time_s": t, "human_pos_x": np.sin(9 * t), "human_vel_x": 0, "robot_force_x": t})
    with chdir(tmp_path_factory.mktemp("traces")):
        for name in NAMES:
            trace.to_csv(name, index=False)
        return simulated(f"""-m "trace='{NAMES[0]}','{NAMES[1]}'" predictor=hold,linear seeds=2""")


@pytest.fixture
def drawn(monkeypatch):
    """The matplotlib figures in order. They are not rendered, which takes most of a report's time."""
    kept = []
    monkeypatch.setattr(
        document, "render", lambda figure, format: kept.extend([figure] * (format == "png")) or b""
    )
    return kept


def test_awkward_names_stay_text_in_the_page_the_latex_and_the_csv(awkward):
    assert "<td>&lt;b&gt;x.csv</td>" in (awkward / "report.html").read_text("utf-8")
    latex = (awkward / "tables/quality.tex").read_text("utf-8")
    assert r"\textless{}b\textgreater{}x.csv &" in latex and r"=1+1 \$\_\$.csv &" in latex
    for table in awkward.glob("tables/*.csv"):
        assert set(pd.read_csv(table)["trace"]) == {NAMES[0], f"'{NAMES[1]}"}


def test_the_tables_hold_the_means_of_the_stored_metrics(awkward):
    by = ["trace", "stream", "predictor"]
    table = (
        pd.read_csv(awkward / "tables/quality.csv").query("metric == 'psnr_db'").set_index(by).sort_index()
    )
    stored = estimate(read_results(awkward).metrics, by, "psnr_db")
    assert sorted(table["mean"]) == pytest.approx(sorted(stored["mean"]))


def test_the_page_holds_no_path_of_the_machine(awkward):
    assert str(awkward.parents[1]) not in (awkward / "report.html").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_page_alone_shows_every_figure_and_requests_nothing(awkward, tmp_path):
    page = (awkward / "report.html").read_text("utf-8")
    unguarded = re.sub('<meta http-equiv="Content-Security-Policy".*>', "", page)  # It would hide a request.
    (tmp_path / "page.html").write_text(unguarded + INSPECT, "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags, "--dump-dom", (tmp_path / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    assert seen["requests"] == [] and seen["bold"] == 0
    assert len(seen["widths"]) == len(figures(awkward)) and min(seen["widths"]) > 500


def test_a_single_run_shows_the_rendered_signal_in_the_gap(simulated, drawn):
    folder = simulated("predictor=hold duration=2s")
    assert figures(folder) == {"waveform"}
    true, held = drawn[0].axes[0].lines
    shown = np.isfinite(held.get_ydata())
    assert held.get_xdata()[shown][[0, -1]] == pytest.approx([-1, 99])
    assert set(held.get_ydata()[shown]) == {true.get_ydata()[shown][0]}


def test_an_ideal_link_has_nothing_to_compare(simulated, drawn):
    folder = simulated("-m predictor=hold,linear scenario=ideal duration=1s")
    assert figures(folder) == set()
    assert "nothing to conceal" in (folder / "report.html").read_text("utf-8")


def test_one_key_gives_curves_in_order_of_value(simulated, drawn):
    folder = simulated("-m predictor=hold duration=2s scenario.link.outage.duration=100ms,5ms,20ms")
    stored = pd.read_csv(folder / "metrics.csv").query("stream == 'human'")["psnr_all_db"].to_numpy()
    assert drawn[0].axes[0].lines[0].get_ydata() == pytest.approx(stored[[1, 2, 0]])
    assert [label.get_text() for label in drawn[0].axes[-1].get_xticklabels()] == ["5", "20", "100"]
    assert drawn[0].get_supxlabel() == "Outage length (ms)"


def test_two_keys_give_heat_maps_with_a_blank_for_an_invalid_job(simulated, drawn):
    keys = "scenario.link.delay=3ms,5ms,9ms scenario.link.jitter=0,4ms"
    folder = simulated(f"-m predictor=hold scenario=ideal duration=1s {keys}")
    assert {"psnr_all_db_curves", "psnr_all_db_map"} <= figures(folder)
    cells = drawn[1].axes[0].collections[0].get_array()
    assert cells.mask.tolist() == [[False, False, False], [True, False, False]]
    assert pd.read_csv(folder / "tables/unfinished_jobs.csv")["status"].tolist() == ["invalid"]


def test_the_lead_figure_points_to_the_better_deadline(simulated, drawn):
    simulated("-m predictor=hold scenario=jittery duration=3s scenario.deadline=2ms,200ms")
    short, long = drawn[0].axes[0].lines[0].get_ydata()
    assert drawn[0].axes[0].get_title() == "PSNR with waiting (dB)" and short > long + 10


def test_three_keys_give_facets(simulated, drawn):
    keys = "scenario.link.delay=3ms,5ms scenario.link.loss=0,1% scenario.deadline=1ms,2ms"
    simulated(f"-m predictor=hold scenario=ideal duration=1s {keys}")
    titles = [f"loss rate {loss}%\ndeadline {deadline} ms" for loss in (0, 1) for deadline in (1, 2)]
    assert [axes.get_title() for axes in drawn[0].axes] == titles + 4 * [""]


def test_closed_loop_opens_with_the_stability_map(simulated, drawn):
    keys = "scenario.link.delay=1ms,100ms loop.wall_stiffness=3000,10000"
    folder = simulated(f"-m mode=closed_loop predictor=hold scenario=ideal duration=3s {keys}")
    assert drawn[0].axes[0].collections[0].get_array().tolist() == [[100, 0], [100, 0]]
    assert "Injected energy (J)" in (folder / "tables/closed_loop.tex").read_text("utf-8")


def test_a_swept_folder_is_one_condition_and_its_clips_are_averaged(simulated, tmp_path):
    for seed, name in enumerate(["rig/a.csv", "rig/b.csv", "lone.csv"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        save_trace(tisim.load_trace("generated/tapping", duration="1s", seed=seed), tmp_path / name)
    rig, keys = tmp_path / "rig", "predictor=hold,linear scenario=lossy seeds=2"
    folder = simulated(f"-m trace={rig},{tmp_path / 'lone.csv'},generated/tapping duration=1s {keys}")
    swept, alone = (
        Summary(read_results(folder)),
        Summary(read_results(simulated(f"-m trace={rig} {keys} plots=false"))),
    )
    assert len(swept.keys[0].values) == 3 and swept.subject.startswith("4 generated traces")
    own = swept.select("psnr_db").query("trace == @swept.keys[0].values[0]")
    np.testing.assert_allclose(own[["mean", "margin"]], alone.select("psnr_db")[["mean", "margin"]])
    assert any(note.startswith("Two clips say too little") for note in caveats(swept))
    assert not any("replayed whole" in note for note in swept.source.notes)
    assert (folder / "figures/waveform.png").exists()


def test_a_note_on_one_of_the_swept_traces_names_it(simulated, tmp_path):
    (tmp_path / "lone.csv").write_text(
        "time_s,robot_pos_x\n" + "".join(f"{n / 1000},{n}\n" for n in range(50))
    )
    folder = simulated(
        f"-m trace={tmp_path / 'lone.csv'},generated/tapping duration=1s predictor=hold plots=false"
    )
    assert read_results(folder).notes[0].startswith(f"{tmp_path / 'lone.csv'}: Only the robot's side")
