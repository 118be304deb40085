"""Whatever the host's timing, a live run is what `simulate` makes of the arrivals that it logged."""

from dataclasses import replace
from threading import Event, get_ident
from time import monotonic_ns, sleep

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

import tisim
from tisim.live import connection, end, greeting, ports, sharing
from tisim.live.player import Player
from tisim.network.draw import Draw
from tisim.simulation.setup import Setup

ROUGH = {"link.delay": "4ms", "link.jitter": "3ms", "link.loss": "10%", "link.burst": 5, "deadline": "5ms"}


def script_of(trace, overrides=ROUGH, predictor="hold", **more):
    return Setup(trace, tisim.load_scenario("ideal", overrides), predictor, Draw(seed=3), **more)


@pytest.fixture
def both(listening, calling):
    def play(script, through=lambda port: port):
        robot, port = listening(script)
        return calling(script, through(port)), robot.result()

    return play


def replayed(script, outcome, overrides):
    outcome.packets.to_csv("packets.csv", index=False)
    kept = {key: value for key, value in overrides.items() if not key.startswith("link.")}
    scenario = tisim.load_scenario("ideal", kept | {"link.replay": "packets.csv"})
    return tisim.simulate(script.trace, scenario, script.predictor, mode=script.mode, loop=script.loop)


@pytest.mark.parametrize(
    ("predictor", "keys", "more"),
    [
        ("linear", {}, {}),
        ("interpolate", {"deadline": "12ms", "transport.deadband": "5%"}, {}),
        ("linear", {"transport.bundle": 7, "deadline": "9ms"}, {}),
        ("linear", {"transport.predictive": True}, {"mode": "closed_loop"}),
        ("hold", {"deadline": "0"}, {"mode": "closed_loop"}),
        ("linear", {}, {"mode": "closed_loop", "loop": {"passivity": True}}),
        ("model_mediated", {"deadline": "1500us"}, {"mode": "closed_loop"}),
    ],
)
def test_a_run_is_the_simulation_of_its_own_log(both, trace, predictor, keys, more):
    script = script_of(trace, ROUGH | keys, predictor, **more)
    human, robot = both(script)
    expected = replayed(script, human, ROUGH | keys)
    assert human.troubles == robot.troubles == []
    assert human.packets.equals(robot.packets)
    for stream in trace.streams:
        for outcome in (human, robot):
            np.testing.assert_array_equal(outcome.result.rendered(stream), expected.rendered(stream))
    scores = expected.metrics.select_dtypes(float).drop(columns=["bytes_per_s", "phase"])
    np.testing.assert_allclose(human.result.metrics[scores.columns], scores, rtol=1e-9)


def test_the_scenario_loses_what_it_loses_in_simulation_and_delays_no_less(both, trace):
    script = script_of(trace, ROUGH | {"transport.redundancy": 2, "transport.spacing": "2500us"})
    live = both(script)[0].result
    simulated = tisim.simulate(trace, script.scenario, "hold", seed=3)
    np.testing.assert_array_equal(live.samples["delay_ms"].isna(), simulated.samples["delay_ms"].isna())
    assert (live.samples["delay_ms"] - simulated.samples["delay_ms"]).min() >= 0
    assert live.metrics["packets_per_s"].tolist() == [2000, 2000]
    assert live.metrics["bytes_per_s"].tolist() == [2000 * 178] * 2
    assert live.metrics["overrun_rate"].between(0, 1).all() and (live.metrics["compute_mean_ms"] > 0).all()


def test_retransmission_repairs_the_real_paths_losses(both, relay, trace):
    script = script_of(trace, {"transport.retransmit": "10ms", "transport.retries": 10})
    human, _ = both(script, lambda port: relay(port, {"link.loss": "20%"}).address.port)
    assert (human.result.metrics["loss_rate"] < 0.02).all()
    assert (human.result.metrics["packets_per_s"] > 1200).all()


def test_a_one_sided_trace_sends_one_stream(both, trace):
    one_sided = tisim.Trace("one", trace.rate, {"robot": trace.signals["robot"]})
    for outcome in both(script_of(one_sided)):
        assert outcome.result.metrics["stream"].tolist() == ["robot"]
        assert set(outcome.packets["direction"]) == {"backward"}


def test_the_caller_follows_a_clock_that_is_seconds_ahead(both, trace, monkeypatch):
    caller = get_ident()
    for module in (connection, end, greeting, ports, sharing):
        monkeypatch.setattr(
            module, "monotonic_ns", lambda: monotonic_ns() - 7 * 10**9 * (get_ident() == caller)
        )
    human, robot = (outcome.result.metrics.iloc[0] for outcome in both(script_of(trace, {})))
    assert abs(human["clock_offset_ms"] - 7000) <= human["clock_uncertainty_ms"] < 1000
    assert abs(robot["clock_offset_ms"] + 7000) <= robot["clock_uncertainty_ms"] < 1000
    assert human["loss_rate"] == 0 and human["delay_mean_ms"] < 3000


class Stuck(tisim.Predictor):
    """Its later fits end only when the test does. It forecasts the number of the fit in use."""

    update_interval, window, released = 50, 4, Event()

    def open(self, info):
        self.fits = 0

    def fit(self, window):
        self.fits += 1
        if self.fits > 1:
            self.released.wait(120)
        return self.fits

    def predict(self, windows, fits):
        return np.full((1, self.horizon, *windows.shape[2:]), float(fits[0]))


def test_ticks_go_on_with_the_last_fit_while_one_is_stuck(both, trace):
    try:
        human, _ = both(script_of(trace, {"link.delay": "5ms"}, Stuck()))
    finally:
        Stuck.released.set()
    assert human.troubles == [] and (human.result.rendered("robot")[1:] == 1).all()


@pytest.mark.parametrize("sending", [{"transport.deadband": "1%"}, {"transport.predictive": True}])
def test_no_tick_loads_a_kernel(both, trace, monkeypatch, sending):
    load, tick_through, ticking, loaded = Dispatcher.compile, Player._tick_through, set(), []

    def watched_load(kernel, signature):
        if len(ticking) == 2:
            loaded.append(kernel.__name__)
        return load(kernel, signature)

    def watched_ticks(player, stop):
        ticking.add(player)
        tick_through(player, stop)
        ticking.remove(player)

    monkeypatch.setattr(Dispatcher, "compile", watched_load)
    monkeypatch.setattr(Player, "_tick_through", watched_ticks)
    human, _ = both(script_of(trace, ROUGH | sending, "dmd_smv"))
    assert loaded == [] and human.troubles == []


class Slow(tisim.Predictor):
    """At the robot's end, a forecast takes several ticks."""

    window = 1

    def forecast(self, history, steps):
        sleep(0.008 * (self.info.stream == "human"))
        return history.repeat(steps, axis=-3)


def test_an_end_that_falls_far_behind_is_waited_for_and_its_overruns_count(both, trace, monkeypatch):
    finish = Player._finish

    def impatient(player, shares):
        player.end.connection.silence = 10**9
        finish(player, shares)

    monkeypatch.setattr(Player, "_finish", impatient)
    human, _ = both(script_of(trace, {"link.delay": "5ms"}, Slow()))
    assert human.troubles == [] and human.result.metrics["ticks"].tolist() == [400, 400]
    assert human.result.metrics["overrun_rate"][0] > 0.99
    assert "over a period late" in human.result.provenance["notes"][0]


class Failing(tisim.Predictor):
    """It fails at the robot's end, once the peer's samples have reached a mark."""

    window = 1

    def forecast(self, history, steps):
        if self.info.stream == "human" and history.max() >= 200:
            raise RuntimeError("out of ideas")
        return history.repeat(steps, axis=-3)


def test_a_predictor_that_fails_leaves_both_ends_what_they_had_measured(both):
    ramp = np.arange(60_000.0).repeat(3).reshape(-1, 3, 1)
    trace = tisim.Trace("ramp", 1000, {"human": ramp, "robot": ramp})
    for outcome in both(script_of(trace, {"link.delay": "5ms"}, Failing())):
        assert len(outcome.troubles) == 1
        assert "the robot's end failed: predictor Failing: RuntimeError: out of ideas" in outcome.troubles[0]
        assert outcome.result.metrics["ticks"].between(200, 59_000).all()
        assert "cut short" in outcome.result.provenance["notes"][0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda trace: {"trace": replace(trace, origin=None)}, "the trace is 400 samples"),
        (
            lambda trace: {"scenario": tisim.load_scenario("ideal", ROUGH | {"deadline": "9ms"})},
            "deadline is",
        ),
        (lambda trace: {"predictor": "linear"}, "predictor is"),
        (lambda trace: {"draw": Draw(seed=4)}, "seed is"),
    ],
)
def test_both_ends_say_in_what_they_differ(listening, calling, trace, change, cause):
    robot, port = listening(script_of(trace))
    with pytest.raises(tisim.InputError, match=f"the two ends differ: .*{cause}"):
        calling(replace(script_of(trace), **change(trace)), port)
    with pytest.raises(tisim.InputError, match=cause):
        robot.result()


def test_two_robots_are_refused(listening, calling, trace):
    robot, port = listening(script_of(trace))
    with pytest.raises(tisim.InputError, match="must be the other side"):
        calling(script_of(trace), port, side="robot")
    assert isinstance(robot.exception(), tisim.InputError)
