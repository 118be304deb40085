"""The `budget.*` keys, and the quality target that they give each search."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from tisim.core.errors import InputError
from tisim.core.limits import MAX_USERS
from tisim.core.settings import Settings
from tisim.core.units import BitRate, Duration, Probability, parse_probability
from tisim.runs.budget.parameters import SPACES

DEFAULT_TARGETS = {
    "psnr_db": 25,
    "psnr_all_db": 30,
    "psnr_now_db": 30,
    "perceptible_miss_rate": "1%",
    "deadline_miss_rate": "1%",
    "stable": True,
}
_SUFFIX_UNITS = {"_db": "db", "_ms": "ms", "_mm": "mm", "_n": "n", "_j": "j", "_n_per_m": "n/m"}


class GoalKeys(Settings):
    metric: str | None = None
    """A column of metrics.csv."""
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
    """Of the users, who must meet the target."""
    sending: Annotated[tuple[str, ...], BeforeValidator(_as_list), Field(min_length=1)] | None = None
    """Of plain, bundle, deadband and predictive, or such as bundle:8. By default the scenario's, or all."""
    deadline: Annotated[Duration, Field(gt=0)] | None = None
    """In place of the scenario's. It is 5ms unless scenario or scenario.deadline is given."""
    resolution: Annotated[Probability, Field(ge=0.001)] = 0.02
    """How closely the number is found."""


@dataclass(frozen=True)
class Goal:
    metric: str
    target: float
    """In the unit of metrics.csv. For `stable`, the share of runs."""

    @property
    def sign(self) -> int:
        """1 if the metric must stay at or above the target, -1 if at or below it."""
        return 1 if self.metric.startswith(("accuracy", "psnr", "stable", "displayed_stiffness")) else -1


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
    """How closely the limit is then found."""

    def goals(self, mode: str) -> dict[str, Goal]:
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
            if target is None and metric not in DEFAULT_TARGETS:
                raise InputError(f"the metric {metric} has no default target; set budget.target or {key}")
            try:
                number = _number(metric, DEFAULT_TARGETS[metric] if target is None else target)
            except ValueError as error:
                raise InputError(f"{key}: {error}; the {name} search's metric is {metric}") from None
            goals[name] = Goal(metric, number)
        return goals


def _number(metric: str, target: Any) -> float:
    """The target in the metric's stored unit. That unit may be written out, as in 25dB."""
    if metric == "stable" and target in (True, 1):
        return 1.0
    if metric == "stable" or metric.endswith("_rate"):
        return parse_probability(target)
    units = (unit for suffix, unit in _SUFFIX_UNITS.items() if metric.endswith(suffix))
    unit = "%" if metric.startswith("accuracy") else next(units, "")
    try:
        number = float(str(target).casefold().removesuffix(unit))
    except ValueError:
        number = float("nan")
    if not abs(number) < float("inf"):
        raise ValueError(f"expected a number, not {target!r}")
    if unit == "%" and not 1 < number <= 100:
        raise ValueError(f"expected a percentage, such as 95, not {target}")
    return number
