"""A sweep with its report, beside the first release, and what planning and storing cost as jobs multiply."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from benchmarks import release
from benchmarks.timing import Row, use_every_core

OUTAGES = "scenario.link.outage.duration=10ms,25ms,50ms,100ms,200ms"
OTHERS = "scenario.link.loss=0,1%,5% predictor=hold,baseline,dmd,dmd_smv"


def sweeps() -> Iterator[Row]:
    _seconds(f"{OTHERS} duration=2s")  # compiles the kernels of both versions
    ours, theirs = _seconds(f"{OUTAGES} {OTHERS} seeds=5")
    yield Row("A sweep of 300 runs of 30 s, with its report, on one core", ours, release.NAME, theirs, 2)
    if hasattr(os, "sched_setaffinity"):
        ours, theirs = _seconds(f"{OUTAGES} {OTHERS} seeds=5", preexec_fn=use_every_core)
        yield Row(f"The same command, on {os.cpu_count()} cores", ours, release.NAME, theirs, 2)
    for jobs in (50, 500):
        ours, theirs = _seconds(f"predictor=hold duration=1s seed=range({jobs}) plots=false")
        yield Row(f"A sweep of {jobs} jobs of 1 s, with hold", ours, release.NAME, theirs)


def _seconds(keys: str, **options: Any) -> list[float]:
    """Of one sweep in this version and one in the release, start-up included."""
    times = []
    with TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True, **options)
        for environment in (None, release.environment()):
            start = perf_counter()
            run([sys.executable, "-P", "-m", "tisim.cli", "run", "-m", *keys.split()], env=environment)
            times.append(perf_counter() - start)
    return times
