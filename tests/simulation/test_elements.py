"""tisim's elements among those of ns.py, and of a user."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest
import simpy
from hypothesis import assume, example, given
from hypothesis import strategies as st
from ns.demux.flow_demux import FlowDemux
from ns.packet.dist_generator import DistPacketGenerator
from ns.packet.sink import PacketSink
from ns.port.port import Port
from ns.port.wire import Wire
from ns.scheduler.drr import DRRServer
from ns.scheduler.sp import SPServer
from ns.scheduler.wfq import WFQServer

import tisim
from tisim.metrics.scores import Scorer, accuracy, psnr_db
from tisim.simulation.blocks import _Blocks

TRACE = tisim.load_trace("generated/tapping", duration="300ms")


class Delay:
    """The link model of the manual."""

    def __init__(self, env, seconds):
        self.env, self.seconds, self.out = env, seconds, None

    def put(self, packet):
        self.env.timeout(self.seconds).callbacks.append(lambda _: self.out.put(packet))


def chain(*elements):
    for element, following in zip(elements, elements[1:], strict=False):  # noqa: RUF007
        element.out = following


def run(env, link, **options):
    pair = tisim.Teleoperation(env, TRACE, **{"predictor": "linear"} | options)
    chain(pair.human, *link("forward"), pair.robot)
    chain(pair.robot, *link("backward"), pair.human)
    env.run()
    return pair.result()


def built_in(env, direction):
    return [tisim.Link(env, tisim.load_scenario("ideal", ["link.delay=3ms"]), direction)]


LINKS = {
    "built in": built_in,
    "a user's": lambda env, _: [Delay(env, 0.003)],
    "ns.py": lambda env, _: [Port(env, 1e6, element_id=1), Wire(env, lambda: 0.0022)],
    "mixed": lambda env, way: [Port(env, 0), *built_in(env, way), Delay(env, 0)],
}


@pytest.mark.parametrize("mode", ["replay", "closed_loop"])
@pytest.mark.parametrize("deadline", ["1ms", "3ms"])
@pytest.mark.parametrize("name", LINKS)
def test_every_kind_of_link_with_the_same_delay_gives_the_result_of_simulate(name, deadline, mode):
    env = simpy.Environment(initial_time=12.345)
    result = run(env, partial(LINKS[name], env), deadline=deadline, mode=mode)
    scenario = tisim.load_scenario("ideal", ["link.delay=3ms", f"deadline={deadline}"])
    assert result.samples.equals(tisim.simulate(TRACE, scenario, "linear", mode=mode).samples)
    assert env.now == pytest.approx(12.345 + 0.299 + 0.003)


@pytest.mark.parametrize("scheduler", [DRRServer, WFQServer, SPServer])
def test_two_pairs_share_a_scheduler_with_the_delays_that_arithmetic_gives(scheduler):
    env = simpy.Environment()
    pairs = [tisim.Teleoperation(env, TRACE, "hold", "3ms", flow_id=n, packet_size=125) for n in range(2)]
    server = scheduler(env, 4e6, [1, 1])
    chain(server, Port(env, 10e6), Wire(env, lambda: 0.002), FlowDemux([pair.robot for pair in pairs]))
    for pair in pairs:
        pair.human.out, pair.robot.out = server, pair.human
    env.run()
    delays = np.sort([pair.result().samples.query("stream == 'human'")["delay_ms"] for pair in pairs], axis=0)
    np.testing.assert_allclose(delays.T, np.tile([0.25 + 0.1 + 2, 0.5 + 0.1 + 2], (300, 1)), atol=1e-9)


def test_a_link_waits_in_simulated_time_and_carries_anyones_packets():
    env = simpy.Environment()
    scenario = tisim.load_scenario("ideal", ["link.delay=5ms", "link.rate=8Mbit/s"])
    source, sink = DistPacketGenerator(env, "video", lambda: 0.0037, lambda: 1500, finish=1), PacketSink(env)
    chain(source, tisim.Link(env, scenario), sink)
    env.run()
    assert sink.packets_received[0] == source.packets_sent
    sent = 0.0037 * np.arange(1, 272)
    np.testing.assert_allclose(np.unique(sink.arrivals[0]), sent + 0.005 + 0.0015, atol=1e-9)


def test_the_links_of_simulate_wait_too(monkeypatch):
    deliveries, deliver = [], _Blocks._deliver
    monkeypatch.setattr(
        _Blocks, "_deliver", lambda own, event: (deliveries.append(event.env.now), deliver(own, event))
    )
    tisim.simulate(TRACE, tisim.load_scenario("ideal", ["link.delay=7ms"]), "hold", block=100)
    assert deliveries == pytest.approx(np.repeat([0.007, 0.107, 0.207], 2))


def test_other_traffic_takes_capacity_and_is_ignored_at_the_far_end():
    env = simpy.Environment()
    pair, port = tisim.Teleoperation(env, TRACE, "hold"), Port(env, 8e6)
    chain(pair.human, port, pair.robot)
    chain(pair.robot, pair.human)
    chain(
        DistPacketGenerator(env, "video", lambda: 0.1, lambda: 5000, initial_delay=0.0505, finish=0.2), port
    )
    env.run()
    assert pair.robot.strays > 0
    assert pair.result().metrics["late_rate"].tolist() == [pytest.approx(pair.robot.strays * 4 / 300), 0]


def test_a_one_sided_trace_sends_one_stream():
    absent = frozenset(f"robot_{channel}" for channel in TRACE.channels)
    trace = tisim.Trace("one", 1000, TRACE.signals | {"robot": 0 * TRACE.signals["robot"]}, absent=absent)
    assert tisim.simulate(trace, "lossy", "hold").metrics["stream"].tolist() == ["human"]


def test_mistakes_in_the_wiring_are_named():
    env = simpy.Environment()
    pair = tisim.Teleoperation(env, TRACE, "hold")
    with pytest.raises(tisim.InputError, match="run the environment further"):
        pair.result()
    with pytest.raises(tisim.InputError, match=r"human\.out is not set"):
        env.run()
    with pytest.raises(tisim.InputError, match="forward or backward"):
        tisim.Link(env, "ideal", "up")
    with pytest.raises(tisim.InputError, match="deadline: 5 has no unit"):
        tisim.Teleoperation(env, TRACE, deadline=5)


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


class Passing:
    """Hands on what `change` makes of each packet."""

    def __init__(self, change):
        self.change, self.out = change, None

    def put(self, packet):
        self.out.put(self.change(packet))


@pytest.mark.parametrize("change", [copy.copy, copy.deepcopy, pickled])
def test_a_copy_of_a_packet_is_as_good_as_the_packet(change):
    assert not run(simpy.Environment(), lambda _: [Passing(change)]).metrics["deadline_miss_rate"].any()


def test_an_element_that_alters_a_payload_leaves_the_trace_alone():
    def shifted(packet):
        packet.payload += 1
        return packet

    before = TRACE.signals["human"].copy()
    result = run(simpy.Environment(), lambda _: [Passing(shifted)])
    np.testing.assert_array_equal(TRACE.signals["human"], before)
    np.testing.assert_array_equal(result.rendered("human"), before + 1)


def with_payload(change):
    def changed(packet):
        packet.payload = change(packet.payload)
        return packet

    return Passing(changed)


@pytest.mark.parametrize("change", [np.zeros_like, np.round, lambda values: values.round().tolist()])
def test_a_changed_payload_is_what_is_scored(change):
    result = run(simpy.Environment(), lambda _: [with_payload(change)])
    for row in result.metrics.itertuples():
        truth = TRACE.signals[row.stream]
        errors = Scorer.of(TRACE, row.stream).errors(truth, np.array(change(truth)))
        assert row.psnr_all_db == pytest.approx(psnr_db(errors.square.mean()))
        assert row.psnr_all_db < 20 and row.deadline_miss_rate == 0 and np.isnan(row.psnr_db)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda values: values[0], r"has the shape \(3, 3\), not \(1, 3, 3\)"),
        (lambda values: values.repeat(2, axis=0), r"has the shape \(2, 3, 3\)"),
        (lambda values: values * np.nan, "holds a NaN"),
        (lambda values: values.tobytes(), "must hold only real numbers"),
    ],
)
def test_a_payload_that_cannot_be_rendered_is_refused(change, cause):
    with pytest.raises(tisim.InputError, match=f"the link from the human: its payload:? {cause}"):
        run(simpy.Environment(), lambda _: [with_payload(change)])


@given(
    predictor=st.sampled_from(["hold", "interpolate", "linear"]),
    mode=st.sampled_from(["replay", "closed_loop"]),
    way=st.sampled_from(["bundle=1", "bundle=3", "deadband=10%", "predictive=true", "redundancy=2"]),
    deadline=st.integers(1, 6),
    digits=st.none() | st.integers(1, 4),
    seed=st.integers(0, 99),
)
def test_the_scores_are_always_the_scorers_on_what_was_rendered(predictor, mode, way, deadline, digits, seed):
    keys = [
        "link.delay=2ms",
        "link.jitter=2ms",
        "link.loss=20%",
        f"deadline={deadline}ms",
        f"transport.{way}",
    ]
    scenario, env = tisim.load_scenario("ideal", keys), simpy.Environment()

    def through_a_codec(way):
        return [tisim.Link(env, scenario, way, seed), with_payload(lambda values: values.round(digits))]

    if digits is None:
        result = tisim.simulate(TRACE, scenario, predictor, seed, mode=mode)
    else:
        result = run(env, through_a_codec, predictor=predictor, scenario=scenario, mode=mode)
    for row in result.metrics.itertuples():
        scorer, truth = Scorer.of(result.trace, row.stream), result.trace.signals[row.stream]
        assume(not len(scorer.glitches(truth)))
        errors = scorer.errors(truth, result.rendered(row.stream))
        status = result.samples["status"][result.samples["stream"] == row.stream].to_numpy()
        missed = np.isin(status, ["late", "lost"])
        assert row.psnr_all_db == pytest.approx(psnr_db(errors.square.mean()))
        assert row.accuracy_all == pytest.approx(accuracy(errors.absolute.mean()))
        assert row.perceptible_miss_rate == pytest.approx(errors.perceptible.mean())
        assert row.deadline_miss_rate == pytest.approx(missed.sum() / (status != "withheld").sum())
        if missed.any():
            assert row.psnr_db == pytest.approx(psnr_db(errors.square[missed].mean()))


LONG = tisim.load_trace("generated/tapping", duration="2s")


def rates(link, scenario, **options):
    """Over the elements that `link(env, direction)` gives: the mean of each metric over both streams."""
    env = simpy.Environment()
    pair = tisim.Teleoperation(env, LONG, "hold", scenario=scenario, **options)
    chain(pair.human, *link(env, "forward"), pair.robot)
    chain(pair.robot, *link(env, "backward"), pair.human)
    env.run()
    return pair.result().metrics.mean(numeric_only=True)


def test_two_links_in_a_row_have_draws_of_their_own():
    lossy = tisim.load_scenario("ideal", ["link.loss=10%"])
    lost = rates(lambda env, way: [tisim.Link(env, lossy, way) for _ in range(2)], None)["loss_rate"]
    assert lost == pytest.approx(1 - 0.9**2, abs=0.02)


@pytest.mark.parametrize("holders", ["link", "pair", "link and pair"])
def test_copies_are_separate_objects_and_are_made_once(holders):
    copied = tisim.load_scenario("ideal", ["transport.redundancy=2", "transport.spacing=3ms"])

    def link(env, way):
        return [tisim.Link(env, copied if "link" in holders else "ideal", way), Wire(env, lambda: 0.01)]

    found = rates(link, copied if "pair" in holders else None, deadline="11ms")
    assert (found["deadline_miss_rate"], found["packets_per_s"]) == (0, 2000)


def test_changing_one_copy_leaves_the_next_alone():
    def shifted(packet):
        packet.payload += 1
        seen.append(packet.payload[0] - TRACE.signals["human"][packet.tick])
        return packet

    seen, env = [], simpy.Environment()
    copied = tisim.load_scenario("ideal", ["transport.redundancy=2", "transport.spacing=3ms"])
    pair = tisim.Teleoperation(env, TRACE, "hold")
    chain(pair.human, tisim.Link(env, copied), Passing(shifted), pair.robot)
    chain(pair.robot, pair.human)
    env.run()
    np.testing.assert_allclose(seen, np.ones((600, 3, 3)))


class Lossy(Delay):
    def __init__(self, env, way):
        super().__init__(env, 0.001)
        self.rng = np.random.default_rng(way == "forward")

    def put(self, packet):
        if self.rng.random() >= 0.2:
            super().put(packet)


@pytest.mark.parametrize(
    ("keys", "lost", "packets"),
    [
        ("redundancy=2", 0.2**2, 2),
        # A try is acknowledged if it and its acknowledgement both get through, so 36% are not.
        ("retransmit=3ms retries=2", 0.2**3, 1 + 0.36 + 0.36**2),
        ("retransmit=1500us retries=1", 0.2**2, 2),
    ],
)
@pytest.mark.parametrize("links_ahead", [0, 1])
def test_copies_over_the_users_own_link_are_made(keys, lost, packets, links_ahead):
    scenario = tisim.load_scenario("ideal", [f"transport.{key}" for key in keys.split()])
    found = rates(
        lambda env, way: [*[tisim.Link(env, scenario, way)] * links_ahead, Lossy(env, way)], scenario
    )
    assert found["loss_rate"] == pytest.approx(lost, rel=0.4)
    assert found["packets_per_s"] == pytest.approx(1000 * packets, rel=0.02)


@pytest.mark.parametrize("way", ["predictive=true", "deadband=10%"])
def test_rates_are_shares_of_the_samples_that_were_sent(way):
    scenario = tisim.load_scenario("lossy", [f"transport.{way}"])
    rows = [tisim.simulate(LONG, scenario, "hold", seed).metrics.mean(numeric_only=True) for seed in range(8)]
    assert np.mean([row["withheld_rate"] for row in rows]) > 0.3
    assert np.mean([row["deadline_miss_rate"] for row in rows]) == pytest.approx(0.05, abs=0.01)


@given(st.floats(-1e6, 1e6))
@example(-524288.6404062575)
@example(0.4999e-9)
def test_a_delay_equal_to_the_deadline_is_on_time_wherever_the_clock_starts(start):
    env = simpy.Environment(start)
    assert not run(env, lambda _: [Delay(env, 0.001)], predictor="hold").metrics["deadline_miss_rate"].any()


@pytest.mark.parametrize("element", [partial(tisim.Teleoperation, trace=TRACE, predictor="hold"), tisim.Link])
def test_a_clock_too_far_on_to_count_nanoseconds_is_refused(element):
    with pytest.raises(tisim.InputError, match=r"time is 1\.7e\+09 s.*start it within"):
        element(simpy.Environment(1.7e9))


def test_a_run_is_complete_when_the_environment_stops():
    class Counting(tisim.Predictor):
        def forecast(self, history, steps):
            calls.append(env.now)
            return history[:, -1:].repeat(steps, axis=1)

    calls, env = [], simpy.Environment()
    pair = tisim.Teleoperation(env, TRACE, Counting())
    chain(pair.human, Lossy(env, "forward"), pair.robot)
    chain(pair.robot, pair.human)
    env.run()
    made = len(calls)
    assert pair.result().metrics["loss_rate"][0] > 0
    assert len(calls) == made > 0


def test_running_until_the_traces_end_is_enough_once_all_has_arrived():
    env = simpy.Environment()
    pair = tisim.Teleoperation(env, TRACE, "hold")
    chain(pair.human, Delay(env, 0.0005), pair.robot)
    chain(pair.robot, pair.human)
    env.run(until=0.3)
    assert not pair.result().metrics["deadline_miss_rate"].any()


@pytest.mark.parametrize("start", [12.345, 1e6])
def test_a_link_made_later_gives_the_same_fates(start):
    env = simpy.Environment(start)
    result = run(env, lambda way: [tisim.Link(env, "bursty", way)])
    assert result.samples["status"].equals(tisim.simulate(TRACE, "bursty", "linear").samples["status"])


def test_packets_that_may_yet_come_in_time_are_not_scored_as_lost():
    env = simpy.Environment()
    pair = tisim.Teleoperation(env, TRACE, "hold", "200ms")
    chain(pair.human, Delay(env, 0.1), pair.robot)
    chain(pair.robot, pair.human)
    env.timeout(10)
    env.run(until=0.3)
    with pytest.raises(tisim.InputError, match=r"in time until 0\.499 s"):
        pair.result()
    env.run(until=0.4)
    assert not pair.result().metrics["deadline_miss_rate"].any()


@pytest.mark.parametrize("keys", [[], ["shared.users=2", "shared.rate=10Mbit/s"]])
def test_a_result_can_be_sent_to_another_process(keys):
    result = tisim.simulate(TRACE, tisim.load_scenario("bursty", keys), "dmd_smv")
    assert pickled(result).samples.equals(result.samples)
