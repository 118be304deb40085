"""The keys of a scenario, as a file or an override sets them. None means that a key is not set."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from tisim.clock import MILLISECOND, SECOND
from tisim.core.limits import MAX_USERS
from tisim.core.settings import Settings
from tisim.core.units import (
    BitRate,
    Duration,
    Probability,
    format_bit_rate,
    format_duration,
    parse_bit_rate,
    parse_duration,
)
from tisim.network.netem import MAX_QUEUE, parse_netem
from tisim.network.scenario.options import Scheduler


def _signed(value: object) -> int:
    text = str(value).strip()
    return -parse_duration(text[1:]) if text.startswith("-") else parse_duration(value)


def _positive(duration: int) -> int:
    if duration == 0:
        raise ValueError("must be longer than 0")
    return duration


def _short(duration: int) -> int:
    if duration > 10 * SECOND:
        raise ValueError("must be at most 10s")
    return duration


def _not_too_often(spacing: int) -> int:
    if spacing < MILLISECOND // 10:
        raise ValueError("must be at least 100us; for anything more frequent, use loss")
    return spacing


def _rate_or_zero(value: object) -> float:
    return 0.0 if str(value).strip() == "0" else parse_bit_rate(value)


def _spelt(rate: float) -> str:
    return format_bit_rate(rate) if rate else "0"


def _readable(netem: str) -> str:
    parse_netem(netem)
    return netem


def _one_or_two_files(value: object) -> object:
    files = value if isinstance(value, list) else [value]
    if len(files) not in (1, 2) or not all(isinstance(file, str) and file for file in files):
        raise ValueError("expected a file, or two captures as [SENDER,RECEIVER]")
    return files if len(files) == 2 else files[0]


Offset = Annotated[int, BeforeValidator(_signed), PlainSerializer(format_duration, when_used="json")]
Shape = Annotated[
    Literal["uniform", "normal", "lognormal", "pareto"], BeforeValidator(lambda x: str(x).lower())
]
RateOrZero = Annotated[float, BeforeValidator(_rate_or_zero), PlainSerializer(_spelt, when_used="json")]
Period = Annotated[Duration, AfterValidator(_positive)]


class Outage(Settings):
    """Packets sent in the half-open interval from `start` are lost."""

    start: Duration
    duration: Duration


class RecurringKeys(Settings):
    duration: Duration | None = None
    every: Annotated[Duration, AfterValidator(_not_too_often)] | None = None
    random: bool | None = None


class LinkKeys(Settings):
    delay: Duration | None = None
    jitter: Duration | None = None
    distribution: Shape | None = None
    correlation: Probability | None = Field(None, lt=1)
    fifo: bool | None = None
    loss: Probability | None = None
    burst: float | None = Field(None, ge=1, le=1e9)
    duplicate: Probability | None = None
    reorder: Probability | None = None
    outages: list[Outage] | None = None
    outage: RecurringKeys | None = None
    rate: BitRate | None = None
    queue: int | None = Field(None, ge=1, le=MAX_QUEUE)
    packet_size: int | None = Field(None, ge=1, le=65_535)
    netem: Annotated[str, AfterValidator(_readable)] | None = None
    replay: Annotated[str | list[str], BeforeValidator(_one_or_two_files)] | None = None
    replay_flow: Annotated[str, BeforeValidator(str)] | None = None
    replay_columns: list[str] | None = None
    replay_interval: Period | None = None
    clock_offset: Offset | None = None


class TransportKeys(Settings):
    retransmit: Annotated[Period, AfterValidator(_short)] | None = None
    retries: int | None = Field(None, ge=0, le=16)
    redundancy: int | None = Field(None, ge=1, le=8)
    spacing: Annotated[Duration, AfterValidator(_short)] | None = None
    deadband: Probability | None = None
    predictive: bool | None = None
    threshold: float | None = Field(None, gt=0, le=100)
    heartbeat: Annotated[Period, AfterValidator(_short)] | None = None
    bundle: int | None = Field(None, ge=1, le=1000)


class SharedKeys(Settings):
    users: int | None = Field(None, ge=1, le=MAX_USERS)
    rate: BitRate | None = None
    replay: str | None = Field(None, min_length=1)
    queue: int | None = Field(None, ge=1, le=MAX_QUEUE)
    scheduler: Scheduler | None = None
    background: RateOrZero | None = None


class ScenarioKeys(Settings):
    deadline: Duration | None = None
    link: LinkKeys | None = None
    forward: LinkKeys | None = None
    backward: LinkKeys | None = None
    transport: TransportKeys | None = None
    shared: SharedKeys | None = None
    notes: list[str] | None = None
    """Sentences to show beside the results."""


def scenario_keys() -> dict[str, Any]:
    """Every key of a scenario, nested, with None as its value."""
    link = LinkKeys(outage=RecurringKeys())
    return ScenarioKeys(
        link=link, forward=link, backward=link, transport=TransportKeys(), shared=SharedKeys()
    ).model_dump()
