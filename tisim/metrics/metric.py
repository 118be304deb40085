"""The record of one metric, which tables, figures, statistics and budgets all read."""

import math
from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from tisim.core.wording import axis_label, significant, with_unit

if TYPE_CHECKING:
    from tisim.core.trace import Stream

Pooling = Literal["mean", "max", "min", "decibels", "accuracy", "miss_rate", "gap_mean"]
"""How runs are combined. A user's metric takes one of the first three.

- `mean`: their mean, with Student's interval.
- `max`, `min`: the worst run, with no interval.
- `decibels`, `accuracy`: the score of all their ticks together.
- `miss_rate`, `gap_mean`: a mean that a few gaps can set, whose interval waits for enough of them.
  A `miss_rate` of zero gets an upper bound.
"""
Group = Literal["quality", "worst", "network", "loop", "users", "extra"]


@dataclass(frozen=True)
class Metric:
    """A column of the results, such as `Metric("jerk", function, unit="N/s", higher_is_better=False)`."""

    name: str
    function: "Callable[[Any, Stream], float] | None" = None
    """From a `Result` and one of its streams to one number."""
    unit: str = ""
    higher_is_better: bool | None = None
    """With None, no value wins. A budget keeps the metric at or below its target unless this is True."""
    _: KW_ONLY
    label: str = ""
    """What tables, figures and sentences call it; by default its name."""
    pooling: Pooling = "mean"
    bounds: tuple[float | None, float | None] = (None, None)
    """The least and the greatest value that is possible. No interval reaches beyond them."""
    decimals: int | None = None
    """Decimal places shown; three significant digits if None."""
    scale: float = 1.0
    """From the stored value to the shown one: rates are stored as fractions and shown as percentages."""
    target: float | None = None
    """A budget's default target, as a stored value."""
    caption: str = ""
    """A sentence under its figure."""
    group: Group | None = "extra"
    """The table of a report that shows it, if any."""
    over_missed_ticks: bool = False
    """Whether it is empty, and rightly so, when no tick was missed."""
    needs_truth: bool = True
    """Whether it needs the samples that never arrived, which one end of a live run may not know."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", self.label or self.name)

    @property
    def better(self) -> int:
        """1 if higher is better, -1 if lower is, 0 if neither."""
        return {True: 1, False: -1, None: 0}[self.higher_is_better]

    @property
    def is_worst_case(self) -> bool:
        return self.pooling in ("max", "min")

    @property
    def is_error(self) -> bool:
        """Whether it is an error over ticks, which a few long gaps can set."""
        return self.pooling in ("decibels", "accuracy")

    @property
    def is_set_by_gaps(self) -> bool:
        return self.is_error or self.pooling in ("miss_rate", "gap_mean")

    @property
    def possible(self) -> tuple[float, float]:
        """`bounds`, with infinity where there is none."""
        least, most = self.bounds
        return -math.inf if least is None else least, math.inf if most is None else most

    @property
    def heading(self) -> str:
        """For a column or an axis, such as "Mean delay (ms)"."""
        return axis_label(self.label, self.unit)

    def number(self, value: float) -> str:
        """A stored value in the shown unit, without that unit."""
        if self.decimals is None or not math.isfinite(value):
            return significant(value * self.scale)
        return f"{value * self.scale:z.{self.decimals}f}"

    def spread(self, value: float, margin: float) -> str:
        """Such as "27.3 ± 0.4", or the value alone where it has no margin."""
        if not margin > 0:
            return self.number(value)
        if self.decimals is None:
            return f"{self.number(value)} ± {significant(margin * self.scale, 2)}"
        return f"{self.number(value)} ± {self.number(max(margin, 10.0**-self.decimals / self.scale))}"

    def quantity(self, value: float, margin: float = math.nan) -> str:
        """A stored value with its unit."""
        return with_unit(self.spread(value, margin), self.unit)

    def span(self, values: Collection[float]) -> str:
        """Such as "1% to 5%", or one value if both ends are the same."""
        return " to ".join(dict.fromkeys(map(self.quantity, (min(values), max(values)))))

    @property
    def difference(self) -> "Metric":
        """How to write the difference between two values of this metric."""
        decimals = None if self.decimals is None else self.decimals + 1
        return replace(self, unit="points" if self.unit == "%" else self.unit, decimals=decimals)
