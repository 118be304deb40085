"""Where work runs: in this process, or wherever the command line's launcher puts it."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Launcher(Protocol):
    def __call__(self, work: Sequence[Callable[[], T]]) -> list[T]:
        """Call each item, and return the results in order. An item's exception is raised here.

        Items and results must survive pickling, as a `functools.partial` of a module's function does.
        """


def in_process(work: Sequence[Callable[[], T]]) -> list[T]:
    return [item() for item in work]


class LauncherStopped(OSError):
    """A launcher itself failed, or lost a worker."""
