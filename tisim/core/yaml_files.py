"""The one reader of YAML: scenarios, predictors and experiments."""

import re
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from tisim.core.errors import InputError
from tisim.core.limits import MAX_ALIASED_VALUES, MAX_NESTING, MAX_YAML_BYTES

_TAG = "tag:yaml.org,2002:"
_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def _resolvers(*kinds: str) -> dict[Any, list[Any]]:
    tags = [_TAG + kind for kind in kinds]
    return {
        first: [resolver for resolver in resolvers if resolver[0] in tags]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class _TextLoader(_SafeLoader):
    """Leaves scalars as text, since YAML 1.1 reads 010 as 8 and 1:30 as 90, and refuses repeated keys."""

    yaml_implicit_resolvers = _resolvers("null", "merge")

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _TypedLoader(_TextLoader):
    """Reads scalars as Hydra does: 1e-3 is a number, and a date is text."""

    yaml_implicit_resolvers = _resolvers("null", "merge", "bool", "int", "float")


_TypedLoader.add_implicit_resolver(f"{_TAG}float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), "-+0123456789")


def read_yaml(path: Path, *, as_text: bool = False) -> Any:
    """The content of a file. With `as_text`, every scalar but null stays as it is written."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_YAML_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_YAML_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_YAML_BYTES >> 20} MB for a YAML file")
    try:
        return deepcopy(_parsed(content, as_text))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, KeyError, AttributeError) as error:  # from a tag that its value does not fit
        raise InputError(f"{path}: not valid YAML: {error}") from None


@lru_cache(maxsize=32)
def _parsed(content: str | bytes, as_text: bool) -> Any:
    _refuse_runaway(content)
    return yaml.load(content, _TextLoader if as_text else _TypedLoader)


def _refuse_runaway(content: str | bytes) -> None:
    """Measure the depth and size that the content has with its aliases written out, without building it."""
    anchored: dict[str, tuple[int, int]] = {}  # the values and the levels below each finished anchor
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor, and the values before it
    heights = [0]  # the levels found so far below the document and below each open collection
    values = aliased = 0
    for event in yaml.parse(content, _SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            heights.append(0)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            values += 1
            height = heights.pop() + 1
            heights[-1] = max(heights[-1], height)
            anchored[anchor or ""] = values - before, height
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                _refuse(event, f"the alias *{event.anchor} refers to itself")
            size, height = anchored.get(str(event.anchor), (1, 0))
            values += size
            aliased += size
            heights[-1] = max(heights[-1], height)
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        if len(opened) + heights[-1] > MAX_NESTING:
            _refuse(event, f"nested deeper than the limit of {MAX_NESTING} levels")
        if aliased > MAX_ALIASED_VALUES:
            _refuse(event, f"the aliases stand for more than the limit of {MAX_ALIASED_VALUES:,} values")


def _refuse(event: Any, problem: str) -> None:
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
