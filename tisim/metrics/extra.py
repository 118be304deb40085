"""The user's own metrics, which `metrics.extra` names: loading, checking, computing and storing them."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field, PositiveFloat, StrictBool, field_validator

from tisim.core.blame import Blame
from tisim.core.digests import Digests, text_digest
from tisim.core.errors import InputError
from tisim.core.imports import name_of
from tisim.core.settings import Settings
from tisim.core.targets import TARGET, Target
from tisim.metrics.catalog import METRICS
from tisim.metrics.metric import Metric

KEY = "metrics.extra"

MetricSource = str | dict[str, Any]
"""A metric as a config holds it: its import path, or the `_target_` and options of what makes it."""

TAKEN_NAMES = frozenset(
    {
        *METRICS,
        # The other columns of metrics.csv, and the keys that become one when they are swept.
        *("trace", "scenario", "predictor", "seed", "stream", "user", "plays", "ticks", "generated"),
        *("compute_time_ms", "uses_later_samples", "trained_on", "phase"),
        *("duration", "trace_seed", "read", "mode", "loop", "perception", "metrics", "seeds", "samples"),
        *("device", "plots", "out"),
        # Those of a live run.
        *("compute_mean_ms", "compute_p99_ms", "compute_max_ms", "conceal_mean_ms", "fit_mean_ms"),
        *("fit_max_ms", "clock_offset_ms", "clock_uncertainty_ms", "clock_drift_ppm"),
        "clock_drift_uncertainty_ppm",
        # Those that a report adds.
        *("clip", "clip_name", "draw", "run", "users", "worst_user", "difference", "differences"),
    }
)


class _Record(Settings):
    """What a user may set in a `Metric` beside its function, and so what is stored of it."""

    name: str
    unit: str
    higher_is_better: StrictBool | None
    label: str
    pooling: Literal["mean", "max", "min"]
    bounds: tuple[float | None, float | None]
    decimals: int | None = Field(ge=0, le=15)
    scale: PositiveFloat
    target: float | None
    caption: str

    @field_validator("name")
    @classmethod
    def _is_free(cls, name: str) -> str:
        if not name.isidentifier():
            raise ValueError(f"{name!r} must be one word, such as peak_jerk; put any other text in label")
        if name in TAKEN_NAMES:
            raise ValueError(f"'{name}' is already a column of the results; choose another")
        return name


@dataclass(frozen=True)
class Extra:
    """One entry of `metrics.extra`, loaded and checked."""

    metric: Metric
    record: dict[str, Any]
    """The metric without its function, fit for JSON. `from_records` reads it back."""
    code: Target

    def value(self, result: Any, stream: str) -> float:
        blame = Blame(f"metric {self.metric.name}")
        function: Any = self.metric.function
        with blame:
            value = function(result, stream)
        return float(blame.array(value, (), f"value for the {stream} stream"))

    def digests(self) -> Digests:
        parts = self.code.digests()
        parts["code"] = text_digest(f"{parts.get('code')} {self.record}")
        return {f"{part} of metric {self.metric.name}": digest for part, digest in parts.items()}


def as_source(given: Any) -> MetricSource:
    """A metric, its import path, or a mapping with `_target_`, as a config holds it."""
    if isinstance(given, Mapping):
        return {**given, TARGET: Target.parse(given, KEY).path}
    if isinstance(given, str):
        return given
    if not isinstance(given, Metric):
        raise InputError(f"{KEY}: expected a tisim.Metric or its import path, not {given!r}")
    # An object does not know its own import path, but it usually stands in the module of its function.
    module = getattr(given.function, "__globals__", {})
    names = [name for name, value in module.items() if value is given]
    return f"{module['__name__']}.{names[0]}" if names and _is_imported(module) else name_of(given)


def _is_imported(module: dict[str, Any]) -> bool:
    """Whether these are the globals of a module's file, and not of a notebook or of `exec`."""
    loaded = sys.modules.get(module.get("__name__", ""))
    return "__file__" in module and getattr(loaded, "__dict__", None) is module


def load_extra(sources: Iterable[MetricSource]) -> list[Extra]:
    loaded: dict[str, Extra] = {}
    for extra in map(_load, sources):
        if loaded.setdefault(extra.metric.name, extra) is not extra:
            raise InputError(f"{KEY}: two metrics are called {extra.metric.name}")
    return list(loaded.values())


def _load(source: MetricSource) -> Extra:
    target = Target.parse(source, KEY)
    is_made = isinstance(source, Mapping) and not isinstance(target.code, Metric)
    metric = target.build() if is_made else target.code
    if not isinstance(metric, Metric):
        raise InputError(f"{KEY}: {target.path} gives a {type(metric).__name__}, not a tisim.Metric")
    if target.options and not is_made:
        raise InputError(f"{KEY}: {target.path} is a finished Metric, which takes no options")
    if not callable(metric.function):
        raise InputError(f"{KEY}: metric {metric.name} needs a function of (result, stream)")
    try:
        record = _Record.parse({name: getattr(metric, name) for name in _Record.model_fields})
    except InputError as error:
        raise InputError(f"{KEY}: metric {metric.name}: {error}") from None
    return Extra(
        metric, record.model_dump(mode="json"), target if is_made else replace(target, code=metric.function)
    )


def from_records(records: Sequence[Mapping[str, Any]]) -> dict[str, Metric]:
    """By name, the metrics of stored records. They have no function, so no code of the user's is imported."""
    metrics: dict[str, Metric] = {}
    for record in records:
        metric = Metric(**_Record.parse(record, "extra_metrics").model_dump())
        if metrics.setdefault(metric.name, metric) != metric:
            raise InputError(f"these results define the metric {metric.name} in two ways")
    return metrics
