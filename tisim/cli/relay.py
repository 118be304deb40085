"""`tisim relay`: serve until told to stop, with live counts."""

from ipaddress import ip_network
from threading import Timer

from tisim.clock import SECOND
from tisim.core.errors import InputError, visible
from tisim.live.addresses import parse_address, parse_destination
from tisim.live.pacing import stop_requests
from tisim.live.relay import Limits, Relay
from tisim.live.settings import RelaySettings
from tisim.live.status import status_line
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario

LINK_KEYS = ("retransmit", "retries", "redundancy", "spacing")
"""The transport keys that need no knowledge of what a datagram holds."""


def relay(settings: RelaySettings) -> None:
    scenario = settings.scenario
    _refuse_senders(scenario)
    listen, target = parse_address("listen", settings.listen), parse_destination("target", settings.target)
    allowed = tuple(map(ip_network, settings.allow or ()))
    limits = Limits(settings.clients, round(settings.queue_mb * 2**20), settings.idle, allowed)
    draw = Draw(seed=settings.seed)
    with stop_requests() as stop, Relay(listen, target, scenario, draw, settings.rate, limits) as server:
        lines = [f"Relaying {server.address} to {target} through {scenario.name}. Ctrl-C ends it."]
        print(visible("\n".join([*lines, *scenario.notes])), flush=True)
        if settings.duration is not None:
            timer = Timer(settings.duration / SECOND, stop.set)
            timer.daemon = True
            timer.start()
        with status_line(server.describe, in_logs=True):
            server.serve(stop)
        print(server.describe())


def _refuse_senders(scenario: Scenario) -> None:
    for key, value in scenario.keys.items():
        if key.startswith("transport.") and value and key.removeprefix("transport.") not in LINK_KEYS:
            raise InputError(f"scenario.{key}: is for tisim's own senders; a relay does not read datagrams")
