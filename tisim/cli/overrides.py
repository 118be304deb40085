"""From `key=value` arguments to values, by Hydra's grammar. What it cannot parse is plain text."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tisim.cli.references import interpolated
from tisim.core.errors import InputError
from tisim.core.grammar import Names, parse_value
from tisim.core.limits import MAX_JOBS
from tisim.runs.combinations import Choice, ChoicesByKey, refuse_lists

Groups = Mapping[str, Names]
"""Per key, the names among which `glob(...)` chooses."""

NAME_KEYS = {"trace", "scenario", "predictor", "experiment", "name", "weights", "replay", "reference"}
"""The last parts of keys that name something, so that `predictor=1e3` is no number."""

_BY_VALUE = re.compile(r"figure\.(?:labels|colors)\.[^=]+")
"""These keys end in a swept value, such as 0.5ms or 5%."""
_KEY = rf"{_BY_VALUE.pattern}|\w+(?:\.\w+)*"
_ARGUMENT = re.compile(rf"(?P<sign>\+{{0,2}}|~)(?P<key>{_KEY})(?:=(?P<text>.*))?", re.DOTALL)
_QUOTED = re.compile(r"(['\"]).*\1", re.DOTALL)
_PLAIN_LIST = re.compile(r"""[^'"\[{(\\,]*,[^'"\[{(\\]*""")
_RANGE_WITH_UNIT = re.compile(r"range\([\d.]+(?P<unit>[a-zA-Z/%]+)(, *[\d.]+(?P=unit)){2}\)")


def parse_overrides(
    arguments: Iterable[str], groups: Groups | None = None, is_text: Callable[[str], bool] = "out".__eq__
) -> ChoicesByKey:
    """The values of each key, in order. A later argument replaces an earlier one, and `~key` unsets.

    A key for which `is_text` holds takes all that follows the `=` as one text.
    """
    grid: ChoicesByKey = {}
    for argument in arguments:
        match = _ARGUMENT.fullmatch(argument)
        if not match or (match["text"] is None) != (match["sign"] == "~"):
            raise InputError(f"cannot read '{argument}': {_expected(argument)}")
        grid[match["key"]] = choices_of(match["key"], match["text"], groups or {}, is_text(match["key"]))
    return grid


def choices_of(key: str, written: Any, groups: Groups, is_text: bool = False) -> list[Choice]:
    """From what follows `key=`, or from a YAML file's value. In both, the text `1%,5%` is swept."""
    is_text = is_text or bool(_BY_VALUE.fullmatch(key))
    if written is None or written == "null":
        return [Choice("null", None)]
    if not isinstance(written, str):
        is_number = isinstance(written, int | float)
        return [_choice(str(written) if is_number and (is_text or _is_name(key)) else written)]
    if not written.strip():
        raise InputError(f"{key}: no value follows '='")
    if (is_text or _is_pasted(key, written)) and not _QUOTED.fullmatch(written):
        return [_choice(written)]
    return _parsed(key, written, groups)


def single_values(grid: ChoicesByKey, advice: str) -> dict[str, Any]:
    """The one value of each key. `advice` ends the message about a key that has several."""
    refuse_lists(grid, advice)
    chosen = interpolated({key: choices[0] for key, choices in grid.items()})
    return {key: choice.value for key, choice in chosen.items()}


def _expected(argument: str) -> str:
    if argument.startswith("-"):
        return "there is no such option; write settings as key=value, without dashes"
    return "write settings as key=value, with no space around '=' and with quotes around a value's spaces"


def _is_name(key: str) -> bool:
    return key.rpartition(".")[2] in NAME_KEYS


def _is_pasted(key: str, text: str) -> bool:
    """What `tc -s` prints has several lines, and commas that separate no values."""
    return key.endswith(".netem") and ("\n" in text or "(dropped" in text)


def _parsed(key: str, text: str, groups: Groups) -> list[Choice]:
    if _is_name(key) and os.path.lexists(text):
        return [Choice(text, text, literal=True)]
    if ranged := _RANGE_WITH_UNIT.fullmatch(text):
        numbers = _parsed(key, f"range({text[6:].replace(ranged['unit'], '')}", groups)
        return [_choice(number.text.removesuffix(".0") + ranged["unit"]) for number in numbers]
    parsed = None if _PLAIN_LIST.fullmatch(text) else parse_value(key, text, groups.get(key))
    if parsed is None:
        return _split(key, text, groups)
    if parsed.is_sweep:
        return [_choice(value) for value in parsed.values]
    (value,) = parsed.values
    return [_choice(text if _is_name(key) and isinstance(value, int | float) else value, text)]


def _split(key: str, text: str, groups: Groups) -> list[Choice]:
    """Split at commas here, which keeps each value as typed and allows any character in it."""
    if "," not in text:
        return [_choice(text)]
    parts = [part.strip(" ") for part in text.split(",")]
    if not all(parts):
        raise InputError(f"{key}: '{text}' has an empty value; put no space after a comma")
    if len(parts) > MAX_JOBS:
        raise InputError(f"{key}: more values than the limit of {MAX_JOBS:,} jobs")
    return [choice for part in parts for choice in _parsed(key, part, groups)]


def _choice(value: Any, typed: str | None = None) -> Choice:
    if isinstance(value, str):
        return Choice(value, os.path.expanduser(value))  # noqa: PTH111 (Path would also rewrite the rest)
    if typed is None and isinstance(value, float):
        value = float(f"{value:.12g}")  # range(0,0.4,0.1) reaches 0.30000000000000004
    return Choice(typed or json.dumps(value, ensure_ascii=False, default=str), value)
