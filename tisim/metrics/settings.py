"""The keys under `metrics`."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import Field, field_validator

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.core.units import Duration
from tisim.metrics.extra import KEY, MetricSource, as_source, load_extra
from tisim.metrics.scores import FixedRanges


class MetricSettings(Settings):
    range: FixedRanges = Field(default_factory=FixedRanges)
    survival: Duration | None = None
    """A gap longer than this is a failure; by default one tick."""
    extra: list[MetricSource] = Field([])
    """Metrics of your own, such as [my_module.jerk]."""

    @field_validator("extra", mode="before")
    @classmethod
    def _loadable(cls, given: Any) -> list[MetricSource]:
        is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
        try:
            sources = [as_source(each) for each in (given if is_list else [given]) if each is not None]
            load_extra(sources)
        except InputError as error:  # The settings put the key in front again.
            raise ValueError(str(error).removeprefix(f"{KEY}: ")) from None
        return sources

    def survival_ticks(self, rate: float) -> int:
        """The longest gap that is no failure."""
        return 1 if self.survival is None else int(self.survival * rate / SECOND + 1e-6)
