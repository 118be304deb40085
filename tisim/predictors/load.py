"""From a name, a trained folder, a YAML file, a class or a mapping to a predictor."""

import inspect
import json
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tisim.core.devices import check_device
from tisim.core.errors import InputError
from tisim.core.targets import TARGET, Target
from tisim.core.trace import STREAMS, Stream
from tisim.predictors.base import Predictor, StreamInfo, Traits
from tisim.predictors.config import predictor_config, with_options
from tisim.predictors.rates import Reduced, reduction
from tisim.predictors.timing import charged_time, measure_compute_time

PredictorSpec = Any
"""A shipped name, a trained folder, a YAML file, a class or its import path, a mapping with `_target_`, or an
object with `forecast`."""


def load_predictor(
    source: PredictorSpec,
    stream: Stream = "human",
    rate: float = 1000.0,
    device: str = "auto",
    *,
    present: np.ndarray | None = None,
    **options: Any,
) -> Predictor:
    """A predictor opened for one stream. `options` override the keys of its YAML file."""
    if stream not in STREAMS:
        raise InputError(f"stream: must be human or robot, not {stream!r}")
    check_device(device)
    info = StreamInfo(stream, rate, present, device)
    if isinstance(source, str | Path):
        return _from_config(predictor_config(source, options), info)
    if inspect.isclass(source):
        source = {TARGET: source}
    if isinstance(source, Mapping):
        return _from_config(with_options(source, options), info)
    attributes = _later_samples(options)
    if options:
        raise InputError(f"predictor.{next(iter(options))}: options go with a name, not with an object")
    original = _as_predictor(source)
    info = replace(info, device=original.info.device) if device == "auto" else info
    return _opened(_copied(original), info, lambda: _measured(_copied(original), info), **attributes)


def _copied(predictor: Predictor) -> Predictor:
    try:
        return deepcopy(predictor)  # what it learns of one side must not reach the other
    except TypeError as error:
        raise InputError(
            f"predictor: each stream needs its own copy, but {error}; name it by _target_"
        ) from None


def _opened(
    predictor: Predictor, info: StreamInfo, measure: Callable[[], int], **attributes: Any
) -> Predictor:
    """`measure` times another instance, so that this one sees nothing but its stream."""
    attributes = {"name": predictor.name or type(predictor).__name__, "info": info} | attributes
    vars(predictor).update(attributes)
    traits = {key: getattr(predictor, key) for key in Traits.model_fields}
    if "compute_time" in attributes or isinstance(predictor.compute_time, str):
        traits["compute_time"] = charged_time(predictor.compute_time, predictor, measure)
    checked = Traits.parse(traits, "predictor").model_dump()
    if "horizon" not in vars(predictor) and type(predictor).horizon == Predictor.horizon:
        del checked["horizon"]  # the default follows the rate
    vars(predictor).update(checked)
    factor = reduction(info.rate, predictor.fastest_rate) if predictor.fastest_rate else 1
    with predictor.blame:
        if factor > 1:
            return Reduced(predictor, info, factor)
        predictor.open(info)
    return predictor


def _later_samples(options: dict[str, Any]) -> dict[str, bool]:
    """Take the key `later_samples`, which any predictor has, out of `options`."""
    wanted = options.pop("later_samples", None)
    if not isinstance(wanted, bool | None):
        raise InputError(f"predictor.later_samples: must be true or false, not {wanted!r}")
    return {} if wanted is None else {"uses_later_samples": wanted}


def _measured(spare: Predictor, info: StreamInfo) -> int:
    return measure_compute_time(_opened(spare, info, int, compute_time=0))


def _from_config(config: dict[str, Any], info: StreamInfo) -> Predictor:
    options = dict(config)
    name, compute_time = options.pop("name", None), options.pop("compute_time", None)
    attributes: dict[str, Any] = {"name": str(name)} if name else {}
    attributes |= _later_samples(options)
    if compute_time is not None:
        attributes["compute_time"] = compute_time
    target = Target.parse(options, "predictor")

    def measure() -> int:
        axes = 3 if info.present is None else info.present.shape[1]
        times = _measurements(json.dumps(config, default=repr, sort_keys=True), info.device, info.rate, axes)
        if not times:
            times.append(_measured(_as_predictor(target.build()), info))
        return times[0]

    return _opened(_as_predictor(target.build()), info, measure, **attributes)


@lru_cache
def _measurements(config: str, device: str, rate: float, axes: int) -> list[int]:
    """Holds a predictor's measured time, so that all streams and seeds in a process use the same."""
    return []


def _as_predictor(candidate: Any) -> Predictor:
    if isinstance(candidate, Predictor):
        return candidate.unwrapped
    if inspect.isclass(candidate) or not callable(getattr(candidate, "forecast", None)):
        raise InputError(f"predictor: {candidate!r} is not an object with a method forecast(history, steps)")
    return _Adapter(candidate)


class _Adapter(Predictor):
    """Any object with a `forecast` method."""

    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped
        self.name = type(wrapped).__name__
        for attribute in ("name", "window", "horizon", "batch", "compute_time", "uses_later_samples"):
            if hasattr(wrapped, attribute):
                setattr(self, attribute, getattr(wrapped, attribute))

    def forecast(self, history: np.ndarray, steps: int) -> np.ndarray:
        return self._wrapped.forecast(history, steps)
