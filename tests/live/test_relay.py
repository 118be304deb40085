from ipaddress import ip_network
from time import monotonic, sleep

import pytest

import tisim
from tisim.live import relay as relaying
from tisim.live.addresses import parse_address
from tisim.network.draw import Draw


def until(condition):
    given_up = monotonic() + 30
    while not condition():
        assert monotonic() < given_up
        sleep(0.005)


@pytest.fixture
def target(udp):
    return udp()


@pytest.fixture
def start(relay, target):
    return lambda *arguments, **limits: relay(target.getsockname()[1], *arguments, **limits)


def test_each_client_gets_its_own_replies_and_none_early(start, target, udp):
    relay, clients = start({"forward.delay": "30ms", "backward.delay": "10ms"}), [udp(), udp()]
    contents, began = [b"", bytes(range(256)) * 200], monotonic()
    for client, content in zip(clients, contents, strict=True):
        client.sendto(content, relay.address.place)
    for _ in clients:
        content, source = target.recvfrom(65_535)
        assert monotonic() - began >= 0.03
        target.sendto(content + b"!", source)
    assert [client.recv(65_535) for client in clients] == [content + b"!" for content in contents]
    assert monotonic() - began >= 0.04


def test_it_loses_the_configured_share_and_counts_every_datagram(start, udp):
    relay, client = start({"link.loss": "30%"}), udp()
    way = relay.forward
    for sent in range(100, 1001, 100):
        for _ in range(100):
            client.sendto(b"x", relay.address.place)
        until(lambda sent=sent: way.delivered + way.lost == sent)
    assert 240 < way.lost < 360 and not relay.dropped
    assert relay.describe().startswith(f"forward 1,000 in, {way.delivered} out, {way.lost} lost")


def test_a_rate_limit_counts_real_sizes_with_their_headers(start, target, udp):
    relay, client, began = start({"link.netem": "rate 80kbit"}), udp(), monotonic()
    for number in range(10):
        client.sendto(bytes([number]) * 72, relay.address.place)
    assert [target.recv(100)[0] for _ in range(10)] == list(range(10))
    assert monotonic() - began >= 10 * 100 * 8 / 80_000


def test_spaced_copies_leave_without_further_traffic(start, target, udp):
    relay = start({"transport.redundancy": 3, "transport.spacing": "5ms"})
    udp().sendto(b"x", relay.address.place)
    assert [target.recv(10) for _ in range(3)] == [b"x"] * 3


def test_only_the_target_can_send_to_a_client(start, target, udp):
    relay, client = start(), udp()
    client.sendto(b"x", relay.address.place)
    _, toward_target = target.recvfrom(10)
    udp().sendto(b"stranger", toward_target)
    target.sendto(b"target", toward_target)
    assert client.recv(10) == b"target" and relay.backward.received == 1


def test_its_queue_is_bounded(start, udp):
    relay, client = start({"link.delay": "1h"}, queue_bytes=10 * (800 + relaying.BOOKKEEPING_BYTES)), udp()
    for _ in range(25):
        client.sendto(bytes(800), relay.address.place)
    until(lambda: relay.dropped == {relaying.FULL: 15} and "10 held" in relay.describe())


def test_its_clients_are_bounded_and_an_idle_one_gives_up_its_place(start, target, udp):
    relay, clients = start(clients=2), [udp() for _ in range(3)]
    for client in clients:
        client.sendto(b"first", relay.address.place)
    assert [target.recv(10) for _ in range(2)] == [b"first"] * 2
    until(lambda: relay.dropped == {relaying.TOO_MANY: 1})
    relay._limits = relay._limits._replace(idle=50_000_000)
    until(lambda: not relay._clients)
    clients[2].sendto(b"second", relay.address.place)
    assert target.recv(10) == b"second"


def test_hosts_that_are_not_allowed_are_not_served(start, udp):
    relay = start(allowed=(ip_network("127.0.0.2/32"),))
    udp().sendto(b"x", relay.address.place)
    until(lambda: relay.dropped == {relaying.NOT_ALLOWED: 1})


def test_an_absent_target_is_counted(relay, udp):
    with udp() as gone:
        port = gone.getsockname()[1]
    started, client = relay(port), udp()
    client.sendto(b"x", started.address.place)
    until(lambda: "nothing listened" in started.describe())


def test_it_refuses_to_be_its_own_target(target):
    address = parse_address("listen", target.getsockname()[1])
    with pytest.raises(tisim.InputError, match="the relay itself"):
        relaying.Relay(address, address, tisim.load_scenario("ideal"), Draw(), 1000, relaying.Limits())


def test_the_target_is_never_served_as_a_client(start, target):
    relay = start()
    target.sendto(b"x", relay.address.place)
    until(lambda: relay.dropped == {relaying.NOT_ALLOWED: 1})
