import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hydra
import numpy as np
import pytest

import tisim
from tisim import InputError, load_predictor, load_scenario

ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(10))
ALIAS_TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(3000))

MODULE = """
class Gain:
    def __init__(self, factor=1.0):
        self.factor = factor

class Scaled:
    def __init__(self, *stages, gain=Gain()):
        self.factor = gain.factor * (stages[0].factor if stages else 1)
    def forecast(self, history, steps):
        return self.factor * history[..., -1:, :, :].repeat(steps, axis=-3)
"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    Path("staged.py").write_text(MODULE)
    yield
    sys.modules.pop("staged", None)


def written(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def factor(predictor):
    return predictor.forecast(np.ones((1, 8, 3, 1)), 1).mean()


@pytest.mark.parametrize("load", [load_scenario, load_predictor])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ALIAS_BOMB, "aliases stand for more"),
        (ALIAS_TOWER, "nested deeper"),
        ("a: &a [*a]", "refers to itself"),
        ("a: " + "[" * 3000 + "]" * 3000, "nest"),
        ("a: !!int x", "not valid YAML"),
        ("a: 1\na: 2", "set twice"),
        ("defaults: [absent]", "'absent' is neither"),
        ("defaults: [_self_, _self_]", "stands twice"),
        ("defaults: [" + "a, " * 101 + "]", "limit of 100 files"),
        ("defaults: wifi", "expected a list"),
        ("defaults: [{db: mysql}]", "names no"),
    ],
    ids=lambda text: text[:20],
)
def test_a_runaway_or_broken_file_is_refused(load, text, cause):
    with pytest.raises(InputError, match=rf"my\.yaml.*{cause}"):
        load(written("my.yaml", text))


@pytest.mark.parametrize("entry", ["wifi", "wifi, _self_", "/scenario/wifi", "/scenario@_here_: wifi"])
def test_a_scenario_builds_on_its_defaults(entry):
    own = load_scenario(written("lab.yaml", f"defaults: [{entry}]\nlink: {{loss: 2%, outage: null}}"))
    assert own.name == "lab"
    assert own.resolved() == load_scenario("wifi", {"link.loss": "2%", "link.outage": None}).resolved()


def test_self_first_lets_the_defaults_win():
    scenario = load_scenario(written("lab.yaml", "defaults: [_self_, wifi]\ndeadline: 3ms"))
    assert scenario.deadline == 10_000_000


def test_link_in_a_file_beats_the_directions_of_its_defaults():
    scenario = load_scenario(written("lab.yaml", "defaults: [5g_midband]\nlink: {delay: 20ms}"))
    assert scenario.forward.delay == scenario.backward.delay == 20_000_000


def test_a_measurement_is_found_beside_the_file_that_names_it():
    written("base/delays.csv", "delay_ms\n4\n"), written("base/site.yaml", "link: {replay: delays.csv}")
    scenario = load_scenario(written("lab.yaml", "defaults: [base/site]\ndeadline: 3ms"))
    assert list(scenario.digests) == [str(Path("base/delays.csv"))]


def test_a_file_may_build_on_the_built_in_of_its_own_name_but_not_on_itself():
    assert load_scenario(written("wifi.yaml", "defaults: [wifi]")).deadline == 10_000_000
    written("a.yaml", "defaults: [b]"), written("b.yaml", "defaults: [a]")
    with pytest.raises(InputError, match="name each other in a circle"):
        load_scenario("a.yaml")


def test_an_edited_list_of_defaults_is_read_again():
    written("lab.yaml", "defaults: [site]")
    for base, deadline in (("wifi", 10_000_000), ("bursty", 1_000_000)):
        written("site.yaml", f"defaults: [{base}]")
        assert load_scenario("lab.yaml").deadline == deadline


def test_defaults_that_double_at_each_level_are_refused():
    written("40.yaml", "deadline: 1ms")
    for level in range(40):
        written(f"{level}.yaml", f"defaults: [{level + 1}, {level + 1}]")
    with pytest.raises(InputError, match="limit of 100"):
        load_scenario("0.yaml")


def test_files_compose_in_threads_and_inside_the_users_own_hydra_app():
    written("a @${b}/é 5%.yaml", "defaults: [wifi]")
    paths = [
        written(f"a @${{b}}/{n}.yaml", f"defaults: [é 5%]\nlink: {{delay: {n}ms}}") for n in range(1, 33)
    ]
    written("app/config.yaml", "size: 3")
    with hydra.initialize_config_dir(str(Path("app").resolve()), version_base="1.3"):
        with ThreadPoolExecutor(8) as pool:
            scenarios = list(pool.map(lambda path: load_scenario(path, ["link.loss=1%"]), paths))
        assert hydra.compose("config") == {"size": 3}
    assert [each.forward.delay for each in scenarios] == [n * 1_000_000 for n in range(1, 33)]
    assert {each.deadline for each in scenarios} == {10_000_000}


@pytest.mark.parametrize("reference", ["${.link.delay}", "${scenario.link.delay}"])
def test_a_reference_in_a_scenario_follows_an_override(reference):
    path = written("lab.yaml", f"deadline: {reference}\nlink: {{delay: 2ms}}")
    assert load_scenario(path).deadline == 2_000_000
    assert load_scenario(path, ["link.delay=7ms"]).deadline == 7_000_000


def test_a_predictor_builds_on_its_defaults_under_a_name_of_its_own():
    predictor = load_predictor(written("short.yaml", "defaults: [ar]\nupdate_interval: 7"))
    assert (predictor.name, predictor.update_interval) == ("short", 7)


def test_python_takes_a_class_of_the_working_directory_by_name():
    trace = tisim.load_trace("generated/tapping", duration="1s")
    assert list(tisim.simulate(trace, "outage", "staged.Scaled").metrics["predictor"]) == ["Scaled"] * 2


def test_nested_targets_are_built():
    text = "_target_: staged.Scaled\ngain: {_target_: staged.Gain, factor: 1e-1}"
    assert factor(load_predictor(written("my.yaml", text))) == pytest.approx(0.1)
    assert factor(load_predictor("my.yaml", **{"gain.factor": 3})) == 3
    stage = {"_target_": "staged.Gain", "factor": 2}
    assert factor(load_predictor({"_target_": "staged.Scaled", "_args_": [stage], "gain": stage})) == 4


@pytest.mark.parametrize(("gain", "cause"), [({"factr": 2}, "factr"), ({"_target_": "staged.Gian"}, "Gian")])
def test_a_typo_in_a_nested_target_is_named(gain, cause):
    with pytest.raises(InputError, match=rf"^predictor\.gain: .*{cause}"):
        load_predictor("staged.Scaled", gain={"_target_": "staged.Gain"} | gain)


def test_the_label_says_what_runs():
    assert load_predictor("dmd_smv", method="baseline").name == "baseline"
    assert load_predictor("dmd_smv", method="baseline", name="mine").name == "mine"
    assert load_predictor(written("ar.yaml", "defaults: [hold]")).name == "ar.yaml"
