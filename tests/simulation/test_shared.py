"""The shared bottleneck against queueing theory, against ns.py, and with users on it."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import simpy
from ns.port.port import Port
from pytest import approx

import tisim
from tisim.clock import MILLISECOND, NEVER, SECOND
from tisim.metrics.users import across_users
from tisim.network.background import Video
from tisim.network.draw import Draw
from tisim.network.server import Offered, Server
from tisim.simulation.shared import SharedRun, Workload
from tisim.simulation.simulate import simulator

TRACE = tisim.load_trace("generated/tapping", duration="1s")


def scenario(*keys, **shared):
    return tisim.load_scenario("ideal", [*keys, *(f"shared.{key}={value}" for key, value in shared.items())])


def departures(times, sizes=100, flows=0, slack=0, **shared):
    server, left = Server(scenario(**shared).shared, "human", Draw()), np.empty(len(times), np.int64)
    columns = np.array(np.broadcast_arrays(times, sizes, flows, np.add(times, slack)), np.int64)
    for numbers, when in [server.offer(Offered(*columns), columns[0, -1]), *server.drain()]:
        left[numbers] = when
    return left


def through(make_element, times, sizes, flows):
    """Departure times from a SimPy element."""
    env, left = simpy.Environment(), np.full(len(times), NEVER)
    element = make_element(env)
    element.out = SimpleNamespace(put=lambda packet: left.put(packet.packet_id, round(env.now * SECOND)))
    for number, (time, size, flow) in enumerate(zip(times, sizes, flows, strict=True)):
        packet = SimpleNamespace(packet_id=number, size=size, flow_id=flow)
        env.timeout(time / SECOND, packet).callbacks.append(lambda event: element.put(event.value))
    env.run()
    return left


def poisson(count, mean_gap, seed=0):
    return np.random.default_rng(seed).exponential(mean_gap, count).cumsum().astype(np.int64)


@pytest.mark.parametrize("scheduler", ["fifo", "round_robin"])
@pytest.mark.parametrize("load", [0.3, 0.6, 0.9])
def test_the_mean_wait_is_that_of_an_m_d_1_queue(load, scheduler):
    service, times = MILLISECOND, poisson(600_000, MILLISECOND / load)
    left = departures(times, flows=np.arange(len(times)) % 7, rate="800kbit/s", scheduler=scheduler)
    assert (left - times - service).mean() == approx(load * service / (2 * (1 - load)), rel=0.05)


@pytest.mark.parametrize("load", [1.25, 2, 4])
def test_an_overloaded_link_loses_what_it_cannot_carry(load):
    left = departures(poisson(100_000, MILLISECOND / load), rate="800kbit/s", queue=50)
    assert np.mean(left == NEVER) == approx(1 - 1 / load, abs=0.005)


@pytest.mark.parametrize("limit", [None, 2, 9])
def test_it_gives_the_fates_of_ns_pys_port(limit):
    times, sizes = poisson(2000, 900_000), np.random.default_rng(1).integers(40, 160, 2000)
    ours = departures(times, sizes, rate="800kbit/s", queue=limit or "null")
    np.testing.assert_array_equal(ours, through(lambda env: Port(env, 8e5, limit), times, sizes, 0 * sizes))
    assert (ours == NEVER).any() == bool(limit)


@pytest.mark.parametrize("scheduler", ["fifo", "round_robin", "deadline"])
@pytest.mark.parametrize("capacity", ["rate", "replay"])
def test_the_element_gives_the_fates_of_the_fast_path(scheduler, capacity, tmp_path):
    (trace := tmp_path / "slots").write_text("4\n9\n9\n30\n")
    shared = {capacity: {"rate": "1600kbit/s", "replay": trace}[capacity], "scheduler": scheduler}
    shared |= {"queue": 40, "background": "700kbit/s"}
    times, sizes, flows = poisson(1000, 900_000), np.full(1000, 100), np.arange(1000) % 3
    ours = through(lambda env: tisim.Bottleneck(env, scenario(**shared)), times, sizes, flows)
    np.testing.assert_array_equal(ours, departures(times, sizes, flows, MILLISECOND, **shared))


def test_round_robin_serves_a_light_flow_between_a_heavy_ones_packets():
    order = departures(np.arange(7), flows=[0] * 5 + [1, 1], rate="800kbit/s", scheduler="round_robin")
    assert (order // MILLISECOND).tolist() == [1, 3, 5, 6, 7, 2, 4]


def test_the_deadline_scheduler_drops_only_what_is_late_and_has_a_successor():
    keys = {"slack": 2_500_000, "rate": "800kbit/s", "scheduler": "deadline"}
    left = departures(np.arange(6), flows=[0, 0, 0, 1, 0, 0], **keys)
    assert np.where(left == NEVER, 0, left // MILLISECOND).tolist() == [1, 2, 0, 3, 0, 4]


def test_waiting_packets_share_a_mahimahi_slot(tmp_path):
    (trace := tmp_path / "slots").write_text("10\n")
    assert (departures(np.arange(4), 500, replay=trace) // MILLISECOND).tolist() == [10, 10, 10, 20]


def test_the_background_has_its_mean_rate_and_comes_in_bursts():
    video = Video(4e6, np.random.default_rng(0))
    times, sizes = np.concatenate([video.until(t * SECOND) for t in (7, 100)], axis=1)
    assert 8 * sizes.sum() / 100 == approx(4e6, rel=0.02)
    assert len(np.unique(times)) == 3000


def test_only_the_deadline_scheduler_shields_users_from_video():
    def missed(scheduler):
        keys = scenario("deadline=5ms", users=4, rate="10Mbit/s", background="4Mbit/s", scheduler=scheduler)
        return tisim.simulate(TRACE, keys, "hold").metrics["deadline_miss_rate"].mean()

    assert missed("fifo") > 0.2
    assert missed("deadline") == 0


@pytest.mark.parametrize("mode", ["replay", "closed_loop"])
def test_one_user_on_a_fast_link_has_the_plain_result(mode):
    plain = tisim.simulate(TRACE, "bursty", "ar", seed=2, mode=mode).metrics
    fast = tisim.load_scenario("bursty", ["shared.rate=1000000Gbit/s"])
    shared = tisim.simulate(TRACE, fast, "ar", seed=2, mode=mode).metrics
    pd.testing.assert_frame_equal(shared.drop(columns="user"), plain)


def test_a_link_carries_users_up_to_its_capacity():
    def result(users):
        return tisim.simulate(TRACE, scenario("deadline=5ms", users=users, rate="10Mbit/s", queue=50), "hold")

    fits, overloaded = result(12), result(25)
    assert fits.metrics["user"].tolist() == np.repeat(range(12), 2).tolist()
    assert (fits.metrics["deadline_miss_rate"] == 0).all()
    assert overloaded.metrics["loss_rate"].mean() == approx(0.5, abs=0.01)
    worst = overloaded.metrics.loc[overloaded.metrics["psnr_all_db"].idxmin(), "user"]
    assert overloaded.worst_user == worst
    assert worst in overloaded.details["sharing"]["worst_user"].tolist()
    lost = (
        overloaded.samples.assign(lost=lambda rows: rows["status"] == "lost").groupby("user")["lost"].mean()
    )
    np.testing.assert_allclose(lost, overloaded.metrics.groupby("user")["loss_rate"].mean())


def test_predictive_senders_fit_where_plain_ones_do_not():
    keys = scenario("deadline=5ms", "transport.predictive=true", users=25, rate="10Mbit/s")
    assert (tisim.simulate(TRACE, keys, "hold").metrics["perceptible_miss_rate"] == 0).all()


def test_each_user_has_a_link_draw_of_their_own():
    keys = scenario("link.loss=10%", users=3, rate="1Gbit/s")
    assert tisim.simulate(TRACE, keys, "hold").metrics["psnr_db"].nunique() == 6


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("shared.users=3", "needs one capacity"),
        ("shared.users=10001 shared.rate=1Gbit/s", "users: .*10000"),
        ("shared.rate=1Gbit/s shared.scheduler=best", "'fifo', 'round_robin' or 'deadline'"),
        ("shared.rate=1Gbit/s transport.redundancy=2", "after the bottleneck"),
        ("shared.rate=1Gbit/s shared.background=999999Gbit/s", "past the limit"),
    ],
)
def test_what_is_impossible_is_refused(keys, cause):
    with pytest.raises(tisim.InputError, match=cause):
        tisim.simulate(TRACE, scenario(*keys.split()), "hold")


@pytest.mark.parametrize("keys", ["shared.queue=null", "shared.queue=6", "link.jitter=1ms link.delay=1ms"])
@pytest.mark.parametrize("predictor", ["ar", "dmd_smv"])
def test_forecasts_shared_among_users_are_those_that_each_would_make(predictor, keys, monkeypatch):
    link = scenario("deadline=3ms", "transport.predictive=true", *keys.split(), users=5, rate="900kbit/s")
    shared = tisim.simulate(TRACE, link, predictor, device="cpu")
    assert shared.metrics["deadline_miss_rate"].min() > 0
    last = shared.rendered("robot", 4)
    monkeypatch.setattr("tisim.endpoints.cache.MOST_BYTES", 0)
    alone = tisim.simulate(TRACE, link, predictor, device="cpu")
    np.testing.assert_allclose(alone.rendered("robot", 4), last, atol=1e-4)
    np.testing.assert_allclose(alone.metrics["psnr_all_db"], shared.metrics["psnr_all_db"], atol=1e-3)


def test_users_play_the_clips_in_turn_and_a_short_one_loads_the_link_throughout():
    short = tisim.Trace("short", 1000, {"human": TRACE.signals["human"][:100]})
    rows = simulator([TRACE, short], scenario(users=3, rate="1200kbit/s", queue=4), "hold")(
        1, 0, None
    ).metrics
    assert rows["plays"].tolist() == ["short", TRACE.name, TRACE.name, "short"]
    assert set(rows["trace"]) == {"short"}
    assert rows.query("stream == 'human'")["loss_rate"].mean() == approx(0.5, abs=0.03)
    assert rows.query("stream == 'robot'")["loss_rate"].item() == 0


def test_fairness_is_jains_index_of_what_came_on_time():
    rows = pd.DataFrame({"user": range(4), "deadline_miss_rate": [0, 0, 1, 1], "withheld_rate": 0.5})
    rows = rows.assign(stream="human", psnr_all_db=[9, 8, 2, 3], perceptible_miss_rate=[0, 0, 0.1, 0.2])
    assert across_users(rows, ["stream"]).iloc[0].tolist() == ["human", 4, 2, 2, 0.2, 0.5]


@pytest.mark.parametrize("way", ["predictive=true", "deadband=30%"])
@pytest.mark.parametrize("predictor", ["interpolate", "dmd_smv"])
def test_users_whose_packets_are_on_time_have_the_rendering_that_each_would_make(predictor, way, monkeypatch):
    keys = "deadline=9ms", f"transport.{way}", "link.delay=4ms", "link.jitter=4ms"
    link = scenario(*keys, users=3, rate="5Mbit/s")
    shared = tisim.simulate(TRACE, link, predictor, device="cpu")
    assert shared.rendered("robot", 2) is shared.rendered("robot", 1)
    monkeypatch.setattr("tisim.simulation.shared._is_on_time", lambda *_: False)
    pd.testing.assert_frame_equal(
        tisim.simulate(TRACE, link, predictor, device="cpu").metrics, shared.metrics
    )


def test_a_best_case_has_the_misses_of_its_first_ticks_alone():
    link = scenario(users=3, rate="2Mbit/s")
    run = SharedRun(Workload([TRACE], link, "linear", {}), link, Draw())
    whole, start = run.run_user(1), run.best_case(1, 0.25)
    np.testing.assert_array_equal(start.rendered("human")[:250], whole.rendered("human")[:250])
    late = whole.samples.query("tick < 250 and status == 'late'")
    assert start.metrics["deadline_miss_rate"].sum() == approx(len(late) / 1000)
    assert (start.metrics["psnr_all_db"] > whole.metrics["psnr_all_db"]).all()
