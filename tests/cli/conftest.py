import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tisim.cli.main import execute

QUICK = "duration=1s plots=false"

PREDICTORS = '''
import os, pathlib, signal, time
import numpy as np

class Scaled:
    def __init__(self, gain=1.0):
        self.gain = gain
    def forecast(self, history, steps):
        return self.gain * np.repeat(history[..., -1:, :, :], steps, axis=-3)

class Fragile(Scaled):
    def forecast(self, history, steps):
        if pathlib.Path("break").exists():
            raise RuntimeError("out of order")
        return super().forecast(history, steps)

class Gated(Scaled):
    """Says that it has started, and waits for as long as the file `closed` exists."""
    def forecast(self, history, steps):
        pathlib.Path("started").touch()
        give_up = time.time() + 60
        while pathlib.Path("closed").exists() and time.time() < give_up:
            time.sleep(0.01)
        return super().forecast(history, steps)

class Meddler(Scaled):
    """Replaces each file with the one beside it that ends in .new."""
    def forecast(self, history, steps):
        for new in pathlib.Path().glob("*.new"):
            new.replace(new.stem)
        return super().forecast(history, steps)

class ThreadCounter(Scaled):
    def forecast(self, history, steps):
        import threadpoolctl
        counts = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        pathlib.Path("threads").write_text(f"{counts} {os.environ['OMP_NUM_THREADS']} {os.getpid()}")
        return super().forecast(history, steps)

class Preempted(Scaled):
    def forecast(self, history, steps):
        if pathlib.Path("preempt").exists():
            signal.raise_signal(signal.SIGUSR2)
        return super().forecast(history, steps)

class Quitter(Scaled):
    def forecast(self, history, steps):
        raise SystemExit(3)

class Loaded(Scaled):
    def __init__(self, path, log=None):
        self.gain = float(next(pathlib.Path().glob(f"{path}/*"), pathlib.Path(path)).read_text())
        self.log = log
    def forecast(self, history, steps):
        if self.log:
            pathlib.Path(self.log).write_text(str(time.time_ns()))
        return super().forecast(history, steps)

class Wrapper:
    def __init__(self, inner):
        self.forecast = inner.forecast

class Misshapen:
    def forecast(self, history, steps):
        return history
'''


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """An empty working directory, and afterwards no trace of the modules imported from it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


@pytest.fixture
def mine():
    """The user's own module of predictors."""
    Path("mine.py").write_text(PREDICTORS)


@pytest.fixture
def tisim(capsys):
    """Carry out a command line, quoted as in a shell, in this process."""

    def call(line):
        code = execute(shlex.split(line))
        return Outcome(code, *capsys.readouterr())

    return call


@pytest.fixture
def run(tisim):
    """A short `tisim run` with hold into `out`, which must succeed; returns its metrics.csv as text cells."""

    def call(line="", out="out"):
        predictor = "" if "predictor=" in line or "_target_" in line else "predictor=hold"
        outcome = tisim(f"run {QUICK} {predictor} {line} out={out}")
        assert outcome.code == 0, outcome.err
        return pd.read_csv(Path(out, "metrics.csv"), dtype=str, keep_default_na=False)

    return call


@pytest.fixture
def spawn():
    """Start `tisim run` as a process, and if asked wait until the predictor Gated holds it up."""
    processes = []

    def start(line, until_gated=False):
        if until_gated:
            Path("closed").touch()
        command = [sys.executable, "-m", "tisim.cli", "run", *shlex.split(f"{QUICK} {line}")]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        processes.append(process)
        while until_gated and not Path("started").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def write_trace():
    def write(name, ticks=1200, phase=0.0):
        t = np.arange(ticks) / 1000
        names = [f"{side}_{part}_x" for side in ("human", "robot") for part in ("pos", "vel", "force")]
        columns = {name: np.sin(7 * t + place + phase) for place, name in enumerate(names)}
        pd.DataFrame({"time_s": t} | columns).to_csv(name, index=False)

    return write


@pytest.fixture
def snapshot():
    """Every file below a folder, with its bytes and the time of its last change."""
    return lambda folder: {
        path: (path.read_bytes(), path.stat().st_mtime_ns)
        for path in Path(folder).rglob("[!.]*")
        if path.is_file()
    }
