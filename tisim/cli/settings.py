"""From arguments to any settings class, whose fields are the command's keys."""

from collections.abc import Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from tisim.cli.overrides import parse_overrides, single_values
from tisim.core.folder import new_folder
from tisim.core.keys import overridden
from tisim.core.settings import Settings
from tisim.runs.combinations import Choice, Grid

ONE = "it takes only one here"


def parse_settings(
    model: type[Settings], command: str, arguments: Sequence[str], groups: Sequence[str] = ()
) -> Any:
    """The settings of `command`. Without `out`, they name a new folder. For `groups`, see `Command`."""
    grid = parse_overrides(arguments, is_text=lambda key: _takes_only_text(_types_of(model, key)))
    if "out" in model.model_fields and grid.get("out", [Choice("", None)])[0].value is None:
        grid["out"] = [Choice("", str(new_folder(command)))]
    for group in groups:
        values = single_values({key: grid.pop(key) for key in list(grid) if key.split(".")[0] == group}, ONE)
        source = str(values.get(group) or model.model_fields[group].default)
        grid[group] = [Choice(source, _chosen(group, source, values))]
    return settings_from(model, grid)


def _chosen(group: str, source: str, values: dict[str, Any]) -> Any:
    from tisim.network.scenario.layers import section
    from tisim.network.scenario.scenario import load_scenario
    from tisim.runs.inputs import allow_local_imports
    from tisim.runs.plan import scenario_overrides
    from tisim.runs.predictor_choice import predictor_configs

    if group == "scenario":
        return load_scenario(source, scenario_overrides(values))
    allow_local_imports()
    return predictor_configs([source], section(values, "predictor"))[source]


def settings_from(model: type[Settings], grid: Grid, prefix: str = "") -> Any:
    """`a,b` is a list for a field that takes one."""
    fitted = {key: _fitted(choices, _types_of(model, key)) for key, choices in grid.items()}
    return model.parse(overridden({}, single_values(fitted, ONE)), prefix)


def alternatives(annotation: Any) -> list[Any]:
    """The types that a field may have other than None, without their constraints."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [inner for member in get_args(annotation) for inner in alternatives(member)]
    return [] if annotation is NoneType else [annotation]


def inner_settings(annotation: Any) -> type[Settings] | None:
    """The settings class that a field holds, if it is a group of keys."""
    classes = (kind for kind in alternatives(annotation) if isinstance(kind, type))
    return next((kind for kind in classes if issubclass(kind, Settings)), None)


def _types_of(model: type[Settings] | None, key: str) -> list[Any]:
    name, _, rest = key.partition(".")
    if model is None or name not in model.model_fields:
        return []
    annotation = model.model_fields[name].annotation
    return _types_of(inner_settings(annotation), rest) if rest else alternatives(annotation)


def _takes_only_text(types: list[Any]) -> bool:
    return bool(types) and all(kind in (str, Path) for kind in types)


def _fitted(choices: list[Choice], types: list[Any]) -> list[Choice]:
    first = choices[0]
    takes_list = [get_origin(kind) in (list, tuple) for kind in types]
    if first.value is None or isinstance(first.value, list):
        return choices
    if any(takes_list) and (len(choices) > 1 or all(takes_list)):
        return [Choice("", [choice.value for choice in choices])]
    return choices
