"""Using this machine's other cores for a sweep, where that is safe and repays starting them."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from tisim.core.progress import hide_progress
from tisim.runs.plan import Job

MOST_WORKERS = 8
WORTHWHILE_TICKS = 1_000_000
"""In all runs together: about a second's work with a classical predictor."""
LONGEST_TRACES = 1_000_000
"""Ticks. A job then needs under 1 GB, so several at a time are safe."""


def worker_count(jobs: Sequence[Job]) -> int:
    """A class of the user's runs one job at a time, since it may need all of the memory or of a GPU."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    is_light = all(_is_light(job) for job in jobs)
    ticks = sum(job.ticks * (job.config["seeds"] or 1) for job in jobs)
    if not (can_fork and is_light and ticks >= WORTHWHILE_TICKS):
        return 1
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 30
    return max(1, min(len(os.sched_getaffinity(0)), MOST_WORKERS, gigabytes // 2, len(jobs)))


def _is_light(job: Job) -> bool:
    is_ours = str(job.config["predictor"].get("_target_")).startswith("tisim.")
    return is_ours and job.config["device"] in ("auto", "cpu") and job.ticks <= LONGEST_TRACES


@contextmanager
def forked(work: Sequence[Callable[[], Any]], workers: int) -> Iterator[Callable[[], None]]:
    """Start processes that share out the items, and yield a function that waits for them.

    Results are dropped, so each item must store its own. The processes end with the block, or with this one.
    """
    context = multiprocessing.get_context("fork")
    taken = context.Value("i", 0)
    processes = [context.Process(target=_take_items, args=(work, taken)) for _ in range(workers)]

    def wait() -> None:
        for process in processes:
            if process.pid:
                process.join()

    try:
        for process in processes:
            process.start()
        yield wait
    finally:
        for process in processes:
            if process.pid:
                process.terminate()
        wait()


def _take_items(work: Sequence[Callable[[], Any]], taken: Any) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    threadpool_limits(1)
    hide_progress()
    with suppress(Exception):  # the parent repeats what is left undone, and so meets it too
        while True:
            with taken.get_lock():
                index = taken.value
                taken.value += 1
            if index >= len(work):
                return
            work[index]()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
