"""The links that a search tries: the user's scenario, with one parameter set to each value in turn."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.core.keys import Keys, nest, without
from tisim.core.trace import Trace
from tisim.core.units import format_duration
from tisim.network.invalid import InvalidCombination
from tisim.network.scenario.scenario import DIRECTIONS, Scenario, parse_scenario

USUAL_RUNS = 5
LINK_PARTS = ("link", *DIRECTIONS)


class Range(NamedTuple):
    """In the unit of the scenario key, which is nanoseconds for a time."""

    first: float
    last: float
    grain: float | None = None
    """Values are multiples of this. Without it they are rounded to few digits."""
    origin: float = 0
    """Values grow by a factor in their distance from here."""


class SearchSpace:
    """A subclass says which parameter is varied. The defaults are those of a time."""

    name: str
    keys: tuple[str, ...]
    """The scenario keys that take the searched value."""
    quantity: str
    """What is varied, in words."""
    limit: str
    """What is found, in words."""
    unit: str = "ms"
    """Of budget.csv."""
    per_unit: float = MILLISECOND
    metric: str = "psnr_all_db"
    """The default in replay. It must not improve when the link gets worse."""
    loop_metric: str = "stable"
    """The default in closed loop."""
    more_is_worse: bool = True
    """Then the limit is the last value before the first failure. Otherwise it is the first that passes."""
    keeps_outages: bool = False
    runs: int = USUAL_RUNS
    """How many runs each value gets in replay, unless `seeds` is set."""
    peak: str | None = None
    """A metric whose best value is searched for as well."""

    def __init__(
        self,
        scenario: Scenario,
        traces: Sequence[Trace],
        resolution: float,
        least: float | None = None,
        most: float | None = None,
    ) -> None:
        """`least` and `most` are the ends of the range, where the user set them."""
        self.scenario_name, self.least, self.most = scenario.name, least, most
        self.tick = SECOND / max(trace.rate for trace in traces)
        self.shortest_trace = min(len(trace) * SECOND / trace.rate for trace in traces)
        self.fixed = self.fixed_keys(scenario)
        default = self.default_range(scenario)
        first = least or min(default.first, most or np.inf)
        last = most or max(default.last, first)
        if first > last:
            raise InputError(f"budget.{self.name}.max is below the first value to try, {self.spell(first)}")
        self.values = self._allowed(_spaced(default._replace(first=first, last=last), resolution))

    def default_range(self, scenario: Scenario) -> Range:
        raise NotImplementedError

    def spell(self, value: float) -> str:
        """A value as the scenario's keys take it."""
        return format_duration(round(value))

    def fixed_keys(self, scenario: Scenario) -> Keys:
        """The dotted scenario keys that the search holds fixed."""
        dropped = [*self.keys, *(key.replace("forward.", "link.") for key in self.keys)]
        if not self.keeps_outages:
            dropped += [f"{part}.{key}" for part in LINK_PARTS for key in ("outage", "outages")]
        return without(scenario.keys, dropped)

    def at(self, value: float) -> Scenario:
        keys = dict.fromkeys(self.keys, self.spell(value))
        return parse_scenario(nest(self.fixed | keys), self.scenario_name)

    def _allows(self, value: float) -> bool:
        """Not so for a delay below the jitter, or a loss too high for the burst length."""
        try:
            self.at(value)
        except InvalidCombination:
            return False
        return True

    def _allowed(self, values: list[float]) -> list[float]:
        """Without the values at either end that the scenario rules out. If it rules out all, it says why."""
        first, last = self._allows(values[0]), self._allows(values[-1])
        if not (first or last):
            self.at(values[0])
        if first and last:
            return values
        change = bisect_left(values, True, key=lambda value: self._allows(value) != first)
        return values[:change] if first else values[change:]


def _spaced(span: Range, resolution: float) -> list[float]:
    """The range's ends, and round values between them that lie `resolution` apart, in rising order."""
    ends = np.log([span.first - span.origin, span.last - span.origin])
    distances = np.exp(np.arange(ends[0], ends[1], np.log1p(resolution)))
    if span.grain:
        distances = np.rint(np.rint(distances / span.grain) * span.grain)
    else:
        digits = 2 if resolution >= 0.05 else 3
        distances = np.array([float(f"{distance:.{digits}g}") for distance in distances])
    inner = (span.origin + distances).clip(span.first, span.last)
    return sorted({span.first, *inner.tolist(), span.last})
