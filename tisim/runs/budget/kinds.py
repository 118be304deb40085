"""The searches that a budget can run. To add one, give it a row here and a field in `BudgetSettings`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.core.keys import Keys
from tisim.core.limits import MAX_USERS
from tisim.core.units import format_duration, format_probability, parse_duration
from tisim.network.scenario.scenario import DIRECTIONS, Scenario

KindName = Literal["outage", "loss", "delay", "deadline", "rate", "users"]
USUAL_RUNS = 5


class Given(NamedTuple):
    """What a search's range may depend on. Times are in nanoseconds."""

    scenario: Scenario
    tick: float
    shortest: float
    """The length of the shortest trace."""
    min: float | None
    max: float | None
    """The ends of the range, where the user set them."""


class SearchRange(NamedTuple):
    """A search's default range, in the unit of its scenario key."""

    first: float
    last: float
    grain: float | None = None
    """Values are multiples of this. Without it they are rounded to few digits."""
    origin: float = 0
    """Values grow by a factor in their distance from here."""
    keys: Keys | None = None
    """Scenario keys that the search adds."""


@dataclass(frozen=True)
class Kind:
    keys: tuple[str, ...]
    """The scenario keys that take the searched value."""
    span: Callable[[Given], SearchRange]
    spell: Callable[[float], str]
    """A value as those keys take it."""
    unit: str
    """Of budget.csv."""
    per_unit: float
    metric: str
    """What leads in replay. It must not improve when the link gets worse."""
    quantity: str
    """What is varied, in words."""
    limit: str
    """What is found, in words."""
    more_is_worse: bool = True
    """Then the limit is the last value before the first failure. Otherwise it is the first that passes."""
    loop_metric: str = "stable"
    """What leads in closed loop."""
    keeps_outages: bool = False
    runs: int = USUAL_RUNS
    """How many runs each value gets in replay, unless `seeds` is set."""
    peak: str | None = None
    """A metric whose best value is searched for as well."""


def _both_ways(key: str) -> tuple[str, ...]:
    """Set per direction, since a direction's netem string would override a key of `link`."""
    return tuple(f"{direction}.{key}" for direction in DIRECTIONS)


def _time(value: float) -> str:
    return format_duration(round(value))


def _outages(given: Given) -> SearchRange:
    """At the scenario's own spacing, or one a second. Every trace must meet a whole outage."""
    scenario = given.scenario
    spacings = (scenario.keys.get(f"{part}.outage.every") for part in ("link", *DIRECTIONS))
    text = next(filter(None, spacings), "1s")
    every = parse_duration(text)
    if every > given.shortest:
        raise InputError(
            f"outages come every {text}, but a trace lasts only {_time(given.shortest)}; "
            "lower scenario.link.outage.every or use a longer trace"
        )
    if (given.max or given.min or 0) >= every:
        raise InputError(
            f"budget.outage: outages come every {text}; raise scenario.link.outage.every to try longer"
        )
    keys: Keys = {"link.outage.every": text}
    if any(link.recurring and link.recurring.random for link in (scenario.forward, scenario.backward)):
        keys["link.outage.random"] = True
    return SearchRange(given.tick, every // 2, given.tick, keys=keys)


def _delays(given: Given) -> SearchRange:
    """From the deadline on, as a steady delay up to it is not noticed. From 0 if that is not so."""
    deadline, links = given.scenario.deadline, (given.scenario.forward, given.scenario.backward)
    steady = not any(link.jitter or link.measured or link.rate for link in links)
    all_late = all(end is None or end > deadline for end in (given.min, given.max))
    origin = deadline if steady and all_late else 0
    last = origin + min(SECOND - origin % SECOND, given.shortest // 2)
    return SearchRange(origin + given.tick, last, given.tick, origin)


KINDS: dict[str, Kind] = {
    "outage": Kind(
        keys=_both_ways("outage.duration"),
        span=_outages,
        spell=_time,
        unit="ms",
        per_unit=MILLISECOND,
        metric="psnr_all_db",
        quantity="outage length",
        limit="longest outage",
        runs=20,  # A run meets few outages, and those on an impact set its error.
    ),
    "loss": Kind(
        keys=_both_ways("loss"),
        span=lambda given: SearchRange(0.001, 0.9),
        spell=format_probability,
        unit="fraction",
        per_unit=1,
        metric="perceptible_miss_rate",
        quantity="loss rate",
        limit="highest loss",
    ),
    "delay": Kind(
        keys=_both_ways("delay"),
        span=_delays,
        spell=_time,
        unit="ms",
        per_unit=MILLISECOND,
        metric="psnr_all_db",
        quantity="one-way delay",
        limit="longest delay",
    ),
    "deadline": Kind(
        keys=("deadline",),
        span=lambda given: SearchRange(given.tick, min(SECOND, given.shortest // 2), given.tick),
        spell=_time,
        unit="ms",
        per_unit=MILLISECOND,
        metric="perceptible_miss_rate",
        quantity="deadline",
        limit="shortest deadline",
        more_is_worse=False,
        loop_metric="perceptible_miss_rate",
        keeps_outages=True,
        peak="psnr_now_db",
    ),
    "rate": Kind(
        keys=_both_ways("rate"),
        span=lambda given: SearchRange(1e4, 1e9),
        spell=lambda value: f"{value / 1e6:.10g}Mbit/s",
        unit="Mbit/s",
        per_unit=1e6,
        metric="psnr_all_db",
        quantity="link rate",
        limit="lowest link rate",
        more_is_worse=False,
    ),
    "users": Kind(
        keys=("shared.users",),
        span=lambda given: SearchRange(1, MAX_USERS, 1),
        spell=lambda value: str(round(value)),
        unit="users",
        per_unit=1,
        metric="perceptible_miss_rate",
        quantity="number of users",
        limit="most users",
        runs=3,
    ),
}
