"""Where a scenario's keys come from: YAML files and overrides."""

import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from tisim.core.config_group import ConfigGroup
from tisim.core.errors import InputError
from tisim.core.keys import Keys, flatten
from tisim.core.yaml_files import parse_yaml

SCENARIOS = ConfigGroup(
    "scenario", Path(str(files("tisim.scenarios"))), example="'link:' and 'deadline:'", as_text=True
)

Overrides = Mapping[str, Any] | Sequence[str]
"""Keys and their values, or texts such as "link.delay=5ms". None, or null in a text, unsets a key."""


def scenario_names() -> list[str]:
    """The scenarios that ship with tisim."""
    return list(SCENARIOS.built_in)


def scenario_file(source: str | Path) -> Path:
    path = SCENARIOS.find(source)
    if path is None:
        raise InputError(f"scenario: '{source}' is neither a file nor one of {', '.join(scenario_names())}")
    return path


def override_keys(overrides: Overrides) -> Keys:
    """Dotted keys, with scalars as text, which is how a file holds them."""
    if isinstance(overrides, Mapping):
        pairs = [(key, _as_text(value)) for key, value in overrides.items()]
    else:
        pairs = [_split(text) for text in ([overrides] if isinstance(overrides, str) else overrides)]
    keys: Keys = {}
    for key, value in pairs:
        keys |= flatten({str(key).lstrip("+").removeprefix("scenario."): value})
    return keys


def _as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_text(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_as_text(inner) for inner in value]
    return None if value is None else str(value)


def _split(override: str) -> tuple[str, Any]:
    """The key, and the value as it is written on Hydra's command line."""
    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals):
        raise InputError(f"'{override}' is not an override such as link.delay=5ms")
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return key, text[1:-1]
    if text.startswith(("[", "{")):
        spaced = re.sub(r"([{,]\s*\w+):", r"\1: ", text)
        return key, parse_yaml(spaced, f"scenario.{key.removeprefix('scenario.')}", as_text=True)
    return key, None if text.lower() == "null" else re.sub(r"\\([\\()\[\]{}:=, ])", r"\1", text)
