"""A line of live counts. A progress bar takes milliseconds to draw, which a tick does not have."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from tisim.live.pacing import yield_to_ticks

EVERY_S = 1.0
_ERASE = "\r\x1b[K"


@contextmanager
def status_line(describe: Callable[[], str], in_logs: bool) -> Iterator[None]:
    """Keep the line up to date on a terminal. With `in_logs`, also write each new one to a file or a pipe."""
    is_terminal, stop = sys.stderr.isatty(), Event()
    first = describe()

    def write(text: str) -> None:
        with suppress(OSError):
            print(text, end="", file=sys.stderr, flush=True)

    def show() -> None:
        yield_to_ticks()
        shown = first
        while (is_terminal or in_logs) and not stop.wait(EVERY_S):
            line = describe()
            if is_terminal:
                write(_ERASE + line[: shutil.get_terminal_size().columns - 1])
            elif line != shown:
                write(line + "\n")
            shown = line
        if is_terminal:
            write(_ERASE)

    thread = Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(EVERY_S)
