"""The `budget.*` keys, and the quality target that they give each search."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.core.units import Duration, Probability, parse_probability

Impairment = Literal["outage", "loss", "delay"]

DEFAULT_METRICS = {"outage": "psnr_db", "loss": "perceptible_miss_rate", "delay": "psnr_db"}
DEFAULT_TARGETS = {"psnr_db": 25, "perceptible_miss_rate": "1%", "stable": True}
_SUFFIX_UNITS = {"_db": "db", "_ms": "ms", "_mm": "mm", "_n": "n", "_j": "j", "_n_per_m": "n/m"}


class Quality(Settings):
    metric: str | None = None
    """A column of metrics.csv."""
    target: bool | float | str | None = None
    """The worst value of the metric that is tolerated, such as 25 or 1%."""


class TimeSearch(Quality):
    min: Annotated[Duration, Field(gt=0)] | None = None
    """The first value tried; by default the shortest that makes a packet miss its deadline."""
    max: Annotated[Duration, Field(gt=0)] | None = None
    """The last value tried; by default half the outages' spacing, or a delay of 1s."""


class LossSearch(Quality):
    min: Annotated[Probability, Field(gt=0)] | None = None
    """The first value tried, 0.1% by default."""
    max: Annotated[Probability, Field(gt=0)] | None = None
    """The last value tried, 90% by default."""


@dataclass(frozen=True)
class Goal:
    metric: str
    target: float
    """In the unit of metrics.csv. For `stable`, the share of runs."""

    @property
    def sign(self) -> int:
        """1 if the metric must stay at or above the target, -1 if at or below it."""
        return 1 if self.metric.startswith(("accuracy", "psnr", "stable", "displayed_stiffness")) else -1


class BudgetSettings(Quality):
    """`metric` and `target` apply to every search that does not set its own."""

    search: Annotated[
        tuple[Impairment, ...],
        BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
        Field(min_length=1),
    ] = ("outage", "loss", "delay")
    """Which searches to run: one of outage, loss and delay, or a list."""
    outage: TimeSearch = Field(default_factory=TimeSearch)
    loss: LossSearch = Field(default_factory=LossSearch)
    delay: TimeSearch = Field(default_factory=TimeSearch)
    stream: Literal["both", "human", "robot"] = "both"
    """Whose samples must meet the target."""
    step: float = Field(3.0, gt=1, le=100)
    """The factor between the values tried on the way up to the first failure."""
    resolution: Annotated[Probability, Field(ge=0.01)] = 0.05
    """How closely the limit is then found."""

    def goals(self, mode: str) -> dict[Impairment, Goal]:
        goals, sharing = {}, set()
        for name in self.search:
            own = getattr(self, name)
            default = "stable" if mode == "closed_loop" else DEFAULT_METRICS[name]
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
                goals[name] = Goal(
                    metric, _number(metric, DEFAULT_TARGETS[metric] if target is None else target)
                )
            except ValueError as error:
                raise InputError(f"{key}: {error}") from None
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
        raise ValueError(f"expected a number for {metric}, not {target!r}")
    if unit == "%" and not 1 < number <= 100:
        raise ValueError(f"{metric} is a percentage, such as 95, not {target}")
    return number
