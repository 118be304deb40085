"""The values that a command gives its keys, and their combinations."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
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


Grid = dict[str, list[Choice]]
"""Per dotted key, one value or the several that are swept."""


def swept_keys(grid: Grid) -> list[str]:
    return [key for key, choices in grid.items() if len(choices) > 1]


def combinations(grid: Grid) -> Iterator[dict[str, Choice]]:
    """One choice per key, in every way; the last key varies fastest."""
    if (jobs := prod(map(len, grid.values()))) > MAX_JOBS:
        raise InputError(f"the sweep has {jobs:,} jobs, and the limit is {MAX_JOBS:,}")
    return (dict(zip(grid, choices, strict=True)) for choices in product(*grid.values()))


def unique_labels(names: dict[str, str]) -> dict[str, str]:
    """From each source to its name, or to the source as typed where two share a name."""
    counts = Counter(names.values())
    return {source: name if counts[name] == 1 else source for source, name in names.items()}
