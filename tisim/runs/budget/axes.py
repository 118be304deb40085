"""The links that a search tries: the user's scenario, with one key set to each value in turn."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.keys import Keys, nest, without
from tisim.core.trace import Trace
from tisim.core.units import format_duration
from tisim.network.scenario.scenario import DIRECTIONS, InvalidCombination, Scenario, parse_scenario
from tisim.runs.budget.kinds import KINDS, Given, Kind, SearchRange
from tisim.runs.budget.settings import BudgetSettings, UsersSearch

_STEADY_KEYS = (
    *("deadline", "notes", "transport.*"),
    *(
        f"{part}.{key}"
        for part in ("link", *DIRECTIONS)
        for key in ("delay", "rate", "queue", "packet_size", "fifo", "outages")
    ),
)


@dataclass(frozen=True)
class Axis:
    name: str
    scenario: str
    fixed: Keys
    """The dotted scenario keys that the search holds fixed."""
    values: tuple[float, ...] = ()
    """What may be tried, rising."""

    @property
    def kind(self) -> Kind:
        return KINDS[self.name]

    def at(self, value: float) -> Scenario:
        keys = dict.fromkeys(self.kind.keys, self.kind.spell(value))
        return parse_scenario(nest(self.fixed | keys), self.scenario)

    def allows(self, value: float) -> bool:
        """Not so for a delay below the jitter, or a loss too high for the burst length."""
        try:
            self.at(value)
        except InvalidCombination:
            return False
        return True


def build_axis(name: str, scenario: Scenario, traces: Sequence[Trace], settings: BudgetSettings) -> Axis:
    kind, own = KINDS[name], getattr(settings, name)
    tick = SECOND / max(trace.rate for trace in traces)
    shortest = min(len(trace) * SECOND / trace.rate for trace in traces)
    span = kind.span(Given(scenario, tick, shortest, own.min, own.max))
    first = own.min or min(span.first, own.max or np.inf)
    last = own.max or max(span.last, first)
    if first > last:
        raise InputError(f"budget.{name}.max is below the first value to try, {kind.spell(first)}")
    axis = Axis(name, scenario.name, _fixed_keys(kind, scenario) | (span.keys or {}))
    resolution = settings.resolution
    if isinstance(own, UsersSearch):
        resolution = own.resolution
        axis.fixed.update({"deadline": format_duration(own.deadline)} if own.deadline else {})
    values = _spaced(span._replace(first=first, last=last), resolution)
    return replace(axis, values=tuple(_allowed(axis, values)))


def _fixed_keys(kind: Kind, scenario: Scenario) -> Keys:
    dropped = [*kind.keys, *(key.replace("forward.", "link.") for key in kind.keys)]
    if not kind.keeps_outages:
        dropped += [f"{part}.{key}" for part in ("link", *DIRECTIONS) for key in ("outage", "outages")]
    return without(scenario.keys, dropped)


def _spaced(span: SearchRange, resolution: float) -> list[float]:
    """The span's ends, and round values between them that lie `resolution` apart."""
    ends = np.log([span.first - span.origin, span.last - span.origin])
    distances = np.exp(np.arange(ends[0], ends[1], np.log1p(resolution)))
    if span.grain:
        distances = np.rint(np.rint(distances / span.grain) * span.grain)
    else:
        digits = 2 if resolution >= 0.05 else 3
        distances = np.array([float(f"{distance:.{digits}g}") for distance in distances])
    inner = (span.origin + distances).clip(span.first, span.last)
    return sorted({span.first, *inner.tolist(), span.last})


def _allowed(axis: Axis, values: list[float]) -> list[float]:
    """Without the values at either end that the scenario rules out. If it rules out all, it says why."""
    first, last = axis.allows(values[0]), axis.allows(values[-1])
    if not (first or last):
        axis.at(values[0])
    if first and last:
        return values
    change = bisect_left(values, True, key=lambda value: axis.allows(value) != first)
    return values[:change] if first else values[change:]


def is_random(scenario: Scenario) -> bool:
    """Whether the seed might change a packet's fate. A key that is not known to be steady counts."""
    return not all(any(fnmatch(key, steady) for steady in _STEADY_KEYS) for key in scenario.keys)
