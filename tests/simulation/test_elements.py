"""tisim's elements among those of ns.py, and of a user."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest
import simpy
from ns.demux.flow_demux import FlowDemux
from ns.packet.dist_generator import DistPacketGenerator
from ns.packet.sink import PacketSink
from ns.port.port import Port
from ns.port.wire import Wire
from ns.scheduler.drr import DRRServer
from ns.scheduler.sp import SPServer
from ns.scheduler.wfq import WFQServer

import tisim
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
    np.testing.assert_array_equal(result.rendered("human")[1:], before[1:] + 1)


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
