"""Progress bars, drawn on standard error and only when that is a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress


@cache
def _display() -> Progress:
    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs; call what it yields with each amount done. Bars may nest."""
    display = _display()
    task = display.add_task(escape(description), total=total)
    if not display.disable:
        display.start()
    try:
        yield partial(display.advance, task)
    finally:
        display.remove_task(task)
        if not display.disable and not display.tasks:
            display.stop()


def hide_progress() -> None:
    """For a worker that shares its terminal with the process that draws."""
    _display().disable = True
