"""A value as Hydra's override grammar reads it, on the command line, in an experiment or from Python."""

import random
import re
from collections.abc import Callable, Iterable
from itertools import accumulate, islice
from typing import Any, NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, Override
from hydra.errors import HydraException

from tisim.core.errors import InputError, first_line
from tisim.core.limits import MAX_JOBS, MAX_NESTING

Names = Callable[[], Iterable[str]]
"""Gives the names among which `glob(...)` chooses."""

_PARSER = OverridesParser.create()
_STRUCTURED = re.compile(r"[\[{].*[\]}]|(choice|range|interval|glob|sort|shuffle|tag)\(.*", re.DOTALL)
_ITEM = re.compile(r"""(['"])(?:\\.|(?!\1)[^\\])*\1|(?P<bare>[^\s,:=()\[\]{}'"][^,:=()\[\]{}'"]*)""")
_NEEDS_QUOTES = re.compile(r"[^\w\s/\\+.$%*@?|-]", re.ASCII)


class Parsed(NamedTuple):
    values: list[Any]
    is_sweep: bool


def parse_value(key: str, text: str, names: Names | None = None) -> Parsed | None:
    """None for plain text that the grammar does not allow, such as `run (1).csv`."""
    if max(accumulate((char in "[{(") - (char in ")}]") for char in text), default=0) > MAX_NESTING:
        raise InputError(f"{key}: nested deeper than the limit of {MAX_NESTING} levels")
    is_structured = _STRUCTURED.fullmatch(text)
    try:
        override = _PARSER.parse_override(f"key={_ITEM.sub(_quoted, text) if is_structured else text}")
    except HydraException as error:
        if text.startswith("range("):
            advice = "write range(1,9), or start, stop and step in one unit: range(0ms,9ms,2ms)"
            raise InputError(f"{key}: {advice}") from None
        if is_structured:
            cause = first_line(error) or "Hydra's grammar does not allow it; quote the text inside"
            raise InputError(f"{key}: cannot read '{text}': {cause}") from None
        return None
    if not override.is_sweep_override():
        return Parsed([override.value()], is_sweep=False)
    values = _swept_values(key, override, names)
    if not 0 < len(values) <= MAX_JOBS:
        amount = f"more values than the limit of {MAX_JOBS:,} jobs" if values else "no value"
        raise InputError(f"{key}: {text} gives {amount}")
    return Parsed(values, is_sweep=True)


def _quoted(item: re.Match[str]) -> str:
    """Hydra takes an item such as 250µs or #333 only in quotes."""
    return f"'{item[0].rstrip()}'" if _NEEDS_QUOTES.search(item["bare"] or "") else item[0]


def _swept_values(key: str, override: Override, names: Names | None) -> list[Any]:
    sweep: Any = override.value()
    if isinstance(sweep, Glob):
        if names is None:
            raise InputError(f"{key}: glob(...) cannot be used here; list the values")
        return sweep.filter(list(names()))
    if isinstance(sweep, IntervalSweep):
        raise InputError(f"{key}: an interval has no list of values; write a range or a list")
    is_shuffled, sweep.shuffle = sweep.shuffle, False  # Hydra would list a huge range whole to shuffle it.
    try:
        values = list(islice(override.sweep_iterator(Override._convert_value), MAX_JOBS + 1))
    except (HydraException, ValueError, ArithmeticError) as error:
        raise InputError(f"{key}: {first_line(error)}") from None
    return random.sample(values, len(values)) if is_shuffled else values
