"""What keeps a Python thread on time without any privilege, and what lets a signal end its loop in order."""

import ctypes
import gc
import os
import platform
import signal
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, current_thread, main_thread

SWITCH_INTERVAL_S = 20e-6
"""How long a tick waits for another thread to let go of the interpreter. Python's own choice is 5 ms."""
SLICE_NS = 100_000
"""From Linux 6.12 on, a thread that asks for a shorter slice than the running one's may take its core."""
_SET_TIMER_SLACK = 29
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}

_lock = Lock()
_intervals: list[float] = []
"""The switch interval that each punctual thread found."""


@contextmanager
def punctual() -> Iterator[None]:
    """While the block runs, this thread wakes promptly, and garbage collections pass over what exists now."""
    with _lock:
        _intervals.append(sys.getswitchinterval())
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        was_frozen = gc.get_freeze_count() > 0
        gc.freeze()
    _ask_linux(slack_ns=1, slice_ns=SLICE_NS)
    try:
        yield
    finally:
        _ask_linux(slack_ns=0, slice_ns=0)
        with _lock:
            sys.setswitchinterval(_intervals.pop())
            if not was_frozen:
                gc.unfreeze()


@contextmanager
def on_own_cores(half: int) -> Iterator[None]:
    """Keep this thread, and those that it starts, to every second one of its cores; `half` is 0 or 1.

    Two ends on one host wake at the same moment, and Linux would often queue them on one core.
    """
    if sys.platform != "linux" or len(cores := sorted(os.sched_getaffinity(0))) < 2:
        yield
        return
    os.sched_setaffinity(0, cores[half::2])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _ask_linux(slack_ns: int, slice_ns: int) -> None:
    """For the calling thread. 0 restores the default, and a kernel that knows no slices ignores that part."""
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None)
    libc.prctl(_SET_TIMER_SLACK, ctypes.c_ulong(slack_ns), 0, 0, 0)
    call = _SCHED_SETATTR.get(platform.machine())
    if call and os.sched_getscheduler(0) == os.SCHED_OTHER:
        niceness = os.getpriority(os.PRIO_PROCESS, 0)
        attributes = struct.pack("IIQiIQQQ", 48, os.SCHED_OTHER, 0, niceness, 0, slice_ns, 0, 0)
        libc.syscall(call, 0, attributes, 0)


def yield_to_ticks() -> None:
    """For a background thread: waking up never takes the core from the ticks.

    Under a real-time policy it stays just below them, as they may have to wait for it.
    """
    if sys.platform == "linux":
        with suppress(OSError):
            below = max(os.sched_getparam(0).sched_priority - 1, 0)
            os.sched_setscheduler(0, os.SCHED_FIFO if below else os.SCHED_BATCH, os.sched_param(below))


@contextmanager
def stop_requests() -> Iterator[Event]:
    """Ctrl-C, SIGTERM or a closed terminal only sets the event. A second Ctrl-C or SIGTERM interrupts."""
    requested = Event()

    def request(number: int, frame: object) -> None:
        if requested.is_set() and number in (signal.SIGINT, signal.SIGTERM):
            raise KeyboardInterrupt
        requested.set()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as nohup has it
        numbers.append(signal.SIGHUP)
    is_main = current_thread() is main_thread()
    handlers = {number: signal.signal(number, request) for number in numbers if is_main}
    try:
        yield requested
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
