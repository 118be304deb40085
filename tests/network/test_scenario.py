import numpy as np
import pytest
from pytest import approx

from tisim.core.errors import InputError
from tisim.network.invalid import InvalidCombination
from tisim.network.scenario.keys import LinkKeys
from tisim.network.scenario.scenario import load_scenario, parse_scenario
from tisim.network.scenario.sources import scenario_names


@pytest.mark.parametrize(
    ("name", "stream", "quantiles"),
    [
        ("5g_urllc", "human", [0.687, 0.916]),
        ("5g_urllc", "robot", [0.763, 1.08]),
        ("5g_midband", "human", [6.4, 9.9]),
        ("5g_midband", "robot", [5.3, 10.8]),
        ("leo_satellite", "human", [19, 41.5]),
    ],
)
def test_fitted_scenarios_match_their_measurements(send, name, stream, quantiles):
    assert np.percentile(send(base=name, stream=stream, ticks=300_000), [50, 99]) == approx(
        quantiles, rel=0.04
    )


@pytest.mark.parametrize("name", scenario_names())
def test_most_packets_meet_a_built_in_scenarios_deadline(send, name):
    assert np.mean(send(base=name) * 1e6 <= load_scenario(name).deadline) > 0.7


@pytest.mark.parametrize("base", ["lossy", "bursty", "leo_satellite"])
def test_zero_loss_is_not_unset(send, base):
    assert np.isfinite(send("link.loss=0", base=base, stream="robot")).all()


def test_an_override_of_link_beats_the_files_directions(send):
    keys = ["link.delay=20ms", "link.jitter=0", "backward.delay=30ms"]
    assert set(send(*keys, base="5g_midband")) == {20}
    assert set(send(*keys, base="5g_midband", stream="robot")) == {30}


@pytest.mark.parametrize("base", ["outage", "wifi", "5g_midband"])
def test_a_netem_string_or_a_measurement_replaces_the_scenarios_link(send, write, base):
    assert set(send("link.netem=delay 3ms", base=base)) == {3}
    assert set(send(f"link.replay={write('delay_ms' + chr(10) + '4')}", base=base)) == {4}
    resolved = load_scenario(base, ["link.netem=delay 3ms"]).resolved()
    assert "replace" in parse_scenario(resolved, base).notes[0]


def test_other_overrides_still_apply_beside_a_netem_string(send):
    delays = send("link.netem=delay 3ms loss 50%", "link.loss=0", "link.outage.duration=20ms", base="outage")
    assert np.isinf(delays).mean() == 0.02


def test_a_directions_netem_string_overrides_only_what_it_mentions(send, write):
    path = write("link: {delay: 9ms, jitter: 1ms, loss: 10%}\nforward: {netem: delay 3ms}", "my.yaml")
    assert set(send(base=path)) == {3, np.inf}
    assert set(send("link.delay=4ms", "link.loss=0", base=path)) == {4}


def test_a_list_of_outages_replaces_the_recurring_ones(send):
    assert np.isinf(send("link.outages=[{start: 1s, duration: 7ms}]", base="outage")).sum() == 7
    assert np.isfinite(send("link.outages=[]", base="outage")).all()


def test_null_unsets_a_key_or_a_group(send, bursts):
    assert bursts(send("link.burst=null", base="bursty")).mean() < 1.1
    assert set(send("link=null", base="wifi")) == {0}
    assert np.isfinite(send("forward.outage=null", base="outage")).all()
    assert np.isinf(send("forward.outage=null", base="outage", stream="robot")).mean() == 0.1


@pytest.mark.parametrize("text", ["delay 3ms", "'delay 3ms'", '"delay 3ms"', r"delay\ 3ms"])
def test_overrides_may_be_written_as_hydra_writes_them(text):
    assert load_scenario("ideal", [f"scenario.link.netem={text}"]).forward.delay == 3_000_000


def test_resolved_keys_keep_what_is_common_under_link_and_outages_as_they_were_set():
    keys = ["link.loss=1%", "forward.delay=1ms", "link.outage.duration=0"]
    apart = load_scenario("outage", [*keys, "forward.outage.every=1s"]).resolved()
    assert apart["link"] == {"loss": "1%", "outage": {"duration": "0ms"}}
    assert apart["backward"] == {"delay": "500us", "outage": {"every": "1s"}}
    assert load_scenario("outage", keys).resolved()["link"]["outage"]["every"] == "1s"


def test_all_keys_unset_are_the_ideal_scenario():
    link = dict.fromkeys(LinkKeys.model_fields) | {"outage": {"duration": None, "every": None}}
    keys = {"deadline": None, "link": link, "backward": link, "transport": {"bundle": None}}
    assert parse_scenario(keys, "none").resolved() == load_scenario("ideal").resolved() == {"deadline": "1ms"}


@pytest.mark.parametrize(
    "override",
    [
        *[
            "link.delay=100",
            "link.delay=-1ms",
            "link.delay=nan",
            "link.burst=nan",
            "link.loss=1.5",
            "link.loss=1",
        ],
        *["forward.burst=0.5", "link.correlation=100%", "link.outage.every=0", "link.distribution=gamma"],
        *[
            "link.queue=0",
            "link.fifo=maybe",
            "link.outages=[{start:1s}]",
            "link.outages=[",
            "link=5",
            "deadline=1",
        ],
        *["link.replay=absent.csv", "transport.redundancy=0", "transport.retransmit=1h"],
    ],
)
def test_a_bad_value_is_refused_naming_its_key(override):
    with pytest.raises(InputError, match=f"^scenario.{override.partition('=')[0]}") as refusal:
        load_scenario("ideal", [override])
    assert not isinstance(refusal.value, InvalidCombination)


@pytest.mark.parametrize("value", ["1%", "null"])
def test_an_unknown_key_is_refused_with_the_nearest(value):
    with pytest.raises(InputError, match="unknown key 'los'; did you mean 'loss'"):
        load_scenario("ideal", [f"link.los={value}"])


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("link.burst=5", "link.burst has no effect without loss"),
        ("forward.queue=5", "forward.queue has no effect without rate"),
        ("link.correlation=0.5", "without jitter"),
        ("link.outage.duration=5ms", "without outage.every"),
        ("transport.retries=2", "without retransmit"),
        ("link.loss=90% link.burst=2", "bursts of at least 9"),
        ("transport.heartbeat=10ms", "without deadband"),
    ],
)
def test_keys_that_do_not_work_together_are_an_invalid_combination(overrides, cause):
    with pytest.raises(InvalidCombination, match=cause):
        load_scenario("ideal", overrides.split())


def test_a_key_may_matter_in_one_direction_only(send, bursts):
    assert bursts(send("link.burst=5", "forward.loss=10%")).mean() == approx(5, rel=0.1)


@pytest.mark.parametrize(
    "text",
    [
        "link:\n  loss: 1e-3\n  burst: 010\n",
        "\ufeff---\r\nlink:\r\n  loss: '0.1 %'  # comment\r\n  burst: 1e1\r\n  delay:\r\n",
        "link.loss: 0.001\nlink.burst: 10\n",
        "forward: &both {loss: 0.1%, burst: 10}\nbackward: {<<: *both}\n",
    ],
)
def test_a_file_means_what_it_says_whatever_yaml_makes_of_numbers(write, text):
    expected = load_scenario("ideal", ["link.loss=0.1%", "link.burst=10"]).resolved()
    assert load_scenario(write(text, "my.yaml")).resolved() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("link:\n  loss: 1%\n  loss: 2%\n", "line 3: 'loss' is set twice"),
        ("link: {loss: 1%}\nlink.loss: 2%\n", "'link.loss' is set twice"),
        ("link:\n\tloss: 1%\n", "line 2"),
        ("link:\n  delay: 1:30\n", "link.delay"),
        ("delay: 5ms\n", "unknown key 'delay'"),
        ("lnk: {}\n", "unknown key 'lnk'"),
        ("", "expected keys"),
        (b"# caf\xe9\nlink:\n", "UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(write, text, cause):
    with pytest.raises(InputError, match=rf"my\.yaml.*{cause}"):
        load_scenario(write(text, "my.yaml"))


def test_an_unknown_scenario_lists_the_known_ones():
    with pytest.raises(InputError, match=r"5g_midband.*wifi"):
        load_scenario("5g")


def test_a_users_file_is_never_passed_off_as_a_built_in_scenario(write, tmp_path, monkeypatch):
    write("deadline: 9ms", "outage.yaml")
    monkeypatch.chdir(tmp_path)
    assert (load_scenario("outage").name, load_scenario("outage").deadline) == ("outage", 1_000_000)
    assert (load_scenario("outage.yaml").name, load_scenario("outage.yaml").deadline) == (
        "outage.yaml",
        9_000_000,
    )


def test_a_measurement_is_found_beside_its_scenario_file_and_then_kept(write):
    measured, path = write("delay_ms\n4\n"), write("link: {replay: link.csv}", "my.yaml")
    before = load_scenario(path)
    measured.write_text("delay_ms\n5\n")
    after = load_scenario(path)
    assert [before.forward.measured.delay, after.forward.measured.delay] == [4_000_000, 5_000_000]
    assert before.digests[str(measured)] != after.digests[str(measured)]
