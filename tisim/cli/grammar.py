"""One value, as Hydra's override grammar reads it."""

import random
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Glob, QuotedString, RangeSweep
from hydra.errors import HydraException

from tisim.core.errors import InputError
from tisim.runs.combinations import at_most_jobs

_parser = cache(OverridesParser.create)


class Ungrammatical(ValueError):
    pass


def read_value(
    key: str, text: str, names: Callable[[], Iterable[str]] | None = None
) -> tuple[list[Any], bool]:
    """The values, and whether they are a sweep. `names` gives those among which `glob(...)` chooses."""
    try:
        override = _parser().parse_override(f"key={text}")
    except HydraException as error:
        raise Ungrammatical(_cause(error)) from None
    if not override.is_sweep_override():
        return [override.value()], False
    return _swept_values(key, override.value(), names), True


def _swept_values(key: str, sweep: Any, names: Callable[[], Iterable[str]] | None) -> list[Any]:
    """A range is cut short before it is shuffled, so a huge one costs nothing."""
    if isinstance(sweep, Glob):
        if names is None:
            raise InputError(f"{key}: glob(...) cannot be used here; list the values")
        return sweep.filter(list(names()))
    if not isinstance(sweep, RangeSweep | ChoiceSweep):
        raise InputError(f"{key}: an interval has no list of values; write a range or a list")
    try:
        values = at_most_jobs(sweep.range() if isinstance(sweep, RangeSweep) else map(_unquoted, sweep.list))
    except (HydraException, ValueError, ArithmeticError) as error:
        raise InputError(f"{key}: {_cause(error)}") from None
    return random.sample(values, len(values)) if sweep.shuffle else values


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(inner) for inner in value]
    if isinstance(value, dict):
        return {key: _unquoted(inner) for key, inner in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or "Hydra's grammar does not allow it; quote the text inside"
