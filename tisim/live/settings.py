"""The keys of `tisim live` beyond those of `tisim run`, and those of `tisim relay`."""

from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.core.units import Duration, parse_rate
from tisim.live.addresses import LOOPBACK
from tisim.live.greeting import Meeting

DEFAULT_LISTEN = f"{LOOPBACK}:9750"


def _as_text(place: object) -> str:
    """Python's sockets write an address as (host, port)."""
    if isinstance(place, tuple) and len(place) == 2:
        host, port = place
        return f"[{host}]:{port}" if ":" in str(host) else f"{host}:{port}"
    return str(place)


def _long_enough(time: int) -> int:
    if time < 100 * MILLISECOND:
        raise InputError("must be 100ms or more")
    return time


def _checked_network(text: str) -> str:
    return str(ip_network(text, strict=False))


Place = Annotated[str, BeforeValidator(_as_text)]
Patience = Annotated[Duration, AfterValidator(_long_enough)]


class EndSettings(Settings):
    side: Literal["human", "robot"] | None = None
    """Run only this end. By default both run here, with the scenario between them."""
    listen: Place | None = None
    """HOST:PORT at which this end waits for the other. A robot without `peer` listens on 127.0.0.1:9750."""
    peer: Place | None = None
    """HOST:PORT at which the other end listens."""
    key: Path | None = None
    """A file with a secret of 16 bytes or more, the same at both ends. It is needed except on loopback."""
    wait: Patience = 60 * SECOND
    """How long to wait for the other end to appear."""
    silence: Patience = 5 * SECOND
    """How long the other end may go unheard before it counts as gone. Raise it for longer outages."""

    def meeting(self) -> Meeting:
        is_placed = self.listen is not None or self.peer is not None or self.side != "robot"
        listen = self.listen if is_placed else DEFAULT_LISTEN
        return Meeting.of(listen, self.peer, self.key, self.wait, self.silence)


class RelaySettings(Settings):
    listen: Place = f"{LOOPBACK}:9001"
    """HOST:PORT to which clients send."""
    target: Place
    """HOST:PORT of the program that they want to reach."""
    scenario: Any = "outage"
    seed: Annotated[StrictInt, Field(ge=0, lt=2**62)] = 0
    """The network's seed."""
    rate: Annotated[float, BeforeValidator(parse_rate), Field(ge=1, le=100_000)] = 1000
    """How often bursts and correlated delays take a step. At the program's own rate, `burst` counts
    packets."""
    duration: Duration | None = None
    """Stop after this long. Unset, it runs until Ctrl-C or SIGTERM."""
    clients: Annotated[StrictInt, Field(ge=1, le=500)] = 64
    """The most clients that are served at once."""
    allow: list[Annotated[str, AfterValidator(_checked_network)]] | None = None
    """Serve only these hosts or networks, such as [10.0.0.7,192.168.1.0/24]. By default anyone is served."""
    idle: Patience = 60 * SECOND
    """After this long without traffic, a client gives up its place."""
    queue_mb: Annotated[float, Field(gt=0, le=4096)] = 64
    """The most megabytes that are held back at once. Further datagrams are dropped and counted."""
