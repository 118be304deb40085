"""From `predictor=` and `predictor.*` to one mapping, also where a sweep mixes predictors."""

import inspect
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tisim.core.errors import InputError
from tisim.core.keys import overridden
from tisim.predictors.config import predictor_config
from tisim.runs.combinations import unique_labels

_ANY = "**"
_CLASS = re.compile(r"\w+(\.\w+)*[.:](?!(yaml|yml)$)\w+")


def predictor_configs(sources: Sequence[str], options: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The mapping of each predictor. An option goes to those that have it, and one of them must."""
    bases = {source: _base_config(source) for source in sources}
    if len(bases) > 1 and (single := {"name", "_target_"} & set(options)):
        raise InputError(f"predictor.{single.pop()} takes one predictor; list several as predictor=a,b")
    for source, name in unique_labels({source: str(base["name"]) for source, base in bases.items()}).items():
        bases[source] |= _of_class(options["_target_"]) if "_target_" in options else {"name": name}
    takers = {key: [source for source in bases if _has_option(bases[source], key)] for key in options}
    for key in (key for key in options if not takers[key]):
        known = list(dict.fromkeys(name for base in bases.values() for name in _option_names(base)))
        hint = f"did you mean '{near[0]}'?" if (near := get_close_matches(key, known)) else ""
        names = " or ".join(base["name"] for base in bases.values())
        raise InputError(
            f"predictor.{key}: not a key of {names}; {hint or 'the keys are ' + ', '.join(known)}"
        )
    configs = {
        source: overridden(base, {key: value for key, value in options.items() if source in takers[key]})
        for source, base in bases.items()
    }
    return {source: config | {"_target_": str(config["_target_"])} for source, config in configs.items()}


def _base_config(source: str) -> dict[str, Any]:
    """The keys of a built-in predictor, a trained folder, a YAML file or a class."""
    if _CLASS.fullmatch(source) and not Path(source).exists():
        return _of_class(source)
    return predictor_config(source)


def _has_option(config: Mapping[str, Any], key: str) -> bool:
    name = key.partition(".")[0]
    return name in config or not {name, _ANY}.isdisjoint(_option_names(config))


def _option_names(config: Mapping[str, Any]) -> list[str]:
    """The keys of the predictor's file, and those that its class takes."""
    try:
        factory = resolve_name(str(config["_target_"]))
        parameters = inspect.signature(factory).parameters.values()
    except Exception:  # loading the predictor reports it
        return [_ANY]
    if model := getattr(factory, "Options", None):
        return [*config, *model.model_fields]
    return [*config, *(_ANY if each.kind is each.VAR_KEYWORD else each.name for each in parameters)]


def _of_class(target: Any) -> dict[str, Any]:
    return {"name": re.split("[.:]", str(target))[-1], "_target_": target, "compute_time": None}
