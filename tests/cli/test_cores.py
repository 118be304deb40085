import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from tisim import Trace, save_trace
from tisim.cli import run as run_command
from tisim.cli.compose import compose_request
from tisim.runs import cores, job, memory
from tisim.runs.store import read_results

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

SWEEP = "-m predictor=hold,linear scenario.link.loss=1%,5% seeds=2"


@pytest.fixture
def two_workers(monkeypatch):
    monkeypatch.setattr("tisim.study.worker_count", lambda jobs: 2)


def before_each_job(monkeypatch, action):
    store_job = job.store_job

    def watched(*arguments):
        action()
        return store_job(*arguments)

    monkeypatch.setattr(job, "store_job", watched)


def test_workers_give_what_the_basic_launcher_gives(run, two_workers, monkeypatch):
    before_each_job(monkeypatch, lambda: Path(f"{os.getpid()}.pid").touch())
    shared = run(SWEEP)
    assert not Path(f"{os.getpid()}.pid").exists()
    assert shared.equals(run(f"{SWEEP} hydra/launcher=basic", "basic"))
    assert Path(f"{os.getpid()}.pid").exists()


def test_the_jobs_of_workers_that_die_are_still_done(run, two_workers, monkeypatch):
    parent = os.getpid()
    before_each_job(monkeypatch, lambda: os.getpid() == parent or os._exit(9))
    assert len(run(SWEEP)) == 16


def test_ctrl_c_ends_the_workers_and_the_sweep_resumes(tisim, two_workers, monkeypatch):
    def interrupt():
        Path("first").mkdir()  # which only one worker manages
        time.sleep(0.2)
        os.kill(os.getppid(), signal.SIGINT)
        time.sleep(30)

    line = f"run {SWEEP} duration=1s plots=false out=out"
    earlier = set(cores.multiprocessing.active_children())  # such as joblib's pool, kept from another test
    with monkeypatch.context() as patch:
        before_each_job(patch, interrupt)
        assert tisim(line).code == 130
        assert not set(cores.multiprocessing.active_children()) - earlier
    assert tisim(line).code == 0 and len(read_results("out").metrics) == 16


def process_after_a_nap():
    time.sleep(0.05)
    return os.getpid()


def test_the_same_workers_serve_every_round_and_results_keep_their_order():
    with cores.on_cores(2) as launch:
        processes = {process for _ in range(3) for process in launch([process_after_a_nap] * 4)}
        assert launch([partial(pow, number, 2) for number in range(20)]) == [n * n for n in range(20)]
        with pytest.raises(ZeroDivisionError):
            launch([partial(pow, 0, -1)])
    assert len(processes) <= 2 and os.getpid() not in processes


def die_unless_in(process):
    return os.getpid() == process or os.kill(os.getpid(), signal.SIGKILL)


def test_after_a_worker_is_killed_every_round_runs_in_this_process():
    with cores.on_cores(2) as launch:
        assert launch([partial(die_unless_in, os.getpid())] * 5) == [True] * 5
        assert launch([os.getpid]) == [os.getpid()]


BUSY_PARENT = """
import functools, time
from tisim.runs.cores import on_cores
with on_cores(2) as launch:
    print(flush=True)
    launch([functools.partial(time.sleep, 60)] * 4)
"""


def test_workers_end_with_a_parent_that_is_killed():
    with subprocess.Popen([sys.executable, "-c", BUSY_PARENT], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        parent.kill()
        parent.communicate(timeout=30)  # which returns once no worker holds the output open


@pytest.fixture
def workers(monkeypatch):
    """How many a sweep takes on 16 cores with 4 GB free."""
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(16))
    monkeypatch.setattr(cores, "free_bytes", lambda: 4 * 10**9)
    monkeypatch.setattr(cores.threading, "active_count", lambda: 1)

    def count(keys):
        jobs, _, _ = run_command.plan_request(compose_request("run", f"{SWEEP} {keys}".split()))
        return cores.worker_count(jobs)

    return count


@pytest.mark.parametrize(
    ("keys", "count"),
    [("seeds=1000", 4), ("seeds=2", 1), ("seeds=1000 predictor=hold,mine.Scaled", 1)],
)
def test_only_long_sweeps_of_our_own_predictors_take_more_cores(mine, workers, keys, count):
    assert workers(f"duration=1s {keys}") == count


@pytest.mark.parametrize(("axes", "count"), [(1, 4), (64, 2)])
def test_workers_fit_the_memory_that_many_axes_take(workers, axes, count):
    """A job of 64 axes and 80,000 ticks has been seen to take 1.2 GB."""
    signal = np.zeros((80_000, 3, axes))
    save_trace(Trace("wide", 1000.0, {"human": signal, "robot": signal}), "wide.parquet")
    assert workers("trace=wide.parquet seeds=10") == count


@pytest.mark.parametrize(("users", "count"), [(100, 4), (10_000, 1)])
def test_workers_fit_the_memory_that_many_users_take(workers, users, count):
    assert workers(f"duration=10s scenario.shared.rate=1Gbit/s scenario.shared.users={users}") == count


@pytest.mark.parametrize(
    ("group", "limits", "free"),
    [
        ("0::/job/step", {"job/step/memory.max": "max"}, 8_192_000),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "5000"}, 5000),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": "7000"}, 7000),
    ],
)
def test_the_free_memory_is_within_the_limit_of_a_container(monkeypatch, group, limits, free):
    files = {"meminfo": "MemTotal: 9000 kB\nMemAvailable:  8000 kB", "self/cgroup": group, **limits}
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "PROC", Path())
    monkeypatch.setattr(memory, "CGROUPS", Path())
    assert memory.free_bytes() == free
