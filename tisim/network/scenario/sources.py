"""Where a scenario's keys come from: YAML files and `key=value` overrides."""

import os
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from tisim.core.errors import InputError

_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text, since YAML 1.1 reads 010 as 8 and 1:30 as 90, and refuses repeated keys."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [resolver for resolver in resolvers if resolver[0] in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in names[:place]:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is set twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _load_yaml(content: str | bytes, origin: object) -> Any:
    try:
        return yaml.load(content, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{origin}: not UTF-8 text; save it as UTF-8") from None


def expand_home(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on a name such as ~copy.yaml)


def _built_in() -> dict[str, Path]:
    paths = (Path(str(entry)) for entry in files("tisim.scenarios").iterdir())
    return {path.stem: path for path in sorted(paths) if path.suffix == ".yaml"}


def scenario_names() -> list[str]:
    """The scenarios that ship with tisim."""
    return list(_built_in())


def read_scenario(source: str | Path) -> tuple[str, Any, Path]:
    """The name, content and folder of a built-in scenario or a YAML file."""
    built_in = _built_in()
    path = built_in.get(str(source)) or expand_home(source)
    if not path.is_file():
        raise InputError(f"scenario: '{source}' is neither a file nor one of {', '.join(built_in)}")
    try:
        content = _load_yaml(path.read_bytes(), source)
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None
    if not isinstance(content, dict):
        raise InputError(f"{source}: expected keys such as 'link:' and 'deadline:'")
    # A user's outage.yaml keeps its suffix, so that results never pass it off as the built-in one.
    name = path.name if path.stem in built_in and path != built_in[path.stem] else path.stem
    return name, content, path.parent


def _override_value(text: str, key: str) -> Any:
    """A value as it is written on Hydra's command line."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    if text.startswith(("[", "{")):
        return _load_yaml(re.sub(r"([{,]\s*\w+):", r"\1: ", text), f"scenario.{key}")
    return None if text.lower() == "null" else re.sub(r"\\([\\()\[\]{}:=, ])", r"\1", text)


def parse_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    """Dotted keys and their values, from texts such as "link.delay=5ms". The value null becomes None."""
    values: dict[str, Any] = {}
    for override in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        if not (key and equals):
            raise InputError(f"'{override}' is not an override such as link.delay=5ms")
        key = key.lstrip("+").removeprefix("scenario.")
        values |= flatten({key: _override_value(text, key)})
    return values


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Dotted keys and their values. An empty group becomes None."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        name = f"{prefix}{key}"
        found = (flatten(value, f"{name}.") or {name: None}) if isinstance(value, Mapping) else {name: value}
        if twice := found.keys() & flat.keys():
            raise InputError(f"'{min(twice)}' is set twice")
        flat |= found
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *groups, leaf = key.split(".")
        level = nested
        for group in groups:
            if level.get(group) is None:
                level[group] = {}
            level = level[group]
            if not isinstance(level, dict):
                raise InputError(f"scenario.{key}: '{group}' is also given a value of its own")
        if value is not None or not isinstance(level.get(leaf), dict):
            level[leaf] = value
    return nested
