"""A link class of the user's, wherever a scenario is taken."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import simpy
from matplotlib.text import Text
from ns.port.wire import Wire

import tisim as package
from tisim import InputError, load_scenario, read_results, simulate
from tisim.network.scenario.scenario import parse_scenario
from tisim.runs.budget.store import read_budget

TRACE = package.load_trace("generated/tapping", duration="500ms")
LINKS = '''
class Radio:
    """A packet waits for the start of the next frame of so many 1 ms slots."""

    def __init__(self, env, rng, slots=1, bler=0.0, table=None):
        self.env, self.rng, self.slots, self.bler = env, rng, slots, bler

    def put(self, packet):
        if self.rng.random() >= self.bler:
            wait = -packet.tick % self.slots / 1000
            self.env.timeout(wait).callbacks.append(lambda _: self.out.put(packet))

class Cable:
    def __init__(self, env, delay=0.0):
        self.env, self.delay = env, delay

    def put(self, packet):
        self.env.timeout(self.delay).callbacks.append(lambda _: self.out.put(packet))

class Polled:
    """Its process never ends."""

    def __init__(self, env, fails=False):
        self.waiting = []
        env.process(self.poll(env, fails))

    def put(self, packet):
        self.waiting.append(packet)

    def poll(self, env, fails):
        while True:
            yield env.timeout(0.005)
            while self.waiting:
                self.out.put(self.waiting.pop(1000 if fails else 0))

class Codec:
    def __init__(self, env, gain="nan", rows=1):
        self.gain, self.rows = float(gain), rows

    def put(self, packet):
        packet.payload = self.gain * packet.payload.repeat(self.rows, axis=0)
        self.out.put(packet)

class Deaf:
    def __init__(self, env):
        pass

class Yielding(Deaf):
    def put(self, packet):
        yield

class Unpacking(Deaf):
    def put(self, packet):
        self.out.put(packet.payload)

class Retiming(Deaf):
    def put(self, packet):
        packet.tick += 5

class Scripted:
    """It uses up its option."""

    def __init__(self, env, lost):
        self.lost = lost

    def put(self, packet):
        if packet.tick in self.lost:
            self.lost.remove(packet.tick)
        else:
            self.out.put(packet)
'''


@pytest.fixture(autouse=True)
def links(workplace):
    Path("mine.py").write_text(LINKS)


def own(name, *keys):
    return load_scenario("ideal", [f"link._target_=mine.{name}", *keys])


def delays(scenario, stream="human"):
    return simulate(TRACE, scenario, "hold").samples.query("stream == @stream")["delay_ms"].to_numpy()


def test_its_options_are_swept_and_reported(tisim):
    line = "scenario.link._target_=mine.Radio scenario.link.slots=1,4 predictor=hold,linear duration=1s"
    assert tisim(f"run -m {line} plots=false out=out").code == 0
    results = read_results("out")
    missed = results.metrics.groupby("scenario.link.slots")["deadline_miss_rate"].mean()
    assert missed.tolist() == [0, 0.5]
    assert "Slots" in results.latex()
    assert any("Slots" in text.get_text() for text in results.plot().findobj(Text))
    stored = json.loads(Path("out/jobs/3/provenance.json").read_text())
    assert stored["config"]["scenario"]["link"] == {"_target_": "mine.Radio", "slots": 4}
    assert stored["link_sha256"]["code of link Radio"] == stored["inputs"]["code of link Radio"]
    assert tisim("run experiment=out out=again").code == 0


@pytest.mark.parametrize(("edited", "named"), [("mine.py", "code"), ("table.txt", "file table.txt")])
def test_editing_its_code_or_its_input_makes_a_resume_refuse(tisim, edited, named):
    Path("table.txt").write_text("1")
    line = "run scenario.link=mine.Radio scenario.link.table=table.txt predictor=hold duration=1s plots=false"
    assert tisim(f"{line} out=out").code == tisim(f"{line} out=out").code == 0
    Path(edited).write_text(Path(edited).read_text() + "# edited")
    del sys.modules["mine"]
    outcome = tisim(f"{line} out=out")
    assert outcome.code == 2 and f"{named} of link Radio" in outcome.err


def test_a_budget_adds_its_delay_to_that_of_the_class(tisim):
    keys = "scenario.link._target_=mine.Cable scenario.link.delay=0.004 scenario.deadline=10ms"
    goal = "budget.search=delay budget.delay.metric=deadline_miss_rate budget.delay.target=1%"
    outcome = tisim(f"budget {keys} {goal} predictor=hold duration=200ms seeds=1 plots=false out=out")
    assert outcome.code == 0, outcome.err
    assert read_budget("out").limits["limit"].tolist() == [6]


def test_each_instance_has_options_of_its_own():
    scenario = load_scenario(own("Deaf"), {"link._target_": "mine.Scripted", "link.lost": [5, 6, 7]})
    for _ in range(2):
        assert simulate(TRACE, scenario, "hold").metrics["missed"].tolist() == [3, 3]


def test_the_digest_of_a_partial_covers_the_class_within():
    Path("bound.py").write_text("import functools, mine\nSlow = functools.partial(mine.Radio, slots=8)")
    before = load_scenario("ideal", ["link=bound.Slow"]).element_digests
    Path("mine.py").write_text(f"{LINKS}# edited")
    del sys.modules["mine"], sys.modules["bound"]
    assert load_scenario("ideal", ["link=bound.Slow"]).element_digests != before


def test_from_python_the_class_itself_is_given():
    class Local:
        def __init__(self, env, keep):
            self.keep = keep

        def put(self, packet):
            if packet.tick % self.keep == 0:
                self.out.put(packet)

    keys = {"scenario.link._target_": Local, "scenario.link.keep": [2, 4]}
    rows = package.sweep(keys, predictor="hold", trace=TRACE).metrics
    assert rows["loss_rate"].tolist() == [0.5, 0.5, 0.75, 0.75]
    links = [{"_target_": Local, "keep": 5}, partial(Wire, delay_dist=lambda: 0.002)]
    rows = package.sweep({"scenario.link": links}, predictor="hold", trace=TRACE).metrics
    assert rows[["loss_rate", "late_rate"]].to_numpy()[::2].tolist() == [[0.8, 0], [0, 1]]
    assert rows["scenario.link"].iloc[-1] == "Wire"
    with pytest.raises(InputError, match="expected a class or a function"):
        load_scenario("ideal", {"link": Local(None, 2)})


@pytest.mark.parametrize("mode", ["replay", "closed_loop"])
@pytest.mark.parametrize(
    "keys", ["", "transport.bundle=3", "transport.predictive=true", "shared.users=2 shared.rate=1Mbit/s"]
)
def test_a_class_gives_the_result_of_the_built_in_link_that_it_imitates(keys, mode):
    ours = load_scenario("ideal", ["link.delay=3ms", *keys.split()])
    expected = simulate(TRACE, ours, "linear", mode=mode).samples
    theirs = own("Cable", "link.delay=0.003", *keys.split())
    assert simulate(TRACE, theirs, "linear", mode=mode).samples.equals(expected)


def test_its_generator_follows_the_seed_and_the_direction():
    def lost(seed):
        return simulate(TRACE, own("Radio", "link.bler=0.3"), "hold", seed).samples["status"].eq("lost")

    assert lost(1).equals(lost(1)) and not lost(1).equals(lost(2))
    assert lost(1)[:500].tolist() != lost(1)[500:].tolist()


@pytest.mark.parametrize(
    ("key", "packets"), [("redundancy=2", 2), ("retransmit=2ms transport.retries=1", 1 + 1 - 0.7**2)]
)
def test_copies_cross_it(key, packets):
    scenario = own("Radio", "link.bler=0.3", *f"transport.{key}".split())
    found = simulate(TRACE, scenario, "hold").metrics.mean(numeric_only=True)
    assert found["loss_rate"] == pytest.approx(0.3**2, abs=0.025)
    assert found["packets_per_s"] == pytest.approx(1000 * packets, rel=0.04)


def test_each_direction_may_have_a_class_and_a_file_may_name_it():
    Path("own.yaml").write_text(
        "link: {_target_: mine.Radio, slots: 2}\nbackward: {_target_: mine.Cable, delay: 7e-3}\n"
    )
    scenario = load_scenario("own.yaml", ["forward.delay=1ms"])
    for same in (scenario, parse_scenario(json.loads(json.dumps(scenario.resolved())), "again")):
        assert (delays(same)[:2].tolist(), delays(same, "robot")[0]) == ([1, 2], 7)
    assert delays(load_scenario(scenario, ["backward.delay=null"]), "robot")[0] == 0


def test_a_process_that_never_ends_is_stopped_after_the_run():
    assert np.nanmax(found := delays(own("Polled"))) <= 5 and not np.isnan(found).any()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("Radio scenario.link.slot=2", "mine.Radio: got an unexpected keyword argument 'slot'"),
        ("Radio scenario.link.slots=0", "mine.Radio: ZeroDivisionError"),
        ("Polled scenario.link.fails=true", "mine.Polled: IndexError: pop index out of range (mine.py, line"),
        ("Cable scenario.link.delay=nan", "mine.Cable: "),
        ("Codec", "mine.Codec: its payload holds a NaN"),
        ("Codec scenario.link.rows=2", "mine.Codec: its payload has the shape (2, 3, 3), not (1, 3, 3)"),
        ("Deaf", "mine.Deaf: it has no method put(packet)"),
        ("Yielding", "mine.Yielding: put must not yield"),
        ("Unpacking", "mine.Unpacking: it must pass on the packet itself"),
        ("Retiming", "mine.Retiming: AttributeError: property 'tick'"),
        ("Missing", "cannot import 'mine.Missing'"),
    ],
)
@pytest.mark.parametrize("command", ["run", "budget"])
def test_a_faulty_class_gets_a_short_error_that_names_it(tisim, command, keys, cause):
    outcome = tisim(f"{command} predictor=hold duration=1s plots=false scenario.link._target_=mine.{keys}")
    assert outcome.code and cause in outcome.err and "Traceback" not in outcome.err


def test_what_cannot_work_over_it_is_refused():
    with pytest.raises(InputError, match="cannot carry live traffic"):
        package.Endpoint("human", np.zeros((3, 1)), "hold", scenario=own("Cable"), listen=0, wait="100ms")
    link = package.Link(simpy.Environment(), own("Cable", "transport.retransmit=2ms"))
    with pytest.raises(InputError, match="only a pair can retransmit"):
        link.put(object())
    with pytest.raises(InputError, match=r"link\.table: an option is a number, a text or a list"):
        load_scenario(own("Radio"), {"link.table": object()})
