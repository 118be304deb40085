import runpy
from pathlib import Path

import numpy as np
import pytest

import tisim
from tisim.simulation.setup import Setup

REST = np.zeros((3, 2))


@pytest.fixture
def port(udp):
    with udp() as taken:
        return taken.getsockname()[1]


@pytest.fixture
def pair(port, background):
    def connect(**keys):
        keys = {"predictor": "hold", "wait": "30s", "silence": "30s"} | keys
        robot = background(tisim.Endpoint, "robot", REST - 1, listen=port, **keys)
        return tisim.Endpoint("human", REST, peer=("127.0.0.1", port), **keys), robot.result()

    return connect


def test_each_end_renders_the_others_samples_in_order(pair):
    human, robot = pair(deadline="2ms")
    with human, robot:
        rendered = []
        for number in range(10_000):
            robot.exchange(REST + number, wait=False)
            rendered.append(human.exchange(REST)[0, 0])
            assert rendered[-1] in range(-1, number + 1)
            if rendered[-1] > 50:
                break
        assert rendered == sorted(rendered) and rendered[-1] > 50
        assert human.running and human.clock.uncertainty < 1e9 and human.dropped == {}


def test_a_bad_sample_is_refused_and_leaves_the_end_usable(pair):
    human, robot = pair()
    with human, robot:
        for sample, cause in ((np.zeros((3, 3)), "shape"), (REST + np.nan, "NaN")):
            with pytest.raises(tisim.InputError, match=cause):
                human.exchange(sample)
        np.testing.assert_array_equal(human.exchange(REST), REST - 1)
        assert human.source == "held"


def test_an_end_notices_that_its_peer_has_closed_and_then_that_it_is_gone(pair):
    human, robot = pair()
    robot.close()
    with human, pytest.raises(ConnectionError, match="the peer has stopped"):
        human._connection.silence = 200_000_000
        for _ in range(100_000):
            human.exchange(REST)
    assert not human.running


def test_a_device_loop_can_drive_the_simulated_robot(listening, trace):
    robot, port = listening(Setup(trace, tisim.load_scenario("ideal"), "hold", mode="closed_loop"))
    pressing = np.zeros((3, 3))
    pressing[0, 2] = -0.005
    with tisim.Endpoint("human", pressing, "hold", peer=port, silence="30s") as human:
        while human.running and human.tick < 100_000:
            human.exchange(pressing)
        for _ in range(20):
            force = human.exchange(pressing)[2, 2]
    assert force == pytest.approx(0.005 * 1500 * 3000 / 4500, rel=0.2)  # the servo and the wall in series
    assert robot.result().result.metrics["stream"].tolist() == ["human"]


def test_the_example_feels_the_simulated_wall(listening):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "device_loop.py"))
    trace = tisim.load_trace("generated/tap_and_hold", duration="1500ms")
    robot, port = listening(Setup(trace, tisim.load_scenario("ideal"), "hold", mode="closed_loop"))
    assert example["operate"](f"127.0.0.1:{port}") > 2
    assert robot.result().result.metrics["ticks"].tolist() == [1500]
