"""What every link model promises."""

import json
import pickle

import numpy as np
import pytest
import simpy

import tisim
from tisim.clock import NEVER, send_times
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import load_scenario, parse_scenario
from tisim.network.scenario.sources import scenario_names
from tisim.network.transport import Transport

TICKS = 12_000
FILES = {
    "probes": "seq,sent_ms,delay_ms\n" + "".join(f"{n},{7 * n},{n % 9}\n" for n in range(300) if n % 11),
    "histogram": "1\t5\n2\t20\n3\t1\n",
    "mahimahi": "".join(f"{n * n // 9}\n" for n in range(1, 70)),
}
MODELS = {
    "normal": "link.delay=9ms link.jitter=2ms link.distribution=normal link.correlation=0.7",
    "scheduled": "link.outages=[{start:1s,duration:50ms}] link.loss=1%",
    "random outages": "link.outage.duration=2ms link.outage.every=9ms link.outage.random=true",
    "queue": "link.rate=700kbit/s link.queue=5 link.delay=3ms link.jitter=3ms link.fifo=true",
    "reordering": "link.delay=9ms link.reorder=20% link.duplicate=20% link.loss=10%",
    "four-state": "link.netem=loss~state~1%~20%~30%~40%~1%~delay~9ms~9ms~distribution~paretonormal",
    "netem queue": "link.netem=delay~9ms~5ms~rate~750kbit~limit~20~reorder~10%~gap~3~duplicate~5%",
    "netem limit": "link.netem=delay~30ms~20ms~limit~25",
    "probes": "link.replay={probes}",
    "histogram": "link.replay={histogram} link.correlation=0.5",
    "mahimahi": "link.replay={mahimahi} link.queue=20",
    "retransmission": "link.loss=30% link.burst=4 link.rate=1Mbit/s transport.retransmit=700ms",
    "redundancy": "link.loss=30% transport.redundancy=3 transport.spacing=2ms transport.deadband=30%",
    "bundles": "link.rate=900kbit/s link.delay=2ms link.jitter=2ms transport.bundle=7 deadline=6ms",
    "predictive": "link.loss=9% link.delay=2ms link.jitter=2ms transport.predictive=true deadline=3ms",
    "quick retries": "link.loss=30% link.delay=100us link.jitter=50us transport.retransmit=250us",
    "deadband and queue": "link.rate=300kbit/s link.loss=5% transport.retransmit=9ms transport.deadband=30%",
}
VALUES = np.random.default_rng(0).normal(size=(2200, 3, 2)).cumsum(axis=0) % 20


@pytest.fixture(params=[*scenario_names(), *MODELS])
def scenario(request, write):
    if request.param not in MODELS:
        return load_scenario(request.param)
    overrides = [override.replace("~", " ") for override in MODELS[request.param].split()]
    if request.param in FILES:
        overrides[0] = f"link.replay={write(FILES[request.param])}"
    return load_scenario("ideal", overrides)


def run(scenario, seed=1, stream="human"):
    times = send_times(0, TICKS, 1000)
    fates = Transport(scenario, stream, Draw(seed=seed), 1000).transmit(times, np.full(TICKS, 100))
    return [*fates.arrival.tolist(), fates.packets_sent]


@pytest.mark.parametrize("rate", [1000, 333.3])
def test_a_link_between_single_packets_gives_the_result_of_simulate(scenario, rate):
    trace = tisim.Trace("walk", rate, {"human": VALUES, "robot": VALUES[::-1]})
    env = simpy.Environment()
    pair = tisim.Teleoperation(env, trace, "hold", scenario=scenario, seed=1)
    forward, backward = (tisim.Link(env, scenario, way, seed=1) for way in ("forward", "backward"))
    pair.human.out, forward.out = forward, pair.robot
    pair.robot.out, backward.out = backward, pair.human
    env.run()
    single, blocks = pair.result(), tisim.simulate(trace, scenario, "hold", seed=1, block=700)
    assert single.samples.equals(blocks.samples)
    assert single.metrics.equals(blocks.metrics)


def test_no_packet_arrives_before_it_is_sent(scenario):
    arrival = np.array(run(scenario)[:-1])
    assert (arrival >= send_times(0, TICKS, 1000)).all()
    assert arrival.min() < arrival.max() <= NEVER


def test_the_seed_decides_the_fates(scenario):
    assert run(scenario, seed=1) == run(scenario, seed=1)
    is_random = scenario.keys != {"deadline": "1ms"}
    assert (run(scenario, seed=1) != run(scenario, seed=2)) == is_random


def test_the_directions_differ_unless_only_shared_outages_are_random(scenario):
    link = scenario.forward
    is_random = bool(link.jitter or link.loss or link.measured)
    assert (run(scenario, stream="human") != run(scenario, stream="robot")) == is_random


def test_a_scenario_survives_pickling_and_its_resolved_keys(scenario):
    resolved = json.loads(json.dumps(scenario.resolved()))
    assert (
        run(pickle.loads(pickle.dumps(scenario))) == run(parse_scenario(resolved, "again")) == run(scenario)
    )
