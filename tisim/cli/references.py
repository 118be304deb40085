"""Values that refer to others: `${scenario.link.delay}`, `${now:%H%M}`, `${oc.env:DATA}`."""

from pathlib import Path
from typing import Any

from hydra.core.utils import setup_globals
from omegaconf import OmegaConf

from tisim.core.config_folders import FILE_GROUPS
from tisim.core.errors import InputError
from tisim.core.keys import dereferenced, nest, overridden, section, without
from tisim.runs.combinations import Choice

_WANTED = "_wanted_"


def interpolated(choices: dict[str, Choice]) -> dict[str, Choice]:
    """One job's choices, with their references filled in."""
    referring = [key for key, choice in choices.items() if "${" in choice.text and not choice.literal]
    if not referring:
        return choices
    _register_resolvers(choices)
    values = {key: _escaped(choices[key]) for key in sorted(choices)}
    return choices | {key: Choice(choices[key].text, _value(key, values)) for key in referring}


def _register_resolvers(choices: dict[str, Choice]) -> None:
    """Hydra's `now`, and the parts of its `hydra` resolver that are known before a job starts."""
    known = {"runtime.cwd": str(Path.cwd()), "job.name": "tisim"}
    known |= {f"runtime.choices.{group}": choices[group].text for group in choices.keys() & FILE_GROUPS}

    def resolve(key: str) -> str:
        if key not in known:
            raise InputError(f"of Hydra's keys, only {', '.join(known)} are known here")
        return known[key]

    setup_globals()
    OmegaConf.register_new_resolver("hydra", resolve, replace=True)


def _escaped(choice: Choice) -> Any:
    return choice.value.replace("${", r"\${") if choice.literal else choice.value


def _value(key: str, values: dict[str, Any]) -> Any:
    """`${scenario}` is a name, and `${scenario.deadline}` a key that is typed or in the scenario's file."""
    text, tree = str(values[key]), overridden({}, values)
    for group in values.keys() & FILE_GROUPS:
        if "${" + group + "." in text and isinstance(values[group], str):
            tree[group] = overridden(_file_keys(group, values[group]), section(values, group))
        elif "${" + group + "}" in text:
            tree[group] = values[group]
    *parents, _ = key.split(".")
    has_siblings = parents and isinstance(tree[parents[0]], dict)  # which `${.delay}` refers to
    place = ".".join([*parents, _WANTED]) if has_siblings else _WANTED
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
