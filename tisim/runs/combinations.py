"""The values that a command gives its keys, and their combinations."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, product
from math import prod
from typing import Any, NamedTuple

from tisim.core.errors import InputError
from tisim.core.limits import MAX_JOBS


class Choice(NamedTuple):
    text: str
    """As typed; this labels the results."""
    value: Any
    literal: bool = False
    """Whether it is an existing path, in which `${...}` refers to nothing."""


ChoicesByKey = dict[str, list[Choice]]
"""Per dotted key, one value or the several that are swept."""


def swept_keys(grid: ChoicesByKey) -> list[str]:
    return [key for key, choices in grid.items() if len(choices) > 1]


def refuse_swept(grid: ChoicesByKey, *keys: str) -> None:
    for key in keys:
        if len(grid[key]) > 1:
            raise InputError(f"{key}: it cannot be swept")


def refuse_lists(grid: ChoicesByKey, advice: str) -> None:
    """`advice` ends the message about a key that has several values."""
    for key, choices in grid.items():
        if len(choices) > 1:
            shown = ", ".join(choice.text for choice in choices[:3]) + ", ..." * (len(choices) > 3)
            raise InputError(f"{key} has {len(choices)} values ({shown}); {advice}")


def combinations(grid: ChoicesByKey) -> Iterator[dict[str, Choice]]:
    """One choice per key, in every way; the last key varies fastest."""
    if (jobs := prod(map(len, grid.values()))) > MAX_JOBS:
        raise InputError(f"the sweep has {jobs:,} jobs, and the limit is {MAX_JOBS:,}")
    return (dict(zip(grid, choices, strict=True)) for choices in product(*grid.values()))


def at_most_jobs(values: Iterable[Any]) -> list[Any]:
    """The values, or just enough of them to show that they pass the limit."""
    return list(islice(values, MAX_JOBS + 1))


def distinct(choices: list[Choice]) -> list[Choice]:
    return list({choice.text: choice for choice in choices}.values())


def unique_labels(names: dict[str, str]) -> dict[str, str]:
    """From each source to its name, or to the source as typed where two share a name."""
    counts = Counter(names.values())
    return {source: name if counts[name] == 1 else source for source, name in names.items()}
