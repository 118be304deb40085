"""`tisim budget` through the command line, small and large, beside the first release."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks import release
from benchmarks.timing import Row, medians

LINES = (
    "predictor=hold seeds=5 plots=false",
    "predictor=hold seeds=50 plots=false",
    "predictor=hold seeds=5 duration=100s plots=false",
    "predictor=hold seeds=5 mode=closed_loop plots=false",
    "predictor=dmd_smv seeds=5",
)


def budgets() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        for line in LINES:
            command = [sys.executable, "-P", "-m", "tisim.cli", "budget", *line.split()]
            run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
            ours, theirs = medians(run, partial(run, env=release.environment()), rounds=1)
            yield Row(f"tisim budget {line}", ours, release.NAME, theirs)
