"""The `budget.*` keys, and the quality target that they give each search."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from tisim.core.errors import InputError
from tisim.core.limits import MAX_USERS
from tisim.core.settings import Settings
from tisim.core.units import BitRate, Duration, Probability, parse_probability
from tisim.metrics.catalog import as_metric
from tisim.metrics.metric import Metric
from tisim.runs.budget.parameters import SPACES


class GoalKeys(Settings):
    metric: str | None = None
    """The column of metrics.csv that must meet the target. Each search has a default."""
    target: bool | float | str | None = None
    """The worst value of the metric that is tolerated, such as 30dB or 1%."""


class TimeKeys(GoalKeys):
    min: Annotated[Duration, Field(gt=0)] | None = None
    """The least value tried; by default one tick, or for a steady delay one tick past the deadline."""
    max: Annotated[Duration, Field(gt=0)] | None = None
    """The greatest value tried; by default half the outages' spacing, and otherwise 1s."""


class LossKeys(GoalKeys):
    min: Annotated[Probability, Field(gt=0)] | None = None
    """The least value tried, 0.1% by default."""
    max: Annotated[Probability, Field(gt=0)] | None = None
    """The greatest value tried, 90% by default."""


class RateKeys(GoalKeys):
    min: BitRate | None = None
    """The least value tried, 10kbit/s by default."""
    max: BitRate | None = None
    """The greatest value tried, 1Gbit/s by default."""


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


class UsersKeys(GoalKeys):
    min: int | None = Field(None, ge=1, le=MAX_USERS)
    """The fewest users tried, 1 by default."""
    max: int | None = Field(None, ge=1, le=MAX_USERS)
    """The most users tried, 10000 by default."""
    share: Annotated[Probability, Field(gt=0)] = 0.95
    """The share of the users who must meet the target."""
    sending: Annotated[tuple[str, ...], BeforeValidator(_as_list), Field(min_length=1)] | None = None
    """The ways of sending to compare: plain, bundle, deadband and predictive. A value may follow, as in
    bundle:8. By default the scenario's own way, or else all four."""
    deadline: Annotated[Duration, Field(gt=0)] | None = None
    """Replaces the scenario's deadline. It is 5ms unless scenario or scenario.deadline is given."""
    resolution: Annotated[Probability, Field(ge=0.001)] = 0.02
    """How closely the number of users is found."""


@dataclass(frozen=True)
class Goal:
    metric: str
    target: float
    """In the unit of metrics.csv. For `stable`, the share of runs."""
    extra: Metric | None = None
    """The record, if the metric is the user's own."""

    @property
    def record(self) -> Metric:
        return self.extra or as_metric(self.metric)

    @property
    def sign(self) -> int:
        """1 if the metric must stay at or above the target, -1 if at or below it."""
        return 1 if self.record.higher_is_better else -1


class BudgetSettings(GoalKeys):
    """`metric` and `target` apply to every search that does not set its own."""

    search: Annotated[
        tuple[Literal["outage", "loss", "delay", "deadline", "rate", "users"], ...],
        BeforeValidator(_as_list),
        Field(min_length=1),
    ] = ("outage", "loss", "delay")
    """Which searches to run: one of outage, loss, delay, deadline, rate and users, or a list."""
    outage: TimeKeys = Field(default_factory=TimeKeys)
    loss: LossKeys = Field(default_factory=LossKeys)
    delay: TimeKeys = Field(default_factory=TimeKeys)
    deadline: TimeKeys = Field(default_factory=TimeKeys)
    rate: RateKeys = Field(default_factory=RateKeys)
    users: UsersKeys = Field(default_factory=UsersKeys)
    stream: Literal["both", "human", "robot"] = "both"
    """Whose samples must meet the target."""
    step: float = Field(3.0, gt=1, le=100)
    """The factor between the values tried on the way up to the limit."""
    resolution: Annotated[Probability, Field(ge=0.01)] = 0.05
    """How closely the limit is then found, down to one tick."""

    def goals(self, mode: str, extra: Mapping[str, Metric] | None = None) -> dict[str, Goal]:
        """Per search. `extra` holds the user's own metrics by name."""
        goals: dict[str, Goal] = {}
        sharing = set()
        for name in self.search:
            own = getattr(self, name)
            default = SPACES[name].loop_metric if mode == "closed_loop" else SPACES[name].metric
            metric = own.metric or self.metric or default
            key, target = f"budget.{name}.target", own.target
            if target is None and self.target is not None and metric == (self.metric or default):
                sharing.add(metric)
                key, target = "budget.target", self.target
            if len(sharing) > 1:
                raise InputError(
                    f"budget.target would apply to both {' and '.join(sorted(sharing))}; "
                    "set budget.metric too, or one search's target, such as budget.outage.target"
                )
            own_record = (extra or {}).get(metric)
            record = own_record or as_metric(metric)
            if target is None and record.target is None:
                raise InputError(f"the metric {metric} has no default target; set budget.target or {key}")
            try:
                number = _number(record, record.target if target is None else target)
            except ValueError as error:
                raise InputError(f"{key}: {error}; the {name} search's metric is {metric}") from None
            goals[name] = Goal(metric, number, own_record)
        return goals


def _number(metric: Metric, target: Any) -> float:
    """The target as a stored value. With the metric's unit written out, as in 25dB, it is a shown one."""
    if metric.name == "stable" and target in (True, 1):
        return 1.0
    if (metric.unit, metric.scale, metric.bounds) == ("%", 100, (0, 1)):
        return parse_probability(target)
    text = str(target).casefold()
    digits = text.removesuffix(metric.unit.casefold())
    try:
        number = float(digits) / (1 if digits == text else metric.scale)
    except ValueError:
        number = float("nan")
    if not abs(number) < float("inf"):
        raise ValueError(f"expected a number, not {target!r}")
    if metric.pooling == "accuracy" and not 1 < number <= 100:
        raise ValueError(f"expected a percentage, such as 95, not {target}")
    return number
