"""The search for the value at which a metric crosses its target."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tisim.runs.budget.probe import Probe
from tisim.runs.budget.verdicts import BEYOND, FOUND, NONE, UNMEASURED, UNMEASURED_BEYOND

Spread = tuple[float, pd.Series | None]
"""The `margin` and the `shifts` of a limit."""


@dataclass(frozen=True)
class Limit:
    verdict: str
    passed: float = np.nan
    """The last value that passes, seen from the mild end."""
    failed: float = np.nan
    """The next value, which does not."""
    stream: str = ""
    margin: float = np.nan
    """Half the width of the limit's 95% interval, in natural logarithms."""
    shifts: pd.Series | None = None
    """By clip and seed, about how far each run's own limit lies from this one, in natural logarithms."""


class Search(ABC):
    """Finds two values on either side of the limit, and then narrows them down to neighbours.

    Values are named by their index. The indices -1 and `len(values)` stand for what lies outside the range.
    """

    def __init__(self, values: Sequence[float], more_is_worse: bool = True) -> None:
        self.values, self.more_is_worse = np.array(values), more_is_worse
        self.probes: dict[int, Probe] = {}
        """Every value that was tried with all runs."""

    @abstractmethod
    def measure(self, index: int) -> Probe:
        """Try a value."""

    @abstractmethod
    def bracket(self) -> tuple[int, int]:
        """A value below the limit, and one above it."""

    @abstractmethod
    def spread(self, passed: int, failed: int, bracket: tuple[int, int]) -> Spread:
        """How much the runs disagree about the limit."""

    def next_index(self, below: int, above: int, tries: int) -> int:
        """What to try between two values, after `tries` tries within the bracket."""
        return (below + above) // 2

    def probe(self, index: int) -> Probe:
        if index not in self.probes:
            self.probes[index] = self.measure(index)
        return self.probes[index]

    def is_above_limit(self, index: int) -> bool:
        return self.probe(index).passes != self.more_is_worse

    def limit(self) -> Limit:
        below, above = bracket = self.bracket()
        tries = 0
        while above - below > 1:
            index = min(max(self.next_index(below, above, tries), below + 1), above - 1)
            below, above = (below, index) if self.is_above_limit(index) else (index, above)
            tries += 1
        passed, failed = (below, above) if self.more_is_worse else (above, below)
        if failed not in self.probes:
            return Limit(BEYOND, self.values[passed])
        failure = self.probes[failed]
        stream = failure.stream if failure.misses else failure.unmeasured
        if passed not in self.probes:
            return Limit(NONE if failure.misses else UNMEASURED, np.nan, self.values[failed], stream)
        if not failure.misses:
            return Limit(UNMEASURED_BEYOND, self.values[passed], self.values[failed], stream)
        spread = self.spread(passed, failed, bracket)
        return Limit(FOUND, self.values[passed], self.values[failed], stream, *spread)
