"""The keys of a scenario, as a file or an override sets them. None means that a key is not set."""

from typing import Annotated, Literal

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
    """The length of each recurring outage."""
    every: Annotated[Duration, AfterValidator(_not_too_often)] | None = None
    """The time from the start of one outage to the start of the next, at least 100us."""
    random: bool | None = None
    """Make the time between outages exponential, with `every` as the mean."""


class LinkKeys(Settings):
    delay: Duration | None = None
    """The mean one-way delay, 0 by default."""
    jitter: Duration | None = None
    """The half-width of a uniform delay, or the standard deviation of any other."""
    distribution: Shape | None = None
    """The delay's distribution, uniform by default. pareto has shape 3, shifted to the mean."""
    correlation: Probability | None = Field(None, lt=1)
    """The correlation between the delays of consecutive ticks, below 1."""
    fifo: bool | None = None
    """Let no packet arrive before an earlier one."""
    loss: Probability | None = None
    """The share of packets lost in the long run, apart from outages and a full queue."""
    burst: float | None = Field(None, ge=1, le=1e9)
    """The mean number of packets lost in a row (Gilbert-Elliott). By default, losses are independent."""
    duplicate: Probability | None = None
    """The chance of a second copy, with its own delay and loss."""
    reorder: Probability | None = None
    """The chance that a packet skips the delay."""
    outages: list[Outage] | None = None
    """Outages at fixed times, such as [{start:1s,duration:100ms}]."""
    outage: RecurringKeys | None = None
    rate: BitRate | None = None
    """The bit rate. A packet queues, is serialised, and then takes its delay and may be lost."""
    queue: int | None = Field(None, ge=1, le=MAX_QUEUE)
    """The most packets waiting or being serialised. Further ones are dropped. No limit by default."""
    packet_size: int | None = Field(None, ge=1, le=65_535)
    """A packet's bytes on the wire, 100 by default."""
    netem: Annotated[str, AfterValidator(_readable)] | None = None
    """The link as a netem string, such as "delay 5ms 1ms loss 1%"."""
    replay: Annotated[str | list[str], BeforeValidator(_one_or_two_files)] | None = None
    """A measurement to replay: a log, a histogram, a Mahimahi trace, or captures as [SENDER,RECEIVER]."""
    replay_flow: Annotated[str, BeforeValidator(str)] | None = None
    """Which flow to replay from a file with several: a part of its name, such as a port or a host."""
    replay_columns: list[str] | None = None
    """Names for all of a log's columns, in place of its header. [seq,_,rtt_ms] skips the second."""
    replay_interval: Period | None = None
    """The time between the measurement's probes."""
    clock_offset: Offset | None = None
    """The measurement's far clock minus the sender's, such as -5ms. It is subtracted from forward delays, and
    added to the return delays of a log of both directions."""


class TransportKeys(Settings):
    retransmit: Annotated[Period, AfterValidator(_short)] | None = None
    """Send a packet again each time this timeout passes with no acknowledgement. At most 10s."""
    retries: int | None = Field(None, ge=0, le=16)
    """The most retransmissions of a packet: 3 by default, and up to 16."""
    redundancy: int | None = Field(None, ge=1, le=8)
    """The copies of a packet in each transmission: 1 by default, and up to 8."""
    spacing: Annotated[Duration, AfterValidator(_short)] | None = None
    """The time between those copies, 0 by default."""
    deadband: Probability | None = None
    """Send only when a vector differs from the last one sent by more than this share of its length."""
    predictive: bool | None = None
    """Send only when the receiver's own forecast would be perceptibly wrong."""
    threshold: float | None = Field(None, gt=0, le=100)
    """A factor on the errors that a predictive sender tolerates, 1 by default."""
    heartbeat: Annotated[Period, AfterValidator(_short)] | None = None
    """The longest silence: by default 25ms under a deadband, and 100ms for a predictive sender."""
    bundle: int | None = Field(None, ge=1, le=1000)
    """The samples in each packet: 1 by default, and up to 1000."""


class SharedKeys(Settings):
    users: int | None = Field(None, ge=1, le=MAX_USERS)
    """The number of human and robot pairs: 1 by default, and up to 10000."""
    rate: BitRate | None = None
    """The bottleneck's bit rate in each direction."""
    replay: str | None = Field(None, min_length=1)
    """A Mahimahi trace that gives the capacity, in place of `rate`."""
    queue: int | None = Field(None, ge=1, le=MAX_QUEUE)
    """The most packets waiting or being sent. Further ones are dropped. No limit by default."""
    scheduler: Scheduler | None = None
    """Which waiting packet is sent next, fifo by default."""
    background: RateOrZero | None = None
    """The mean bit rate of competing video in each direction, 0 by default."""


class ScenarioKeys(Settings):
    deadline: Duration | None = None
    """The time from sampling to rendering: the scenario's own, or 1ms if it has none."""
    link: LinkKeys | None = None
    forward: LinkKeys | None = None
    backward: LinkKeys | None = None
    transport: TransportKeys | None = None
    shared: SharedKeys | None = None
    notes: list[str] | None = None
    """Sentences to show beside the results."""
