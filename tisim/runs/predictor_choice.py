"""From `predictor=` and `predictor.*` to one mapping, also where a sweep mixes predictors."""

import inspect
import re
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tisim.predictors.load import predictor_config
from tisim.runs.grid import overridden

_CLASS = re.compile(r"\w+(\.\w+)*[.:](?!(yaml|yml)$)\w+")


def base_config(source: str) -> dict[str, Any]:
    """The keys of a built-in predictor, a trained folder, a YAML file or a class."""
    if _CLASS.fullmatch(source) and not Path(source).exists():
        return _of_class(source)
    return predictor_config(source)


def with_options(base: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with its options changed. Another class does not keep the name or the time of the first."""
    config = overridden(
        {**base, **(_of_class(options["_target_"]) if "_target_" in options else {})}, options
    )
    return config | {"name": str(config["name"]), "_target_": str(config["_target_"])}


def has_option(config: Mapping[str, Any], option: str) -> bool:
    """Whether the predictor's file or its class knows the dotted key `option`."""
    name = option.partition(".")[0]
    if name in config:
        return True
    try:
        factory = resolve_name(str(config["_target_"]))
    except Exception:  # loading the predictor reports it
        return True
    if model := getattr(factory, "Options", None):
        return name in model.model_fields
    parameters = inspect.signature(factory).parameters.values()
    return any(parameter.name == name or parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _of_class(target: Any) -> dict[str, Any]:
    return {"name": re.split("[.:]", str(target))[-1], "_target_": target, "compute_time": None}
