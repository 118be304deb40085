"""From what names a predictor, and its options, to one mapping with `name` and `_target_`."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from tisim.core.config_folders import BUILT_IN
from tisim.core.config_group import ConfigGroup
from tisim.core.errors import InputError
from tisim.core.files import expand_home
from tisim.core.keys import dereferenced, has_references, overridden

SHIPPED = BUILT_IN["predictor"]
PREDICTORS = ConfigGroup("predictor", SHIPPED, example="_target_: my_module.MyClass")

_CLASS = re.compile(r"[^\W\d]\w*(\.\w+)*[.:](?!(yaml|yml)$)\w+")


def predictor_names() -> list[str]:
    return list(PREDICTORS.built_in)


def predictor_config(source: str | Path, options: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Every key of a shipped predictor, a trained folder, a YAML file or a class, with `options` on top."""
    base = _base(source)
    config = with_options(base, options or {})
    if source not in PREDICTORS.built_in and PREDICTORS.find(source) and has_references(base):
        return dereferenced({"predictor": config}, "predictor")
    return config


def with_options(config: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """An option that turns a built-in predictor into another renames it, so its label says what ran."""
    if "_target_" in options:
        config = {**config, **_of_class(options["_target_"])}
    elif config.get("name") in PREDICTORS.built_in:
        if "weights" in config and options.get("weights"):
            config = {**config, "name": _folder_label(expand_home(options["weights"]).resolve())}
        elif config.get("method") and "method" in options:
            config = {**config, "name": options["method"] or "dmd_smv"}
    return overridden(config, options)


def _base(source: str | Path) -> dict[str, Any]:
    if source in PREDICTORS.built_in:
        return dict(_built_in(source))
    if file := PREDICTORS.find(source):
        return _of_file(file)
    if (folder := expand_home(source)).is_dir() and str(source):
        folder = folder.resolve()
        shared = _base("mixture")  # it has no key that the folder's card would settle
        return shared | {"name": _folder_label(folder), "method": None, "weights": str(folder)}
    if _CLASS.fullmatch(str(source)):
        return _of_class(str(source))
    raise InputError(
        f"predictor: '{source}' is not a trained folder, a YAML file, a class such as my_module.MyClass, "
        f"or one of {', '.join(predictor_names())}"
    )


@cache
def _built_in(name: str) -> dict[str, Any]:
    return _of_file(PREDICTORS.built_in[name])


def _of_file(file: Path) -> dict[str, Any]:
    """It inherits every key of its `defaults` but the name."""
    config: dict[str, Any] = {"name": PREDICTORS.label(file), "compute_time": None}
    for layer in PREDICTORS.layers(file):
        config = overridden(config, layer.content)
    if "_target_" not in config:
        raise InputError(f"{file}: a predictor's file needs the key _target_, such as my_module.MyClass")
    return config


def _of_class(target: Any) -> dict[str, Any]:
    return {"name": re.split("[.:]", str(target))[-1], "_target_": target, "compute_time": None}


def _folder_label(folder: Path) -> str:
    """A user's folder is never passed off as the built-in predictor of that name."""
    is_ambiguous = folder.name in PREDICTORS.built_in and folder.parent != SHIPPED.resolve()
    return f"{folder.parent.name}/{folder.name}" if is_ambiguous else folder.name
