"""Values that refer to others: `${scenario.link.delay}`, `${now:%H%M}`, `${oc.env:DATA}`."""

from typing import Any

from tisim.core.errors import InputError
from tisim.core.keys import dereferenced, nest, overridden, section, without
from tisim.runs.combinations import Choice

_WANTED = "_wanted_"


def interpolated(choices: dict[str, Choice]) -> dict[str, Choice]:
    """One job's choices, with their references filled in."""
    referring = [key for key, choice in choices.items() if "${" in choice.text and not choice.literal]
    if not referring:
        return choices
    from hydra.core.utils import setup_globals  # which registers ${now:...}

    setup_globals()
    values = {key: _escaped(choices[key]) for key in sorted(choices)}
    return choices | {key: Choice(choices[key].text, _value(key, values)) for key in referring}


def _escaped(choice: Choice) -> Any:
    return choice.value.replace("${", r"\${") if choice.literal else choice.value


def _value(key: str, values: dict[str, Any]) -> Any:
    """`${scenario}` is a name, and `${scenario.deadline}` a key that is typed or in the scenario's file."""
    groups = [group for group in ("scenario", "predictor") if f"${{{group}." in str(values[key])]
    tree = overridden({}, values)
    for group in {"scenario", "predictor"} & values.keys():
        if group in groups and isinstance(values[group], str):
            tree[group] = overridden(_file_keys(group, values[group]), section(values, group))
        elif f"${{{group}}}" in str(values[key]):
            tree[group] = values[group]
    parent = key.rpartition(".")[0]
    place = f"{parent}.{_WANTED}" if isinstance(tree.get(key.partition(".")[0]), dict) and parent else _WANTED
    try:
        return dereferenced(overridden(tree, {place: values[key]}), place)
    except InputError as error:
        raise InputError(f"{key}: {str(error).partition(': ')[2]}") from None


def _file_keys(group: str, source: str) -> dict[str, Any]:
    """Imported here, since most commands have neither group."""
    from tisim.network.scenario.scenario import file_keys
    from tisim.network.scenario.sources import SCENARIOS, scenario_file
    from tisim.predictors.config import predictor_config

    if group == "predictor":
        return predictor_config(source)
    path = scenario_file(source)
    return {"name": SCENARIOS.label(path)} | nest(without(file_keys(path, {}), ["notes"]))
