"""From `predictor=` and `predictor.*` to one mapping, also where a sweep mixes predictors."""

import inspect
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tisim.core.errors import InputError
from tisim.core.imports import import_named
from tisim.core.targets import HYDRA_KEYS
from tisim.predictors.config import predictor_config, with_options
from tisim.predictors.load import PredictorSpec
from tisim.runs.combinations import unique_labels

OBJECT = "_object_"
"""The key under which a mapping holds a predictor that was given as an object."""

_ANY = "**"


def predictor_configs(
    sources: Mapping[str, PredictorSpec], options: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """The mapping of each predictor, by its text. An option goes to those that have it, and one must."""
    bases = {text: _base_config(text, source) for text, source in sources.items()}
    takers = {key: [text for text in bases if _has_option(bases[text], key)] for key in options}
    for key, texts in takers.items():
        if not texts:
            raise _unknown_option(key, list(bases.values()))
        if len(texts) > 1 and key in ("name", "_target_", "method", "weights") and options[key]:
            raise InputError(f"predictor.{key} takes one predictor; list several as predictor=a,b")
    configs = {}
    for text, source in sources.items():
        own = {key: value for key, value in options.items() if text in takers[key]}
        is_named = isinstance(source, str | Path)
        configs[text] = predictor_config(source, own) if is_named else with_options(bases[text], own)
    labels = unique_labels({text: str(config["name"]) for text, config in configs.items()})
    return {text: config | {"name": labels[text]} for text, config in configs.items()}


def _base_config(text: str, source: PredictorSpec) -> dict[str, Any]:
    if isinstance(source, str | Path):
        return predictor_config(source)
    if not isinstance(source, Mapping):
        return {"name": text, OBJECT: source}
    if "_target_" not in source:
        raise InputError("predictor: a mapping needs the key _target_, such as my_module.MyClass")
    return with_options({}, source)


def _unknown_option(key: str, configs: list[dict[str, Any]]) -> InputError:
    known = list(dict.fromkeys(name for config in configs for name in _option_names(config)))
    near = get_close_matches(key, known)
    hint = f"did you mean '{near[0]}'?" if near else f"the keys are {', '.join(known)}"
    names = " or ".join(str(config["name"]) for config in configs)
    return InputError(f"predictor.{key}: not a key of {names}; {hint}")


def _has_option(config: Mapping[str, Any], key: str) -> bool:
    name = key.partition(".")[0]
    if OBJECT not in config and (name in config or name in HYDRA_KEYS):
        return True
    return not {name, _ANY}.isdisjoint(_option_names(config))


def _option_names(config: Mapping[str, Any]) -> list[str]:
    """The keys of the predictor's file, and those that its class takes."""
    if OBJECT in config:
        return ["name"]
    try:
        target = config["_target_"]
        factory = target if callable(target) else import_named(str(target), "predictor")
        parameters = inspect.signature(factory).parameters.values()
    except Exception:  # loading the predictor reports it
        return [_ANY]
    common = [*config, "later_samples"]
    if model := getattr(factory, "Options", None):
        return [*common, *model.model_fields]
    return [*common, *(_ANY if each.kind is each.VAR_KEYWORD else each.name for each in parameters)]
