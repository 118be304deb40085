"""From `key=value` arguments to values, by Hydra's grammar. What it cannot parse is plain text."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, ValueType
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tisim.core.errors import InputError
from tisim.core.keys import overridden
from tisim.core.limits import MAX_JOBS
from tisim.runs.combinations import Choice, Grid

Groups = Mapping[str, Callable[[], Iterable[str]]]
"""Per key, the names among which `glob(...)` chooses."""

NAME_KEYS = {"trace", "scenario", "predictor", "experiment", "name", "weights", "replay"}
"""The last parts of keys that name something, so that `predictor=1e3` is no number."""

_ARGUMENT = re.compile(r"(?P<sign>\+{0,2}|~)(?P<key>\w+(?:\.\w+)*)(?:=(?P<text>.*))?", re.DOTALL)
_QUOTED = re.compile(r"(['\"]).*\1", re.DOTALL)
_STRUCTURED = re.compile(r"[\[{].*[\]}]|(choice|range|interval|glob|sort|shuffle|tag)\(.*", re.DOTALL)
_RANGE_WITH_UNIT = re.compile(r"range\([\d.]+(?P<unit>[a-zA-Z/%]+)(, *[\d.]+(?P=unit)){2}\)")


def parse_overrides(
    arguments: Iterable[str], groups: Groups | None = None, is_text: Callable[[str], bool] = "out".__eq__
) -> Grid:
    """The values of each key, in order. A later argument replaces an earlier one, and `~key` unsets.

    A key for which `is_text` holds takes all that follows the `=` as one text.
    """
    grid: Grid = {}
    for argument in arguments:
        match = _ARGUMENT.fullmatch(argument)
        if not match or (match["text"] is None) != (match["sign"] == "~"):
            raise InputError(f"cannot read '{argument}': {_expected(argument)}")
        key, text = match["key"], match["text"]
        if text is None or text == "null":
            choices = [Choice("null", None)]
        elif not text.strip():
            raise InputError(f"{key}: no value follows '='")
        elif is_text(key) and not _QUOTED.fullmatch(text):
            choices = [_choice(text)]
        else:
            choices = _choices(key, text, groups or {})
        grid[key] = choices
    return grid


def single_values(grid: Grid, advice: str) -> dict[str, Any]:
    """The one value of each key. `advice` ends the message about a key that has several."""
    for key, choices in grid.items():
        if len(choices) > 1:
            shown = ", ".join(choice.text for choice in choices[:3]) + ", ..." * (len(choices) > 3)
            raise InputError(f"{key} has {len(choices)} values ({shown}); {advice}")
    chosen = interpolated({key: choices[0] for key, choices in grid.items()})
    return {key: choice.value for key, choice in chosen.items()}


def interpolated(choices: dict[str, Choice]) -> dict[str, Choice]:
    """One job's choices, with `${other.key}` and resolvers such as `${now:%H%M}` replaced."""
    referring = [key for key, choice in choices.items() if "${" in choice.text and not choice.literal]
    if not referring:
        return choices
    setup_globals()
    values = {
        key: c.value.replace("${", r"\${") if c.literal else c.value for key, c in sorted(choices.items())
    }
    resolved = dict(choices)
    for key in referring:
        try:
            tree = OmegaConf.create(overridden({}, values | {"_resolved_": values[key]}))
            value = tree["_resolved_"]
            value = OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
        except OmegaConfBaseException as error:
            raise InputError(f"{key}: {_cause(error)}") from None
        resolved[key] = Choice(choices[key].text, value)
    return resolved


def _expected(argument: str) -> str:
    if argument.startswith("-"):
        return "there is no such option; write settings as key=value, without dashes"
    return "write settings as key=value, with no space around '=' and with quotes around a value's spaces"


def _choices(key: str, text: str, groups: Groups) -> list[Choice]:
    is_name = key.rpartition(".")[2] in NAME_KEYS
    if is_name and os.path.lexists(text):
        return [Choice(text, text, literal=True)]
    if ranged := _RANGE_WITH_UNIT.fullmatch(text):
        numbers = _choices(key, f"range({text[6:].replace(ranged['unit'], '')}", groups)
        return [_choice(number.text.removesuffix(".0") + ranged["unit"]) for number in numbers]
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException as error:
        if text.startswith("range("):
            raise InputError(
                f"{key}: write range(1,9), or start, stop and step in one unit: range(0ms,9ms,2ms)"
            ) from None
        if _STRUCTURED.fullmatch(text):
            raise InputError(f"{key}: cannot read '{text}': {_cause(error)}") from None
        return _plain_choices(key, text, groups)
    if not override.is_sweep_override():
        value = override.value()
        if is_name and not isinstance(value, str) and text != "null" and not text.startswith("["):
            value = text
        return [_choice(value, text)]
    if override.value_type == ValueType.SIMPLE_CHOICE_SWEEP and not re.search(r"""['"\[{(\\]""", text):
        return _plain_choices(key, text, groups)
    return [_choice(value) for value in _swept_values(key, override, groups)]


def _plain_choices(key: str, text: str, groups: Groups) -> list[Choice]:
    """Split at commas here, which keeps each value as typed and allows any character in it."""
    if "," not in text:
        return [_choice(text)]
    parts = [part.strip() for part in text.split(",")]
    if not all(parts):
        raise InputError(f"{key}: '{text}' has an empty value; put no space after a comma")
    return [choice for part in parts for choice in _choices(key, part, groups)]


def _swept_values(key: str, override: Override, groups: Groups) -> list[Any]:
    sweep = override.value()
    if isinstance(sweep, Glob):
        if key not in groups:
            raise InputError(f"{key}: glob(...) cannot be used here; list the values")
        values: list[Any] = sweep.filter(list(groups[key]()))
    else:
        try:
            values = list(islice(override.sweep_iterator(Override._convert_value), MAX_JOBS + 1))
        except (HydraException, ValueError) as error:
            raise InputError(f"{key}: {_cause(error)}") from None
    if not 0 < len(values) <= MAX_JOBS:
        amount = f"more values than the limit of {MAX_JOBS:,} jobs" if values else "no value"
        raise InputError(f"{key}: {str(override.input_line).removeprefix('key=')} gives {amount}")
    return values


def _choice(value: Any, typed: str | None = None) -> Choice:
    if isinstance(value, str):
        return Choice(value, os.path.expanduser(value))  # noqa: PTH111 (Path would also rewrite the rest)
    if typed is None and isinstance(value, float):
        value = float(f"{value:.12g}")  # range(0,0.4,0.1) reaches 0.30000000000000004
    return Choice(typed or json.dumps(value, ensure_ascii=False), value)


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or "Hydra's grammar does not allow it; quote the text inside"
