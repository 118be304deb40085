"""Using this machine's other cores for a sweep, where that is safe and repays starting them."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, wait

from tisim.core.progress import hide_progress
from tisim.runs.launcher import Launcher, T, in_process
from tisim.runs.memory import free_bytes, job_bytes
from tisim.runs.plan import Job

MOST_WORKERS = 8
WORTHWHILE_TICKS = 1_000_000
"""In all runs together: about a second's work with a classical predictor."""


def worker_count(jobs: Sequence[Job]) -> int:
    """As many as there are cores, jobs, and room in the free memory for the largest job."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    ticks = sum(job.ticks * job.users * (job.config["seeds"] or 1) for job in jobs)
    if not can_fork or ticks < WORTHWHILE_TICKS or any(map(_must_run_alone, jobs)):
        return 1
    fitting = free_bytes() // max(map(job_bytes, jobs))
    return max(1, min(len(os.sched_getaffinity(0)), MOST_WORKERS, len(jobs), fitting))


def _must_run_alone(job: Job) -> bool:
    """A class of the user's may need all of the memory, and a job on a GPU all of that."""
    is_built_in = str(job.config["predictor"].get("_target_")).startswith("tisim.")
    return not is_built_in or job.config["device"] not in ("auto", "cpu")


@contextmanager
def on_cores(workers: int) -> Iterator[Launcher]:
    """Fork that many processes, and yield a launcher that shares work among them. It may be called often.

    Enter it before starting any thread. The workers end at once when the block does, or this process.
    If one dies, for want of memory for instance, all unfinished work runs in this process.
    """
    if workers == 1:
        yield in_process
        return
    context = multiprocessing.get_context("fork")
    watched, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _prepare_worker, (watched, held))
    with pool, watched, held:  # closing `held` ends the workers, so the pool has none to wait for
        pool.submit(int)  # the first item makes the pool fork all its workers
        yield partial(_share_out, pool)


def _share_out(pool: Executor, work: Sequence[Callable[[], T]]) -> list[T]:
    futures: list[Future[T]] = []
    with suppress(BrokenProcessPool):
        for item in work:
            futures.append(pool.submit(item))
    results = [_result(future, item) for future, item in zip(futures, work, strict=False)]
    return results + in_process(work[len(futures) :])


def _result(future: Future[T], item: Callable[[], T]) -> T:
    with suppress(BrokenProcessPool):
        return future.result()
    return item()


def _prepare_worker(watched: Connection, held: Connection) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    held.close()
    threading.Thread(target=_exit_when_closed, args=[watched], daemon=True).start()
    threadpool_limits(1)
    hide_progress()


def _exit_when_closed(watched: Connection) -> None:
    """Only the parent holds the pipe's other end, so it also closes if the parent is killed."""
    wait([watched])
    os._exit(1)
