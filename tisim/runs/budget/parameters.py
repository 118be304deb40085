"""What a budget can vary. To add a parameter, give it a class here and a field in `BudgetSettings`."""

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.keys import Keys
from tisim.core.limits import MAX_USERS
from tisim.core.units import format_probability, parse_duration
from tisim.network.scenario.scenario import DIRECTIONS, Scenario
from tisim.runs.budget.space import LINK_PARTS, Range, SearchSpace


def _both_ways(key: str) -> tuple[str, ...]:
    """Set per direction, since a direction's netem string would override a key of `link`."""
    return tuple(f"{direction}.{key}" for direction in DIRECTIONS)


class OutageSpace(SearchSpace):
    name, keys = "outage", _both_ways("outage.duration")
    quantity, limit = "outage length", "longest outage"
    runs = 20  # A run meets few outages, and those on an impact set its error.

    def fixed_keys(self, scenario: Scenario) -> Keys:
        """Outages come at the scenario's own spacing, or once a second."""
        spacings = (scenario.keys.get(f"{part}.outage.every") for part in LINK_PARTS)
        keys = super().fixed_keys(scenario) | {"link.outage.every": next(filter(None, spacings), "1s")}
        if any(link.recurring and link.recurring.random for link in (scenario.forward, scenario.backward)):
            keys["link.outage.random"] = True
        return keys

    def default_range(self, scenario: Scenario) -> Range:
        """Every trace must meet a whole outage."""
        text = self.fixed["link.outage.every"]
        every = parse_duration(text)
        if every > self.shortest_trace:
            raise InputError(
                f"outages come every {text}, but a trace lasts only {self.spell(self.shortest_trace)}; "
                "lower scenario.link.outage.every or use a longer trace"
            )
        if (self.most or self.least or 0) >= every:
            raise InputError(
                f"budget.outage: outages come every {text}; raise scenario.link.outage.every to try longer"
            )
        return Range(self.tick, every // 2, self.tick)


class LossSpace(SearchSpace):
    name, keys = "loss", _both_ways("loss")
    quantity, limit = "loss rate", "highest loss"
    unit, per_unit = "fraction", 1
    metric = "perceptible_miss_rate"

    def default_range(self, scenario: Scenario) -> Range:
        return Range(0.001, 0.9)

    def spell(self, value: float) -> str:
        return format_probability(value)


class DelaySpace(SearchSpace):
    name, keys = "delay", _both_ways("delay")
    quantity, limit = "one-way delay", "longest delay"

    def default_range(self, scenario: Scenario) -> Range:
        """A steady delay goes unnoticed up to the deadline, so the range starts there. Otherwise at 0."""
        links = scenario.forward, scenario.backward
        is_steady = not any(link.jitter or link.measured or link.rate or link.element for link in links)
        all_late = all(end is None or end > scenario.deadline for end in (self.least, self.most))
        origin = scenario.deadline if is_steady and all_late else 0
        last = origin + min(SECOND - origin % SECOND, self.shortest_trace // 2)
        return Range(origin + self.tick, last, self.tick, origin)


class DeadlineSpace(SearchSpace):
    name, keys = "deadline", ("deadline",)
    quantity, limit = "deadline", "shortest deadline"
    metric = loop_metric = "perceptible_miss_rate"
    more_is_worse = False
    keeps_outages = True
    peak = "psnr_now_db"

    def default_range(self, scenario: Scenario) -> Range:
        return Range(self.tick, min(SECOND, self.shortest_trace // 2), self.tick)


class RateSpace(SearchSpace):
    name, keys = "rate", _both_ways("rate")
    quantity, limit = "link rate", "lowest link rate"
    unit, per_unit = "Mbit/s", 1e6
    more_is_worse = False

    def default_range(self, scenario: Scenario) -> Range:
        return Range(1e4, 1e9)

    def spell(self, value: float) -> str:
        return f"{value / 1e6:.10g}Mbit/s"


class UsersSpace(SearchSpace):
    name, keys = "users", ("shared.users",)
    quantity, limit = "number of users", "most users"
    unit, per_unit = "users", 1
    metric = "perceptible_miss_rate"
    runs = 3

    def default_range(self, scenario: Scenario) -> Range:
        return Range(1, MAX_USERS, 1)

    def spell(self, value: float) -> str:
        return str(round(value))


SPACES = {space.name: space for space in SearchSpace.__subclasses__()}
