"""A sweep with its report, and what planning and storing cost as jobs multiply."""

import os
from collections.abc import Iterator

from benchmarks.commands import seconds_of
from benchmarks.timing import Row, use_every_core

OUTAGES = "scenario.link.outage.duration=10ms,25ms,50ms,100ms,200ms"
OTHERS = "scenario.link.loss=0,1%,5% predictor=hold,baseline,dmd,dmd_smv"


def sweeps() -> Iterator[Row]:
    seconds_of(f"run -m {OTHERS} duration=2s")  # compiles the kernels
    line = f"run -m {OUTAGES} {OTHERS} seeds=5"
    one_core = seconds_of(line)
    yield Row("A sweep of 300 runs of 30 s, with its report, on one core", one_core, "real time", 300 * 30)
    all_cores = seconds_of(line, preexec_fn=use_every_core)
    yield Row(f"The same command, on {os.cpu_count()} cores", all_cores, "on one core", one_core)
    few, many = (
        seconds_of(f"run -m predictor=hold duration=1s seed=range({n}) plots=false") for n in (50, 500)
    )
    yield Row("A sweep of 500 jobs of 1 s, with hold", many, "50 such jobs", few, 1 / 10)
