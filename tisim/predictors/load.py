"""From a name, a trained folder, a YAML file or a mapping to a predictor."""

import inspect
import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import yaml

from tisim.core.devices import check_device
from tisim.core.errors import InputError
from tisim.core.trace import STREAMS, Stream
from tisim.core.units import parse_duration
from tisim.predictors.base import Predictor, StreamInfo, Traits
from tisim.predictors.timing import measure_compute_time

SHIPPED = Path(str(files("tisim.shipped")))

PredictorSpec = Any
"""A shipped name, a trained folder, a YAML file, a mapping with `_target_`, or an object with `forecast`."""


def predictor_names() -> list[str]:
    return sorted(file.stem for file in SHIPPED.glob("*.yaml"))


def predictor_config(source: str | Path) -> dict[str, Any]:
    """Every key of a shipped predictor, a trained folder or a user's YAML file."""
    path = Path(source).expanduser()
    if source in predictor_names():
        return _read_yaml(SHIPPED / f"{source}.yaml")
    if path.is_dir():
        path = path.resolve()
        shared = _read_yaml(SHIPPED / "mixture.yaml")  # it has no key that the folder's card would settle
        return shared | {"name": path.name, "method": None, "weights": str(path)}
    if path.is_file():
        return {"name": path.stem, "compute_time": None} | _read_yaml(path)
    raise InputError(
        f"predictor: '{source}' is not a trained folder, a YAML file or one of {', '.join(predictor_names())}"
    )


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
        source = predictor_config(source)
    if isinstance(source, Mapping):
        return _from_config({**source, **options}, info)
    if options:
        raise InputError(f"predictor.{next(iter(options))}: options go with a name, not with an object")
    try:
        predictor = deepcopy(_as_predictor(source))  # what it learns of one side must not reach the other
    except TypeError as error:
        raise InputError(
            f"predictor: each stream needs its own copy, but {error}; name it by _target_"
        ) from None
    return _opened(predictor, replace(info, device=predictor.info.device) if device == "auto" else info)


def _opened(predictor: Predictor, info: StreamInfo, **attributes: Any) -> Predictor:
    attributes = {"name": predictor.name or type(predictor).__name__, "info": info} | attributes
    traits = {key: attributes.get(key, getattr(predictor, key)) for key in Traits.model_fields}
    if isinstance(traits["compute_time"], str):
        traits["compute_time"] = _nanoseconds(traits["compute_time"])
    vars(predictor).update(attributes | Traits.parse(traits, "predictor").model_dump())
    predictor.open(info)
    return predictor


def _nanoseconds(compute_time: Any) -> int:
    try:
        return parse_duration(compute_time)
    except ValueError as error:
        raise InputError(f"predictor.compute_time: {error}") from None


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        config = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(config, dict) or "_target_" not in config:
        raise InputError(f"{path}: a predictor's file needs the key _target_, such as my_module.MyClass")
    return config


def _from_config(config: dict[str, Any], info: StreamInfo) -> Predictor:
    options = dict(config)
    name, compute_time, target = (options.pop(key, None) for key in ("name", "compute_time", "_target_"))
    attributes: dict[str, Any] = {"name": str(name)} if name else {}
    if compute_time == "measured":
        measured = _measurements(json.dumps(config, default=repr, sort_keys=True), info.device)
        if not measured:
            measured.append(measure_compute_time(_from_config(config | {"compute_time": None}, info)))
        attributes["compute_time"] = measured[0]
    elif compute_time is not None:
        attributes["compute_time"] = _nanoseconds(compute_time)
    return _opened(_as_predictor(_construct(target, options)), info, **attributes)


@lru_cache
def _measurements(config: str, device: str) -> list[int]:
    """Holds a predictor's measured time, so that all streams and seeds in a process use the same."""
    return []


def _construct(target: Any, options: dict[str, Any]) -> Any:
    try:
        factory = resolve_name(str(target))
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"predictor._target_: cannot import '{target}': {error}") from None
    if inspect.isclass(factory) and issubclass(factory, Predictor) and factory.Options:
        return factory(factory.Options.parse(options, "predictor"))  # type: ignore[call-arg]
    try:
        inspect.signature(factory).bind(**options)
    except TypeError as error:
        raise InputError(f"predictor: {target}: {error}") from None
    return factory(**options)


def _as_predictor(candidate: Any) -> Predictor:
    if isinstance(candidate, Predictor):
        return candidate
    if inspect.isclass(candidate) or not callable(getattr(candidate, "forecast", None)):
        raise InputError(f"predictor: {candidate!r} is not an object with a method forecast(history, steps)")
    return _Adapter(candidate)


class _Adapter(Predictor):
    """Any object with a `forecast` method."""

    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped
        self.name = type(wrapped).__name__
        for attribute in ("name", "window", "horizon", "batch", "compute_time"):
            setattr(self, attribute, getattr(wrapped, attribute, getattr(self, attribute)))

    def forecast(self, history: np.ndarray, steps: int) -> np.ndarray:
        return self._wrapped.forecast(history, steps)
