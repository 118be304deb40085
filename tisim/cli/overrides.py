"""From `key=value` arguments to values, by Hydra's grammar. What it cannot parse is plain text."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from typing import Any

from tisim.cli.references import interpolated
from tisim.core.errors import InputError
from tisim.core.limits import MAX_JOBS, MAX_NESTING
from tisim.runs.combinations import Choice, ChoicesByKey

Groups = Mapping[str, Callable[[], Iterable[str]]]
"""Per key, the names among which `glob(...)` chooses."""

NAME_KEYS = {"trace", "scenario", "predictor", "experiment", "name", "weights", "replay", "reference"}
"""The last parts of keys that name something, so that `predictor=1e3` is no number."""

_ARGUMENT = re.compile(r"(?P<sign>\+{0,2}|~)(?P<key>\w+(?:\.\w+)*)(?:=(?P<text>.*))?", re.DOTALL)
_QUOTED = re.compile(r"(['\"]).*\1", re.DOTALL)
_STRUCTURED = re.compile(r"[\[{].*[\]}]|(choice|range|interval|glob|sort|shuffle|tag)\(.*", re.DOTALL)
_RANGE_WITH_UNIT = re.compile(r"range\([\d.]+(?P<unit>[a-zA-Z/%]+)(, *[\d.]+(?P=unit)){2}\)")

_WORDS = re.compile(r"(?!(?i:true|false|null|inf|nan)\Z)([a-zA-Z][\w./-]*|[\d.]+[a-zA-Z%/]+)", re.ASCII)
_WHOLE = re.compile(r"0|[1-9]\d{0,17}|true|false", re.ASCII)
"""These two match what the grammar reads as itself and as JSON does, which spares importing Hydra."""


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
    if written is None or written == "null":
        return [Choice("null", None)]
    if not isinstance(written, str):
        is_number = isinstance(written, int | float)
        return [_choice(str(written) if is_number and (is_text or _is_name(key)) else written)]
    if not written.strip():
        raise InputError(f"{key}: no value follows '='")
    if _is_pasted(key, written) or (is_text and not _QUOTED.fullmatch(written)):
        return [_choice(written)]
    return _parsed(key, written, groups)


def single_values(grid: ChoicesByKey, advice: str) -> dict[str, Any]:
    """The one value of each key. `advice` ends the message about a key that has several."""
    for key, choices in grid.items():
        if len(choices) > 1:
            shown = ", ".join(choice.text for choice in choices[:3]) + ", ..." * (len(choices) > 3)
            raise InputError(f"{key} has {len(choices)} values ({shown}); {advice}")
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
    return key.endswith(".netem") and not _QUOTED.fullmatch(text) and ("\n" in text or "(dropped" in text)


def _parsed(key: str, text: str, groups: Groups) -> list[Choice]:
    if _is_name(key) and os.path.lexists(text):
        return [Choice(text, text, literal=True)]
    if _WORDS.fullmatch(text) or (_is_name(key) and _WHOLE.fullmatch(text)):
        return [_choice(text)]
    if _WHOLE.fullmatch(text):
        return [_choice(json.loads(text), text)]
    if "," in text and not re.search(r"""['"\[{(\\]""", text):
        return _split(key, text, groups)
    if ranged := _RANGE_WITH_UNIT.fullmatch(text):
        numbers = _by_grammar(key, f"range({text[6:].replace(ranged['unit'], '')}", groups)
        return [_choice(number.text.removesuffix(".0") + ranged["unit"]) for number in numbers]
    return _by_grammar(key, text, groups)


def _by_grammar(key: str, text: str, groups: Groups) -> list[Choice]:
    from tisim.cli.grammar import Ungrammatical, read_value

    if max(accumulate((char in "[{(") - (char in ")}]") for char in text)) > MAX_NESTING:
        raise InputError(f"{key}: nested deeper than the limit of {MAX_NESTING} levels")
    try:
        values, is_sweep = read_value(key, text, groups.get(key))
    except Ungrammatical as error:
        if text.startswith("range("):
            raise InputError(
                f"{key}: write range(1,9), or start, stop and step in one unit: range(0ms,9ms,2ms)"
            ) from None
        if _STRUCTURED.fullmatch(text):
            raise InputError(f"{key}: cannot read '{text}': {error}") from None
        return _split(key, text, groups)
    if not is_sweep:
        is_numeric_name = _is_name(key) and isinstance(values[0], int | float)
        return [_choice(text if is_numeric_name else values[0], text)]
    if not 0 < len(values) <= MAX_JOBS:
        amount = f"more values than the limit of {MAX_JOBS:,} jobs" if values else "no value"
        raise InputError(f"{key}: {text} gives {amount}")
    return [_choice(value) for value in values]


def _split(key: str, text: str, groups: Groups) -> list[Choice]:
    """Split at commas here, which keeps each value as typed and allows any character in it."""
    if "," not in text:
        return [_choice(text)]
    parts = [part.strip(" ") for part in text.split(",")]
    if not all(parts):
        raise InputError(f"{key}: '{text}' has an empty value; put no space after a comma")
    return [choice for part in parts for choice in _parsed(key, part, groups)]


def _choice(value: Any, typed: str | None = None) -> Choice:
    if isinstance(value, str):
        return Choice(value, os.path.expanduser(value))  # noqa: PTH111 (Path would also rewrite the rest)
    if typed is None and isinstance(value, float):
        value = float(f"{value:.12g}")  # range(0,0.4,0.1) reaches 0.30000000000000004
    return Choice(typed or json.dumps(value, ensure_ascii=False, default=str), value)
