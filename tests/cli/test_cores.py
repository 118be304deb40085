import os
import signal
import sys
import time
from pathlib import Path

import pytest

from tisim.cli import run as run_command
from tisim.cli.compose import compose_request
from tisim.runs import cores, job
from tisim.runs.store import read_results

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

SWEEP = "-m predictor=hold,linear scenario.link.loss=1%,5% seeds=2"


@pytest.fixture
def two_workers(monkeypatch):
    monkeypatch.setattr(run_command, "worker_count", lambda jobs: 2)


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


@pytest.mark.parametrize(
    ("keys", "count"),
    [("seeds=1000", 4), ("seeds=2", 1), ("seeds=1000 predictor=hold,mine.Scaled", 1)],
)
def test_only_long_sweeps_of_our_own_predictors_take_more_cores(mine, monkeypatch, keys, count):
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(16))
    monkeypatch.setattr(cores.os, "sysconf", lambda _: 2**20)
    monkeypatch.setattr(cores.threading, "active_count", lambda: 1)
    jobs, _, _ = run_command.plan_request(compose_request("run", f"{SWEEP} duration=1s {keys}".split()))
    assert cores.worker_count(jobs) == count
