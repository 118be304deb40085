"""From arguments to any settings class, whose fields are the command's keys."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args, get_origin

from tisim.cli.compose import Request, compose_request
from tisim.cli.flags import split_flags
from tisim.cli.overrides import single_values
from tisim.core.folder import new_folder
from tisim.core.keys import section, without
from tisim.core.settings import Settings
from tisim.runs.combinations import Choice, ChoicesByKey, distinct

ONE = "it takes only one here"
NEVER_SWEPT = ("out", "credit")


def parse_settings(
    model: type[Settings], command: str, arguments: Sequence[str], groups: Sequence[str] = ()
) -> Any:
    """The settings of `command`. Without `out`, they name a new folder. For `groups`, see `Command`."""
    return settings_from(model, settings_request(model, command, arguments).grid, groups=groups)


def settings_request(model: type[Settings], command: str, arguments: Sequence[str]) -> Request:
    """A field that holds only text takes all that is typed, unless `-m` makes its commas a sweep."""
    multirun = split_flags(arguments)[0].multirun

    def is_text(key: str) -> bool:
        return _takes_only_text(model.types_of(key)) and (not multirun or key in NEVER_SWEPT)

    request = compose_request(command, arguments, is_text)
    grid = {key: distinct(_fitted(choices, model.types_of(key))) for key, choices in request.grid.items()}
    if "out" in model.model_fields and grid.get("out", [Choice("", None)])[0].value is None:
        grid["out"] = [Choice("", str(new_folder(command)))]
    return replace(request, grid=grid)


def settings_from(
    model: type[Settings], grid: ChoicesByKey, prefix: str = "", groups: Sequence[str] = (), advice: str = ONE
) -> Any:
    """`a,b` is a list for a field that takes one. `advice` ends the message where it does not."""
    fitted = {key: _fitted(choices, model.types_of(key)) for key, choices in grid.items()}
    for group in groups:
        fitted.setdefault(group, [Choice("", model.model_fields[group].default)])
    values = single_values(fitted, advice)
    chosen = {group: _chosen(group, values) for group in groups}
    return model.parse(model.nested(without(values, groups)) | chosen, prefix)


def _chosen(group: str, values: dict[str, Any]) -> Any:
    """Imported here, since most commands have neither group."""
    if group == "scenario":
        from tisim.network.scenario.scenario import load_scenario

        overrides = section(values, group)
        name = overrides.pop("name", None)
        scenario = load_scenario(str(values[group]), overrides)
        return replace(scenario, name=str(name)) if name else scenario
    from tisim.runs.predictor_choice import predictor_configs

    return predictor_configs({"": values[group]}, section(values, group))[""]


def _takes_only_text(types: list[Any]) -> bool:
    return bool(types) and all(kind in (str, Path) for kind in types)


def _fitted(choices: list[Choice], types: list[Any]) -> list[Choice]:
    """As the field takes them: `a,b` as one list, and a number as text where only text will do."""
    lists = [kind for kind in types if get_origin(kind) in (list, tuple)]
    if choices[0].value is None:
        return choices
    if _takes_only_text(types) or _takes_only_text([get_args(kind)[0] for kind in lists]):
        choices = [choice._replace(value=_as_text(choice.value, choice.text)) for choice in choices]
    if lists and not isinstance(choices[0].value, list) and (len(choices) > 1 or lists == types):
        return [Choice(",".join(choice.text for choice in choices), [choice.value for choice in choices])]
    return choices


def _as_text(value: Any, typed: str) -> Any:
    if isinstance(value, list):
        return [_as_text(item, json.dumps(item, default=str)) for item in value]
    return value if isinstance(value, str) else typed
