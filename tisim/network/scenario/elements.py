"""The keys that name a link class of the user's, and give its options.

They stand beside the built-in keys of `link`, `forward` or `backward`. An option that has the name of a
built-in key, such as `delay`, is kept as `_options_.delay`. So a search can still add a delay of its own.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tisim.core.errors import InputError
from tisim.core.imports import name_of
from tisim.core.keys import Keys, nest, section
from tisim.core.targets import TARGET, Target
from tisim.network.scenario.keys import LinkKeys

PARTS = ("link", "forward", "backward")
OPTIONS = "_options_"

_IMPORT_PATH = re.compile(r"[^\W\d]\w*([.:]\w+)+")


def is_built_in(key: str) -> bool:
    """Of a key within one part, such as "outage.every"."""
    return key.partition(".")[0] in LinkKeys.model_fields


def mark_options(keys: Keys, below: Keys) -> Keys:
    """Dotted `keys` as a user gives them, in the form in which they are kept. They override those `below`."""
    named = dict(_with_path(key, value) for key, value in keys.items())
    marked = {}
    for key, value in named.items():
        part, _, name = key.partition(".")
        path = _path_for(part, below | named)
        is_option = path and is_built_in(name) and _target(path, part).takes(name.partition(".")[0])
        marked[f"{part}.{OPTIONS}.{name}" if is_option else key] = value
    return marked


def element_keys(keys: Keys, below: Keys) -> Keys:
    """Those of the dotted `keys` that belong to a class. An option that reads as a number becomes one."""
    found = {}
    for key, value in keys.items():
        part, _, name = key.partition(".")
        if name == TARGET and part in PARTS:
            found[key] = value
        elif name and not is_built_in(name) and _path_for(part, below | keys):
            found[key] = _typed(value, key)
    return found


def element_of(keys: Keys, where: str) -> Target | None:
    """The class that one direction's `keys` name, with its options checked against its parameters."""
    if TARGET not in keys:
        return None
    own = nest({key: value for key, value in keys.items() if not is_built_in(key)})
    options = own.pop(OPTIONS, {})
    element = Target.parse(own | options, where)
    element.check("env", rng=None)
    return element


def _with_path(key: str, value: Any) -> tuple[str, Any]:
    """A class is kept as its import path, under `_target_`."""
    is_path = isinstance(value, str) and _IMPORT_PATH.fullmatch(value)
    if key in PARTS and (is_path or callable(value) or hasattr(value, "put")):
        key = f"{key}.{TARGET}"
    if key.endswith(f".{TARGET}") and not isinstance(value, str | None):
        value = name_of(value)
    return key, value


def _path_for(part: str, keys: Keys) -> str | None:
    """The class to which the keys of `part` belong: its own, or else that of `link`."""
    if part not in PARTS:
        return None
    return section(keys, part).get(TARGET) or keys.get(f"link.{TARGET}")


def _target(path: str, part: str) -> Target:
    return Target.parse(path, f"scenario.{part}")


def _typed(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_typed(inner, key) for inner in value]
    if isinstance(value, Mapping):
        return {name: _typed(inner, key) for name, inner in value.items()}
    if not isinstance(value, str | int | float | None):
        raise InputError(
            f"scenario.{key}: an option is a number, a text or a list of them, not a {type(value).__name__}; "
            "bind other objects to the class with functools.partial"
        )
    if not isinstance(value, str) or value.lower() == "nan":
        return value
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return {"true": True, "false": False}.get(value.lower(), value)
