"""Loading matplotlib takes a quarter as long as a short run, so a second core does it meanwhile."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from tisim.report.settings import ReportSettings


class PageWriter:
    """The line to a process that has loaded the report's libraries, and waits to be told a folder."""

    def __init__(self, line: Connection) -> None:
        self._line = line

    def write(self, folder: Path) -> Path | None:
        """The page, or None after any failure, which the caller then meets by writing it itself."""
        try:
            self._line.send(folder)
            return self._line.recv()
        except (EOFError, OSError):
            return None


@contextmanager
def page_writer(settings: ReportSettings, wanted: bool) -> Iterator[PageWriter | None]:
    """None where a forked process would be unsafe or gain nothing."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    if not (wanted and can_fork and len(os.sched_getaffinity(0)) > 1) or "matplotlib" in sys.modules:
        yield None
        return
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, ours, settings), daemon=True)
    process.start()
    theirs.close()
    try:
        yield PageWriter(ours)
    finally:
        ours.close()
        process.terminate()
        process.join()


def _serve(line: Connection, parents_end: Connection, settings: ReportSettings) -> None:
    parents_end.close()  # so that the line closes if the parent is killed
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with suppress(Exception):
        gc.disable()
        from tisim.report.document import Document
        from tisim.report.page import write_report

        with Document("", settings=settings.figure).figure("warm-up", "", height=1, width=1):
            gc.freeze()
        gc.enable()
        line.send(write_report(line.recv(), settings.reference, settings.figure))
