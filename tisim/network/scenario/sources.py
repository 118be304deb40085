"""Where a scenario's keys come from: YAML files and overrides."""

from collections.abc import Mapping, Sequence
from numbers import Number
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tisim.core.config_folders import BUILT_IN
from tisim.core.config_group import ConfigGroup
from tisim.core.errors import InputError
from tisim.core.keys import Keys, flatten

SCENARIOS = ConfigGroup("scenario", BUILT_IN["scenario"], example="'link:' and 'deadline:'", as_text=True)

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
    if isinstance(value, list | tuple) or np.ndim(value):
        return [_as_text(inner) for inner in value]
    return str(value) if isinstance(value, Number | np.generic | np.ndarray | PathLike) else value


def _split(override: str) -> tuple[str, Any]:
    """The key, and the value as it is written on Hydra's command line."""
    from tisim.core.grammar import parse_value  # loads Hydra, which a mapping does without

    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals):
        raise InputError(f"'{override}' is not an override such as link.delay=5ms")
    parsed = parse_value(f"scenario.{key.removeprefix('scenario.')}", text)
    if not parsed or parsed.is_sweep or isinstance(parsed.values[0], int | float):
        return key, text
    return key, _as_text(parsed.values[0])
