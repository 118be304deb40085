"""A user's metric, from its file to every table, figure and budget."""

import importlib
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.cli.main import execute
from tisim.core import digests
from tisim.metrics.extra import TAKEN_NAMES
from tisim.runs.budget.store import read_budget
from tisim.runs.settings import RunSettings

SOURCE = """
import tisim

def missed_ms(result, stream):
    return (result.samples.query("stream == @stream")["status"] != "on_time").sum()

def scaled(factor):
    return tisim.Metric("scaled", lambda result, stream: factor * missed_ms(result, stream))

blind = tisim.Metric("blind", missed_ms, unit="ms", higher_is_better=False)
"""
KEYS = ["duration=1s", "metrics.extra=[my_metrics.blind]"]
QUICK = {"duration": "1s", "predictor": "hold"}
ONE = tisim.Metric("one", lambda result, stream: 1)


def forget():
    """As in a new process."""
    sys.modules.pop("my_metrics", None)
    digests._as_imported.clear()


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_metrics.py").write_text(SOURCE)
    yield Path("my_metrics.py")
    forget()


def simulate(*extra, scenario="outage", **keys):
    trace = tisim.load_trace("generated/tap_and_hold", duration="1s")
    return tisim.simulate(trace, scenario, "hold", metrics={"extra": extra}, **keys)


def test_a_sweep_shows_it_everywhere_and_reports_without_its_code(module, capsys):
    sweep = ["-m", "predictor=hold", "scenario.link.loss=10%,40%", "scenario=ideal", "seeds=3"]
    assert execute(["run", *KEYS, *sweep, "plots=false", "out=a"]) == 0
    assert "Blind" in capsys.readouterr().out
    module.unlink()
    forget()
    results = tisim.read_results("a")
    assert results.metrics["blind"].tolist() == results.metrics["missed"].tolist()
    means = results.estimates().query("metric == 'blind'")["mean"]
    assert means.tolist() == pytest.approx([100, 100, 400, 400], abs=30)
    assert results.latex("blind", compare="scenario.link.loss").count("textbf") == 2
    assert any("Blind" in axes.get_title() + axes.get_ylabel() for axes in results.plot().axes)
    assert execute(["report", "a", "figure.panels=blind", "figure.formats=png"]) == 0
    assert "Blind (ms)" in Path("a/tables/metric_blind.tex").read_text() and "my_metrics" not in sys.modules


def test_after_an_edit_nothing_resumes_repeats_or_merges(module, capsys):
    keys = ["run", *KEYS, "predictor=hold", "plots=false"]
    assert execute([*keys, "out=a"]) == 0
    forget()
    blind = importlib.import_module("my_metrics").blind
    tisim.sweep(QUICK | {"metrics.extra": [blind]}, seeds=2, out="a")
    assert "blind" in tisim.sweep(experiment="a", predictor="linear", out="b").metrics
    assert len(tisim.read_results(["a", "b"]).estimates().query("metric == 'blind'")) == 4
    module.write_text(SOURCE.replace(".sum()", ".sum() + 1"))
    forget()
    for command in ([*keys, "seeds=3", "out=a"], ["run", "experiment=a", "out=c"]):
        assert execute(command) == 2 and "the code of metric blind has changed" in capsys.readouterr().err
    assert execute([*keys, "seed=5", "out=d"]) == 0
    with pytest.raises(tisim.InputError, match="the code of metric blind differs"):
        tisim.read_results(["a", "d"])


def test_two_objects_of_one_name_never_mix():
    tisim.sweep(QUICK | {"metrics.extra": [replace(ONE, unit="N")]}, out="a")
    other = {"metrics.extra": [replace(ONE, unit="mm")]}
    with pytest.raises(tisim.InputError, match="a different run"):
        tisim.sweep(QUICK | other, out="a")
    tisim.sweep(QUICK | other, out="b", seed=1)
    with pytest.raises(tisim.InputError, match="metric one differs"):
        tisim.read_results(["a", "b"])


def test_a_budget_keeps_it_at_its_target(module, capsys):
    search = ["budget.search=outage", "budget.metric=blind", "budget.target=20ms", "budget.resolution=1%"]
    keys = ["predictor=hold", "seeds=1", "plots=false", "out=a"]
    assert execute(["budget", *KEYS, *search, *keys]) == 0
    assert read_budget("a").limits["limit"].tolist() == [20]
    module.unlink()
    forget()
    assert execute(["report", "a", "figure.formats=png"]) == 0
    assert capsys.readouterr().out.count("Longest outage with blind at most 20 ms") == 2


def test_a_budget_reads_its_direction_and_never_its_name():
    def seen(result, stream):
        return 1000 - result.metrics.set_index("stream")["missed"][stream]

    extra = [tisim.Metric("loss_free_rate", seen, higher_is_better=True, pooling="min", target=970)]
    search = {"search": "outage", "metric": "loss_free_rate", "resolution": "1%"}
    trace = tisim.load_trace("generated/tapping", duration="1s")
    found = tisim.budget(trace=trace, predictor="hold", budget=search, seeds=2, metrics={"extra": extra})
    assert found.limits["limit"].tolist() == [30]


def test_python_and_the_command_store_the_same_budget():
    keys = {"budget.search": "outage", "budget.metric": "blind", "budget.target": "20ms", "seeds": 1} | QUICK
    found = tisim.budget(keys, metrics={"extra": [importlib.import_module("my_metrics").blind]}, out="a")
    written = (found.folder / "budget.csv").stat().st_mtime_ns
    words = [f"{key}={value}" for key, value in keys.items()]
    assert execute(["budget", *words, KEYS[1], "plots=false", "out=a"]) == 0
    assert Path("a/budget.csv").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": [1, 2]}, "only predictor takes a list"),
        ({"budget": "loss"}, "budget: it is a group of keys"),
    ],
)
def test_a_budget_refuses_keys_that_it_cannot_use(keys, message):
    with pytest.raises(tisim.InputError, match=message):
        tisim.budget(keys)


def test_it_works_in_closed_loop_and_for_each_user():
    peak = tisim.Metric("peak", lambda result, stream: result.metrics["peak_force_n"].iloc[0], pooling="max")
    shared = tisim.load_scenario("lossy", ["shared.users=2", "shared.rate=100Mbit/s"])
    result = simulate(peak, "my_metrics.blind", scenario=shared, mode="closed_loop")
    table = result.metrics
    assert table["peak"].equals(table["peak_force_n"]) and table["blind"].tolist() == table["missed"].tolist()
    assert set(result.estimates().query("metric == 'peak'")["mean"]) == {table["peak"].max()}
    assert set(table) - {"peak", "blind"} | set(RunSettings.model_fields) <= TAKEN_NAMES


def test_what_it_does_to_the_tables_stays_its_own():
    def marking(result, stream):
        result.samples["mark"] = 1
        return 1

    result = simulate(replace(ONE, function=marking))
    assert "mark" not in result.samples and result.rendered("human").flags.writeable


def test_a_function_that_makes_a_metric_takes_options():
    table = simulate({"_target_": "my_metrics.scaled", "factor": 2}).metrics
    assert table["scaled"].tolist() == (2 * table["missed"]).tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"function": lambda result, stream: 1 / 0}, r"metric one: ZeroDivisionError.*test_own_metric.py"),
        ({"function": lambda result, stream: np.nan}, "metric one: .* human stream holds a NaN"),
        ({"function": lambda result, stream: np.ones(3)}, r"metric one: .* has the shape \(3,\)"),
        ({"function": lambda result, stream: None}, "metric one: .* real numbers"),
        ({"function": lambda result, stream: result.rendered(stream).fill(0)}, "metric one: .*read-only"),
        (
            {"function": lambda result, stream: result.trace.signals[stream].fill(0)},
            "metric one: .*read-only",
        ),
        ({"function": None}, "metrics.extra: metric one needs a function"),
        ({"name": "psnr_db"}, "'psnr_db' is already a column"),
        ({"name": "seed"}, "'seed' is already a column"),
        ({"name": "=1+1"}, "must be one word"),
        ({"pooling": "median"}, "metric one: pooling"),
        ({"higher_is_better": "no"}, "metric one: higher_is_better"),
    ],
)
def test_a_faulty_metric_is_named(changes, message):
    with pytest.raises(tisim.InputError, match=message):
        simulate(replace(ONE, **changes))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            "[my_metrics.missed_ms]",
            "metrics.extra: my_metrics.missed_ms gives a function, not a tisim.Metric",
        ),
        ("[my_metrics.nothing]", "metrics.extra: cannot import 'my_metrics.nothing'"),
        ("[my_metrics.blind,my_metrics.blind]", "two metrics are called blind"),
        ("my_metrics.blind,null", "metrics.extra: it cannot be swept"),
    ],
)
def test_a_wrong_list_is_refused_before_the_work(given, message, capsys):
    assert execute(["run", "-m", f"metrics.extra={given}", "out=a"]) == 2
    assert message in capsys.readouterr().err and not Path("a").exists()


def test_its_label_and_unit_stay_text():
    metric = replace(ONE, name="a_b", label="=<b>$x^", unit=r"\input{y}%")
    folder = tisim.sweep(QUICK | {"metrics.extra": metric, "figure.formats": "png"}, out="a").folder
    page = (folder / "report.html").read_text()
    assert "=&lt;b&gt;$x^" in page and "<b>$" not in page
    assert set(pd.read_csv(folder / "tables/metric_a_b.csv")["metric"]) == {"a_b"}
    for line in (folder / "tables/metric_a_b.tex").read_text().splitlines():
        assert line.startswith("%") or r"\input" not in line
