"""The links that a budget search tries: the user's scenario without its outages, with one impairment set."""

from dataclasses import dataclass, replace

import numpy as np

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.core.trace import Trace
from tisim.core.units import format_duration, format_probability, parse_duration
from tisim.network.scenario.layers import Keys, without
from tisim.network.scenario.scenario import DIRECTIONS, InvalidCombination, Scenario, parse_scenario
from tisim.network.scenario.sources import nest
from tisim.runs.budget.settings import BudgetSettings, Impairment

_KEYS = {"outage": "outage.duration", "loss": "loss", "delay": "delay"}


@dataclass(frozen=True)
class Axis:
    name: Impairment
    scenario: str
    fixed: Keys
    """The dotted scenario keys that the search holds fixed."""
    values: tuple[float, ...] = ()
    """What may be tried, rising: nanoseconds, or a probability."""

    @property
    def unit(self) -> str:
        return "fraction" if self.name == "loss" else "ms"

    def in_unit(self, value: float) -> float:
        return value if self.name == "loss" else value / MILLISECOND

    def text(self, value: float) -> str:
        return format_probability(value) if self.name == "loss" else format_duration(round(value))

    def at(self, value: float) -> Scenario:
        # Set per direction, since a direction's netem string would override a key of `link`.
        keys = {f"{direction}.{_KEYS[self.name]}": self.text(value) for direction in DIRECTIONS}
        return parse_scenario(nest(self.fixed | keys), self.scenario)

    def allows(self, value: float) -> bool:
        """Not so for a delay below the jitter, or a loss too high for the burst length."""
        try:
            self.at(value)
        except InvalidCombination:
            return False
        return True


def build_axis(name: Impairment, scenario: Scenario, traces: list[Trace], settings: BudgetSettings) -> Axis:
    dropped = ("outage", "outages", _KEYS[name])
    fixed = without(scenario.keys, [f"{part}.{key}" for part in ("link", *DIRECTIONS) for key in dropped])
    tick = SECOND / max(trace.rate for trace in traces)
    shortest = min(len(trace) * SECOND / trace.rate for trace in traces)
    own = getattr(settings, name)
    if name == "loss":
        first, last, origin = own.min or min(0.001, own.max or 1), own.max or max(0.9, own.min or 0), 0
    elif name == "outage":
        fixed |= _spacing(scenario, shortest, own.max or own.min or 0)
        every = parse_duration(fixed["link.outage.every"])
        first, last, origin = own.min or tick, own.max or max(every // 2, own.min or 0), 0
    else:
        links = (scenario.forward, scenario.backward)
        origin = 0 if any(link.jitter or link.measured or link.rate for link in links) else scenario.deadline
        origin = origin if min(own.min or np.inf, own.max or np.inf) > origin else 0
        first = own.min or origin + tick
        last = own.max or max(first, origin + min(SECOND - origin % SECOND, shortest // 2))
    axis = Axis(name, scenario.name, fixed)
    if first > last:
        raise InputError(f"budget.{name}.max is below the first value to try, {axis.text(first)}")
    inner = origin + _geometric(
        first - origin, last - origin, settings.resolution, None if name == "loss" else tick
    )
    values = [first, *inner[(inner > first) & (inner < last)].tolist(), last]
    allowed = list(dict.fromkeys(values))
    for end in (0, -1):
        while len(allowed) > 1 and not axis.allows(allowed[end]):
            allowed.pop(end)
    axis.at(allowed[0])
    return replace(axis, values=tuple(allowed))


def _spacing(scenario: Scenario, shortest: float, longest_outage: int) -> Keys:
    """The scenario's own spacing of outages, or one a second. Every trace must meet a whole outage."""
    given = (scenario.keys.get(f"{part}.outage.every") for part in ("link", *DIRECTIONS))
    text = next(filter(None, given), "1s")
    if parse_duration(text) > shortest:
        raise InputError(
            f"outages come every {text}, but a trace lasts only {format_duration(round(shortest))}; "
            "lower scenario.link.outage.every or use a longer trace"
        )
    if longest_outage >= parse_duration(text):
        raise InputError(
            f"budget.outage: outages come every {text}; raise scenario.link.outage.every to try longer"
        )
    random = any(link.recurring and link.recurring.random for link in (scenario.forward, scenario.backward))
    return {"link.outage.every": text} | ({"link.outage.random": True} if random else {})


def _geometric(first: float, last: float, resolution: float, tick: float | None) -> np.ndarray:
    """Values `resolution` apart, rounded to whole ticks or, without a tick, to few digits."""
    values = np.exp(np.arange(np.log(first), np.log(last), np.log1p(resolution)))
    if tick:
        return np.unique(np.rint(np.rint(values / tick) * tick))
    return np.unique([float(f"{value:.{2 if resolution >= 0.05 else 3}g}") for value in values])


def is_random(scenario: Scenario) -> bool:
    """Whether the seed can change any packet's fate."""
    return any(
        link.jitter or link.loss or link.duplicate or link.reorder or link.recurring or link.measured
        for link in (scenario.forward, scenario.backward)
    )
